package timing_test

import (
	"math"
	"testing"
	"time"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/measure/timing"
)

// Each hazard is a job whose true mean is so many times its usual cost, and which some way of removing noise
// would get wrong. It is compared with a job that always has that cost.
var hazards = []struct {
	name string
	// factor multiplies the usual cost.
	factor func(state) float64
	truth  float64
	writes bool
	// runsOutAt is as in job, and renews says that the data must come to be renewed often.
	runsOutAt int
	renews    bool
}{
	{name: "none", factor: func(state) float64 { return 1 }, truth: 1},
	{
		name:   "work that runs out",
		factor: func(s state) float64 { return either(s.onData < 40, 1, 0.1) },
		truth:  1, writes: true, runsOutAt: 40, renews: true,
	},
	{
		name:   "work that runs out within a warm-up",
		factor: func(s state) float64 { return either(s.onData < 3, 1, 0.1) },
		truth:  1, writes: true, runsOutAt: 3, renews: true,
	},
	{
		name:   "bloat",
		factor: func(s state) float64 { return 1 + float64(s.onData)/20 },
		truth:  1, writes: true, renews: true,
	},
	{
		name:   "bloat that levels off",
		factor: func(s state) float64 { return either(s.onData < 2, 1, 2) },
		truth:  2, writes: true,
	},
	{
		name:   "a buffer that fills and is emptied",
		factor: func(s state) float64 { return 1 + float64(s.onData%20)/5 },
		truth:  2.9, writes: true,
	},
	{
		name:   "a rare cost in the data",
		factor: func(s state) float64 { return either(s.onData%10 == 9, 21, 1) },
		truth:  3, writes: true,
	},
	{
		name:   "a rare cost in the session",
		factor: func(s state) float64 { return either(s.onBackend%4 == 3, 9, 1) },
		truth:  3,
	},
	{name: "a dear first call", factor: func(s state) float64 { return either(s.onBackend == 0, 5, 1) },
		truth: 1},
	{name: "threads", factor: func(s state) float64 { return either(s.pinned, 1, 0.5) }, truth: 0.5},
}

func either(test bool, then, otherwise float64) float64 {
	if test {
		return then
	}
	return otherwise
}

var modes = []struct {
	name         string
	cost, budget time.Duration
	shape        func(*simulation)
}{
	{"short", 200 * time.Microsecond, 5 * time.Second, func(*simulation) {}},
	{"long", 300 * time.Millisecond, 3 * time.Minute, func(*simulation) {}},
	{"pgbench", 5 * time.Millisecond, 20 * time.Second, func(s *simulation) { s.choices.Pgbench = true }},
	{"two builds", 2 * time.Millisecond, 20 * time.Second,
		func(s *simulation) { s.onServers(true, 20, 0.015) }},
	{"survey", 2 * time.Millisecond, 40 * time.Second, func(s *simulation) {
		s.jobs = simulate(0, 2*time.Millisecond, 2*time.Millisecond, time.Millisecond, time.Millisecond).jobs
		s.inPairs = true
		s.onServers(true, 20, 0.015)
	}},
}

func TestEveryHazardInEveryMode(t *testing.T) {
	const tolerance = 0.25
	for _, mode := range modes {
		for _, hazard := range hazards {
			for seed := range int64(10) {
				s := simulate(seed, mode.cost, mode.cost)
				mode.shape(s)
				j := s.jobs[1]
				j.cost = func(s state) time.Duration {
					return time.Duration(hazard.factor(s) * float64(mode.cost))
				}
				j.facts.Writes = hazard.writes
				j.runsOutAt = hazard.runsOutAt
				schedule := timing.Schedule{Budget: mode.budget, Seed: seed}
				if seed%2 == 1 && !s.inPairs {
					schedule.Goal = s.settling()
				}
				timings := s.mustTime(t, schedule)
				ratio, how := ratioOf(timings), s.decide(j)
				renewsOften := how.Lifetime > 0 && how.Lifetime < 200
				if math.Abs(math.Log(ratio.Value/hazard.truth)) > tolerance ||
					renewsOften != hazard.renews ||
					timings.Of[j.key].PlainDiffers {
					t.Errorf("%s, %s, seed %d: %.2f by %+v, want %v", mode.name, hazard.name, seed, ratio,
						how,
						hazard.truth)
				}
			}
		}
	}
}

// With a slow function, the warm-ups use the data more than the few samples do.
func TestBloatIsFoundFromFewSamples(t *testing.T) {
	for seed := range int64(200) {
		for _, growth := range []float64{0, 0.25} {
			s := simulate(seed, 100*ms)
			s.warmUp = time.Second
			j := s.jobs[0]
			j.facts.Writes = true
			j.cost = func(s state) time.Duration {
				return time.Duration((1 + growth*float64(s.onData)) * float64(100*ms))
			}
			budget := time.Duration(seed+20) * 50 * ms
			if _, err := s.time(t.Context(), timing.Schedule{Budget: budget, Seed: seed}); err != nil {
				t.Fatal(err)
			}
			if how := s.decide(j); (how.Lifetime > 0) != (growth > 0) {
				t.Errorf("a growth of %v in %s gave %+v", growth, budget, how)
			}
		}
	}
}

// Every backend ends its warm-up at the same point of a rare cost's cycle. So if the warm-up leaves time for
// only one execution, that is a cheap one on all of them, or a dear one on all.
func TestARareCostIsMetAfterAWarmUpThatFillsTheTurn(t *testing.T) {
	const truth = 3 * 100 * ms
	for seed := range int64(2000) {
		s := simulate(seed, 100*ms)
		s.warmUp = time.Duration(seed%3) * time.Second
		s.jobs[0].cost = func(s state) time.Duration {
			return time.Duration(either(s.onBackend%3 == 2, 7, 1)) * 100 * ms
		}
		timings, err := s.time(t.Context(), timing.Schedule{Budget: 6 * time.Second, Seed: seed})
		samples := timings.Of[key(0)].Samples
		if ratio := stats.MeanNs(samples) / float64(truth); err != nil || ratio < 0.7 || ratio > 1.7 {
			t.Errorf("seed %d: %.2fx the true time in %d samples; %v", seed, ratio, len(samples), err)
		}
	}
}

// No recipe keeps two results from being connected at once, so the plain check can only say so.
func TestAPlainRunHasTheLastWord(t *testing.T) {
	s := simulate(1, time.Millisecond, time.Millisecond)
	s.jobs[1].cost = func(s state) time.Duration { return time.Duration(either(s.amongOthers, 2e6, 1e6)) }
	timings, err := s.time(t.Context(), timing.Schedule{Budget: 5 * time.Second})
	if err != nil || !timings.Of[key(1)].PlainDiffers || timings.Of[key(0)].PlainDiffers {
		t.Errorf("the plain runs were %v and %v; %v", timings.Of[key(0)].Plain, timings.Of[key(1)].Plain, err)
	}
}
