package session

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/record"
)

// explain asks for the plans of statements. One that cannot be explained on its own
// is left out.
func (b *backend) explain(ctx context.Context, statements sqlscript.Script) record.Plan {
	var plan record.Plan
	for _, statement := range statements {
		if !statement.HasPlan() {
			continue
		}
		var queries []struct {
			Plan explainedNode
			JIT  *struct{}
		}
		text, err := b.conn.SingleValue(ctx, "explain (format json) "+statement.Text)
		if err != nil || json.Unmarshal([]byte(text), &queries) != nil {
			continue
		}
		for _, query := range queries {
			nodes := query.Plan.nodes(0)
			nodes[0].SQL = b.result.shownText(statement)
			plan.Nodes = append(plan.Nodes, nodes...)
			plan.Workers = max(plan.Workers, query.Plan.mostWorkers())
			plan.JIT = plan.JIT || query.JIT != nil
		}
	}
	return plan
}

// explainedNode is a node as EXPLAIN gives it in JSON.
type explainedNode struct {
	Type          string `json:"Node Type"`
	Operation     string `json:"Operation"`    // of a ModifyTable
	Strategy      string `json:"Strategy"`     // of an Aggregate or a SetOp
	PartialMode   string `json:"Partial Mode"` // of an Aggregate
	JoinType      string `json:"Join Type"`
	Direction     string `json:"Scan Direction"`
	Relation      string `json:"Relation Name"`
	Index         string `json:"Index Name"`
	ParallelAware bool   `json:"Parallel Aware"`
	Workers       int    `json:"Workers Planned"`
	Plans         []explainedNode
}

func (e explainedNode) nodes(depth int) record.PlanNodes {
	nodes := record.PlanNodes{{Depth: depth, Type: e.name(), Relation: e.Relation, Index: e.Index}}
	for _, child := range e.Plans {
		nodes = append(nodes, child.nodes(depth+1)...)
	}
	return nodes
}

func (e explainedNode) mostWorkers() int {
	most := e.Workers
	for _, child := range e.Plans {
		most = max(most, child.mostWorkers())
	}
	return most
}

// strategies are what EXPLAIN's text puts before "Aggregate".
var strategies = map[string]string{"Hashed": "Hash", "Sorted": "Group", "Mixed": "Mixed"}

// name has what tells two ways of doing the work apart, much as EXPLAIN's text does.
func (e explainedNode) name() string {
	var words []string
	if e.ParallelAware {
		words = append(words, "Parallel")
	}
	if e.PartialMode != "" && e.PartialMode != "Simple" {
		words = append(words, e.PartialMode)
	}
	words = append(words, strategies[e.Strategy]+cmp.Or(e.Operation, e.Type))
	if e.JoinType != "" && e.JoinType != "Inner" {
		words = append(words, "("+e.JoinType+")")
	}
	if e.Direction == "Backward" {
		words = append(words, e.Direction)
	}
	return strings.Join(words, " ")
}
