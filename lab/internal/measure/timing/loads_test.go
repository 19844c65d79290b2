package timing

import (
	"context"
	"errors"
	"testing"
	"time"

	"splab/lab/internal/record"
)

// loadSimulation has a baseline and one other result at each of two points.
type loadSimulation struct {
	now time.Time
	// length is a sample's, by point.
	length map[record.Point]time.Duration
	// finish may spoil the times of the nth group to finish.
	finish   func(n int, times [][]time.Duration) error
	finished int
	open     int
}

func (s *loadSimulation) Keys() []record.Key {
	return []record.Key{
		{Variant: "a", Point: "x"}, {Variant: "b", Point: "x"}, {Variant: "a", Point: "y"}, {Variant: "b",
			Point: "y"},
	}
}

func (*loadSimulation) Renew(context.Context) (int, error)   { return 0, nil }
func (*loadSimulation) Served() map[record.Key]record.Served { return nil }

func (s *loadSimulation) OpenLoads(_ context.Context, keys []record.Key, _ uint64) (Loads, error) {
	if s.open++; s.open > 1 {
		return nil, errors.New("two groups are open at once")
	}
	s.now = s.now.Add(200 * time.Millisecond)
	return &simulatedLoads{s, s.length[keys[0].Point], make([][]time.Duration, len(keys))}, nil
}

type simulatedLoads struct {
	*loadSimulation
	length time.Duration
	times  [][]time.Duration
}

// Sample gives the number of the group's finish, in microseconds, as its time.
func (l *simulatedLoads) Sample(_ context.Context, index int) error {
	l.now = l.now.Add(l.length)
	l.times[index] = append(l.times[index], time.Duration(l.finished+1)*time.Microsecond)
	return nil
}

func (l *simulatedLoads) Finish(context.Context) ([][]time.Duration, error) {
	l.finished++
	return l.times, l.finish(l.finished, l.times)
}

func (l *simulatedLoads) Close() { l.open-- }

func simulateLoads(
	t *testing.T, slow time.Duration, finish func(int, [][]time.Duration) error,
) ([]record.Key, record.Timings, error) {
	s := &loadSimulation{length: map[record.Point]time.Duration{"x": 20 * time.Millisecond, "y": slow},
		finish: finish}
	keys := s.Keys()
	timings, err := LoadRounds(t.Context(), s, Schedule{
		Budget: 20 * time.Second, Seed: 1, Now: func() time.Time { return s.now },
		Watch: Watch{Contrasts: []record.Contrast{{Base: keys[0], New: keys[1]},
			{Base: keys[2], New: keys[3]}}},
	})
	for _, base := range []int{0, 2} {
		bases, others := timings.Samples[keys[base]], timings.Samples[keys[base+1]]
		for i, sample := range bases {
			if len(others) != len(bases) || others[i].Round != sample.Round || sample.Ns*others[i].Ns == 0 ||
				i > 0 && sample.Round <= bases[i-1].Round {
				t.Fatalf("the samples do not pair: %v and %v", bases, others)
			}
		}
	}
	return keys, timings, err
}

func TestLoadsKeepTheirShare(t *testing.T) {
	keys, timings, err := simulateLoads(t, 5*time.Second, func(_ int, times [][]time.Duration) error {
		if len(times[1]) > 1 {
			times[1][0] = 0 // as it came too soon
		}
		return nil
	})
	quick, slow := timings.Samples[keys[0]], timings.Samples[keys[2]]
	if err != nil || len(slow) != FewestBlocks || timings.Timing.Blocks != 25 || len(quick) != 25*4 {
		t.Errorf("%v; %d quick samples and %d slow ones in %+v", err, len(quick), len(slow), timings.Timing)
	}
}

func TestRepacedLoadsBeginAgain(t *testing.T) {
	const repaced = 6
	keys, timings, err := simulateLoads(t, 20*time.Millisecond, func(n int, _ [][]time.Duration) error {
		if n == repaced {
			return ErrRepaced
		}
		return nil
	})
	x, y := timings.Samples[keys[0]], timings.Samples[keys[2]]
	if err != nil || min(x[0].Ns, y[0].Ns) > 2000 || max(x[0].Ns, y[0].Ns) <= repaced*1000 ||
		len(x) != len(y) {
		t.Errorf("%v; %d samples from %+v, and %d from %+v", err, len(x), x[0], len(y), y[0])
	}
}

func TestFailedLoadKeepsTheRounds(t *testing.T) {
	aborted := errors.New("aborted")
	keys, timings, err := simulateLoads(t, 20*time.Millisecond, func(n int, _ [][]time.Duration) error {
		if n == 4 {
			return aborted
		}
		return nil
	})
	if kept := len(timings.Samples[keys[0]]) + len(timings.Samples[keys[2]]); !errors.Is(err, aborted) ||
		kept != 3*5 || timings.Timing.Rounds != 10 {
		t.Errorf("%v; %d samples in %+v", err, kept, timings.Timing)
	}
}
