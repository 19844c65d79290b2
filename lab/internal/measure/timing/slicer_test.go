package timing

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"splab/lab/internal/record"
)

type usage = func(result int, sliced bool) (Usage, error)

func onlyCPU(int, bool) (Usage, error) { return Usage{}, nil }

// unlike has the second result use far more pages.
func unlike(result int, _ bool) (Usage, error) { return Usage{PagesUsed: int64(result) << 20}, nil }

// second gives the second result that usage, in sliced samples or in all.
func second(used Usage, err error, onlySliced bool) usage {
	return func(result int, sliced bool) (Usage, error) {
		if result == 1 && (sliced || !onlySliced) {
			return used, err
		}
		return Usage{}, nil
	}
}

func TestLongSamplesAreSliced(t *testing.T) {
	for _, c := range []struct {
		name   string
		cost   time.Duration
		ratio  float64
		usage  usage
		slices []time.Duration // of the first blocks
	}{
		{"alike", time.Second, 1.02, onlyCPU, []time.Duration{shortSlice, shortSlice, shortSlice}},
		{"unlike in memory", time.Second, 1, unlike, []time.Duration{longSlice, shortSlice, longSlice}},
		{"unlike in time", time.Second, 2, onlyCPU, []time.Duration{shortSlice, longSlice, longSlice}},
		{"short", 50 * time.Millisecond, 1, onlyCPU, []time.Duration{0, 0, 0}},
		{"short for long slices", 200 * time.Millisecond, 1, unlike, []time.Duration{0, 0, 0}},
	} {
		s := simulate(1, c.cost, time.Duration(c.ratio*float64(c.cost)))
		s.usage = c.usage
		timings, err := Rounds(t.Context(), s, s.schedule(40*c.cost))
		if err != nil || len(timings.NotSliced) > 0 || s.open != 0 {
			t.Fatalf("%s: %v, %v, %d backends left", c.name, err, timings.NotSliced, s.open)
		}
		for _, sample := range timings.Samples[keys[1]] {
			if sample.Block < len(c.slices) && sample.SliceNs != c.slices[sample.Block].Nanoseconds() {
				t.Errorf("%s: block %d has slices of %d ns", c.name, sample.Block, sample.SliceNs)
			}
		}
		if ratio := ratioOf(timings); math.Abs(ratio.Value/c.ratio-1) > 0.03 {
			t.Errorf("%s: %+v", c.name, ratio)
		}
		if checks := len(timings.Whole[keys[1]]); c.slices[0] > 0 && checks != timings.Timing.Blocks {
			t.Errorf("%s: %d whole samples for %d blocks", c.name, checks, timings.Timing.Blocks)
		}
	}
}

func TestSlicingFallsBack(t *testing.T) {
	waits := Usage{Waited: 100 * time.Millisecond}
	for reason, spoil := range map[string]func(*turns){
		"new has parallel workers": func(u *turns) { u.usage = second(Usage{Parallel: true}, nil, false) },
		"new waited for 9%":        func(u *turns) { u.usage = second(waits, nil, false) },
		"new waited":               func(u *turns) { u.usage = second(waits, nil, true) },
		"new failed":               func(u *turns) { u.usage = second(Usage{}, ErrBeside, true) },
		"new read 50000 pages":     func(u *turns) { u.usage = second(Usage{PagesRead: 50_000}, nil, true) },
		"shorter turns moved": func(u *turns) {
			u.usage = unlike
			u.eviction = 300 * time.Microsecond
		},
		"from that of whole samples": func(u *turns) {
			u.usage = onlyCPU
			u.sharing = 0.08
		},
	} {
		s := simulate(1, time.Second, time.Second)
		spoil(&s.turns)
		timings, err := Rounds(t.Context(), s, s.schedule(time.Minute))
		if got := timings.NotSliced[keys[0]]; err != nil || !strings.Contains(got, reason) || s.open != 0 {
			t.Errorf("want %q, got %q, %v, with %d backends left", reason, got, err, s.open)
			continue
		}
		samples := timings.Samples[keys[1]]
		if timings.Timing.Rounds != len(samples) {
			t.Errorf("%s: %d rounds are counted, of which %d are kept",
				reason, timings.Timing.Rounds, len(samples))
		}
		if samples[0].SliceNs != 0 || samples[len(samples)-1].Block-samples[0].Block+1 < FewestBlocks ||
			len(timings.Whole) > 0 {
			t.Errorf("%s: sliced samples are kept, or too few are whole: %+v", reason, samples)
		}
	}
}

func TestOneWaitCostsOneRound(t *testing.T) {
	s := simulate(1, time.Second, time.Second)
	calls := 0
	s.usage = func(_ int, sliced bool) (Usage, error) {
		if sliced {
			calls++
		}
		if sliced && calls == 15 {
			return Usage{Waited: time.Second}, nil
		}
		return Usage{}, nil
	}
	timings, err := Rounds(t.Context(), s, s.schedule(time.Minute))
	if err != nil || len(timings.NotSliced) > 0 || timings.Timing.Rounds != calls/2-1 {
		t.Errorf("%d rounds of %d are kept: %v, %v", timings.Timing.Rounds, calls/2, timings.NotSliced, err)
	}
}

func TestACrashWhileSlicedEndsThePass(t *testing.T) {
	s := simulate(1, time.Second, time.Second)
	s.usage = second(Usage{}, errPlanted, true)
	if _, err := Rounds(t.Context(), s, s.schedule(time.Minute)); !errors.Is(err, errPlanted) || s.open != 0 {
		t.Errorf("got %v, with %d backends left", err, s.open)
	}
}

// A bias too small for the checks to be sure of must be within the interval. A few more miss
// than 1 in 20, as the runs that stay sliced are those in which it looked smallest.
func TestIntervalsAllowForEviction(t *testing.T) {
	const runs = 500
	for _, eviction := range []time.Duration{0, 100 * time.Microsecond, 200 * time.Microsecond} {
		covered := 0
		for seed := range int64(runs) {
			s := simulate(seed, time.Second, time.Second)
			s.usage = unlike
			s.eviction = eviction
			timings, _ := Rounds(t.Context(), s, s.schedule(40*time.Second))
			if ratio := ratioOf(timings); ratio.Low <= 1 && 1 <= ratio.High {
				covered++
			}
		}
		if covered < runs*9/10 {
			t.Errorf("losing %v at each turn: %d of %d intervals hold the truth", eviction, covered, runs)
		}
	}
}

func TestWindowsFillThePeriod(t *testing.T) {
	s := simulate(1, time.Second, 3*time.Second)
	p := pass{rng: s.rng, timings: record.Timings{Samples: map[record.Key][]record.Sample{
		keys[0]: {{Ns: 100}}, keys[1]: {{Ns: 300}},
	}}}
	p.results, p.groups = arrange(s.Keys(), s.schedule(0).Contrasts)
	p.groups[0].slice = longSlice
	w := p.windows(nil, p.results)
	follows := func(a, b Window) bool { return a.Offset == 0 && b.Offset == a.Length }
	if w[0].Length != longSlice || w[1].Length != 3*longSlice || w[0].Period != 4*longSlice ||
		!follows(w[0], w[1]) && !follows(w[1], w[0]) {
		t.Errorf("got %+v", w)
	}
}
