package scripts

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"splab/lab/internal/input/sqlscript"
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

// Settings gives them to the session: with SET, unless that would read a value in a way of its own.
func (t *Transcript) Settings(settings Settings) {
	awkward := Settings{}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if plainWord.MatchString(name+settings[name]) && !slices.Contains(identities, name) {
			t.Line("set %s = '%s';", name, settings[name])
		} else {
			awkward[name] = settings[name]
		}
	}
	t.Script(Change(nil, awkward))
}

// Step writes a job's, with all the files that it reads. A whole file that is too large is only named.
func (t *Transcript) Step(ctx context.Context, j Job) error {
	t.Script(sqlscript.Script{j.seed()})
	if j.Step.Scale > 0 {
		t.Line(pgbenchTables, j.Step.Scale)
		return nil
	}
	var step Transcript
	written := map[string]bool{} // by \copy
	_, err := j.part(ctx).Scan(func(p sqlscript.Piece) error {
		if step.IsTooLong() {
			return ErrTooLong
		}
		return step.piece(p, j.Database, written)
	})
	isWholeFile := j.Step.Shared && j.Step.Line <= 1
	switch {
	case err == nil:
		t.text.WriteString(step.String())
		if strings.Contains(step.String(), "AUTOCOMMIT") { // which was for this step alone
			t.Line(`\set AUTOCOMMIT on`)
		}
	case errors.Is(err, ErrTooLong) && isWholeFile:
		t.Comment("This file is too large to include. psql needs it as plain SQL, with any that it names.")
		t.Line(`\i %s`, sqlscript.Quote(j.Step.Name))
		return nil
	}
	return err
}

func (t *Transcript) piece(p sqlscript.Piece, database string, written map[string]bool) error {
	switch {
	case p.Kind == sqlscript.SQL:
		text, _ := confined(p, database)
		if p.Ended {
			text += ";"
		}
		t.Line("%s", text)
	case p.Kind == sqlscript.Rows:
		t.text.WriteString(p.Text)
		if p.Ended {
			t.Line(`\.`)
		}
	case p.Kind == sqlscript.Remark, p.Name == "timing", p.Name == "echo":
	case p.Name == "c":
		t.Line(`\connect`)
	case p.Name == "copy":
		return t.copy(p.Copy, written)
	default:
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
func (t *Transcript) copy(c *sqlscript.Copy, written map[string]bool) error {
	asWritten := c.With("'" + strings.ReplaceAll(c.Name, "'", "''") + "'")
	switch {
	case c.Name == "" && c.Out:
		t.Line(`\%s`, c.With("stdout"))
		return nil
	case c.Name == "":
		t.Line("%s;", c.With("stdin"))
		return nil
	case c.Out: // under a name that no file of the reader's has
		written[c.Name] = true
		fallthrough
	case written[c.Name]:
		t.Line(`\%s`, c.With(fmt.Sprintf("'splab-repeat-%x.tmp'", c.Name)))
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
