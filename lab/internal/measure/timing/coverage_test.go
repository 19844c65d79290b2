package timing_test

import (
	"testing"
	"time"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/record"
)

// trials is a comparison to simulate many times.
type trials struct {
	name   string
	budget time.Duration
	ratio  float64
	// shape may be nil.
	shape func(*simulation)
}

const runs = 1000

// run counts the intervals that hold the truth, and the verdicts.
func (c trials) run(t *testing.T) (covered int, verdicts map[record.Verdict]int) {
	verdicts = map[record.Verdict]int{}
	for seed := range int64(runs) {
		s := simulate(seed, 10*time.Millisecond, time.Duration(c.ratio*float64(10*time.Millisecond)))
		if c.shape != nil {
			c.shape(s)
		}
		ratio := ratioOf(s.mustTime(t, timing.Schedule{Budget: c.budget, Seed: seed}))
		if ratio.Low <= c.ratio && c.ratio <= ratio.High {
			covered++
		}
		verdicts[stats.Judge(ratio)]++
	}
	t.Logf("%s, %v, ratio %v: %.1f%% covered, %v",
		c.name, c.budget, c.ratio, 100*float64(covered)/runs, verdicts)
	return covered, verdicts
}

func onServers(restarts bool, layouts int, layoutSpread float64) func(*simulation) {
	return func(s *simulation) { s.onServers(restarts, layouts, layoutSpread) }
}

func TestIntervalsCoverTheTruth(t *testing.T) {
	for _, c := range []trials{
		{"one server", 500 * time.Millisecond, 1, nil},
		{"one server", 2 * time.Second, 1, nil},
		{"one server", 10 * time.Second, 1, nil},
		{"one server", 10 * time.Second, 1.02, nil},
		{"one server", 10 * time.Second, 3, nil},
		{"two servers", 10 * time.Second, 1, onServers(true, 1, 0)},
		{"layouts that come round again", 10 * time.Second, 1, onServers(true, 10, 0.015)},
		{"layouts", 10 * time.Second, 1, onServers(true, 20, 0.015)},
		{"layouts", 10 * time.Second, 1.03, onServers(true, 20, 0.015)},
	} {
		covered, verdicts := c.run(t)
		// With only a few rounds, intervals are made wider than their scatter calls for.
		if covered < runs*93/100 || covered > runs*98/100 && c.budget > time.Second {
			t.Errorf("%s: %d of %d intervals hold the truth, want 93 to 98%%", c.name, covered, runs)
		}
		// Where intervals are wider than 1%, each miss is a verdict, which the coverage bounds.
		called := verdicts[record.Slower] + verdicts[record.Faster]
		if c.ratio == 1 && c.budget > 2*time.Second && c.shape == nil && called > runs*6/100 {
			t.Errorf("%v: identical variants were called different in %d of %d runs", c.budget, called, runs)
		}
		if c.ratio > 1 && verdicts[record.Slower] < runs*85/100 {
			t.Errorf("%s, ratio %v: %v", c.name, c.ratio, verdicts)
		}
	}
}

// No estimator can see a luck that lasts the whole run, which is why it must be drawn again.
func TestALastingLuckDefeatsTheIntervals(t *testing.T) {
	for _, c := range []trials{
		{"two servers, never restarted", 2 * time.Second, 1, onServers(false, 1, 0)},
		{"one layout", 3 * time.Second, 1, onServers(true, 1, 0.015)},
	} {
		if covered, _ := c.run(t); covered > runs*8/10 {
			t.Errorf("%s: %d of %d intervals hold the truth, so the luck is too small to test anything",
				c.name, covered, runs)
		}
	}
}
