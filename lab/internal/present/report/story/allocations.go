package story

import (
	"cmp"
	"math"
	"slices"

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
		return number.Count(a.Calls) + " " + noun + " of " + number.Count(a.Bytes) + " bytes in all"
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
	m := newMeasure(e.NsPerUnit, e.Unit)
	t := doc.Table{Columns: slices.Concat([]doc.Column{words("asked for by")}, amountColumns, m.columns())}
	add := func(name doc.Cell, row record.Row) {
		times := make([]doc.Cell, len(m.columns()))
		if len(e.Costs) > 0 { // it was profiled too
			times = m.cells(category, row.Share, row.NsPerUnit)
		}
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
	s, heading := diffScale(d)
	t := doc.Table{Columns: []doc.Column{words("asked for by")}}
	for _, title := range []string{
		"base calls", "new calls", "base bytes", "new bytes", "change in " + heading,
	} {
		t.Columns = append(t.Columns, doc.NumberColumn(title))
	}
	add := func(name doc.Cell, row record.RowChange) {
		base := amountCells(row.BaseAmount)
		next := amountCells(row.NewAmount)
		var time doc.Cell
		if d.Tested { // both were profiled too
			time = changeCells(d, s, row.Change)[2]
		}
		t.Rows = append(t.Rows, doc.Row{Cells: []doc.Cell{name, base[0], next[0], base[1], next[1], time}})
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
	return inferredNote([]doc.Block{tidy(t)})
}
