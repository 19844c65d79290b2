package story

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"splab/lab/internal/analysis"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// This file tells of a profile, or of two, by who allocated and who copied.

const allocationsNote = doc.Note("Calls and bytes are counted in a pass of their own. " + countedNote)

// asked reads "5.00 allocations of 1,301 bytes in all, and no copies".
func asked(allocations, copies *record.Amount) string {
	one := func(a *record.Amount, noun string) string {
		if a == nil || a.Calls == 0 {
			return "no " + noun
		}
		return number.Amount(a.Calls) + " " + noun + " of " + number.Bytes(a.Bytes) + " bytes in all"
	}
	return one(allocations, "allocations") + ", and " + one(copies, "copies")
}

func allocationSections(e record.Explanation) []doc.Section {
	lead := claim("For each " + e.Unit + " there are " + asked(sum(e.Rows).Amount, sum(e.Copies).Amount))
	return []doc.Section{
		{ID: "findings", Blocks: []doc.Block{lead, allocationsNote}},
		{
			ID: "allocations", Title: "Allocations per " + e.Unit,
			Blocks: askerTable(e, e.Rows, record.Allocating),
		},
		{ID: "copies", Title: "Copies per " + e.Unit, Blocks: askerTable(e, e.Copies, record.Copying)},
	}
}

func askerTable(e record.Explanation, rows []record.Row, category string) []doc.Block {
	m := measureOf(e)
	t := doc.Table{Columns: slices.Concat([]doc.Column{words("asked for by")}, amountColumns, m.columns())}
	t.Columns[len(t.Columns)-1].Title = "by calls"
	add := func(name doc.Cell, row record.Row) {
		times := make([]doc.Cell, len(m.columns()))
		if len(e.Costs) > 0 { // it was profiled too
			times = m.cells(category, row.Share, row.NsPerUnit)
		}
		times[len(times)-1] = amountBar(row.Amount, category)
		cells := slices.Concat([]doc.Cell{name}, amountCells(row.Amount), times)
		t.Rows = append(t.Rows, doc.Row{Cells: cells})
	}
	all := sum(rows)
	var others []record.Row
	for _, row := range rows {
		asksOften := row.Calls > leastOthers*all.Calls && len(t.Rows) < listed
		if asksOften || row.Bytes > leastAmount*all.Bytes || row.Share > leastTime*all.Share {
			add(function(record.Symbol(row.Name)), row)
		} else {
			others = append(others, row)
		}
	}
	if len(others) > 0 {
		add(quiet(counted(len(others), "other")), sum(others))
	}
	add(text("total"), all)
	t.Rows[len(t.Rows)-1].Strong = true
	return inferredNote([]doc.Block{tidy(t.FitBars())})
}

func amountBar(a *record.Amount, category string) doc.Cell {
	if a == nil || a.Calls == 0 {
		return doc.Cell{}
	}
	return doc.Cell{Category: category, Bar: &doc.Bar{To: a.Calls, Low: a.Calls, High: a.Calls}}
}

// allocations has each result's, and who asked for most of them.
func (r *run) allocations() []doc.Block {
	const mostAskers = 3
	t := doc.Table{Keys: len(r.keyColumns()), Columns: slices.Concat(r.keyColumns(),
		amountColumns, []doc.Column{bars, words("most are asked for by")})}
	for _, res := range r.found.Ladder {
		requests := analysis.RequestsPerUnit(res)
		if requests == nil {
			continue
		}
		requests = slices.DeleteFunc(requests, func(q record.Request) bool {
			return q.Category != record.Allocating
		})
		var all record.Amount
		for _, q := range requests {
			all.Add(q.Amount)
		}
		var askers []string
		for _, q := range first(requests, mostAskers) {
			if q.Calls >= leastAmount*all.Calls {
				askers = append(askers, string(q.Name)+" "+number.Percent(q.Calls/all.Calls, 0))
			}
		}
		t.Rows = append(t.Rows, doc.Row{Cells: slices.Concat(r.keyCells(res), amountCells(&all),
			[]doc.Cell{amountBar(&all, record.Allocating), quiet(strings.Join(askers, ", "))})})
	}
	return unlessEmpty([]doc.Block{tidy(t.FitBars())})
}

// leastTime is the part of a category's time that gets a row without any calls.
const leastTime = 0.05

func allocationChanges(d record.Diff) []doc.Section {
	allocations := sumChanges(d.Rows)
	copies := sumChanges(d.Copies)
	lead := finding(
		"For each "+cmp.Or(d.Unit.Per, "unit")+" the new one makes "+
			asked(allocations.NewAmount, copies.NewAmount),
		";", "the base makes "+asked(allocations.BaseAmount, copies.BaseAmount))
	return []doc.Section{
		{ID: "findings", Blocks: []doc.Block{lead, allocationsNote}},
		{ID: "allocations", Title: "Allocations", Blocks: askerChangeTable(d, d.Rows)},
		{ID: "copies", Title: "Copies", Blocks: askerChangeTable(d, d.Copies)},
	}
}

func sumChanges(rows []record.RowChange) record.RowChange {
	all := record.RowChange{BaseAmount: &record.Amount{}, NewAmount: &record.Amount{}}
	for _, row := range rows {
		all.BaseAmount.Add(*row.BaseAmount)
		all.NewAmount.Add(*row.NewAmount)
		all.Delta.Value += row.Delta.Value
	}
	return all
}

func askerChangeTable(d record.Diff, rows []record.RowChange) []doc.Block {
	s, heading := diffScale(d, number.Scale{})
	t := doc.Table{Columns: []doc.Column{words("asked for by")}}
	for _, title := range []string{
		"base calls", "new calls", "base bytes", "new bytes", "change in " + heading,
	} {
		t.Columns = append(t.Columns, doc.NumberColumn(title))
	}
	t.Columns = append(t.Columns, doc.Column{Title: "change in calls", Kind: doc.Bars})
	add := func(name doc.Cell, row record.RowChange) {
		base := amountCells(row.BaseAmount)
		next := amountCells(row.NewAmount)
		var time doc.Cell
		if d.Tested { // both were profiled too
			time = changeCells(d, s, row.Change)[2]
		}
		more := row.NewAmount.Calls - row.BaseAmount.Calls
		bar := doc.Cell{Tone: deltaTone(more), Bar: &doc.Bar{To: more, Low: more, High: more}}
		cells := []doc.Cell{name, base[0], next[0], base[1], next[1], time, bar}
		t.Rows = append(t.Rows, doc.Row{Cells: cells})
	}
	all := sumChanges(rows)
	mostCalls := max(all.BaseAmount.Calls, all.NewAmount.Calls)
	mostBytes := max(all.BaseAmount.Bytes, all.NewAmount.Bytes)
	var others []record.RowChange
	for _, row := range rows {
		moved := math.Abs(row.NewAmount.Calls-row.BaseAmount.Calls) > leastOthers*mostCalls ||
			math.Abs(row.NewAmount.Bytes-row.BaseAmount.Bytes) > leastOthers*mostBytes
		if len(t.Rows) < listed && (moved || row.Significant) {
			add(function(record.Symbol(row.Name)), row)
		} else {
			others = append(others, row)
		}
	}
	if len(others) > 0 {
		add(quiet(counted(len(others), "other")), sumChanges(others))
	}
	add(text("total"), all)
	t.Rows[len(t.Rows)-1].Strong = true
	return inferredNote([]doc.Block{tidy(t.FitBars())})
}
