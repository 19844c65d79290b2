package ingest

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// panes reads tables that stand side by side. Each pane has a reader of its own, which is
// given its part of every line. Most texts have one.
type panes struct {
	in      *lines
	readers []*reportReader
	// columns is where each pane had its first % sign, in the last line that filled them all.
	columns []int
}

// maxPanes is more than fit on any screen.
const maxPanes = 16

var (
	// nextRow begins a row in mid-line. It must follow a symbol, and be followed by another.
	nextRow = regexp.MustCompile(`\s(?:[+-]\s+)?\d{1,3}(?:[.,]\d+)? ?%`)
	// nextHeading begins a heading in mid-line, when the line begins with the same word.
	nextHeading = regexp.MustCompile(`(?:^|\s)(?:# *)?(Overhead|Children|Samples:|PerfTop:)\s`)
)

func (p *panes) line() {
	line := plainLine(p.in.text)
	if !rowStart.MatchString(line) {
		p.notRows(line)
		return
	}
	cells := splitRows(line)
	if len(cells) == 1 && p.columns == nil {
		p.reader(0).line(line)
		return
	}
	columns := percentColumns(p.in.text, cells)
	if len(cells) >= len(p.columns) {
		p.columns = columns
	}
	pane := -1
	for i, cell := range cells {
		pane++
		// One table may be shorter than its neighbours.
		for len(p.columns)-pane > len(cells)-i && !p.isInPane(columns[i], pane) {
			pane++
		}
		p.reader(pane).line(strings.Trim(cell, " \t|│"))
	}
}

// isInPane reports whether a row is in a pane rather than further right.
func (p *panes) isInPane(column, pane int) bool {
	const drift = 4 // columns, as when a + or a tab has been lost
	return column <= p.columns[pane]+drift
}

// notRows deals with headings, prose and all else.
func (p *panes) notRows(line string) {
	cells := splitHeadings(line)
	for i, cell := range cells {
		p.reader(i).line(strings.TrimSpace(cell))
	}
	for _, other := range p.readers[len(cells):] {
		other.line("")
	}
	if p.readers[0].open == nil { // a heading has ended the tables
		p.columns = nil
	}
}

func (p *panes) reader(pane int) *reportReader {
	if pane == len(p.readers) {
		r := &reportReader{in: p.in}
		if pane > 0 { // one heading may serve them all
			r.next = table{events: p.readers[0].next.events, columns: p.readers[0].next.columns}
		}
		p.readers = append(p.readers, r)
	}
	return p.readers[pane]
}

func (p *panes) rows() int {
	rows := 0
	for _, r := range p.readers {
		rows += r.rows
	}
	return rows
}

// finish returns the tables of all panes, from the top and then from the left.
func (p *panes) finish() []*table {
	var tables []*table
	for _, r := range p.readers {
		r.dropHeld()
		tables = append(tables, r.tables...)
	}
	slices.SortStableFunc(tables, func(a, b *table) int {
		return cmp.Compare(a.rows[0].line, b.rows[0].line)
	})
	return tables
}

// splitRows cuts a line before each row but its first.
func splitRows(line string) []string {
	var cells []string
	marks := symbolMark.FindAllStringIndex(line, maxPanes)
	start := 0
	for i := 1; i < len(marks); i++ {
		symbol := marks[i-1][1]
		if next := nextRow.FindStringIndex(line[symbol : marks[i][0]+1]); next != nil {
			cells = append(cells, line[start:symbol+next[0]])
			start = symbol + next[0]
		}
	}
	return append(cells, line[start:])
}

// splitHeadings cuts a line before each repeat of the heading that it begins with.
func splitHeadings(line string) []string {
	var cells []string
	found := nextHeading.FindAllStringSubmatchIndex(line, maxPanes)
	word := func(match []int) string { return line[match[2]:match[3]] }
	start := 0
	for i := 1; i < len(found) && found[0][0] == 0; i++ {
		if word(found[i]) == word(found[0]) {
			cells = append(cells, line[start:found[i][0]])
			start = found[i][0]
		}
	}
	return append(cells, line[start:])
}

// percentColumns finds each cell's first % sign, where perf aligns its rows, as a screen shows it.
func percentColumns(text []byte, cells []string) []int {
	const tabStop = 8
	var signs []int
	column := 0
	for _, r := range string(escapeCode.ReplaceAll(text, nil)) {
		column++
		switch r {
		case '\t':
			column = (column + tabStop - 1) / tabStop * tabStop
		case '%':
			signs = append(signs, column)
		}
	}
	var columns []int
	for _, cell := range cells {
		columns = append(columns, signs[0])
		signs = signs[strings.Count(cell, "%"):]
	}
	return columns
}
