package web

import (
	"slices"
	"unicode/utf8"

	"splab/lab/internal/present/doc"
)

// table is doc.Table with what the style sheet needs to know.
type table struct {
	Columns []column
	Rows    []doc.Row
	Chart   bool // it has bars
	// Wide marks one that a phone has no room for, and shows as a card for each row.
	Wide bool
}

type column struct {
	doc.Column
	Class string
	// Label goes with the column's cells in a card, which has no headings.
	Label string
}

const (
	// phoneCharacters is how many surely fit across 390 pixels, and padding is a cell's, in those.
	phoneCharacters = 40
	padding         = 2
)

var classes = map[doc.Kind]string{doc.Words: "words", doc.Number: "number", doc.Bars: "bars"}

func newTable(t doc.Table) table {
	out := table{Rows: t.Rows}
	characters := 0
	for i, c := range t.Columns {
		own := column{Column: c, Class: classes[c.Kind]}
		if i < max(1, t.Keys) {
			own.Class += " name"
		}
		if c.Spare {
			own.Class += " spare"
		}
		if i > 0 {
			own.Label = c.Title
		}
		out.Columns = append(out.Columns, own)
		widest := utf8.RuneCountInString(c.Title)
		for _, row := range t.Rows {
			widest = max(widest, utf8.RuneCountInString(row.Cells[i].Text))
		}
		characters += widest + padding
	}
	out.Chart = slices.ContainsFunc(t.Columns, func(c doc.Column) bool { return c.Kind == doc.Bars })
	out.Wide = out.Chart || characters > phoneCharacters
	return out
}
