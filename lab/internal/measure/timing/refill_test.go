package timing_test

import (
	"math"
	"testing"
	"time"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/measure/timing"
)

// The second job is as random index lookups were measured to be: up to 40% or 6 ms slower just after another
// job, and then less so in each execution. Its true ratio is 1.
func TestColdCachesDoNotMoveARatio(t *testing.T) {
	for _, cost := range []time.Duration{5 * ms, 12 * ms, 40 * ms} {
		for _, settles := range []bool{false, true} {
			var logs []float64
			for seed := range int64(20) {
				s := simulate(seed, cost, cost)
				s.jobs[1].cost = func(s state) time.Duration {
					return cost + time.Duration(float64(min(cost*2/5, 6*ms))*math.Pow(0.3, float64(s.inARow)))
				}
				schedule := timing.Schedule{Budget: 20 * time.Second, Seed: seed}
				if settles {
					schedule.Goal = s.settling()
				}
				logs = append(logs, math.Log(ratioOf(s.mustTime(t, schedule)).Value))
			}
			if bias := stats.Median(logs); math.Abs(bias) > 0.02 {
				t.Errorf("executions of %v, settling %v: off by %.1f%%", cost, settles, 100*bias)
			}
		}
	}
}

func TestSamplesStayShortWhereCachesDoNotMatter(t *testing.T) {
	for seed := range int64(20) {
		s := simulate(seed, 2*ms, 2*ms)
		samples := s.mustTime(t, timing.Schedule{Budget: 10 * time.Second, Seed: seed}).Of[key(1)].Samples
		if length := stats.Executions(samples) / float64(len(samples)); length > 11 {
			t.Errorf("seed %d: a sample has %.0f executions", seed, length)
		}
	}
}
