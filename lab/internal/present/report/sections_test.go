package report

import (
	"slices"
	"strings"
	"testing"

	"splab/lab/internal/record"
)

// unwrapped is a full report on one line.
func (f fixture) unwrapped(t *testing.T) string {
	return strings.Join(strings.Fields(f.inFull(t, "text")), " ")
}

func TestALargeCostWithoutCallersIsNotCalledSmall(t *testing.T) {
	f := norm()
	core := f.Result("core")
	core.Costs = append(core.Costs, record.Cost{Category: "waiting", Share: 0.11})
	got := f.as(t, "html")
	if !strings.Contains(got, "core spends 11% in waiting") || strings.Contains(got, "In core, allocation") {
		t.Error("the page does not say that core waits")
	}
	if !strings.Contains(got, "In sql, allocation, copying, the kernel and waiting each take under 5%") {
		t.Error("the page does not say that sql has none of those costs")
	}
}

func TestEqualPlansAreSaidToBeEqual(t *testing.T) {
	const (
		same = "slow and fast have the same plans"
		long = "select sum(amount) from discount where customer = $1 and valid_until > now()"
	)
	f := otherPlan()
	if got := f.unwrapped(t); strings.Contains(got, same) {
		t.Errorf("other plans are said to be the same:\n%s", got)
	}
	nodes := record.PlanNodes{
		{SQL: long, Type: "Seq Scan", Relation: "discount", Share: 0.5},
		{SQL: "select from bill", Type: "Seq Scan", Relation: "bill", Share: 0.3},
	}
	f.Results[0].Plan = &record.Plan{Observed: true, Nodes: nodes}
	f.Results[1].Plan = &record.Plan{Observed: true, Nodes: record.PlanNodes{nodes[1], nodes[0]}}
	got := f.unwrapped(t)
	if !strings.Contains(got, same) || strings.Count(got, "[1] "+long+" [2] select from bill") != 1 {
		t.Errorf("got\n%s", got)
	}
	f.Results[1].Plan.Nodes = slices.Clone(nodes)
	f.Results[1].Plan.Nodes[1].Relation = "old_bill"
	if got := f.unwrapped(t); strings.Contains(got, same) {
		t.Errorf("scans of other tables are said to be the same:\n%s", got)
	}
}
