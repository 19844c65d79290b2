package stats

import (
	"math"
	"testing"

	"splab/lab/internal/record"
)

func TestJudge(t *testing.T) {
	for ratio, want := range map[record.Estimate]record.Verdict{
		{Value: 1.02, Low: 1.001, High: 1.04}:   record.Slower,
		{Value: 0.98, Low: 0.96, High: 0.999}:   record.Faster,
		{Value: 1.005, Low: 1.003, High: 1.007}: record.Same,
		{Value: 1.009, Low: 1.003, High: 1.015}: record.Unclear,
		{Value: 1.05, Low: 0.99, High: 1.11}:    record.Unclear,
	} {
		if got := Judge(ratio); got != want {
			t.Errorf("%+v is %s, want %s", ratio, got, want)
		}
	}
}

func TestCompareCounts(t *testing.T) {
	for _, c := range []struct {
		base, next []float64
		verdict    record.Verdict
		ratio      float64
	}{
		{[]float64{1025, 1025, 1025}, []float64{1025, 1025, 1025}, record.Same, 1},
		{[]float64{4, 4, 4}, []float64{1, 1, 1}, record.Fewer, 0.25},
		{[]float64{100, 130, 90}, []float64{110, 95, 140}, record.Unclear, 1.1},
		{nil, []float64{3, 3}, record.More, 0},
		{[]float64{0, 0}, []float64{0, 0}, record.Same, 0},
		{[]float64{0, 2}, []float64{1, 1}, record.Unclear, 0},
	} {
		got := CompareCounts(c.base, c.next)
		ratio := 0.0
		if got.Ratio != nil {
			ratio = got.Ratio.Value
		}
		if got.Verdict != c.verdict || math.Abs(ratio-c.ratio) > 1e-9 {
			t.Errorf("%v to %v: %s, %v", c.base, c.next, got.Verdict, ratio)
		}
	}
}
