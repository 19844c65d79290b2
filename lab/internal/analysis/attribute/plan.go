package attribute

import (
	"cmp"
	"slices"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// mostPlans bounds the statements whose plans a result keeps.
const mostPlans = 40

// PlanOf gives the plans that ran in a profile, the costliest first, or nil if it has no places.
// A statement that ran from several places has one.
func PlanOf(p *profile.Profile, inspection record.Inspection) *record.Plan {
	e := record.ExecutionOf(p)
	if len(e.Places) == 0 {
		return nil
	}
	weights := make([]float64, len(e.Places))
	var all float64
	for _, s := range p.Sample {
		weight := weightOf(s, record.Wall.Column(p))
		weights[nearest(e, e.PlaceOf(s), record.InNode)] += weight
		all += weight
	}
	root := &planTree{}
	trees := make([]*planTree, len(e.Places))
	for id, place := range e.Places {
		if place.Kind != record.InNode {
			continue
		}
		node := record.PlanNode{Type: place.Name, Relation: place.Relation, Index: place.Index}
		if inspected, ran := inspection.Nodes[id]; ran {
			node.NodeWork = &inspected.NodeWork
		}
		parent := trees[place.Parent]
		if parent == nil {
			parent = root
			node.SQL = e.Places[nearest(e, id, record.InStatement)].Name
		}
		trees[id] = parent.child(node, place.Number)
		trees[id].Share += weights[id] / max(all, 1)
	}
	slices.SortStableFunc(root.children, func(a, b *planTree) int {
		return cmp.Compare(b.whole(), a.whole())
	})
	plan := &record.Plan{
		Observed: true, Nodes: record.PlanNodes{}, Workers: e.Workers, TempBytes: e.TempBytes, JIT: e.JIT,
	}
	for _, top := range root.children[:min(len(root.children), mostPlans)] {
		plan.Nodes = append(plan.Nodes, top.nodes(0)...)
	}
	return plan
}

type planTree struct {
	record.PlanNode
	number   int
	children []*planTree
	index    map[planKey]*planTree
}

type planKey struct {
	sql, title string
	number     int
}

func (t *planTree) child(node record.PlanNode, number int) *planTree {
	key := planKey{node.SQL, node.String(), number}
	if t.index == nil {
		t.index = map[planKey]*planTree{}
	}
	if t.index[key] == nil {
		t.index[key] = &planTree{PlanNode: node, number: number}
		t.children = append(t.children, t.index[key])
	}
	return t.index[key]
}

func (t *planTree) nodes(depth int) record.PlanNodes {
	t.Depth = depth
	nodes := record.PlanNodes{t.PlanNode}
	slices.SortStableFunc(t.children, func(a, b *planTree) int { return a.number - b.number })
	for _, child := range t.children {
		nodes = append(nodes, child.nodes(depth+1)...)
	}
	return nodes
}

// whole is the share of a node and of those below it.
func (t *planTree) whole() float64 {
	share := t.Share
	for _, child := range t.children {
		share += child.whole()
	}
	return share
}
