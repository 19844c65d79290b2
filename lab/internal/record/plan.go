package record

import (
	"slices"
	"strings"
)

// Plan is the top nodes of the plans of a variant's statements. It keeps only what
// all versions of PostgreSQL spell alike, so that builds can be compared by it.
type Plan []PlanNode

// PlanNode is one step of a plan.
type PlanNode struct {
	// Name reads as in EXPLAIN, such as "Parallel Seq Scan" or "Index Scan using t_pkey".
	Name string
	// Gathers is set on a node that starts parallel workers.
	Gathers  bool
	Children Plan
}

// IsParallel reports whether any node starts parallel workers.
func (p Plan) IsParallel() bool {
	return slices.ContainsFunc(p, func(node PlanNode) bool {
		return node.Gathers || node.Children.IsParallel()
	})
}

// Equal reports whether two plans have the same nodes in the same places.
func (p Plan) Equal(other Plan) bool {
	return slices.EqualFunc(p, other, func(a, b PlanNode) bool {
		return a.Name == b.Name && a.Children.Equal(b.Children)
	})
}

// String lists the nodes in EXPLAIN's order.
func (p Plan) String() string {
	var parts []string
	for _, node := range p {
		parts = append(parts, node.Name)
		if len(node.Children) > 0 {
			parts = append(parts, node.Children.String())
		}
	}
	return strings.Join(parts, " > ")
}
