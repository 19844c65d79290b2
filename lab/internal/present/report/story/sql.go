package story

import (
	"cmp"
	"slices"
	"strings"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// This file has the tables of the user's SQL: by line, statement, plan node and wait.

// level is how the rows of one split are shown.
type level struct {
	noun, note string
	// none is said if the only row is the rest.
	none string
}

var levels = map[record.Split]level{
	record.ByLine: {
		noun: "line", none: "No function in SQL or a procedural language ran",
		note: "A line has its own time and its SQL's; \"with calls\" adds the functions that it calls. " +
			"A function's own row has what is on no line.",
	},
	record.ByStatement: {
		noun: "statement", none: "No statement ran",
		note: "A statement has all the time within it, but for other statements. " +
			"? stands for constants that varied.",
	},
	record.ByNode: {
		noun: "plan node", none: "No plan node ran",
		note: "A node has its own time and that of its expressions, but not of the nodes below it.",
	},
	record.ByWait: {
		noun: "wait", none: "Nothing waited",
		note: "A wait is time off the CPU. A read that the kernel's cache answers is on it.",
	},
}

// How much of a statement a cell has.
const (
	longestName    = 60
	longestContext = 30
)

func callsCell(a *record.Amount) doc.Cell {
	if a == nil {
		return doc.Cell{}
	}
	return text(number.Count(a.Calls))
}

func callsColumn(unit string) doc.Column { return doc.NumberColumn("calls" + unlessBlank("/%s", unit)) }

// placeCells name a row, and say where it is.
func placeCells(by record.Split, name string, d record.Detail) []doc.Cell {
	var in string
	switch {
	case by == record.ByLine:
		in = d.At
	case len(d.From) > 0:
		in = d.From[len(d.From)-1] + unlessBlank(" (%s)", d.At)
	case by == record.ByNode:
		in = record.Abridge(d.Statement, longestContext) + unlessBlank(" (%s)", d.At)
	default:
		in = d.At
	}
	return []doc.Cell{text(record.Abridge(name, longestName)), quiet(in)}
}

// sqlListing follows a table with the text of its lines.
func sqlListing(t doc.Table, note string, lines lineListing) []doc.Block {
	blocks := []doc.Block{tidy(t.FitBars())}
	if len(lines) > 0 {
		blocks = append(blocks, doc.Listing{Language: "sql", Code: strings.Join(lines, "\n")})
	}
	if note != "" {
		blocks = append(blocks, doc.Note(note))
	}
	return blocks
}

// sqlTable has the first rows of a split, and adds up the rest.
func sqlTable(by record.Split, rows []record.Row, m measure, note string) []doc.Block {
	t := doc.Table{Columns: slices.Concat(
		[]doc.Column{words(levels[by].noun), words("in"), callsColumn(m.unit)}, m.columns(),
		[]doc.Column{doc.NumberColumn("with calls")})}
	var listing lineListing
	for _, row := range first(rows, listed) {
		var withCalls doc.Cell
		if row.ShareWithCalls > row.Share+1e-9 {
			withCalls = text(number.Percent(row.ShareWithCalls, m.decimals()))
		}
		t.Rows = append(t.Rows, doc.Row{Cells: slices.Concat(placeCells(by, row.Name, row.Detail),
			[]doc.Cell{callsCell(row.Amount)}, m.cells("", row.Share, row.NsPerUnit), []doc.Cell{withCalls})})
		listing.add(row.Name, row.Detail)
	}
	if len(rows) > listed {
		var rest float64
		for _, row := range rows[listed:] {
			rest += row.Share
		}
		others := []doc.Cell{quiet(counted(len(rows)-listed, "other")), {}, {}}
		t.Rows = append(t.Rows, doc.Row{Cells: slices.Concat(others, m.cells("", rest, nil), []doc.Cell{{}})})
	}
	return sqlListing(t, note, listing)
}

func isRest(by record.Split) func(record.Row) bool {
	return func(row record.Row) bool { return row.Name == by.Rest() }
}

// sqlSections tell one profile by a level of its SQL.
func sqlSections(e record.Explanation) []doc.Section {
	l := levels[e.By]
	m := measureOf(e)
	var costliest []string
	for _, row := range slices.DeleteFunc(slices.Clone(e.Rows), isRest(e.By)) {
		if len(costliest) == 0 || row.Share >= leastLine {
			costliest = append(costliest, m.say(row.Share)+" in "+rowName(e.By, row.Name))
		}
	}
	if costliest == nil {
		nothing := claim(l.none + unlessBlank(" under %s", e.Under))
		return []doc.Section{{ID: "findings", Blocks: []doc.Block{nothing}}}
	}
	lead := join(", ", "By "+l.noun, unlessBlank("under %s", e.Under), unlessBlank("per %s", e.Unit),
		usedCPU(e.Workers, e.CPUNsPerUnit, m.scale))
	note := l.note
	if e.Workers > 0 {
		note += " " + workersNote
	}
	sections := []doc.Section{
		{ID: "findings", Blocks: []doc.Block{finding(lead, ":", and(first(costliest, mostNamedLines)))}},
		{ID: "sql", Title: "By " + l.noun, Menu: "SQL", Blocks: sqlTable(e.By, e.Rows, m, note)},
	}
	if e.By == record.ByLine {
		sections = append(sections,
			doc.Section{ID: "functions", Title: "By function", Blocks: functionTable(e, m)}, explainedCode(e))
	}
	return sections
}

func rowName(by record.Split, name string) string {
	if by == record.ByStatement {
		return quoted(name)
	}
	return name
}

// functionTable adds up each function's lines. Its own row has its calls.
func functionTable(e record.Explanation, m measure) []doc.Block {
	shares := map[string]float64{}
	var functions []record.Row
	for _, row := range e.Rows {
		shares[row.Function] += row.Share
		if row.Function != "" && row.Line == 0 {
			functions = append(functions, row)
		}
	}
	slices.SortStableFunc(functions, func(a, b record.Row) int {
		return cmp.Compare(shares[b.Function], shares[a.Function])
	})
	t := doc.Table{Columns: slices.Concat([]doc.Column{words("function"), words("in"), callsColumn(e.Unit)},
		m.columns(), []doc.Column{doc.NumberColumn("with calls")})}
	for _, f := range first(functions, listed) {
		withCalls := text(number.Percent(f.ShareWithCalls, m.decimals()))
		t.Rows = append(t.Rows, doc.Row{Cells: slices.Concat(
			[]doc.Cell{text(f.Name), quiet(f.At), callsCell(f.Amount)},
			m.cells("", shares[f.Function], nil), []doc.Cell{withCalls})})
	}
	return unlessEmpty([]doc.Block{tidy(t.FitBars())})
}

// sqlChanges tell a diff by a level of the SQL.
func sqlChanges(d record.Diff) []doc.Section {
	l := levels[d.By]
	s, heading := diffScale(d, number.Scale{})
	t := doc.Table{Columns: slices.Concat([]doc.Column{words(l.noun), words("in"), doc.NumberColumn("calls")},
		changeColumns(d), []doc.Column{bars})}
	var listing lineListing
	for _, row := range first(movedRows(d), listed) {
		if row.Line > 0 && row.New == 0 && (row.NewAmount == nil || row.NewAmount.Calls == 0) {
			row.Name += " (base)" // as the new profile may have another line of that number
		}
		calls := callsCell(row.NewAmount)
		if before := callsCell(row.BaseAmount); before.Text != calls.Text {
			calls.Text = before.Text + " to " + calls.Text
		}
		t.Rows = append(t.Rows, doc.Row{Cells: slices.Concat(placeCells(d.By, row.Name, row.Detail),
			[]doc.Cell{calls}, changeCells(d, s, row.Change), []doc.Cell{changeBar(row.Change)})})
		listing.add(row.Name, row.Detail)
	}
	blocks := sqlListing(t, "In "+heading+", for the largest changes beyond noise. "+
		"Rows are matched by their text.", listing)
	if len(t.Rows) == 0 {
		blocks = []doc.Block{doc.Paragraph("No " + l.noun + " changed by more than noise.")}
	}
	return []doc.Section{
		{ID: "findings", Blocks: diffFindings(d)},
		{ID: "sql", Title: "By " + l.noun, Menu: "SQL", Blocks: blocks},
		changedCode(d),
	}
}

// inSQL has, for each result, the levels of its SQL that have something to tell.
// Nodes are in the plans.
func (r *run) inSQL() []doc.Block {
	choice := doc.Choice{Label: "Result"}
	for _, res := range r.profiled() {
		var blocks []doc.Block
		for _, by := range []record.Split{record.ByLine, record.ByStatement, record.ByWait} {
			if rows := notableRows(by, res.InSQL[by]); rows != nil {
				blocks = append(blocks, sqlTable(by, rows, r.measure(res), "")...)
			}
		}
		if blocks == nil {
			continue
		}
		note := "Each table splits the same time, and shows its largest rows."
		if hasWorkers(res) {
			note += " " + workersNote
		}
		choice.Options = append(choice.Options, doc.Option{
			Name: res.Name, Featured: res == r.explained(),
			Blocks: slices.Concat([]doc.Block{doc.Paragraph("In " + res.Name + ":")}, blocks,
				[]doc.Block{doc.Note(note)}),
		})
	}
	if choice.Options == nil {
		return nil
	}
	return []doc.Block{choice}
}

// notableRows is nil for a level that has only what the user knows: the timed statement.
func notableRows(by record.Split, rows []record.Row) []record.Row {
	const (
		mostRows = 5
		least    = 0.03
	)
	rows = slices.DeleteFunc(slices.Clone(rows), func(row record.Row) bool {
		return row.Share < least || isRest(by)(row)
	})
	if len(rows) == 0 || len(rows) == 1 && len(rows[0].From) == 0 && rows[0].Phase == record.Executing {
		return nil
	}
	return first(rows, mostRows)
}
