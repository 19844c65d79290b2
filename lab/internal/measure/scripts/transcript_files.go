package scripts

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/shell"
)

// This file has a Transcript load dumps and data files by their names.

// name notes a file that the reader needs, and gives its path from the working directory if it is below that.
func (t *Transcript) name(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() && !info.IsDir() {
		t.err = fmt.Errorf("it could not name %s, which came through a pipe", path)
	}
	here, _ := os.Getwd()
	if below, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(below) {
		path = below
	}
	if strings.HasPrefix(path, "-") { // which a program would take for an option
		path = "./" + path
	}
	if !slices.Contains(t.Files, path) {
		t.Files = append(t.Files, path)
	}
	return path
}

func (t *Transcript) copyFromFile(c *sqlscript.Copy) { t.Line(`\%s`, c.WithFile(t.name(c.Path))) }

// ShareConnection has the programs that psql starts connect as it is connected.
func (t *Transcript) ShareConnection() {
	t.Line(`\setenv PGHOST :HOST \setenv PGPORT :PORT \setenv PGUSER :USER \setenv PGDATABASE :DBNAME`)
}

// loader is the command that reads SQL from a pipe.
const loader = "psql -X -q -o /dev/null"

// pipe gives a file to the command filter, and the output of that to psql.
func (t *Transcript) pipe(source sqlscript.Source, filter []string, psql string) {
	file := t.name(source.Name)
	command := shell.Join(append(filter, file)...)
	if source.Unpacker != "" {
		command = shell.Join(source.Unpacker, "-dc", file) + " | " + shell.Join(filter...)
	}
	t.ShareConnection()
	t.Line(`\! %s | %s`, command, psql)
}

func (t *Transcript) archive(source sqlscript.Source) {
	t.pipe(source, []string{"pg_restore", "--no-subscriptions", "--no-tablespaces", "-f", "-"}, loader)
}

// dumpLines are those to load of a dump in plain text. The lines between them would change the reader's
// roles, or leave the script's database. Its methods do nothing on nil.
type dumpLines struct {
	source sqlscript.Source
	ranges []lineRange
	// interrupted is set if a statement has been left out since the last range.
	interrupted bool
	timed       bool
}

type lineRange struct{ first, last int }

func (d *dumpLines) interrupt() {
	if d != nil {
		d.interrupted = true
	}
}

func (d *dumpLines) extend(last int) {
	if d != nil {
		d.ranges[len(d.ranges)-1].last = last
	}
}

// fromDump adds a statement, which begins at the line first and ends where end is.
func (t *Transcript) fromDump(end sqlscript.Piece, first int) {
	if t.dump == nil || t.dump.source.Name != end.File || first < t.dump.ranges[len(t.dump.ranges)-1].last {
		t.endDump(false)
		source := sqlscript.Source{Name: end.File, Unpacker: end.Unpacker}
		t.dump = &dumpLines{source: source, interrupted: true}
	}
	if t.dump.interrupted {
		t.dump.ranges = append(t.dump.ranges, lineRange{first: first})
		t.dump.interrupted = false
	}
	t.dump.extend(end.Line)
}

// endDump writes the command that loads what has been gathered. isWhole says that this is all of its file.
func (t *Transcript) endDump(isWhole bool) {
	d := t.dump
	t.dump = nil
	switch {
	case d == nil:
	case isUTF16(d.source.Name):
		t.err = fmt.Errorf("psql cannot read %s, which is in UTF-16", d.source.Name)
	case isWhole && d.source.Unpacker == "":
		t.Line(`\i %s`, sqlscript.Quote(t.name(d.source.Name)))
	case isWhole:
		t.pipe(d.source, []string{"cat"}, loader)
	default:
		filter := []string{"sed", "-n"}
		for _, r := range d.ranges {
			filter = append(filter, "-e", fmt.Sprintf("%d,%dp", r.first, r.last))
		}
		psql := loader
		if d.timed {
			psql += ` -c '\timing on' -f -`
		}
		t.pipe(d.source, filter, psql)
	}
}

func isUTF16(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // it is only read
	mark, _ := io.ReadAll(io.LimitReader(file, 2))
	return string(mark) == "\xff\xfe" || string(mark) == "\xfe\xff"
}
