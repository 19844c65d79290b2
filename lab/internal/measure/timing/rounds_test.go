package timing

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

// simulation is a machine with a fake clock. Its speed wanders, bursts of other
// work come and go, and each backend has its own luck.
type simulation struct {
	rng     *rand.Rand
	costs   []time.Duration
	now     time.Time
	drift   float64   // log of the machine's slowness
	burst   time.Time // when the present burst ends
	open    int
	samples int
	failAt  int // the sample that fails; 0 for none
	doubts  []record.Diagnostic
	// refill is what the first result costs more after the other, which ran last.
	refill time.Duration
	last   record.Key
}

type simulatedBackend struct {
	*simulation
	key  record.Key
	cost float64
}

var keys = []record.Key{{Variant: "base"}, {Variant: "new"}}

var errPlanted = errors.New("planted")

func simulate(seed int64, costs ...time.Duration) *simulation {
	return &simulation{rng: rand.New(rand.NewPCG(uint64(seed), 9)), costs: costs}
}

func (s *simulation) schedule(budget time.Duration) Schedule {
	return Schedule{Budget: budget, Seed: 7, Now: func() time.Time { return s.now }}
}

func (s *simulation) Keys() []record.Key          { return keys }
func (s *simulation) Renew(context.Context) error { return nil }

func (s *simulation) Repeatable(record.Key) bool { return s.failAt == 0 }

func (s *simulation) Diagnostics() []record.Diagnostic { return s.doubts }

func (s *simulation) Open(_ context.Context, key record.Key, _ uint64) (Timer, error) {
	result := slices.Index(keys, key)
	s.open++
	s.now = s.now.Add(3*time.Millisecond + s.costs[result])
	s.last = key
	return simulatedBackend{s, key, float64(s.costs[result]) * math.Exp(0.015*s.rng.NormFloat64())}, nil
}

func (b simulatedBackend) Close() { b.open-- }

func (b simulatedBackend) Time(context.Context) (time.Duration, error) {
	b.samples++
	if b.samples == b.failAt {
		return 0, errPlanted
	}
	b.drift = 0.998*b.drift + 0.01*b.rng.NormFloat64()
	if b.rng.Float64() < 0.01 {
		b.burst = b.now.Add(time.Duration(b.rng.ExpFloat64() * float64(200*time.Millisecond)))
	}
	took := b.cost * math.Exp(b.drift+0.01*b.rng.NormFloat64())
	if b.key == keys[0] && b.last != b.key {
		took += float64(b.refill)
	}
	b.last = b.key
	if b.now.Before(b.burst) {
		took *= 1 + b.rng.ExpFloat64()
	}
	b.now = b.now.Add(time.Duration(took))
	return time.Duration(took), nil
}

func ratioOf(samples record.Timings) record.Estimate {
	return *stats.Ratio(stats.Times(samples.Samples[keys[1]], 1), stats.Times(samples.Samples[keys[0]], 1))
}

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

func TestIntervalsCoverTheTruth(t *testing.T) {
	const runs = 1000
	for _, c := range []struct {
		budget time.Duration
		ratio  float64
	}{
		{500 * time.Millisecond, 1},
		{2 * time.Second, 1},
		{10 * time.Second, 1},
		{10 * time.Second, 1.02},
		{10 * time.Second, 3},
	} {
		covered := 0
		verdicts := map[record.Verdict]int{}
		for seed := range int64(runs) {
			s := simulate(seed, 10*time.Millisecond, time.Duration(c.ratio*float64(10*time.Millisecond)))
			schedule := s.schedule(c.budget)
			schedule.Seed = seed
			samples, err := Rounds(t.Context(), s, schedule)
			if err != nil {
				t.Fatal(err)
			}
			ratio := ratioOf(samples)
			if ratio.Low <= c.ratio && c.ratio <= ratio.High {
				covered++
			}
			verdicts[stats.Judge(ratio)]++
		}
		t.Logf("%v, ratio %v: %.1f%% covered, %v", c.budget, c.ratio, 100*float64(covered)/runs, verdicts)
		if covered < runs*93/100 || covered > runs*98/100 {
			t.Errorf("%v, ratio %v: %d of %d intervals hold the truth, want 93 to 98%%",
				c.budget, c.ratio, covered, runs)
		}
		// Where intervals are wider than 1%, each miss is a verdict, which the coverage bounds.
		called := verdicts[record.Slower] + verdicts[record.Faster]
		if c.ratio == 1 && c.budget > time.Second && called > runs/20 {
			t.Errorf("%v: identical variants were called different in %d of %d runs", c.budget, called, runs)
		}
		if c.ratio > 1 && verdicts[record.Slower] < runs*9/10 {
			t.Errorf("ratio %v: %v", c.ratio, verdicts)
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
	if samples, _ := Rounds(t.Context(), s, s.schedule(time.Second)); samples.Timing.Blocks != fewestBlocks ||
		samples.Timing.Rounds != fewestBlocks {
		t.Errorf("samples longer than the budget: %+v", samples.Timing)
	}

	s = simulate(1, time.Millisecond, time.Millisecond)
	schedule := s.schedule(time.Hour)
	schedule.Precise = func(samples record.Timings) bool { return samples.Timing.Blocks == 12 }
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
