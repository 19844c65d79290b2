package timing

import (
	"errors"
	"math"
	"reflect"
	"testing"
	"time"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

func TestATimeThatDependsOnWhatRanBefore(t *testing.T) {
	for refill, wantPrimed := range map[time.Duration]int{0: 0, 300 * time.Microsecond: 1} {
		s := simulate(1, 300*time.Microsecond, 30*time.Millisecond)
		s.refill = refill
		timings, err := Rounds(t.Context(), s, s.schedule(5*time.Second))
		if ratio := ratioOf(timings); err != nil || ratio.Low > 100 || ratio.High < 100 ||
			len(timings.Primed) != wantPrimed {
			t.Errorf("with %s to refill the caches: %+v, primed %v, %v", refill, ratio, timings.Primed, err)
		}
	}
}

func TestRoundsKeepToBudgetAndSeed(t *testing.T) {
	var runs [2]record.Timings
	for i := range runs {
		s := simulate(1, 10*time.Millisecond, 30*time.Millisecond)
		runs[i], _ = Rounds(t.Context(), s, s.schedule(20*time.Second))
		if s.open != 0 {
			t.Errorf("%d backends are left", s.open)
		}
	}
	timing := runs[0].Timing
	if math.Abs(timing.Seconds-20) > 0.5 || timing.StoppedBy != "budget" || timing.Rounds > 6*timing.Blocks {
		t.Errorf("got %+v", timing)
	}
	if !reflect.DeepEqual(runs[0], runs[1]) {
		t.Error("one seed gave two orders")
	}
	first := 0
	for round, sample := range runs[0].Samples[keys[0]] {
		if sample.At < runs[0].Samples[keys[1]][round].At {
			first++
		}
	}
	if first < timing.Rounds*2/5 || first > timing.Rounds*3/5 {
		t.Errorf("the baseline went first in %d of %d rounds", first, timing.Rounds)
	}
}

// A run that is killed has only its last checkpoint.
func TestCheckpointsHaveTheDiagnostics(t *testing.T) {
	s := simulate(1, time.Millisecond, time.Millisecond)
	s.doubts = []record.Diagnostic{{Code: record.NotCold}}
	var saved record.Timings
	schedule := s.schedule(time.Second)
	schedule.Checkpoint = func(timings record.Timings) { saved = timings }
	final, _ := Rounds(t.Context(), s, schedule)
	if len(saved.Diagnostics) != 1 || len(final.Diagnostics) != 1 {
		t.Errorf("the checkpoint has %v, and the end %v", saved.Diagnostics, final.Diagnostics)
	}
}

func TestRoundsEnd(t *testing.T) {
	s := simulate(1, time.Minute, time.Minute)
	if samples, _ := Rounds(t.Context(), s, s.schedule(time.Second)); samples.Timing.Blocks != FewestBlocks ||
		samples.Timing.Rounds != FewestBlocks {
		t.Errorf("samples longer than the budget: %+v", samples.Timing)
	}

	s = simulate(1, time.Millisecond, time.Millisecond)
	schedule := s.schedule(time.Hour)
	schedule.Imprecise = func(samples record.Timings) []record.Key {
		if samples.Timing.Blocks == 12 {
			return nil
		}
		return keys[1:2]
	}
	if samples, _ := Rounds(t.Context(), s, schedule); samples.Timing.Blocks != 12 ||
		samples.Timing.StoppedBy != "precision" {
		t.Errorf("precise after 12 blocks: %+v", samples.Timing)
	}

	s = simulate(1, time.Millisecond, time.Millisecond)
	s.failAt = 16
	samples, err := Rounds(t.Context(), s, s.schedule(time.Hour))
	if !errors.Is(err, errPlanted) || len(samples.Samples[keys[0]]) != 7 ||
		len(samples.Samples[keys[1]]) != 7 || s.open != 0 {
		t.Errorf("a failure in round 8: %v, %+v, %d backends left", err, samples.Timing, s.open)
	}
}

func TestASlowResultLeavesTimeForTheRest(t *testing.T) {
	const ms = time.Millisecond
	s := simulate(1, 8*ms, 25*ms, 3*ms, 12*ms, 500*ms)
	timings, err := Rounds(t.Context(), s, s.schedule(20*time.Second))
	slow := timings.Samples[keys[4]]
	if err != nil || len(timings.Rationed) != 1 || !timings.Rationed[keys[4]] || len(slow) < FewestBlocks {
		t.Fatalf("rationed %v, with %d samples: %v", timings.Rationed, len(slow), err)
	}
	// With all in every round there would be 30.
	if rounds := len(timings.Samples[keys[1]]); rounds != timings.Timing.Rounds || rounds < 120 {
		t.Errorf("the others had %d of %d rounds", rounds, timings.Timing.Rounds)
	}
	own, _ := stats.Shared(slow, timings.Samples[keys[0]])
	if len(own) != len(slow) || timings.Timing.Seconds > 20.5 {
		t.Errorf("%d of %d slow samples have a baseline, in %.1f s",
			len(own), len(slow), timings.Timing.Seconds)
	}
}

func TestAPreciseResultSitsOut(t *testing.T) {
	s := simulate(1, time.Millisecond, time.Millisecond, time.Millisecond)
	schedule := s.schedule(2 * time.Second)
	schedule.Imprecise = func(record.Timings) []record.Key { return keys[2:3] }
	timings, _ := Rounds(t.Context(), s, schedule)
	count := func(i int) int { return len(timings.Samples[keys[i]]) }
	if count(0) != count(2) || 3*count(1) > count(2) || timings.Timing.StoppedBy != record.ByBudget {
		t.Errorf("%d, %d and %d samples: %+v", count(0), count(1), count(2), timings.Timing)
	}
}

func TestTheTimeLeftIncludesWhatIsOwed(t *testing.T) {
	s := simulate(1, time.Minute, time.Minute)
	schedule := s.schedule(time.Second)
	var expected []time.Duration
	schedule.AfterRound = func(elapsed, left time.Duration) { expected = append(expected, elapsed+left) }
	timings, _ := Rounds(t.Context(), s, schedule)
	if off := expected[0].Seconds()/timings.Timing.Seconds - 1; math.Abs(off) > 0.1 {
		t.Errorf("expected %v, and took %.0f s", expected, timings.Timing.Seconds)
	}
}
