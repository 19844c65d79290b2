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
	mostStatements   = 12
	longestStatement = 60
)

// statements gives the time of each, for the results that have several.
func (r *run) statements() []doc.Block {
	var times []float64
	for _, res := range r.Results {
		for _, s := range res.Statements {
			times = append(times, s.Ns)
		}
	}
	if times == nil {
		return nil
	}
	t := doc.Table{Columns: []doc.Column{
		words("result"), words("statement"), doc.NumberColumn("time"), doc.NumberColumn("share"),
	}}
	for _, res := range r.found.Ladder {
		shown, total := slowestStatements(res.Statements)
		for i, s := range shown {
			row := doc.Row{Break: i == 0 && len(t.Rows) > 0, Cells: []doc.Cell{
				{}, text(record.Abridge(s.SQL, longestStatement)), text(number.Duration(s.Ns)),
				quiet(number.Percent(s.Ns/total, 0)),
			}}
			if i == 0 {
				row.Cells[0] = text(res.Name)
			}
			t.Rows = append(t.Rows, row)
		}
	}
	return []doc.Block{t}
}

// slowestStatements keeps them in order, and sums up the quickest of a long list.
func slowestStatements(all []record.Statement) (shown []record.Statement, total float64) {
	bySpeed := slices.SortedFunc(slices.Values(all), func(a, b record.Statement) int {
		return cmp.Compare(b.Ns, a.Ns)
	})
	var rest float64
	for _, s := range all {
		total += s.Ns
		if len(all) <= mostStatements || s.Ns > bySpeed[mostStatements-1].Ns {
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
