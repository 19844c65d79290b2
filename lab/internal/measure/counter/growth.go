package counter

import (
	"context"
	"maps"
	"time"

	"splab/lab/internal/measure"
	"splab/lab/internal/record"
)

// The contexts are compared over windows of executions, each twice as long as the one before.
const (
	// firstWindow is filled with executions, so that memory which grows in steps is seen to grow.
	firstWindow = 5 * time.Millisecond
	// Two windows show whether growth is steady. More follow within these bounds, for a cache to fill.
	fewestWindows  = 2
	longestWatch   = 500 * time.Millisecond
	mostWatchedMB  = 64
	mostExecutions = 1 << 14
	// steady is the part of its rate in the window before that a context must keep up in the last window.
	steady = 0.8
)

// FewestForGrowth is the number of executions that data must serve for growth between them to be seen: one
// to fill the caches, two windows, and one to find who allocates.
const FewestForGrowth = 1 + fewestWindows + 1

// Growth finds the memory that piles up in a backend, from one execution to the next or within one. It looks
// at the sizes of the contexts first, which takes two executions if they are slow. Only where those grow does
// it follow allocations. The result needs Symbols and the probe, and its backends need no warm-up.
//
// The peak within an execution is examined only if callsC is set, as the server's own code has its reasons
// to hold memory until a query ends.
func Growth(ctx context.Context, result Result, callsC bool) (found record.MemoryGrowth, _ error) {
	backend, err := result.Open(ctx)
	if err != nil {
		return found, err
	}
	w := &watch{Result: result, backend: backend}
	defer func() {
		if w.backend != nil {
			w.backend.Close()
		}
	}()

	peak, err := w.peakOf(ctx, peakMeter)
	if err == nil {
		found.Kept, found.Executions, err = w.kept(ctx)
	}
	if err == nil && callsC && len(piledUp(peak)) > 0 {
		found.AtPeak, err = w.atPeak(ctx)
	}
	return found, err
}

// watch is one call of Growth.
type watch struct {
	Result
	backend measure.Backend
}

// peakOf takes one sample under a meter.
func (w *watch) peakOf(ctx context.Context, m meter) (census, error) {
	if err := w.backend.Reset(ctx); err != nil {
		return census{}, err
	}
	_, err := m.read(ctx, w.backend.Conn(), func() error {
		_, err := w.backend.Run(ctx)
		return err
	})
	if err == nil {
		err = w.backend.Finish(ctx)
	}
	if err != nil {
		return census{}, err
	}
	return takeCensus(ctx, w.backend.Conn(), atPeak)
}

// piledUp has the contexts in which a function in C may have left much memory until its query's end.
func piledUp(peak census) map[string]record.Amount {
	const leastBytes = 1 << 20
	large := map[string]record.Amount{}
	for _, name := range []string{record.QueryContext, record.SPIResultContext} {
		c := peak.contexts[name]
		if c.Bytes >= leastBytes && (name == record.QueryContext || c.Count > 1) {
			large[name] = record.Amount{Calls: float64(c.Count), Bytes: float64(c.Bytes)}
		}
	}
	return large
}

func (w *watch) atPeak(ctx context.Context) (record.HeldMemory, error) {
	if measure.IsSpent(w.backend) {
		w.backend.Close() // first, as its data may be dropped to make way
		next, err := w.Open(ctx)
		if err != nil {
			w.backend = nil
			return record.HeldMemory{}, err
		}
		w.backend = next
	}
	peak, err := w.peakOf(ctx, holdersMeter)
	if err != nil {
		return record.HeldMemory{}, err
	}
	contexts := piledUp(peak)
	holders, err := peak.holdersIn(ctx, contexts, w.Result, w.backend.Conn())
	return record.HeldMemory{Contexts: contexts, Holders: holders}, err
}

// kept gives what each execution leaves behind, and the number of executions over which that was seen.
func (w *watch) kept(ctx context.Context) (_ record.HeldMemory, executions int, _ error) {
	if w.backend.Room() < FewestForGrowth-1 {
		return record.HeldMemory{}, 0, nil
	}
	conn := w.backend.Conn()
	before, err := takeCensus(ctx, conn, now)
	if err == nil { // The first has filled the caches with what it needs itself.
		before, err = takeCensus(ctx, conn, now)
	}
	if err != nil {
		return record.HeldMemory{}, 0, err
	}
	var t trend
	for began := time.Now(); t.windows == 0 || t.wantsMore(time.Since(began), w.backend.Room()); {
		n, err := w.runWindow(ctx, t.nextWindow(w.backend.Room()))
		if err != nil {
			return record.HeldMemory{}, 0, err
		}
		after, err := takeCensus(ctx, conn, now)
		if err != nil {
			return record.HeldMemory{}, 0, err
		}
		t.add(after.growthSince(before, n), n)
		before = after
	}
	kept := record.HeldMemory{Contexts: t.steady()}
	if len(kept.Contexts) == 0 {
		return record.HeldMemory{}, 0, nil
	}
	var last census
	_, err = holdersMeter.read(ctx, conn, func() error {
		_, err := w.runWindow(ctx, min(t.first, w.backend.Room()))
		if err == nil {
			last, err = takeCensus(ctx, conn, now)
		}
		return err
	})
	if err == nil {
		keepOnly(kept.Contexts, last.growthSince(before, t.first))
		kept.Holders, err = last.holdersIn(ctx, kept.Contexts, w.Result, conn)
	}
	return kept, t.executions, err
}

// runWindow takes so many samples and returns their number. For zero, it fills the first window, and leaves
// the data room for those that may follow.
func (w *watch) runWindow(ctx context.Context, samples int) (done int, _ error) {
	began := time.Now()
	isFull := func() bool {
		if samples > 0 {
			return done == samples
		}
		return done > 0 && (time.Since(began) >= firstWindow || w.backend.Room() < FewestForGrowth*done)
	}
	for ; !isFull(); done++ {
		if _, err := measure.Sample(ctx, w.backend); err != nil {
			return done, err
		}
	}
	return done, nil
}

// trend has the contexts that have grown in every window so far.
type trend struct {
	windows int
	// These are numbers of executions: in all the windows, and in two of them.
	executions, first, last int
	// rates are for one execution in the last window, and earlier in the window before.
	rates, earlier map[string]record.Amount
}

func (t *trend) add(rates map[string]record.Amount, executions int) {
	if t.windows == 0 {
		t.first = executions
	} else {
		keepOnly(rates, t.rates)
	}
	t.windows++
	t.executions += executions
	t.last = executions
	t.earlier, t.rates = t.rates, rates
}

// keepOnly deletes the rates of the contexts that did not grow in another window.
func keepOnly(rates, other map[string]record.Amount) {
	maps.DeleteFunc(rates, func(name string, _ record.Amount) bool { return other[name].Bytes == 0 })
}

// wantsMore is given the executions that the data can still serve. Some are saved to find who allocates.
func (t *trend) wantsMore(spent time.Duration, room int) bool {
	if len(t.rates) == 0 || t.windows < fewestWindows {
		return len(t.rates) > 0
	}
	var bytes float64
	for _, rate := range t.rates {
		bytes += rate.Bytes * float64(t.executions)
	}
	// The next window takes about as long as all those before it.
	return 2*spent < longestWatch && 2*bytes < mostWatchedMB<<20 && 2*t.executions < mostExecutions &&
		room >= 2*t.last+t.first
}

// nextWindow is its number of executions, or zero for the first. The second is no longer than the first,
// which may be one slow execution.
func (t *trend) nextWindow(room int) int {
	if t.windows < fewestWindows {
		return min(t.last, room-1)
	}
	return 2 * t.last
}

// steady has the last rates of the contexts whose growth has not slowed.
func (t *trend) steady() map[string]record.Amount {
	rates := map[string]record.Amount{}
	for name, rate := range t.rates {
		if t.windows >= fewestWindows && rate.Bytes >= steady*t.earlier[name].Bytes {
			rates[name] = rate
		}
	}
	return rates
}
