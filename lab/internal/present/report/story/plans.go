package story

import (
	"fmt"
	"math"
	"strconv"

	"splab/lab/internal/analysis"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// This file tells how two results' plans differ, and what parallel workers make of a gap.

// otherPlans says how a result's plans differ from its baseline's. It is empty if d is nil.
func (r *run) otherPlans(res *record.Result, d *analysis.PlanDifference) string {
	if d == nil {
		return ""
	}
	base := analysis.BaselineOf(r.Run, res)
	const mostScans = 2
	var clauses []string
	both := func(format string, new, old string) {
		clauses = append(clauses, fmt.Sprintf(format, r.side(res), new, r.side(base), old))
	}
	for _, scans := range first(d.Scans, mostScans) {
		if scans.Relation == "" {
			both("%s has %s, and %s %s", nodes(scans.New, true), nodes(scans.Base, true))
		} else {
			both("%s reads %s, and %s by %s",
				scans.Relation+" by "+nodes(scans.New, false), nodes(scans.Base, false))
		}
	}
	if d.Joins != nil {
		both("%s has %s, and %s %s", joins(d.Joins.New), joins(d.Joins.Base))
	}
	byMost := func(of func(*record.Plan) float64) (more, less *record.Result) {
		if of(base.Plan) > of(res.Plan) {
			return base, res
		}
		return res, base
	}
	if d.Spills {
		more, less := byMost(func(p *record.Plan) float64 { return p.TempBytes })
		clauses = append(clauses, fmt.Sprintf("%s spills %s to temporary files, and %s %s",
			r.side(more), spilled(more.Plan), r.side(less), spilled(less.Plan)))
	}
	if d.Workers {
		more, fewer := byMost(func(p *record.Plan) float64 { return float64(p.Workers) })
		clauses = append(clauses, fmt.Sprintf("%s uses %s, and %s %s",
			r.side(more), counted(more.Plan.Workers, "worker"), r.side(fewer), orNone(fewer.Plan.Workers)))
	}
	if d.JIT && res.Plan.JIT {
		clauses = append(clauses, "only "+r.side(res)+" uses JIT")
	} else if d.JIT {
		clauses = append(clauses, "only "+r.side(base)+" uses JIT")
	}
	if inCPU := r.inCPUTime(res); inCPU != "" {
		clauses = append(clauses, inCPU)
	}
	return "The plans differ: " + join("; ", clauses...)
}

func nodes(list []record.PlanNode, withRelation bool) string {
	const mostNodes = 3
	var names []string
	for _, n := range list {
		names = append(names, withArticle(n.Type+unlessBlank(" using %s", n.Index)))
		if withRelation {
			names[len(names)-1] += " on " + n.Relation
		}
	}
	return several(names, mostNodes)
}

func joins(list []record.PlanNode) string {
	if len(list) == 0 {
		return "no join"
	}
	return nodes(list, false)
}

func spilled(plan *record.Plan) string {
	if plan.TempBytes == 0 {
		return "nothing"
	}
	return number.Size(plan.TempBytes)
}

func orNone(n int) string {
	if n == 0 {
		return "none"
	}
	return strconv.Itoa(n)
}

// inCPUTime tells of a gap in CPU time, which is the one that has parts when there are workers.
func (r *run) inCPUTime(res *record.Result) string {
	gap := res.Gap
	if gap == nil || gap.Unit.Quantity != record.CPUPerUnit {
		return ""
	}
	against := r.times.Say(gap.Total.New) + " against " + r.times.Say(gap.Total.Base)
	delta := gap.Total.Delta
	const alike = 0.25 // of the larger
	switch {
	case gap.Total.Significant:
	case max(-delta.Low, delta.High) <= alike*max(gap.Total.Base, gap.Total.New):
		return "their CPU time is about the same: " + against
	default:
		return "their CPU times cannot be told apart: " + against
	}
	return fmt.Sprintf("in all its processes %s uses %s %s CPU time (%s)%s", r.side(res),
		r.times.Say(math.Abs(delta.Value)), moreOrLess(delta.Value), against,
		unlessBlank(": %s", accounts(*gap, r.times.Say, mostCategories)))
}

// workersNote is for the tables of a profile that has them.
const workersNote = "With parallel workers, a share is of the time of all processes, running or waiting."

func hasWorkers(res *record.Result) bool {
	return res.Plan != nil && res.Plan.Observed && res.Plan.Workers > 0
}

// usedCPU reads "with 2 parallel workers and 300 ms of CPU time", or is empty without any.
func usedCPU(workers int, cpu *record.Estimate, times number.Scale) string {
	if workers == 0 || cpu == nil {
		return ""
	}
	return fmt.Sprintf("with %s and %s of CPU time",
		counted(workers, "parallel worker"), times.Say(cpu.Value))
}
