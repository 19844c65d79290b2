//go:build slow

package timing_test

import (
	"testing"
	"time"

	"splab/lab/internal/record"
)

func TestSlowIntervalsCoverTheTruthWhenTheyDecideTheEnd(t *testing.T) {
	const runs = 500
	for _, c := range []struct {
		name  string
		cost  time.Duration
		ratio float64
		shape func(*simulation)
		// seconds is the most that the mean run may take, and right the least share of right verdicts.
		seconds, right float64
	}{
		{"no change", 2 * ms, 1, nil, 21, 0},
		{"2%", 2 * ms, 1.02, nil, 21, 0.9},
		{"3%, which settles only at times", 2 * ms, 1.03, nil, 21, 0.99},
		{"5%", 2 * ms, 1.05, nil, 14, 0.99},
		{"2x", 2 * ms, 2, nil, 8, 1},
		{"80x", 25 * ms, 1.0 / 80, nil, 2, 1},
		{"10% over layouts", 2 * ms, 1.1, onServers(true, 20, 0.015), 12, 0.99},
		{"no change over layouts", 2 * ms, 1, onServers(true, 20, 0.015), 21, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			var covered, settled, called, seconds float64
			for seed := range int64(runs) {
				s := simulate(seed, c.cost, time.Duration(c.ratio*float64(c.cost)))
				if c.shape != nil {
					c.shape(s)
				}
				run := s.settle(t, seed)
				result := run.Results[1]
				covers := result.Ratio.Low <= c.ratio && c.ratio <= result.Ratio.High
				hasSettled := run.Timing.StoppedBy == record.BySettling
				covered += either(covers, 1, 0) / runs
				settled += either(hasSettled, 1, 0) / runs
				called += either(result.Verdict.IsChange(), 1, 0)
				seconds += run.Timing.Seconds / runs
				if hasSettled != result.AnyTime || hasSettled && result.Verdict == record.Unclear {
					t.Errorf("seed %d: %+v gave %+v", seed, run.Timing, result.Ratio)
				}
			}
			t.Logf("%s: %.1f%% covered, %.1f%% settled, %.1f%% called, in %.1f s",
				c.name, 100*covered, 100*settled, 100*called/runs, seconds)
			// Chance alone takes a true 95% down to 93% in so many runs.
			if covered < 0.925 || called < c.right*runs || c.ratio == 1 && called > runs*7/100 ||
				seconds > c.seconds {
				t.Error("one of those is out of bounds")
			}
		})
	}
}

// The variant seems 7% faster, and is 2% slower.
func TestSlowASmallRareCostSeldomReversesASmallGap(t *testing.T) {
	const runs = 400
	wrong := 0
	for seed := range int64(runs) {
		s := simulate(seed, 10*ms, 9300*time.Microsecond)
		s.jobs[1].cost = func(state) time.Duration {
			return time.Duration(either(s.rng.Float64() < 0.01, 9.93, 0.93) * float64(10*ms))
		}
		wrong += int(either(s.settle(t, seed).Results[1].Verdict == record.Faster, 1, 0))
	}
	t.Logf("%d of %d runs were wrong", wrong, runs)
	if wrong > runs/20 {
		t.Errorf("it was called faster in %d of %d runs", wrong, runs)
	}
}
