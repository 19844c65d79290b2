package story

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// allocationSections tell one profile by allocation.
func allocationSections(e record.Explanation) []doc.Section {
	m := newMeasure(e.NsPerUnit, e.Unit)
	if len(e.Costs) == 0 {
		m = measure{}
	}
	table := func(rows []record.Row, category string) []doc.Block {
		t := doc.Table{Columns: slices.Concat([]doc.Column{words("asked for by")}, amountColumns, m.columns())}
		add := func(name doc.Cell, row record.Row, strong bool) {
			times := make([]doc.Cell, len(m.columns()))
			if len(e.Costs) > 0 {
				times = m.cells(category, row.Share, row.NsPerUnit)
			}
			t.Rows = append(t.Rows, doc.Row{
				Cells: slices.Concat([]doc.Cell{name}, amountCells(row.Amount), times), Strong: strong,
			})
		}
		all := sum(rows)
		var others []record.Row
		for _, row := range rows {
			if row.Calls > leastOthers*all.Calls && len(t.Rows) < listed || row.Bytes > leastAmount*all.Bytes ||
				row.Share > leastAmount/2*all.Share {
				add(function(record.Symbol(row.Name)), row, false)
			} else {
				others = append(others, row)
			}
		}
		if len(others) > 0 {
			add(quiet(counted(len(others), "other")), sum(others), false)
		}
		add(text("total"), all, true)
		return inferredNote([]doc.Block{tidy(t.FitBars())})
	}
	lead := claim(fmt.Sprintf("For each %s there are %s, and %s", e.Unit,
		asked(sum(e.Rows).Amount, "allocations"), asked(sum(e.Copies).Amount, "copies")))
	return []doc.Section{
		{ID: "findings", Blocks: []doc.Block{lead, doc.Note("Calls and bytes are counted in a pass of their own. " + countedNote)}},
		{ID: "allocations", Title: "Allocations per " + e.Unit, Blocks: table(e.Rows, record.Allocating)},
		{ID: "copies", Title: "Copies per " + e.Unit, Blocks: table(e.Copies, record.Copying)},
	}
}

// asked reads "5.00 allocations of 1,301 bytes in all".
func asked(a *record.Amount, noun string) string {
	if a == nil || a.Calls == 0 {
		return "no " + noun
	}
	return number.Count(a.Calls) + " " + noun + " of " + number.Count(a.Bytes) + " bytes in all"
}

// allocationChanges tell a diff by allocation.
func allocationChanges(d record.Diff) []doc.Section {
	s, heading := diffScale(d)
	total := func(rows []record.RowChange) record.RowChange {
		all := record.RowChange{BaseAmount: &record.Amount{}, NewAmount: &record.Amount{}}
		for _, row := range rows {
			all.BaseAmount.Add(*row.BaseAmount)
			all.NewAmount.Add(*row.NewAmount)
			all.Delta.Value += row.Delta.Value
		}
		return all
	}
	table := func(rows []record.RowChange) []doc.Block {
		t := doc.Table{Columns: []doc.Column{
			words("asked for by"), doc.NumberColumn("base calls"), doc.NumberColumn("new calls"),
			doc.NumberColumn("base bytes"), doc.NumberColumn("new bytes"), doc.NumberColumn("change in " + heading),
		}}
		add := func(name doc.Cell, row record.RowChange, strong bool) {
			base := amountCells(row.BaseAmount)
			next := amountCells(row.NewAmount)
			var time doc.Cell
			if len(d.Categories) > 0 {
				time = changeCells(d, s, row.Change)[2]
			}
			t.Rows = append(t.Rows, doc.Row{
				Cells: []doc.Cell{name, base[0], next[0], base[1], next[1], time}, Strong: strong,
			})
		}
		all := total(rows)
		var others []record.RowChange
		for _, row := range rows {
			moved := func(of func(*record.Amount) float64) bool {
				larger := max(of(all.BaseAmount), of(all.NewAmount))
				return math.Abs(of(row.NewAmount)-of(row.BaseAmount)) > leastOthers*larger
			}
			if len(t.Rows) < listed && (row.Significant || moved(func(a *record.Amount) float64 { return a.Calls }) ||
				moved(func(a *record.Amount) float64 { return a.Bytes })) {
				add(function(record.Symbol(row.Name)), row, false)
			} else {
				others = append(others, row)
			}
		}
		if len(others) > 0 {
			add(quiet(counted(len(others), "other")), total(others), false)
		}
		add(text("total"), all, true)
		return inferredNote([]doc.Block{tidy(t)})
	}
	allocations := total(d.Rows)
	copies := total(d.Copies)
	lead := finding(fmt.Sprintf("For each %s the new one makes %s, and %s", cmp.Or(d.Unit.Per, "unit"),
		asked(allocations.NewAmount, "allocations"), asked(copies.NewAmount, "copies")), ";",
		fmt.Sprintf("the base makes %s, and %s",
			asked(allocations.BaseAmount, "allocations"), asked(copies.BaseAmount, "copies")))
	return []doc.Section{
		{ID: "findings", Blocks: []doc.Block{lead, doc.Note("Calls and bytes are counted in a pass of their own. " + countedNote)}},
		{ID: "allocations", Title: "Allocations", Blocks: table(d.Rows)},
		{ID: "copies", Title: "Copies", Blocks: table(d.Copies)},
	}
}
