package story

import (
	"cmp"
	"slices"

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
		if t := r.planTable(res, mostPlanNodes); len(t.Rows) > 0 {
			blocks := []doc.Block{t}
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

// planTable has the plans of a result's baseline, if any, and then its own.
func (r *run) planTable(res *record.Result, mostNodes int) doc.Table {
	results := []*record.Result{res}
	if base := analysis.BaselineOf(r.Run, res); base != nil {
		results = []*record.Result{base, res}
	}
	s := r.times.Parts(slowest(results))
	t := doc.Table{Keys: 2, Columns: []doc.Column{
		words("result"), words("plan node"), doc.NumberColumn(s.Heading(r.Unit)), doc.NumberColumn("share"),
		bars, spare("statement"),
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
			if i == 0 {
				cells[0] = text(r.side(res))
			}
			if len(plans) > 1 {
				cells[5] = quiet(record.Abridge(node.SQL, longestContext))
			}
			t.Rows = append(t.Rows, doc.Row{Cells: cells, Break: i == 0 && len(t.Rows) > 0 && r.Full})
		}
		if more := len(nodes) - mostNodes; more > 0 {
			cells := make([]doc.Cell, len(t.Columns))
			cells[1] = quiet("and " + counted(more, "more node"))
			t.Rows = append(t.Rows, doc.Row{Cells: cells})
		}
	}
	return tidy(t.FitBars())
}

// costliestPlans has one for each statement, the costliest first. It leaves out those that are
// only a Result node, as they do no more than call a function.
func costliestPlans(plan *record.Plan) []record.PlanNodes {
	if plan == nil {
		return nil
	}
	var plans []record.PlanNodes
	for _, node := range plan.Nodes {
		if node.Depth == 0 || plans == nil {
			plans = append(plans, nil)
		}
		plans[len(plans)-1] = append(plans[len(plans)-1], node)
	}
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
