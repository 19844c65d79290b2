package story

import (
	"cmp"
	"slices"

	"splab/lab/internal/analysis"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// This file says who asked for the work, in time and in counts.

// leastForCallers is the share of a profile from which a category's callers are worth knowing.
const leastForCallers = 0.05

// The least parts of a category that get a row: of its time, and of its calls or bytes.
const (
	leastCaller = 0.01
	leastOthers = 0.005
	leastAmount = 0.1
)

// mostCallers is how many get a row for their time alone.
const mostCallers = 6

func isMemory(category string) bool {
	return category == record.Allocating || category == record.Copying
}
func isOutside(category string) bool { return category == "kernel" || category == waitingCategory }

// needsCallers is for the categories whose own functions say nothing about the cause.
func needsCallers(c record.Cost) bool {
	return c.Share >= leastForCallers && (isMemory(c.Category) || isOutside(c.Category))
}

// callers says which functions asked for allocation, copying, the kernel and waits. The variant that
// an experiment is about gets those of allocation and copying, however little time they take.
func (r *run) callers() []doc.Block {
	choice := doc.Choice{Label: "Result"}
	hasTable := false
	for _, res := range r.profiled() {
		wanted := func(c record.Cost) bool {
			return needsCallers(c) || isMemory(c.Category) && res.Variant == r.Focus
		}
		blocks := callerTable(res.Costs, analysis.RequestsPerUnit(res), r.measure(res), wanted)
		if blocks != nil {
			hasTable = true
			lead := "In " + res.Name + ", by the nearest calling function outside each category:"
			blocks = slices.Insert(blocks, 0, doc.Block(doc.Paragraph(lead)))
		}
		blocks = append(blocks, unknownCallers(res)...)
		if blocks == nil {
			blocks = []doc.Block{doc.Paragraph("In " + res.Name + ", allocation, copying, the kernel and " +
				"waiting each take under " + number.Percent(leastForCallers, 0) + " of the time.")}
		}
		choice.Options = append(choice.Options,
			doc.Option{Name: res.Name, Featured: res == r.explained(), Blocks: blocks})
	}
	if !hasTable {
		return nil
	}
	return []doc.Block{choice}
}

// unknownCallers tells of the large costs that a table of callers lacks, as their stacks have no caller.
func unknownCallers(res *record.Result) []doc.Block {
	var costs []string
	for _, c := range res.Costs {
		if needsCallers(c) && len(c.Callers) == 0 {
			costs = append(costs, number.Percent(c.Share, 0)+" in "+label(c.Category))
		}
	}
	if costs == nil {
		return nil
	}
	return []doc.Block{doc.Paragraph("Of its time, " + res.Name + " spends " + and(costs) +
		", and the profile does not show which functions asked for that.")}
}

const countedNote = "They are exact, with a repalloc as one more allocation. The time also has freeing, " +
	"malloc and memset, which are not counted. " + inlinedNote

const inlinedNote = "Copies that the compiler inlined are not counted."

var amountColumns = []doc.Column{doc.NumberColumn("calls"), doc.NumberColumn("bytes")}

func amountCells(a *record.Amount) []doc.Cell {
	switch {
	case a == nil:
		return []doc.Cell{{}, {}}
	case a.Calls == 0:
		return []doc.Cell{quiet("0"), quiet("0")}
	}
	return []doc.Cell{text(number.Count(a.Calls)), text(number.Bytes(a.Bytes))}
}

// sum adds up rows. It has an Amount if they do.
func sum(rows []record.Row) record.Row {
	var total record.Row
	for _, row := range rows {
		total.Share += row.Share
		if row.Amount != nil {
			total.Amount = cmp.Or(total.Amount, &record.Amount{})
			total.Add(*row.Amount)
		}
	}
	return total
}

// callerTable lists the main callers of the wanted costs, with its notes. It is nil without any.
func callerTable(
	costs []record.Cost, requests []record.Request, m measure, wanted func(record.Cost) bool,
) []doc.Block {
	t := doc.Table{
		Keys: 2,
		Columns: slices.Concat([]doc.Column{words("category"), words("asked for by")},
			amountColumns, m.columns()),
	}
	for _, c := range costs {
		if len(c.Callers) == 0 || !wanted(c) {
			continue
		}
		add := func(name doc.Cell, row record.Row, isFirst bool) {
			t.Rows = append(t.Rows, doc.Row{
				Cells: slices.Concat([]doc.Cell{swatch(c.Category), name}, amountCells(row.Amount),
					m.cells(c.Category, row.Share, row.NsPerUnit)),
				Break: isFirst && len(t.Rows) > 0,
			})
		}
		askers := analysis.Askers(requests, c)
		all := sum(askers).Amount
		unshown := c.Share
		var others []record.Row
		for i, row := range askers {
			takesTime := i == 0 || i < mostCallers && row.Share >= leastCaller*c.Share
			asksMuch := all != nil && (row.Calls > leastAmount*all.Calls || row.Bytes > leastAmount*all.Bytes)
			if !takesTime && !asksMuch {
				others = append(others, row)
				continue
			}
			add(function(record.Symbol(row.Name)), row, i == 0)
			unshown -= row.Share
		}
		rest := sum(others)
		rest.Share = max(unshown, 0)
		if rest.Share >= leastOthers*c.Share || rest.Amount != nil && rest.Calls > leastOthers*all.Calls {
			add(quiet("others"), rest, false)
		}
	}
	if len(t.Rows) == 0 {
		return nil
	}
	t = tidy(t.FitBars(costs[0].Share)) // so that a small part looks small
	blocks := inferredNote([]doc.Block{t})
	if slices.Contains(t.Columns, amountColumns[0]) {
		blocks = append(blocks, doc.Note("Calls and bytes are per "+m.unit+". "+countedNote))
	}
	return blocks
}
