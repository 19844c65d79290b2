package stats

import (
	"math"
	"slices"
	"testing"
)

func TestStandOut(t *testing.T) {
	// In order, the limits are 0.0125, 0.0167, 0.025 and 0.05. The third fails, and so the fourth.
	got := StandOut([]float64{0.04, 0.001, 0.03, 0.016})
	if !slices.Equal(got, []bool{false, true, false, true}) {
		t.Errorf("got %v", got)
	}
}

func TestChance(t *testing.T) {
	// From a table of Student's t: with 20 degrees of freedom, 2.086 is at 5% and 2.845 at 1%.
	const standardError = 0.01
	for quantile, want := range map[float64]float64{2.086: 0.05, 2.845: 0.01, -2.845: 0.01, 0: 1} {
		centre := quantile * standardError
		ratio := fromLogs(centre, centre-2.086*standardError, centre+2.086*standardError)
		if got := Chance(*ratio, 21); math.Abs(got/want-1) > 0.01 {
			t.Errorf("t = %v: got %v, want %v", quantile, got, want)
		}
	}
}
