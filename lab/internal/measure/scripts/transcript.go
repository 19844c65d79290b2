package scripts

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/server/wire"
)

// Transcript is a psql script for someone who does not have splab, or the user's files.
type Transcript struct {
	text strings.Builder
}

// LongestTranscript is beyond what anyone would mail.
const LongestTranscript = 8 << 20

// ErrTooLong is for a Transcript of more than LongestTranscript.
var ErrTooLong = fmt.Errorf("it would be larger than %d MiB", LongestTranscript>>20)

func (t *Transcript) String() string { return t.text.String() }

// IsTooLong reports whether nothing more is worth writing.
func (t *Transcript) IsTooLong() bool { return t.text.Len() > LongestTranscript }

// Line writes one. Users' text in it must be quoted.
func (t *Transcript) Line(format string, args ...any) { fmt.Fprintf(&t.text, format+"\n", args...) }

// Comment may hold any text.
func (t *Transcript) Comment(text string) {
	for _, line := range strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		t.Line("-- %s", line)
	}
}

// Script writes statements that splab would send itself.
func (t *Transcript) Script(script sqlscript.Script) {
	for _, statement := range script {
		t.text.WriteString(forPsql(statement))
		if statement.Gexec {
			t.Line(`\gexec`)
		}
	}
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

// Step writes a job's, with all the files that it reads.
func (t *Transcript) Step(ctx context.Context, j Job) error {
	t.Script(sqlscript.Script{j.seed()})
	if j.Step.Scale > 0 {
		t.Line(pgbenchTables, j.Step.Scale)
		return nil
	}
	step := transcribing{Transcript: t, database: j.Database, scratch: map[string]string{}}
	_, err := j.part(ctx).Scan(step.piece)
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
	database string
	// scratch has the file that stands for each that \copy writes.
	scratch        map[string]string
	setsAutocommit bool
	// leavingOut is set from the first piece of such a statement to its last.
	leavingOut bool
}

// isOfServer reports whether a statement is about roles, or what else all databases share.
func isOfServer(w sqlscript.Words) bool {
	shared := []string{"role", "user", "group", "tablespace", "owned", "parameter"}
	switch {
	case w.BeginsAny("create", "alter", "drop", "reassign"):
		return len(w) > 1 && slices.Contains(shared, w[1]) && !w.Has("user", "mapping")
	case w.BeginsAny("grant", "revoke") && !w.Has("on"):
		return true
	}
	return w.BeginsAny("grant", "revoke", "comment", "security") &&
		slices.ContainsFunc(shared, func(kind string) bool { return w.Has("on", kind) })
}

func (t *transcribing) piece(p sqlscript.Piece) error {
	if t.IsTooLong() {
		return ErrTooLong
	}
	variable, _, _ := strings.Cut(p.Text, " ")
	switch {
	case p.Kind == sqlscript.SQL:
		text, runs := confined(p, t.database)
		if !p.Continued {
			t.leavingOut = !runs || isOfServer(p.Words)
		}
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
		return t.copy(p.Copy)
	default:
		t.setsAutocommit = t.setsAutocommit || p.Name == "set" && variable == "AUTOCOMMIT"
		t.Line(`\%s %s`, p.Name, p.Text)
	}
	return nil
}

// inBinary and endOfRows find what cannot stand within a script.
var (
	inBinary  = regexp.MustCompile(`(?i)\bbinary\b`)
	endOfRows = regexp.MustCompile(`(?m)^\\\.\r?$`)
)

// copy takes in the rows of a file.
func (t *transcribing) copy(c *sqlscript.Copy) error {
	asWritten := c.With("'" + strings.ReplaceAll(c.Name, "'", "''") + "'")
	switch {
	case c.Name == "" && c.Out:
		t.Line(`\%s`, c.With("stdout"))
		return nil
	case c.Name == "":
		t.Line("%s;", c.With("stdin"))
		return nil
	case c.Out: // under a name that no file of the reader's has
		t.scratch[c.Name] = cmp.Or(t.scratch[c.Name], fmt.Sprintf("splab-repeat-%d.tmp", len(t.scratch)))
		fallthrough
	case t.scratch[c.Name] != "":
		t.Line(`\%s`, c.With(t.scratch[c.Name]))
		return nil
	case c.Path == "" || inBinary.MatchString(c.Options):
		t.Line(`\%s`, asWritten)
		return nil
	}
	info, err := os.Stat(c.Path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Size() > LongestTranscript {
		return ErrTooLong
	}
	rows, err := os.ReadFile(c.Path)
	if endOfRows.Match(rows) {
		t.Line(`\%s`, asWritten)
		return nil
	}
	lines := strings.ReplaceAll(string(rows), "\r\n", "\n") // as the last line, which is ours, ends so
	t.Script(sqlscript.Script{{Text: c.With("stdin"), CopyIn: true, Data: lines}})
	return err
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
