package story

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"splab/lab/internal/analysis"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// This file draws plans as EXPLAIN does, with the time of each node.

// How much of a result's plans is drawn.
const (
	mostPlanNodes = 24
	// leastPlan is the share of the time that a statement's nodes must take.
	leastPlan = 0.02
)

// plans draws each result's below those of its baseline, on one scale.
func (r *run) plans() []doc.Block {
	choice := doc.Choice{Label: "Result"}
	for _, res := range r.found.Ladder {
		if r.IsBaseline(res) {
			continue
		}
		if blocks := r.planBlocks(res, mostPlanNodes); blocks != nil {
			if res.Plan != nil && res.Plan.Observed {
				blocks = append(blocks, doc.Note(levels[record.ByNode].note))
			}
			choice.Options = append(choice.Options,
				doc.Option{Name: res.Name, Featured: res == r.found.Focus, Blocks: blocks})
		}
	}
	if choice.Options == nil {
		return nil
	}
	return []doc.Block{choice}
}

// planBlocks says if a result has the same plans as its baseline, draws the plans of both, and lists the
// statements that they are for. It is nil if there is no plan to draw.
func (r *run) planBlocks(res *record.Result, mostNodes int) []doc.Block {
	var blocks []doc.Block
	results := []*record.Result{res}
	if base := analysis.BaselineOf(r.Run, res); base != nil {
		results = []*record.Result{base, res}
		if haveSamePlans(base, res) {
			blocks = append(blocks, doc.Paragraph(r.side(base)+" and "+r.side(res)+
				" have the same plans: the same nodes, on the same tables and indexes."))
		}
	}
	t, statements := r.planTable(results, mostNodes)
	if len(t.Rows) == 0 {
		return nil
	}
	blocks = append(blocks, t)
	if lines := r.planConditions(results, mostNodes); lines != nil {
		blocks = append(blocks, doc.Listing{Language: "sql", Code: strings.Join(lines, "\n")})
	}
	if statements != nil {
		blocks = append(blocks, statements.listing())
	}
	return blocks
}

// haveSamePlans passes over the order of the statements, which is that of their costs.
func haveSamePlans(a, b *record.Result) bool {
	if a.Plan == nil || b.Plan == nil || a.Plan.Observed != b.Plan.Observed ||
		analysis.ComparePlans(a, b) != nil {
		return false
	}
	outlines := func(plan *record.Plan) (all []string) {
		for _, nodes := range plan.Nodes.Statements() {
			var outline strings.Builder
			for _, node := range nodes {
				fmt.Fprintln(&outline, node.Depth, node.String())
			}
			all = append(all, outline.String())
		}
		slices.Sort(all)
		return all
	}
	return slices.Equal(outlines(a.Plan), outlines(b.Plan))
}

// numberedStatements are too long for a table's cells, which have their numbers instead.
type numberedStatements []string

// mark gives a statement's number, as in "[2]". It adds the statement if that is new.
func (s *numberedStatements) mark(sql string) string {
	*s = appendNew(*s, sql)
	return fmt.Sprintf("[%d]", slices.Index(*s, sql)+1)
}

func (s *numberedStatements) listing() doc.Listing {
	var lines []string
	for _, sql := range *s {
		lines = append(lines, s.mark(sql)+" "+strings.Join(strings.Fields(sql), " "))
	}
	return doc.Listing{Language: "sql", Code: strings.Join(lines, "\n")}
}

// planTable has the plans of one result after another. It numbers the statements of a result that
// has several.
func (r *run) planTable(results []*record.Result, mostNodes int) (doc.Table, numberedStatements) {
	var statements numberedStatements
	s := r.times.Parts(slowest(results))
	t := doc.Table{Keys: 2, Columns: []doc.Column{
		words("result"), words("plan node"), doc.NumberColumn(s.Heading(r.Unit)), doc.NumberColumn("share"),
		bars, words("statement"), doc.NumberColumn("loops"), doc.NumberColumn("rows"),
		{Title: "expected", Kind: doc.Number, Spare: true}, {Title: "removed", Kind: doc.Number, Spare: true},
	}}
	for _, res := range results {
		plans := costliestPlans(res.Plan)
		nodes := slices.Concat(plans...)
		for i, node := range first(nodes, mostNodes) {
			cells := make([]doc.Cell, len(t.Columns))
			cells[1] = doc.Cell{Text: node.String(), Indent: node.Depth}
			if ns := node.Share * res.Ns(); res.Plan.Observed && res.Ns() > 0 {
				cells[2] = text(s.Format(ns))
				cells[3] = text(number.Percent(node.Share, 1))
				cells[4] = doc.Cell{Bar: &doc.Bar{To: ns, Low: ns, High: ns}}
			}
			copy(cells[6:], workCells(node.NodeWork))
			if i == 0 {
				cells[0] = text(r.side(res))
			}
			if len(plans) > 1 && node.SQL != "" {
				cells[5] = quiet(statements.mark(node.SQL))
			}
			t.Rows = append(t.Rows, doc.Row{Cells: cells, Break: i == 0 && len(t.Rows) > 0 && r.Full})
		}
		if more := len(nodes) - mostNodes; more > 0 {
			cells := make([]doc.Cell, len(t.Columns))
			cells[1] = quiet("and " + counted(more, "more node"))
			t.Rows = append(t.Rows, doc.Row{Cells: cells})
		}
	}
	return tidy(t.FitBars()), statements
}

// workCells are a node's loops, and then for one loop its rows, those that the planner expected, and those
// that its filter removed.
func workCells(work *record.NodeWork) []doc.Cell {
	if work == nil {
		return nil
	}
	cells := []doc.Cell{{}, text(number.Amount(work.Rows)), quiet(number.Amount(work.EstimatedRows)), {}}
	if work.Loops > 1 {
		cells[0] = text(number.Amount(work.Loops))
	}
	if work.RemovedRows > 0 {
		cells[3] = text(number.Amount(work.RemovedRows))
	}
	return cells
}

// planConditions lists those of the nodes that are drawn, as EXPLAIN names them.
func (r *run) planConditions(results []*record.Result, mostNodes int) (lines []string) {
	const longest = 300
	for _, res := range results {
		for _, node := range first(slices.Concat(costliestPlans(res.Plan)...), mostNodes) {
			if node.NodeWork == nil {
				continue
			}
			both := join("; ", unlessBlank("Index Cond: %s", node.IndexCondition),
				unlessBlank("Filter: %s", node.Filter))
			if both != "" {
				lines = append(lines, r.side(res)+", "+node.String()+": "+record.Abridge(both, longest))
			}
		}
	}
	return lines
}

// costliestPlans has one for each statement, the costliest first. It leaves out those that are
// only a Result node, as they do no more than call a function.
func costliestPlans(plan *record.Plan) []record.PlanNodes {
	if plan == nil {
		return nil
	}
	plans := plan.Nodes.Statements()
	share := func(nodes record.PlanNodes) (sum float64) {
		for _, node := range nodes {
			sum += node.Share
		}
		return sum
	}
	plans = slices.DeleteFunc(plans, func(nodes record.PlanNodes) bool {
		return len(nodes) == 1 && nodes[0].Type == "Result"
	})
	slices.SortStableFunc(plans, func(a, b record.PlanNodes) int { return cmp.Compare(share(b), share(a)) })
	for len(plans) > 1 && plan.Observed && share(plans[len(plans)-1]) < leastPlan {
		plans = plans[:len(plans)-1]
	}
	return plans
}
