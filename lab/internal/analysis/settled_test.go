package analysis

import (
	"math"
	"slices"
	"testing"

	"splab/lab/internal/record"
)

// scattered has blocks that are in turn so much above and below a factor.
func scattered(factor, by float64) func(int) float64 {
	return func(round int) float64 { return factor * math.Exp(by*float64(1-round/5%2*2)) }
}

func TestAResultSettlesAtTheMarginThatItsSizeDeserves(t *testing.T) {
	for name, c := range map[string]struct {
		shape   func(int) float64
		settled bool
	}{
		"the same":              {steady(1), true},
		"unclear":               {scattered(1, 0.05), false},
		"5%, precisely":         {scattered(1.05, 0.02), true},
		"5%, only just certain": {scattered(1.05, 0.09), false},
		"2x, within 3%":         {scattered(2, 0.07), true},
		"2x, within 7%":         {scattered(2, 0.2), false},
		"80x, within 7%":        {scattered(80, 0.2), true},
	} {
		b := newBench(1, "local")
		b.rules.Baseline = "a"
		b.add("a", "local", steady(1))
		key := b.add("b", "local", c.shape)
		run := b.run()
		if slices.Contains(Unsettled(run), key) == c.settled {
			t.Errorf("%s: %+v should have settled: %v", name, run.Results[1].Ratio, c.settled)
		}
		if c.settled && slices.ContainsFunc(run.Diagnostics,
			func(d record.Diagnostic) bool { return d.Code == record.Noisy }) {
			t.Errorf("%s has settled, and is called noisy", name)
		}
	}
}

func TestSmallerGapsWantMoreStacks(t *testing.T) {
	b := newBench(1, "local")
	b.rules.Baseline = "a"
	b.header.Focus = "focus"
	base := b.add("a", "local", steady(1))
	same, small := b.add("same", "local", steady(1)), b.add("small", "local", steady(1.1))
	large, focus := b.add("large", "local", steady(2)), b.add("focus", "local", steady(2))
	wanted := StacksWanted(b.run())
	if max(wanted[same], wanted[large]) > 500 || min(wanted[small], wanted[base], wanted[focus]) < 3000 {
		t.Errorf("got %v", wanted)
	}
}
