package counter

import (
	"context"
	"math"
	"testing"
	"time"

	"splab/lab/internal/labtest"
	"splab/lab/internal/measure"
)

func TestOnlySteadyGrowthIsKept(t *testing.T) {
	leak := func(n int) float64 { return 100 * float64(n) }
	for _, c := range []struct {
		name string
		// size is the context's after so many executions.
		size                   func(n int) float64
		execution              time.Duration
		wantRate               float64
		wantAtLeast, andAtMost int // executions
	}{
		{"no growth", func(int) float64 { return 0 }, time.Second, 0, 1, 1},
		{"a slow leak", leak, time.Second, 100, 2, 2},
		{"a quick leak", leak, time.Millisecond, 100, 100, 500},
		{"a large leak", func(n int) float64 { return float64(n << 24) }, time.Millisecond, 1 << 24, 2, 2},
		{"a cache that fills", func(n int) float64 { return leak(min(n, 30)) }, time.Millisecond, 0, 30, 64},
		{"a cache of random keys", func(n int) float64 { return leak(200) * (1 - math.Exp(-float64(n)/200)) },
			time.Millisecond, 0, 100, 500},
	} {
		var tr trend
		for tr.windows == 0 || tr.wantsMore(c.execution*time.Duration(tr.executions), measure.Unlimited) {
			n := max(1, tr.nextWindow(measure.Unlimited))
			at := func(n int) census {
				return census{contexts: map[string]held{"a": {UsedBytes: int64(c.size(n))}}}
			}
			tr.add(at(tr.executions+n).growthSince(at(tr.executions), n), n)
		}
		rate := tr.steady()["a"].Bytes
		if rate != c.wantRate || tr.executions < c.wantAtLeast || tr.executions > c.andAtMost {
			t.Errorf("%s grows by %v bytes, over %d executions", c.name, rate, tr.executions)
		}
	}
}

// rationed has data for only so many executions.
type rationed struct {
	measure.Backend
	room *int
}

func (b rationed) Room() int { return *b.room }

func (b rationed) Run(ctx context.Context) (time.Duration, error) {
	*b.room--
	return b.Backend.Run(ctx)
}

func (f fixture) testGrowthWithinRoom(t *testing.T) {
	const leak = "do $$ begin execute format('prepare %I as select 1', md5(random()::text)); end $$"
	for lifetime := 1; lifetime <= 12; lifetime++ {
		room := lifetime
		open := func(ctx context.Context) (measure.Backend, error) {
			backend, err := labtest.Opener(f.srv, f.database, leak)(ctx)
			return rationed{backend, &room}, err
		}
		found, err := Growth(t.Context(), Result{Server: f.srv, Open: open, Symbols: f.symbols}, false)
		plans := found.Kept.Contexts["CachedPlanSource"].Calls
		if err != nil || room < 0 || (plans == 1) != (lifetime >= FewestForGrowth) {
			t.Errorf("room for %d leaves %d, and each kept %v plans: %v", lifetime, room, plans, err)
		}
	}
}
