package story

import (
	"cmp"
	"slices"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// How much of a result's statements is shown.
const (
	mostStatements      = 12
	mostStatementsShort = 6
	longestStatement    = 60
)

// statements gives the time of each, for the results that have several.
func (r *run) statements() doc.Section {
	s := r.times.Finer()
	t := doc.Table{Keys: 2, Columns: []doc.Column{
		words("result"), words("statement"), doc.NumberColumn(s.Heading(r.Unit)),
		doc.NumberColumn("share"), bars,
	}}
	for _, res := range r.found.Ladder {
		if !r.Full && res != r.found.Focus && res.Name != r.found.Focus.Baseline {
			continue
		}
		shown, total := slowestStatements(res.Statements, r.most(mostStatements, mostStatementsShort))
		for i, statement := range shown {
			share := statement.Ns / total
			ns := share * res.Ns()
			row := doc.Row{Break: i == 0 && len(t.Rows) > 0, Cells: []doc.Cell{
				{}, text(record.Abridge(statement.SQL, longestStatement)), text(s.Format(ns)),
				quiet(number.Percent(share, 0)), {Bar: &doc.Bar{To: ns, Low: ns, High: ns}},
			}}
			if i == 0 {
				row.Cells[0] = text(res.Name)
			}
			t.Rows = append(t.Rows, row)
		}
	}
	return doc.Section{
		ID: "statements", Title: "Time of each statement", Blocks: unlessEmpty([]doc.Block{t.FitBars()}),
	}
}

// slowestStatements keeps them in order, and sums up the quickest of a long list.
func slowestStatements(all []record.Statement, limit int) (shown []record.Statement, total float64) {
	bySpeed := slices.SortedFunc(slices.Values(all), func(a, b record.Statement) int {
		return cmp.Compare(b.Ns, a.Ns)
	})
	var rest float64
	for _, s := range all {
		total += s.Ns
		if len(all) <= limit || s.Ns > bySpeed[limit-1].Ns {
			shown = append(shown, s)
		} else {
			rest += s.Ns
		}
	}
	if more := len(all) - len(shown); more > 0 {
		shown = append(shown, record.Statement{SQL: "(" + counted(more, "other") + ")", Ns: rest})
	}
	return shown, total
}
