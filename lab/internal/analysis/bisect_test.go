package analysis

import (
	"math"
	"slices"
	"testing"

	"splab/lab/internal/record"
)

func around(value, margin float64) record.Estimate {
	return record.Estimate{Value: value, Low: value / (1 + margin), High: value * (1 + margin)}
}

func TestFollow(t *testing.T) {
	for _, c := range []struct {
		factors []float64
		variant string
		also    []string
		outcome record.Outcome
	}{
		{factors: []float64{0.5, 1.1, 1.2, 1}, variant: "w2", also: []string{"w1", "w0"}},
		{factors: []float64{1.03, 0.9}, variant: "w1"},
		{factors: []float64{1.03, 1}, outcome: record.EndsAlike},
	} {
		b := record.Bisection{Threshold: 0.05}
		Follow(&b, newBuildsBench(1, c.factors...).run())
		if b.Variant != c.variant || b.Outcome != c.outcome || !slices.Equal(b.AlsoChanged, c.also) {
			t.Errorf("%v: got %+v", c.factors, b)
		}
	}
	wide := newBuildsBench(1, 1).run()
	wide.Results[1].Ratio = new(around(1.02, 0.1))
	wide.Results[1].Verdict = record.Unclear
	b := record.Bisection{Threshold: 0.05}
	if Follow(&b, wide); b.Outcome != record.EndsUnclear {
		t.Errorf("a wide interval gives %+v", b)
	}
}

func TestSidesAreAlikeForSlowerAndFaster(t *testing.T) {
	for _, ends := range []float64{1.2, 1 / 1.2} {
		for _, c := range []struct {
			way  float64
			side record.Side
			sure bool
		}{
			{-0.5, record.GoodSide, true}, {0, record.GoodSide, true}, {0.45, record.GoodSide, false},
			{0.55, record.BadSide, false}, {1, record.BadSide, true}, {3, record.BadSide, true},
		} {
			side, sure := SideOf(around(math.Pow(ends, c.way), 0.02), around(ends, 0.01))
			if side != c.side || sure != c.sure {
				t.Errorf("%.2f of the way to %.2f is %s, sure: %t", c.way, ends, side, sure)
			}
		}
	}
}

func TestConclude(t *testing.T) {
	for _, c := range []struct {
		name     string
		step     float64
		own      float64
		suspects int
		want     record.Outcome
	}{
		{"all of it", 1, 1.4, 1, record.Found},
		{"most of it", 1.08, 1.3, 1, record.Found},
		{"behind a broken commit", 1, 1.4, 2, record.AmongSkipped},
		{"an eighth", 1.18, 1.04, 1, record.Gradual},
		{"a half", 1.18, 1.18, 1, record.Gradual},
		{"nothing, after steps at the ends", 1.4, 1, 1, record.Unconfirmed},
		{"the other way", 1, 0.7, 1, record.Unconfirmed},
	} {
		b := record.Bisection{
			Ends:     new(around(1.4, 0.01)),
			Steps:    []record.Step{{Ratio: new(around(c.step, 0.01))}},
			Suspects: make([]record.Commit, c.suspects),
		}
		Conclude(&b, newBuildsBench(1, c.own).run())
		if b.Outcome != c.want || (b.Commit != nil) != (c.want == record.Found) {
			t.Errorf("%s: got %s", c.name, b.Outcome)
		}
	}
}
