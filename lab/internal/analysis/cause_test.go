package analysis

import (
	"testing"

	"splab/lab/internal/record"
)

// pairOf has a result that takes 300 ns, where its baseline takes 100.
func pairOf(change func(base, result *record.Result)) *record.Run {
	moved := record.Change{Name: "allocset", Delta: record.Estimate{Value: 200}, Significant: true}
	run := &record.Run{Servers: []record.Server{{Name: "local"}}, Results: []record.Result{
		{Name: "a", Variant: "a", NsPerUnit: new(around(100, 0.01))},
		{
			Name: "b", Variant: "b", Baseline: "a", NsPerUnit: new(around(300, 0.01)),
			Ratio: new(around(3, 0.01)), Verdict: record.Slower,
			Gap: &record.Diff{
				Unit: record.Unit{Quantity: record.TimePerUnit}, Tested: true, Total: moved,
				Categories: []record.Change{moved},
			},
		},
	}}
	change(&run.Results[0], &run.Results[1])
	return run
}

func TestTheCauseOfAGap(t *testing.T) {
	scan := func(share float64) []record.Diagnosis { return []record.Diagnosis{{Code: "scan", Share: share}} }
	jit := func(share float64) func(base, result *record.Result) {
		return func(base, result *record.Result) {
			base.Plan, result.Plan = &record.Plan{Observed: true}, &record.Plan{Observed: true, JIT: true}
			result.Costs = []record.Cost{{Category: "jit", Share: share}}
		}
	}
	for name, c := range map[string]struct {
		change func(base, result *record.Result)
		kind   CauseKind
		hasFix bool
	}{
		"only categories are known": {func(_, _ *record.Result) {}, InCategories, false},
		"there is no profile":       {func(_, r *record.Result) { r.Gap = nil }, NoCause, false},
		"nothing stands out":        {func(_, r *record.Result) { r.Gap.Categories = nil }, Flat, false},
		"a diagnosis has the gap":   {func(_, r *record.Result) { r.Diagnoses = scan(0.6) }, Diagnosed, true},
		"a diagnosis is small": {
			func(_, r *record.Result) { r.Diagnoses = scan(0.1) }, InCategories, false,
		},
		"both sides lose that time": {
			func(b, r *record.Result) { b.Diagnoses, r.Diagnoses = scan(0.9), scan(0.3) },
			InCategories, false,
		},
		"both sides lose most of their time so": {
			func(b, r *record.Result) { b.Diagnoses, r.Diagnoses = scan(1), scan(0.6) }, InCategories, false,
		},
		"the diagnosis is about C": {
			func(_, r *record.Result) { r.Diagnoses = []record.Diagnosis{{Share: 0.6, InC: true}} },
			InCategories, true,
		},
		"the user's C has the time": {
			func(_, r *record.Result) { r.Lines = []record.Row{{Share: 0.5}} }, InOwnC, false,
		},
		"JIT costs nothing": {jit(0.01), InCategories, false},
		"JIT costs much":    {jit(0.25), OtherPlans, false},
	} {
		run := pairOf(c.change)
		if got := CauseOf(run, &run.Results[1]); got.Kind != c.kind || (got.Diagnosis != nil) != c.hasFix {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAPatchIsNotBlamedOnTheSQL(t *testing.T) {
	run := pairOf(func(_, r *record.Result) { r.Diagnoses = []record.Diagnosis{{Code: "scan", Share: 0.9}} })
	run.Servers = append(run.Servers, record.Server{Name: "patched"})
	if got := CauseOf(run, &run.Results[1]); got.Kind != InCategories || got.Diagnosis != nil {
		t.Errorf("got %+v", got)
	}
}

func TestMemoryGrowthIsNoCauseOfATime(t *testing.T) {
	result := &record.Result{
		Costs:     []record.Cost{{Category: "executor", Share: 1}},
		Diagnoses: []record.Diagnosis{{Code: "memory_growth"}},
	}
	if c := causeOfTime(result); c.Kind != InCategories || c.Diagnosis != nil {
		t.Errorf("the cause is %+v", c)
	}
}
