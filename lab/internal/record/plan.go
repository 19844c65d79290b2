package record

import (
	"slices"
	"strings"
)

// Plan is how a result's statements are run.
type Plan struct {
	// Observed is set if it is what ran under the profiler, at any depth. Else it is what
	// EXPLAIN said of the timed statements, and nothing is known of shares or temporary files.
	Observed bool      `json:"observed"`
	Nodes    PlanNodes `json:"nodes"`
	// Workers is the most that one parallel operation had, or was planned to have.
	Workers int `json:"workers"`
	// TempBytes were written to temporary files in one sample.
	TempBytes float64 `json:"temp_bytes,omitempty"`
	JIT       bool    `json:"jit"`
}

// PlanNodes are those of one statement after another, each in EXPLAIN's order.
type PlanNodes []PlanNode

// PlanNode is one step of a plan. It keeps only what all versions of PostgreSQL
// spell alike, so that builds can be compared by it.
type PlanNode struct {
	// Depth is 0 for a top node, and SQL is then its statement.
	Depth int    `json:"depth"`
	SQL   string `json:"sql,omitempty"`
	// Type reads as in EXPLAIN, such as "Parallel Seq Scan".
	Type     string `json:"node"`
	Relation string `json:"relation,omitempty"`
	Index    string `json:"index,omitempty"`
	// Share is the part of the result's time that it took, less that of the nodes below it.
	Share float64 `json:"share,omitempty"`
	// NodeWork is nil unless the node also ran in the inspection.
	*NodeWork
}

// NodeWork is what EXPLAIN ANALYZE would say of a node, over all the runs of its statement in one execution.
type NodeWork struct {
	// Filter has a join's filter too.
	Filter         string  `json:"filter,omitempty"`
	IndexCondition string  `json:"index_condition,omitempty"`
	Loops          float64 `json:"loops"`
	// Rows, EstimatedRows and RemovedRows are for one loop.
	Rows          float64 `json:"rows"`
	EstimatedRows float64 `json:"estimated_rows"`
	RemovedRows   float64 `json:"removed_rows,omitempty"`
	// Pages were asked for in one loop, and TempBytes written in all. Neither has its children's.
	Pages     float64 `json:"pages,omitempty"`
	TempBytes float64 `json:"temp_bytes,omitempty"`
}

// String reads "Index Scan using t_pkey on t".
func (n PlanNode) String() string {
	words := []string{n.Type}
	if n.Index != "" && n.Relation != "" {
		words = append(words, "using", n.Index)
	} else if n.Index != "" {
		words = append(words, "on", n.Index)
	}
	if n.Relation != "" {
		words = append(words, "on", n.Relation)
	}
	return strings.Join(words, " ")
}

// Equal reports whether two plans have the same nodes in the same places.
func (nodes PlanNodes) Equal(other PlanNodes) bool {
	return slices.EqualFunc(nodes, other, func(a, b PlanNode) bool {
		return a.Type == b.Type && a.Index == b.Index && a.Depth == b.Depth
	})
}

// Statements gives the nodes of each statement.
func (nodes PlanNodes) Statements() (statements []PlanNodes) {
	for _, node := range nodes {
		if node.Depth == 0 || statements == nil {
			statements = append(statements, nil)
		}
		statements[len(statements)-1] = append(statements[len(statements)-1], node)
	}
	return statements
}

// Children are those of the node at that index.
func (nodes PlanNodes) Children(index int) (children PlanNodes) {
	for _, node := range nodes[index+1:] {
		if node.Depth <= nodes[index].Depth {
			break
		}
		if node.Depth == nodes[index].Depth+1 {
			children = append(children, node)
		}
	}
	return children
}

func (nodes PlanNodes) String() string {
	var parts []string
	for _, node := range nodes {
		parts = append(parts, node.String())
	}
	return strings.Join(parts, " > ")
}
