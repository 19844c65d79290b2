package timing_test

import (
	"errors"
	"math"
	"reflect"
	"testing"
	"time"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/record"
)

const ms = time.Millisecond

func (s *simulation) mustTime(t *testing.T, schedule timing.Schedule) record.Timings {
	t.Helper()
	timings, err := s.time(t.Context(), schedule)
	if err != nil || s.open != 0 {
		t.Fatalf("%v, and %d connections are left", err, s.open)
	}
	return timings
}

func TestATimeThatDependsOnWhatRanBefore(t *testing.T) {
	for _, warm := range []time.Duration{ms, 15 * ms} {
		s := simulate(1, 0, 30*ms)
		s.jobs[0].cost = func(s state) time.Duration {
			return time.Duration(either(s.inARow == 0, 2, 1)) * warm
		}
		ratio := ratioOf(s.mustTime(t, timing.Schedule{Budget: 20 * time.Second}))
		if want := float64(30*ms) / float64(warm); math.Abs(ratio.Value/want-1) > 0.05 {
			t.Errorf("got %+v, want %v", ratio, want)
		}
	}
}

func TestRoundsKeepToBudgetAndSeed(t *testing.T) {
	var runs [2]record.Timings
	for i := range runs {
		runs[i] = simulate(1, 10*ms, 30*ms).mustTime(t, timing.Schedule{Budget: 20 * time.Second, Seed: 7})
	}
	all := runs[0].Timing
	if math.Abs(all.Seconds-20) > 1.5 || all.StoppedBy != "budget" || all.Blocks < 6 {
		t.Errorf("got %+v", all)
	}
	if !reflect.DeepEqual(runs[0], runs[1]) {
		t.Error("one seed gave two orders")
	}
	first := 0
	for round, sample := range runs[0].Of[key(0)].Samples {
		if sample.At < runs[0].Of[key(1)].Samples[round].At {
			first++
		}
	}
	if first < all.Rounds*2/5 || first > all.Rounds*3/5 {
		t.Errorf("the baseline went first in %d of %d rounds", first, all.Rounds)
	}
}

func TestWritersKeepInStep(t *testing.T) {
	s := simulate(1, ms, 3*ms)
	s.jobs[1].facts.Writes = true
	timings := s.mustTime(t, timing.Schedule{Budget: 5 * time.Second})
	if 10*s.jobs[0].age > 11*s.jobs[1].age || timings.Of[key(0)].Samples[0].Executions < 10 {
		t.Errorf("they ran %d and %d executions", s.jobs[0].age, s.jobs[1].age)
	}
}

func TestRoundsEnd(t *testing.T) {
	timings := simulate(1, time.Minute, time.Minute).mustTime(t, timing.Schedule{Budget: time.Second})
	if all := timings.Timing; all.Blocks != timing.FewestBlocks || all.Rounds != timing.FewestBlocks {
		t.Errorf("samples longer than the budget: %+v", all)
	}

	schedule := timing.Schedule{Budget: time.Hour}
	schedule.Goal = timing.Precision{Imprecise: func(sofar record.Timings) []record.Key {
		if sofar.Timing.Blocks == 12 {
			return nil
		}
		return []record.Key{key(1)}
	}}
	if all := simulate(1, ms, ms).mustTime(t, schedule).Timing; all.Blocks != 12 ||
		all.StoppedBy != "precision" {
		t.Errorf("precise after 12 blocks: %+v", all)
	}

	s := simulate(1, ms, ms)
	s.failAt = 16
	timings, err := s.time(t.Context(), timing.Schedule{Budget: time.Hour})
	if !errors.Is(err, errPlanted) || len(timings.Of[key(0)].Samples) != 7 ||
		len(timings.Of[key(1)].Samples) != 7 || s.open != 0 {
		t.Errorf("a failure in round 8: %v, %+v, %d connections left", err, timings.Timing, s.open)
	}
}

func TestASlowResultLeavesTimeForTheRest(t *testing.T) {
	timings := simulate(1, 8*ms, 25*ms, 3*ms, 12*ms, 500*ms).mustTime(t,
		timing.Schedule{Budget: 20 * time.Second})
	slow, quick := timings.Of[key(4)], timings.Of[key(1)]
	if !slow.Rationed || quick.Rationed || len(stats.Blocks(slow.Samples)) < timing.FewestBlocks {
		t.Fatalf("the slow result has %+v", slow)
	}
	// With all in every round there would be fewer than 20.
	if rounds := len(quick.Samples); rounds != timings.Timing.Rounds || rounds < 60 {
		t.Errorf("the others had %d of %d rounds", rounds, timings.Timing.Rounds)
	}
	paired, _ := stats.Shared(slow.Samples, timings.Of[key(0)].Samples)
	if len(paired) != len(slow.Samples) || timings.Timing.Seconds > 23 {
		t.Errorf("%d of %d slow samples have a baseline, in %.1f s", len(paired), len(slow.Samples),
			timings.Timing.Seconds)
	}
}

func TestGroupsShareTheBudget(t *testing.T) {
	s := simulate(1, ms, ms, 100*ms, 100*ms)
	s.inPairs = true
	timings := s.mustTime(t, timing.Schedule{Budget: time.Minute})
	for i := range s.jobs {
		var seconds float64
		for _, sample := range timings.Of[key(i)].Samples {
			seconds += float64(sample.Ns) * sample.Executions / 1e9
		}
		if seconds < 7 || seconds > 15 {
			t.Errorf("%s was timed for %.1f s", key(i), seconds)
		}
	}
}

func TestAPreciseResultSitsOut(t *testing.T) {
	schedule := timing.Schedule{Budget: 30 * time.Second}
	schedule.Goal = timing.Precision{Imprecise: func(record.Timings) []record.Key {
		return []record.Key{key(2)}
	}}
	timings := simulate(1, ms, ms, ms).mustTime(t, schedule)
	count := func(i int) int { return len(timings.Of[key(i)].Samples) }
	if count(0) != count(2) || 3*count(1) > count(2) || timings.Timing.StoppedBy != record.ByBudget {
		t.Errorf("%d, %d and %d samples: %+v", count(0), count(1), count(2), timings.Timing)
	}
}

func TestTheTimeLeftIncludesWhatIsOwed(t *testing.T) {
	var expected []time.Duration
	timings := simulate(1, time.Minute, time.Minute).mustTime(t, timing.Schedule{
		Budget:     time.Second,
		AfterRound: func(elapsed, left time.Duration) { expected = append(expected, elapsed+left) },
	})
	if off := expected[0].Seconds()/timings.Timing.Seconds - 1; math.Abs(off) > 0.15 {
		t.Errorf("expected %v, and took %.0f s", expected, timings.Timing.Seconds)
	}
}
