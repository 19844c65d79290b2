package analysis

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"splab/lab/internal/record"
)

// PlanDifference is how the plans of a result and its baseline differ, in what is known to
// matter. That two different queries have different nodes is not among that.
type PlanDifference struct {
	// Scans are by relation, the costliest first.
	Scans []NodeDifference
	// Joins is nil if both join alike.
	Joins                *NodeDifference
	Workers, Spills, JIT bool
}

// NodeDifference has the nodes that do one job on each side.
type NodeDifference struct {
	// Relation is empty unless the job is to read one that both sides have.
	Relation  string
	Base, New []record.PlanNode
	share     float64
}

const (
	// notableNodes is the share of a result's time that differing nodes need, on either side.
	notableNodes = 0.05
	// notableSpill is by how many times one side's temporary files must be larger, per unit,
	// and leastSpill is the bytes that they need in a sample.
	notableSpill = 2
	leastSpill   = 64 << 10
)

// ComparePlans returns nil if the plans are alike, or are not known in the same way.
func ComparePlans(baseResult, newResult *record.Result) *PlanDifference {
	base, new := baseResult.Plan, newResult.Plan
	if base == nil || new == nil || base.Observed != new.Observed {
		return nil
	}
	d := &PlanDifference{
		Scans:   scanDifferences(base, new),
		Workers: base.Workers != new.Workers,
		Spills:  spillsMore(baseResult, newResult) || spillsMore(newResult, baseResult),
		JIT:     base.JIT != new.JIT && compilingMatters(baseResult, newResult),
	}
	// A result with no plan, or whose C reads the tables itself, joins in no other way.
	if len(nodesOf(base, isScan)) > 0 && len(nodesOf(new, isScan)) > 0 {
		d.Joins = differ(base.Observed, nodesOf(base, isJoin), nodesOf(new, isJoin), method)
	}
	if d.Scans == nil && d.Joins == nil && !d.Workers && !d.Spills && !d.JIT {
		return nil
	}
	return d
}

// compilingMatters reports whether JIT has a real share of either result's time, or there is no telling.
func compilingMatters(results ...*record.Result) bool {
	const notable = 0.2
	isCompiling := func(c record.Cost) bool { return c.Category == "jit" && c.Share >= notable }
	return slices.ContainsFunc(results, func(r *record.Result) bool {
		return r.Plan.JIT && (len(r.Costs) == 0 || slices.ContainsFunc(r.Costs, isCompiling))
	})
}

func spillsMore(a, b *record.Result) bool {
	return a.Plan.TempBytes >= leastSpill && a.Plan.TempBytes/a.Units > notableSpill*b.Plan.TempBytes/b.Units
}

func isScan(n record.PlanNode) bool { return n.Relation != "" && strings.Contains(n.Type, "Scan") }

func isJoin(n record.PlanNode) bool {
	return strings.Contains(n.Type, "Join") || strings.Contains(n.Type, "Nested Loop")
}

// method leaves out whether a node is parallel, which the workers tell.
func method(n record.PlanNode) string { return strings.TrimPrefix(n.Type, "Parallel ") }

func methodAndIndex(n record.PlanNode) string { return method(n) + "\x00" + n.Index }

// nodesOf gives a bitmap scan the index of the node below it, and a hash join the time of its hash.
func nodesOf(plan *record.Plan, is func(record.PlanNode) bool) (nodes []record.PlanNode) {
	for i, n := range plan.Nodes {
		if !is(n) {
			continue
		}
		for _, child := range plan.Nodes.Children(i) {
			if strings.HasPrefix(child.Type, "Bitmap") && child.Relation == "" || method(child) == "Hash" {
				n.Index = child.Index
				n.Share += child.Share
			}
		}
		nodes = append(nodes, n)
	}
	return nodes
}

func scanDifferences(base, new *record.Plan) (found []NodeDifference) {
	byRelation := func(plan *record.Plan) map[string][]record.PlanNode {
		scans := map[string][]record.PlanNode{}
		for _, n := range nodesOf(plan, isScan) {
			scans[n.Relation] = append(scans[n.Relation], n)
		}
		return scans
	}
	inBase := byRelation(base)
	inNew := byRelation(new)
	var onlyInBase, onlyInNew []record.PlanNode
	for _, relation := range slices.Sorted(maps.Keys(inBase)) {
		if inNew[relation] == nil {
			onlyInBase = append(onlyInBase, inBase[relation]...)
		} else if d := differ(base.Observed, inBase[relation], inNew[relation], methodAndIndex); d != nil {
			d.Relation = relation
			found = append(found, *d)
		}
	}
	for _, relation := range slices.Sorted(maps.Keys(inNew)) {
		if inBase[relation] == nil {
			onlyInNew = append(onlyInNew, inNew[relation]...)
		}
	}
	// Each may have its own copy of a table.
	d := differ(base.Observed, onlyInBase, onlyInNew, method)
	if d != nil && onlyInBase != nil && onlyInNew != nil {
		found = append(found, *d)
	}
	slices.SortStableFunc(found, func(a, b NodeDifference) int { return cmp.Compare(b.share, a.share) })
	return found
}

// differ returns nil unless one side has nodes of a kind that the other lacks, and they take time.
func differ(haveShares bool, base, new []record.PlanNode, kind func(record.PlanNode) string) *NodeDifference {
	lacking := func(these, others []record.PlanNode) (only []record.PlanNode, share float64) {
		for _, n := range these {
			isLike := func(other record.PlanNode) bool { return kind(other) == kind(n) }
			if slices.ContainsFunc(others, isLike) {
				continue
			}
			share += n.Share
			if !slices.ContainsFunc(only, isLike) {
				only = append(only, n)
			}
		}
		return only, share
	}
	onlyInBase, baseShare := lacking(base, new)
	onlyInNew, newShare := lacking(new, base)
	d := &NodeDifference{Base: onlyInBase, New: onlyInNew, share: max(baseShare, newShare)}
	if d.Base == nil && d.New == nil || haveShares && d.share < notableNodes {
		return nil
	}
	// A side with nothing of its own is told by all that it has.
	if d.Base == nil {
		d.Base, _ = lacking(base, nil)
	}
	if d.New == nil {
		d.New, _ = lacking(new, nil)
	}
	return d
}

// replanned gives the two plans of the costliest statement that ran in both profiles, and with other plans.
// It gives nil if there is none.
func replanned(base, new *record.Result) (inBase, inNew record.PlanNodes) {
	if base.Plan == nil || new.Plan == nil || !base.Plan.Observed || !new.Plan.Observed {
		return nil, nil
	}
	basePlans, newPlans := base.Plan.Nodes.Statements(), new.Plan.Nodes.Statements()
	for _, plan := range newPlans {
		others := slices.DeleteFunc(slices.Clone(basePlans), func(other record.PlanNodes) bool {
			return other[0].SQL != plan[0].SQL
		})
		if len(others) > 0 && !slices.ContainsFunc(others, plan.Equal) {
			return others[0], plan
		}
	}
	return nil, nil
}
