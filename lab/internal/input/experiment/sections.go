package experiment

import (
	"cmp"
	"strings"

	"splab/lab/internal/input/sqlscript"
)

// section is a timed part of a SQL file. Its numbers count the file's pieces.
type section struct {
	// open is the BEGIN of a transaction that is open at start, or else start.
	open, start, end int
	// closer is the statement that ends a transaction which is open at end, or zero.
	closer int
	line   int // of its first statement; zero until it has one
	label  string
}

// divider finds a file's sections.
type divider struct {
	// each makes a section of each timed statement. whole times all, whatever \timing says.
	each, whole bool

	sections []section
	position int
	timing   bool
	now      *section
	open     int    // the BEGIN of the open transaction, or -1
	unclosed int    // the first section that may still lack its closer
	label    string // the last since the previous section
}

// divide reports, as marked, whether \timing chose the sections.
func divide(file sqlscript.Part, each bool) (sections []section, marked bool, err error) {
	file.WithoutRows = true
	for _, whole := range []bool{false, true} {
		d := divider{each: each, whole: whole, timing: whole, open: -1}
		if whole && !each {
			d.begin()
		}
		if _, err := file.Scan(d.read); err != nil {
			return nil, false, err
		}
		if d.end(); len(d.sections) > 0 {
			return d.sections, !whole, nil
		}
	}
	return nil, false, nil
}

func (d *divider) read(p sqlscript.Piece) (err error) {
	switch {
	case p.Name == "timing" && !d.whole:
		err = d.setTiming(p)
	case p.Name == "gset" && d.each:
		d.now = nil // that statement prepares the others
	case p.Begun():
		err = d.statement(p)
	}
	d.position++
	return err
}

func (d *divider) setTiming(p sqlscript.Piece) error {
	on, ok := sqlscript.Truth(p.Text)
	switch {
	case p.Conditional:
		return p.Errorf(`splab cannot follow \timing within \if; put it outside`)
	case strings.Trim(p.Text, "; ") == "":
		on = !d.timing
	case !ok:
		return p.Errorf(`\timing takes on or off, not %q`, p.Text)
	}
	if on && !d.timing && !d.each {
		d.begin()
	} else if !on {
		d.end()
	}
	d.timing = on
	return nil
}

func (d *divider) statement(p sqlscript.Piece) error {
	if d.timing || len(d.sections) > 0 || p.SetsSession() { // an earlier label is the data's
		d.label = cmp.Or(p.Label, d.label)
	}
	if d.each {
		d.end()
	}
	prepares := p.SetsSession() || p.OpensTransaction() || p.EndsTransaction() ||
		p.BeginsAny("savepoint", "release", "rollback")
	if d.each && d.timing && !prepares {
		if p.Conditional {
			return p.Errorf(`--each cannot take a statement out of \if; put \timing after the \endif`)
		}
		d.begin()
	}
	if d.now != nil {
		if d.now.line == 0 {
			d.now.line = p.Line
			d.now.label = d.label
		}
		d.label = ""
	}
	switch {
	case p.OpensTransaction() && d.open < 0:
		d.open = d.position
		d.unclosed = len(d.sections)
	case p.EndsTransaction() && d.open >= 0:
		d.open = -1
		for i := d.unclosed; i < len(d.sections); i++ {
			d.sections[i].closer = d.position
		}
	}
	return nil
}

func (d *divider) begin() {
	d.now = &section{open: d.position, start: d.position}
	if d.open >= 0 {
		d.now.open = d.open
	}
}

func (d *divider) end() {
	if d.now != nil && d.now.line != 0 {
		d.now.end = d.position
		d.sections = append(d.sections, *d.now)
	}
	d.now = nil
}
