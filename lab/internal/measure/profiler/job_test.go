package profiler

import (
	"context"
	"testing"
	"time"

	"splab/lab/internal/measure"
)

// withRoom is a backend of which only the room is asked.
type withRoom struct {
	measure.Backend
	room int
}

func (b withRoom) Room() int { return b.room }

func TestDataThatSoonRunsOutGetsMoreBackendsAndAHigherRate(t *testing.T) {
	const budget = 10 * time.Second
	for name, c := range map[string]struct {
		room, backends    int
		execution, period time.Duration
	}{
		"a reader":            {measure.Unlimited, maxBackends, time.Millisecond, basePeriod},
		"data that lasts":     {100_000, maxBackends, time.Millisecond, basePeriod},
		"one execution":       {1, maxCopies, 5 * time.Millisecond, 400 * time.Microsecond},
		"a few executions":    {25, maxCopies, 200 * time.Microsecond, 400 * time.Microsecond},
		"one short execution": {1, maxCopies, 200 * time.Microsecond, shortestPeriod},
	} {
		open := func(context.Context) (measure.Backend, error) { return withRoom{room: c.room}, nil }
		j, err := newJob(t.Context(), nil, open, budget, c.execution)
		if err != nil {
			t.Fatal(err)
		}
		if period := j.period(basePeriod); len(j.backends) != c.backends || period != c.period {
			t.Errorf("%s: %d backends are sampled every %s, want %d and %s",
				name, len(j.backends), period, c.backends, c.period)
		}
	}
}

func TestABudgetTooShortForCopiesStillGivesAProfile(t *testing.T) {
	for execution, backends := range map[time.Duration]int{
		time.Millisecond:      13,
		20 * time.Millisecond: minBackends,
		time.Microsecond:      minBackends, // No number of copies would do.
	} {
		open := func(context.Context) (measure.Backend, error) { return withRoom{room: 1}, nil }
		j, err := newJob(t.Context(), nil, open, 0, execution)
		if err != nil || len(j.backends) != backends {
			t.Errorf("executions of %s got %d backends, want %d; %v",
				execution, len(j.backends), backends, err)
		}
	}
}
