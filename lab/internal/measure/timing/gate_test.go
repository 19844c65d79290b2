package timing_test

import (
	"math"
	"testing"
	"time"

	"splab/lab/internal/analysis"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/record"
)

const gateLimit = 0.05

// runOf is a run of the first two jobs, with only what the gate needs.
func runOf(timings record.Timings) *record.Run {
	ratio := ratioOf(timings)
	run := &record.Run{Complete: true, Results: []record.Result{
		{Name: "a", Variant: "a", NsPerUnit: &ratio},
		{Name: "b", Variant: "b", NsPerUnit: &ratio, Baseline: "a", Ratio: &ratio},
	}}
	run.IndexResults()
	return run
}

// gate counts the runs that pass, and gives the longest time that one took, in budgets.
func (c trials) gate(t *testing.T) (passed int, longest float64) {
	watch := timing.Watch{Undecided: func(timings record.Timings) []record.Key {
		return analysis.UndecidedByGate(runOf(timings), gateLimit)
	}}
	for seed := range int64(runs) {
		s := simulate(seed, 10*time.Millisecond, time.Duration(c.ratio*float64(10*time.Millisecond)))
		if c.shape != nil {
			c.shape(s)
		}
		timings := s.mustTime(t,
			timing.Schedule{Budget: c.budget, Overtime: 2 * c.budget, Seed: seed, Watch: watch})
		if r := analysis.Gate(runOf(timings), gateLimit); r.Slower == nil && r.Undecided == nil {
			passed++
		}
		longest = math.Max(longest, timings.Timing.Seconds/c.budget.Seconds())
	}
	t.Logf("%s, %v, ratio %v: %d of %d pass, in at most %.1f budgets",
		c.name, c.budget, c.ratio, passed, runs, longest)
	return passed, longest
}

func TestTheGatePassesOnlyWhatItHasMeasured(t *testing.T) {
	for _, c := range []trials{
		{name: "one server", budget: time.Second},
		{name: "one server", budget: 5 * time.Second},
		{name: "layouts", budget: 3 * time.Second, shape: onServers(true, 20, 0.015)},
	} {
		c.ratio = 1.10
		if passed, longest := c.gate(t); passed > 0 || longest > 3.3 {
			t.Errorf("%s, %v: a true 10%% passed %d times, in up to %.1f budgets", c.name, c.budget, passed,
				longest)
		}
		c.ratio = 1
		if passed, _ := c.gate(t); passed < runs*19/20 {
			t.Errorf("%s, %v: no change passed only %d times in %d", c.name, c.budget, passed, runs)
		}
	}
}

func TestOnlyUndecidedResultsGetOvertime(t *testing.T) {
	const budget = 2 * time.Second
	for undecided, want := range map[record.Key]float64{key(1): 3, {}: 1} {
		watch := timing.Watch{Undecided: func(record.Timings) []record.Key { return []record.Key{undecided} }}
		timings := simulate(1, 10*ms, 10*ms, 10*ms).mustTime(t,
			timing.Schedule{Budget: budget, Overtime: 2 * budget, Watch: watch})
		samples := timings.Of[key(2)].Samples
		if took := timings.Timing.Seconds / budget.Seconds(); math.Abs(took-want) > 0.25 ||
			samples[len(samples)-1].At > 1.25*budget.Seconds() {
			t.Errorf("with %q undecided, the pass took %.2f budgets, and the third job %+v",
				undecided, took, samples[len(samples)-1])
		}
	}
}
