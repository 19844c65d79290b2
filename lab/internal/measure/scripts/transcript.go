package scripts

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/secret"
	"splab/lab/internal/server/wire"
)

// Transcript is a psql script for someone who does not have splab. It is written to be mailed, so it
// has no secret, and only names the dumps and the files of \copy, whose rows the sender may never have seen.
type Transcript struct {
	// Secrets names the variables that hold some.
	Secrets secret.Variables
	// Files are those that it names, and that its reader needs.
	Files []string

	text strings.Builder
	// dump is the part of one that is still to be written, or nil.
	dump *dumpLines
	err  error
}

// longestTranscript is beyond what anyone would mail.
const longestTranscript = 8 << 20

func (t *Transcript) String() string { return t.text.String() }

// Err says why the script would be of no use, or is nil.
func (t *Transcript) Err() error {
	if t.text.Len() > longestTranscript {
		return fmt.Errorf("it would be larger than %d MiB", longestTranscript>>20)
	}
	return t.err
}

// Line writes one. Users' text in it must be quoted.
func (t *Transcript) Line(format string, args ...any) {
	t.endDump(false)
	t.text.WriteString(t.Secrets.Hide(fmt.Sprintf(format, args...)) + "\n")
}

// Comment may hold any text.
func (t *Transcript) Comment(text string) {
	for _, line := range strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		t.Line("-- %s", line)
	}
}

// Script writes statements that splab would send itself.
func (t *Transcript) Script(script sqlscript.Script) {
	for _, statement := range script {
		switch {
		case statement.Dump != nil:
			t.fromDump(*statement.Dump, statement.Line)
			t.dump.timed = true // as splab sends a dump itself only to time it
		case statement.FromFile != nil:
			t.copyFromFile(statement.FromFile)
		case statement.Gexec:
			t.Line("%s\n\\gexec", statement.Text)
		case statement.CopyIn:
			t.Line("%s;", statement.Text)
			t.text.WriteString(wholeLines(statement.Data) + "\\.\n")
		default:
			t.Line("%s;", statement.Text)
		}
	}
	t.endDump(false)
}

// plainWord needs no quoting, and is no list.
var plainWord = regexp.MustCompile(`^[a-zA-Z0-9_.]+$`)

// Settings gives them to a database, so that they outlast RESET and reach each new backend.
func (t *Transcript) Settings(database string, settings Settings) {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if plainWord.MatchString(name) && plainWord.MatchString(settings[name]) {
			t.Line("alter database %s set %s = '%s';", database, name, settings[name])
			continue
		}
		// FROM CURRENT takes a list as it is, where SET would quote it again.
		t.Line(`select pg_catalog.set_config(%s, %s, true) \;`,
			wire.Literal(name), wire.Literal(settings[name]))
		t.Line("  alter database %s set %s from current;", database, pgx.Identifier{name}.Sanitize())
	}
}

// Step writes a job's, with the scripts that it includes.
func (t *Transcript) Step(j Job) error {
	t.Script(sqlscript.Script{j.seed()})
	switch {
	case j.Step.Scale > 0:
		t.Line(pgbenchTables, j.Step.Scale)
		return nil
	case j.Step.Archive:
		t.archive(j.Step.Source)
		return nil
	}
	step := transcribing{Transcript: t, job: j, scratch: map[string]string{}, onlyDump: true}
	_, err := j.Step.Scan(step.piece)
	t.endDump(step.onlyDump && j.Step.From == 0 && j.Step.To == 0)
	if step.setsAutocommit { // which was for this step alone
		t.Line(`\set AUTOCOMMIT on`)
	}
	for _, file := range slices.Sorted(maps.Values(step.scratch)) {
		t.Line(`\! rm -f %s`, file)
	}
	return err
}

// transcribing is a step on its way into a Transcript.
type transcribing struct {
	*Transcript
	job Job
	// scratch has the file that stands for each that \copy writes.
	scratch        map[string]string
	setsAutocommit bool
	// leavingOut is set from the first piece of such a statement to its last.
	leavingOut bool
	// onlyDump is set while every piece has been taken from a dump, as it is.
	onlyDump bool
}

func (t *transcribing) piece(p sqlscript.Piece) error {
	if err := t.Err(); err != nil {
		return err
	}
	variable, _, _ := strings.Cut(p.Text, " ")
	text, runs := t.job.adapted(p)
	if p.Kind == sqlscript.SQL && !p.Continued {
		t.leavingOut = !runs || p.IsOfServer()
	}
	// A dump's settings for its database are given by whoever writes the rest of the script.
	asItIs := p.Kind == sqlscript.Rows || p.Kind == sqlscript.SQL && !t.leavingOut && text == p.Text
	t.onlyDump = t.onlyDump && p.InDump && asItIs
	switch {
	case p.InDump && p.Kind == sqlscript.Rows:
		t.dump.extend(p.Line)
	case p.InDump && asItIs:
		t.fromDump(sqlscript.Piece{File: p.File, Line: p.LastLine(), Unpacker: p.Unpacker}, p.Line)
	case p.InDump && (p.Kind == sqlscript.SQL || p.Name == "c"):
		t.dump.interrupt()
	case p.Kind == sqlscript.SQL:
		switch {
		case t.leavingOut && p.Ended:
		case t.leavingOut: // a command is to send something
			t.Line("select")
		case p.Ended:
			t.Line("%s;", text)
		default:
			t.Line("%s", text)
		}
	case p.Name == "set" && variable == "ON_ERROR_STOP": // which would keep the script from cleaning up
	case p.Kind == sqlscript.Rows:
		t.text.WriteString(p.Text)
		if p.Ended {
			t.Line(`\.`)
		}
	case p.Kind == sqlscript.Remark, p.Name == "timing", p.Name == "echo":
	case p.Name == "c":
		t.Line(`\connect`)
	case p.Name == "copy":
		t.copy(p.Copy)
	default:
		t.setsAutocommit = t.setsAutocommit || p.Name == "set" && variable == "AUTOCOMMIT"
		t.Line(`\%s %s`, p.Name, p.Text)
	}
	return nil
}

func (t *transcribing) copy(c *sqlscript.Copy) {
	switch {
	case c.Name == "" && c.Out:
		t.Line(`\%s`, c.With("stdout"))
	case c.Name == "":
		t.Line("%s;", c.With("stdin"))
	case c.Out: // under a name that no file of the reader's has
		t.scratch[c.Name] = cmp.Or(t.scratch[c.Name], fmt.Sprintf("splab-repeat-%d.tmp", len(t.scratch)))
		fallthrough
	case t.scratch[c.Name] != "":
		t.Line(`\%s`, c.With(t.scratch[c.Name]))
	case c.Path == "": // in a branch that was not taken
		t.Line(`\%s`, c.WithFile(c.Name))
	default:
		t.copyFromFile(c)
	}
}

// pgbenchTables are those of pgbench --initialize at a scale.
const pgbenchTables = `create table pgbench_branches (bid int, bbalance int, filler char(88));
create table pgbench_tellers (tid int, bid int, tbalance int, filler char(84));
create table pgbench_accounts (aid int, bid int, abalance int, filler char(84));
create table pgbench_history (tid int, bid int, aid int, delta int, mtime timestamp, filler char(22));
insert into pgbench_branches select i, 0 from generate_series(1, %[1]d) i;
insert into pgbench_tellers select i, (i + 9) / 10, 0 from generate_series(1, 10 * %[1]d) i;
insert into pgbench_accounts select i, (i - 1) / 100000 + 1, 0, '' from generate_series(1, 100000 * %[1]d) i;
alter table pgbench_branches add primary key (bid);
alter table pgbench_tellers add primary key (tid);
alter table pgbench_accounts add primary key (aid);
vacuum (freeze, analyze);`
