package story

import (
	"fmt"
	"slices"
	"strings"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// and joins a list as prose does.
func and[T ~string](items []T) string {
	var list strings.Builder
	for i, item := range items {
		switch {
		case i == 0:
		case i == len(items)-1:
			list.WriteString(" and ")
		default:
			list.WriteString(", ")
		}
		list.WriteString(string(item))
	}
	return list.String()
}

// several is and for a list of names that may be too long to read.
func several(items []string, limit int) string {
	if strings.Contains(strings.Join(items, ""), ",") {
		limit = 2 // names with commas of their own run together
	}
	if len(items) <= limit {
		return and(items)
	}
	return strings.Join(items[:limit], ", ") + " and " + number.Fixed(float64(len(items)-limit), 0) + " more"
}

// counted prints "1 round" or "12 rounds".
func counted[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	if stem, ok := strings.CutSuffix(noun, "y"); ok {
		noun = stem + "ie"
	}
	return number.Fixed(float64(n), 0) + " " + noun + "s"
}

// label is how a category reads after "12 ns in".
func label(id string) string {
	category, _ := attribute.CategoryOf(id)
	return category.Label
}

// capital makes a clause the beginning of a sentence.
func capital(clause string) string {
	initial := min(1, len(clause))
	return strings.ToUpper(clause[:initial]) + clause[initial:]
}

func first[T any](items []T, n int) []T { return items[:min(n, len(items))] }

func words(title string) doc.Column { return doc.Column{Title: title} }
func spare(title string) doc.Column { return doc.Column{Title: title, Spare: true} }
func text(s string) doc.Cell        { return doc.Cell{Text: s} }
func quiet(s string) doc.Cell       { return doc.Cell{Text: s, Tone: doc.Quiet} }

// swatch names a category as sentences do.
func swatch(id string) doc.Cell {
	category, _ := attribute.CategoryOf(id)
	return doc.Cell{Text: category.Name(), Category: id}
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

// function is a cell that names one.
func function(name record.Symbol) doc.Cell {
	return doc.Cell{Text: string(name), Inferred: name.IsInferred()}
}

// inferredNote explains the question mark, if any name in the tables has one.
func inferredNote(blocks []doc.Block) []doc.Block {
	for _, b := range blocks {
		t, _ := b.(doc.Table)
		for _, row := range t.Rows {
			if slices.ContainsFunc(row.Cells, func(c doc.Cell) bool { return c.Inferred }) {
				return append(blocks,
					doc.Note("A name that ends in ? is inferred: the build has no symbol for it."))
			}
		}
	}
	return blocks
}

func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), separator)
}

func unlessBlank(format, value string) string {
	if value == "" {
		return ""
	}
	return fmt.Sprintf(format, value)
}
