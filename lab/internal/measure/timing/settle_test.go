package timing_test

import (
	"math"
	"testing"
	"time"

	"splab/lab/internal/analysis"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/record"
)

const ceiling = 20 * time.Second

// analyze gives the run that a report would be made of.
func (s *simulation) analyze(timings record.Timings) *record.Run {
	seen := record.Observed{Timings: timings}
	seen.Setup.Servers = []record.Server{{}}
	for _, j := range s.jobs {
		seen.Setup.Results = append(seen.Setup.Results,
			record.Result{Name: j.key.Variant, Variant: j.key.Variant, Units: 1})
	}
	return analysis.Analyze(record.Run{}, analysis.Rules{Baseline: key(0).Variant}, seen)
}

func (s *simulation) settling() timing.Goal {
	return timing.Settling{Unsettled: func(timings record.Timings) []record.Key {
		return analysis.Unsettled(s.analyze(timings))
	}}
}

// settle times the jobs as a comparison without --time does.
func (s *simulation) settle(t *testing.T, seed int64) *record.Run {
	t.Helper()
	watch := timing.Watch{Goal: s.settling()}
	return s.analyze(s.mustTime(t, timing.Schedule{Budget: ceiling, Seed: seed, Watch: watch}))
}

func TestACostThatComesOnceInAHundredIsMet(t *testing.T) {
	const runs = 40
	for name, isDear := range map[string]func(*simulation, state) bool{
		"in the session": func(_ *simulation, s state) bool { return s.onBackend%100 == 99 },
		"in the data":    func(_ *simulation, s state) bool { return s.onData%100 == 99 },
		"at random":      func(sim *simulation, _ state) bool { return sim.rng.Float64() < 0.01 },
	} {
		for _, cost := range []time.Duration{500 * time.Microsecond, 10 * ms} {
			// It seems to take half the baseline's time, and takes twice that time.
			var wrong, covered int
			var logs float64
			for seed := range int64(runs) {
				s := simulate(seed, cost, cost/2)
				s.jobs[1].cost = func(now state) time.Duration {
					return time.Duration(either(isDear(s, now), 150.5, 0.5) * float64(cost))
				}
				result := s.settle(t, seed).Results[1]
				wrong += int(either(result.Verdict == record.Faster, 1, 0))
				covered += int(either(result.Ratio.Low <= 2 && 2 <= result.Ratio.High, 1, 0))
				logs += math.Log(result.Ratio.Value/2) / runs
			}
			t.Logf("%s, %v: %d called faster, %d covered, %.2fx the truth", name, cost, wrong, covered,
				math.Exp(logs))
			if wrong > runs/10 || covered < runs*8/10 || math.Abs(logs) > 0.25 {
				t.Error("that is out of bounds")
			}
		}
	}
}

// But for the rare cost the two are too close to settle, so the pass has the time to find it.
func TestALongPassFindsWhatItsBriefCheckMissed(t *testing.T) {
	const cost = 200 * time.Microsecond
	for seed := range int64(10) {
		s := simulate(seed, cost, cost)
		s.jobs[1].cost = func(s state) time.Duration {
			return time.Duration(either(s.onBackend%1000 == 999, 3001, 1) * float64(cost))
		}
		if ratio := s.settle(t, seed).Results[1].Ratio; ratio.Value < 2.8 || ratio.Value > 5.5 {
			t.Errorf("seed %d: a true 4x came out as %+v", seed, ratio)
		}
	}
}

func TestAWriterHasTimeToDoWhatItPutsOff(t *testing.T) {
	for seed := range int64(20) {
		s := simulate(seed, ms, ms/20)
		s.jobs[1].facts.Writes = true
		s.jobs[1].cost = func(s state) time.Duration {
			return time.Duration(either(s.onData%2000 == 1999, 2000, 0.05) * float64(ms))
		}
		if result := s.settle(t, seed).Results[1]; result.Ratio.High < 0.5 {
			t.Errorf("seed %d: a true 1.05x came out as %+v", seed, result.Ratio)
		}
	}
}

func TestAVastGapSettlesAtOnce(t *testing.T) {
	for seed := range int64(20) {
		run := simulate(seed, 25*ms, 300*time.Microsecond).settle(t, seed)
		quick := run.Results[1]
		if run.Timing.StoppedBy != record.BySettling || run.Timing.Seconds > 3 || !quick.AnyTime ||
			quick.Executions < 300 || len(run.Diagnostics) > 0 {
			t.Errorf("seed %d: %+v, %d executions, %v", seed, run.Timing, quick.Executions, run.Diagnostics)
		}
	}
}

func TestASlowSpellHasNoOutliers(t *testing.T) {
	var spell, rare timing.Measured
	spell.NoteTimes(nil, []time.Duration{10 * ms, 10 * ms, 10 * ms, 17 * ms, 18 * ms})
	rare.NoteTimes(nil, []time.Duration{10 * ms, 10 * ms, 10 * ms, 10 * ms, 25 * ms})
	if spell.Ordinary != 13*ms || rare.Ordinary != 10*ms || spell.Typical != 10*ms {
		t.Errorf("got %+v and %+v", spell, rare)
	}
}

func TestTheCeilingGivesTheOrdinaryInterval(t *testing.T) {
	run := simulate(1, time.Second, 1100*ms).settle(t, 1)
	if run.Timing.StoppedBy != record.ByBudget || run.Results[0].AnyTime || run.Results[1].AnyTime {
		t.Errorf("got %+v and %+v", run.Timing, run.Results)
	}
}
