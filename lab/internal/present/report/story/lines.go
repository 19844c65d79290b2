package story

import (
	"path"
	"slices"
	"strings"

	"splab/lab/internal/analysis"
	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// This file tells of lines of C.

// How many lines a run's report lists, and a sentence.
const (
	mostLines      = 10
	mostNamedLines = 4
)

// leastLine is the share of a profile that gets a line into a sentence.
const leastLine = analysis.LeastLine

const linesNote = "A line has its own time and that of all it calls, but for other lines that are listed."

// lineName reads "myext.c:28 (SPI_getvalue)".
func lineName(name string, line record.Detail) string {
	if len(line.Callees) == 0 {
		return name
	}
	return name + " (" + strings.Join(line.Callees, ", ") + ")"
}

// costliestLines reads "20 ms at myext.c:28 (SPI_getvalue) and ...", or is empty.
func costliestLines(rows []record.Row, m measure) string {
	var list []string
	for _, row := range rows {
		if row.Name != attribute.NoSource && (len(list) == 0 || row.Share >= leastLine) {
			list = append(list, m.say(row.Share)+" at "+lineName(row.Name, row.Detail))
		}
	}
	return and(first(list, mostNamedLines))
}

// movedLines reads "myext.c:28 (SPI_getvalue) +20 ms, ...", or is empty.
func movedLines(d record.Diff, say func(float64) string) string {
	var list []string
	for _, row := range first(movedRows(d), mostNamedLines) {
		list = append(list, lineName(row.Name, row.Detail)+" "+number.Plus(say(row.Delta.Value)))
	}
	return strings.Join(list, ", ")
}

func movedRows(d record.Diff) []record.RowChange {
	return slices.DeleteFunc(slices.Clone(d.Rows), func(row record.RowChange) bool {
		return row.Delta.Value == 0 || d.Tested && !row.Significant
	})
}

var lineColumns = []doc.Column{words("line"), words("function"), words("calls")}

// lineCells leaves the file's directory to the listing, as a terminal would break a long path.
func lineCells(name string, line record.Detail) []doc.Cell {
	return []doc.Cell{text(path.Base(name)), text(line.Function), text(strings.Join(line.Callees, ", "))}
}

// lineListing has the text of the lines in a table, where it would leave no room for the figures.
type lineListing []string

func (l *lineListing) add(name string, line record.Detail) {
	const longest = 400 // a function's listing has the rest
	if line.Text != "" {
		*l = append(*l, name+": "+record.Abridge(line.Text, longest))
	}
}

// after follows a table of lines with its notes.
func (l lineListing) after(t doc.Table, notes ...string) []doc.Block {
	blocks := []doc.Block{tidy(t.FitBars())}
	if len(l) > 0 {
		blocks = append(blocks, doc.Listing{Language: "c", Code: strings.Join(l, "\n")})
	}
	return append(blocks, doc.Note(join(" ", append([]string{linesNote}, notes...)...)))
}

func lineTable(rows []record.Row, m measure, limit int) []doc.Block {
	t := doc.Table{Columns: slices.Concat(lineColumns, m.columns())}
	var listing lineListing
	for _, row := range first(rows, limit) {
		t.Rows = append(t.Rows, doc.Row{
			Cells: slices.Concat(lineCells(row.Name, row.Detail), m.cells("", row.Share, row.NsPerUnit)),
		})
		listing.add(row.Name, row.Detail)
	}
	if len(rows) > limit {
		return listing.after(t, "splab explain --by source --format csv has the smaller ones too.")
	}
	return listing.after(t)
}

func lineChangeTable(d record.Diff, times number.Scale, limit int) []doc.Block {
	moved := movedRows(d)
	if len(moved) == 0 {
		return []doc.Block{doc.Note("No line changed by more than noise.")}
	}
	s, heading := diffScale(d, times)
	t := doc.Table{Columns: slices.Concat(lineColumns, changeColumns(d), []doc.Column{bars})}
	var listing lineListing
	for _, row := range first(moved, limit) {
		t.Rows = append(t.Rows, doc.Row{Cells: slices.Concat(lineCells(row.Name, row.Detail),
			changeCells(d, s, row.Change), []doc.Cell{changeBar(row.Change)})})
		if row.New == 0 {
			row.Name += " (base)"
		}
		listing.add(row.Name, row.Detail)
	}
	return listing.after(t, "In "+heading+", for the largest changes beyond noise. "+
		"Lines are matched by their text, and have their new numbers if the new side ran them.")
}

// lines has each result's lines of the user's C, or across builds, how they changed.
func (r *run) lines() []doc.Block {
	results := slices.DeleteFunc(r.profiled(), func(res *record.Result) bool { return len(res.Lines) == 0 })
	if len(results) == 0 {
		return nil
	}
	featured := results[0]
	if slices.Contains(results, r.explained()) {
		featured = r.explained()
	}
	choice := doc.Choice{Label: "Result"}
	for _, res := range results {
		lead := "In " + res.Name + ":"
		blocks := lineTable(res.Lines, r.measure(res), mostLines)
		if r.acrossBuilds() && res.Gap != nil && len(movedRows(*res.Gap)) > 0 {
			lead = "From " + res.Baseline + " to " + res.Name + ":"
			blocks = lineChangeTable(*res.Gap, r.times, mostLines)
		}
		choice.Options = append(choice.Options, doc.Option{
			Name: res.Name, Featured: res == featured,
			Blocks: append([]doc.Block{doc.Paragraph(lead)}, blocks...),
		})
	}
	return []doc.Block{choice}
}

// sourceSections tell one profile by line.
func sourceSections(e record.Explanation) []doc.Section {
	m := measureOf(e)
	lines := costliestLines(e.Rows, m)
	if lines == "" {
		return []doc.Section{{ID: "findings", Blocks: []doc.Block{claim("There are no lines of C to show")}}}
	}
	lead := "By line" + unlessBlank(", under %s", e.Under) + unlessBlank(", per %s", e.Unit)
	return []doc.Section{
		{ID: "findings", Blocks: []doc.Block{finding(lead, ":", lines)}},
		{ID: "lines", Title: "By line", Blocks: lineTable(e.Rows, m, listed)},
		explainedCode(e),
	}
}

// sourceChanges tell a diff by line.
func sourceChanges(d record.Diff) []doc.Section {
	return []doc.Section{
		{ID: "findings", Blocks: diffFindings(d)},
		{ID: "lines", Title: "By line", Blocks: lineChangeTable(d, number.Scale{}, listed)},
		changedCode(d),
	}
}
