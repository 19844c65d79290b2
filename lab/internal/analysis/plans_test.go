package analysis

import (
	"fmt"
	"testing"

	"splab/lab/internal/record"
)

func TestComparePlans(t *testing.T) {
	node := func(depth int, name, relation, index string, share float64) record.PlanNode {
		return record.PlanNode{Depth: depth, Type: name, Relation: relation, Index: index, Share: share}
	}
	plan := func(nodes ...record.PlanNode) record.Plan { return record.Plan{Observed: true, Nodes: nodes} }
	seq := node(1, "Seq Scan", "t", "", 0.8)
	small := node(1, "Seq Scan", "u", "", 0.01)
	base := plan(node(0, "Hash Join", "", "", 0.1), seq, small)
	with := func(change func(*record.Plan)) record.Plan {
		changed := base
		change(&changed)
		return changed
	}
	for _, c := range []struct {
		name string
		new  record.Plan
		want string
	}{
		{"another node above", plan(node(0, "Sort", "", "", 0.5), base.Nodes[0], seq, small), ""},
		{"a scan that takes no time", plan(base.Nodes[0], seq, node(1, "Index Scan", "u", "i", 0.01)), ""},
		{"C that reads the table itself", plan(node(0, "Result", "", "", 1)), ""},
		{"only explained", record.Plan{Nodes: record.PlanNodes{node(0, "Index Scan", "t", "i", 0)}}, ""},
		{
			"a bitmap", plan(base.Nodes[0], node(1, "Bitmap Heap Scan", "t", "", 0),
				node(2, "Bitmap Index Scan", "", "i", 0), small),
			"scan t [Seq Scan on t] [Bitmap Heap Scan using i on t] ",
		},
		{
			"its own table", plan(base.Nodes[0], node(1, "Index Scan", "copy", "i", 0), small),
			"scan  [Seq Scan on t] [Index Scan using i on copy] ",
		},
		{"a join", plan(node(0, "Nested Loop", "", "", 0.1), seq, small), "join [Hash Join] [Nested Loop] "},
		{"no join", plan(seq, small), "join [Hash Join] [] "},
		{"workers", with(func(p *record.Plan) {
			p.Nodes = record.PlanNodes{base.Nodes[0], node(1, "Parallel Seq Scan", "t", "", 0.8), small}
			p.Workers = 2
		}), "workers "},
		{"a spill", with(func(p *record.Plan) { p.TempBytes = 1 << 20 }), "spill "},
		{"a page spilled", with(func(p *record.Plan) { p.TempBytes = 8192 }), ""},
		{"JIT", with(func(p *record.Plan) { p.JIT = true }), "jit "},
	} {
		got := ""
		d := ComparePlans(&record.Result{Plan: &base, Units: 1}, &record.Result{Plan: &c.new, Units: 1})
		if d != nil {
			for _, scans := range d.Scans {
				got += fmt.Sprintf("scan %s %v %v ", scans.Relation, scans.Base, scans.New)
			}
			if d.Joins != nil {
				got += fmt.Sprintf("join %v %v ", d.Joins.Base, d.Joins.New)
			}
			others := map[string]bool{"workers ": d.Workers, "spill ": d.Spills, "jit ": d.JIT}
			for word, differs := range others {
				if differs {
					got += word
				}
			}
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
