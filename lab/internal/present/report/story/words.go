package story

import (
	"strings"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/present/doc"
)

// and joins a list as prose does.
func and(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// several is and for a list of names that may be too long to read.
func several(items []string, limit int) string {
	if strings.Contains(strings.Join(items, ""), ",") {
		limit = 2 // names with commas of their own run together
	}
	if len(items) <= limit {
		return and(items)
	}
	return strings.Join(items[:limit], ", ") + " and " + fixed(float64(len(items)-limit), 0) + " more"
}

// counted prints "1 block" or "12 blocks".
func counted[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	if stem, ok := strings.CutSuffix(noun, "y"); ok {
		noun = stem + "ie"
	}
	return fixed(float64(n), 0) + " " + noun + "s"
}

// each turns "row" into "a row". Where the article depends on how the word
// sounds ("an update", "a unit", "an SQL call"), it says "per".
func each(unit string) string {
	if len(unit) > 1 && strings.Contains("bcdfgjklmnpqrstvwz", unit[:1]) && !strings.HasPrefix(unit, "sql") {
		return "a " + unit
	}
	return "per " + unit
}

// label is how a category reads after "12 ns in".
func label(category string) string {
	for _, c := range attribute.Categories() {
		if c.ID == category {
			return c.Label
		}
	}
	return category
}

func first[T any](items []T, n int) []T { return items[:min(n, len(items))] }

func words(title string) doc.Column  { return doc.Column{Title: title} }
func number(title string) doc.Column { return doc.Column{Title: title, Kind: doc.Number} }
func spare(title string) doc.Column  { return doc.Column{Title: title, Spare: true} }
func text(s string) doc.Cell         { return doc.Cell{Text: s} }
func quiet(s string) doc.Cell        { return doc.Cell{Text: s, Tone: doc.Quiet} }
func swatch(category string) doc.Cell {
	return doc.Cell{Text: category, Category: category}
}

var bars = doc.Column{Kind: doc.Bars}

// tidy drops the columns in which no row has anything.
func tidy(t doc.Table) doc.Table {
	out := doc.Table{Keys: t.Keys, Rows: make([]doc.Row, len(t.Rows))}
	for i, row := range t.Rows {
		out.Rows[i] = doc.Row{Strong: row.Strong, Break: row.Break}
	}
	for c, column := range t.Columns {
		used := c < max(1, t.Keys)
		for _, row := range t.Rows {
			used = used || row.Cells[c].Text != "" || row.Cells[c].Bar != nil
		}
		if !used {
			continue
		}
		out.Columns = append(out.Columns, column)
		for i, row := range t.Rows {
			out.Rows[i].Cells = append(out.Rows[i].Cells, row.Cells[c])
		}
	}
	return out
}

// inferredNote explains the question mark, if any name in the tables has one.
func inferredNote(blocks []doc.Block) []doc.Block {
	for _, b := range blocks {
		t, _ := b.(doc.Table)
		for _, row := range t.Rows {
			for _, cell := range row.Cells {
				if strings.HasSuffix(cell.Text, "?") {
					return append(blocks, doc.Note("A name that ends in ? is inferred: the build has no symbol for it."))
				}
			}
		}
	}
	return blocks
}
