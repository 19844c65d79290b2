package session

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"splab/lab/internal/measure/pgbench"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/record"
)

// Served is for a session whose results pgbench runs.
func (b *bench) Served() map[record.Key]record.Served {
	served := map[record.Key]record.Served{}
	for _, r := range b.session.results {
		served[r.key] = r.served()
		b.asides[r] = &aside{restores: r.load.restores}
	}
	return served
}

// OpenLoads samples all of a group in the same way, so that the way is no part of their ratios.
func (b *bench) OpenLoads(ctx context.Context, keys []record.Key, seed uint64) (timing.Loads, error) {
	var results []*result
	for _, key := range keys {
		results = append(results, b.session.result(key))
	}
	cannotPause := func(r *result) bool { return r.turn() == 0 }
	if b.session.opts.Whole || len(results) == 1 || slices.ContainsFunc(results, cannotPause) {
		for _, r := range results {
			r.load.whole = true
		}
		return &wholeLoads{results: results, seed: seed, times: make([][]time.Duration, len(results))}, nil
	}
	paused := &pausedLoads{
		results: results,
		drives:  make([]*drive, len(results)),
		windows: make([][]pgbench.Window, len(results)),
	}
	for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(results)) {
		if err := paused.open(ctx, i, seed); err != nil {
			paused.Close()
			return nil, fmt.Errorf("%s: %w", keys[i], err)
		}
	}
	return paused, nil
}

func repace(results []*result) error {
	for _, r := range results {
		r.load.whole = true
		r.load.forgetSamples()
	}
	return timing.ErrRepaced
}

// wholeLoads start a pgbench for each sample.
type wholeLoads struct {
	results []*result
	seed    uint64
	times   [][]time.Duration
	repaced bool
}

func (w *wholeLoads) Sample(ctx context.Context, index int) error {
	r := w.results[index]
	l := r.load
	seed := w.seed + toNextSeed*uint64(len(w.times[index])) // which is the same for a whole round
	err := r.withDrive(ctx, r.home(), func(d *drive) error {
		seen, err := d.watch(ctx, seed, l.pace.WarmUp, l.pace.Whole(), nil)
		if err != nil {
			return err
		}
		w.times[index] = append(w.times[index], l.times(seen.Log, []pgbench.Window{seen.window})...)
		l.writing.add(seen.writes.transactions, seen.Succeeded(seen.window))
		w.repaced = l.slowDown(seen.Log, seen.window.To) || w.repaced
		return nil
	})
	if err != nil {
		return fmt.Errorf("%s: %w", r.key, err)
	}
	return nil
}

// slowDown takes the pace of a log that has a stall, such as a deadlock's, which the trial did not
// show and which the samples are too short to hold. It reports whether it did. The machine
// stalls too, so that takes a deadlock, or several that have had a tenth of the time.
func (l *load) slowDown(log *pgbench.Log, end time.Duration) bool {
	const (
		shortestStall = 200 * time.Millisecond
		muchLonger    = 4
		oneIn         = 10
	)
	pace, _ := log.Pace(end, l.pace.Uneven)
	if pace.Long < shortestStall || pace.Whole() < muchLonger*l.pace.Whole() {
		return false
	}
	earlier := l.stalledFor
	l.stalledFor += pace.Long
	if log.Failures.Deadlock == 0 && (earlier == 0 || oneIn*l.stalledFor < l.ran) {
		return false
	}
	pace.WarmUp = l.pace.WarmUp
	l.pace = pace
	return true
}

func (w *wholeLoads) Finish(context.Context) ([][]time.Duration, error) {
	if w.repaced {
		return nil, repace(w.results)
	}
	return w.times, nil
}

func (*wholeLoads) Close() {}

// pausedLoads have one pgbench each, which is paused but for its turns.
type pausedLoads struct {
	results []*result
	drives  []*drive
	windows [][]pgbench.Window
}

// leadIn is the part of a turn that is not timed, while the CPUs' caches fill and the scheduler
// places the processes.
const leadIn = 4

func (p *pausedLoads) open(ctx context.Context, index int, seed uint64) error {
	r := p.results[index]
	d, err := r.openDrive(ctx, r.home())
	if err != nil {
		return err
	}
	p.drives[index] = d
	if err = d.start(ctx, r.Clients, 0, seed); err == nil {
		err = d.Wait(ctx, r.load.pace.WarmUp)
	}
	if err == nil {
		err = d.pause(ctx)
	}
	return d.explain(ctx, err)
}

// pause also lets the statements that were under way end.
func (d *drive) pause(ctx context.Context) error {
	if err := d.Pause(ctx); err != nil {
		return err
	}
	pace := d.result.load.pace
	return d.Wait(ctx, max(2*pace.Usual, pace.Long))
}

func (p *pausedLoads) Sample(ctx context.Context, index int) error {
	d := p.drives[index]
	turn := d.result.turn()
	var window pgbench.Window
	err := d.Resume(ctx)
	if err == nil {
		err = d.Wait(ctx, turn/leadIn)
	}
	if err == nil {
		window, err = d.Sample(ctx, turn)
	}
	if err == nil {
		err = d.pause(ctx)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", d.result.key, d.explain(ctx, err))
	}
	p.windows[index] = append(p.windows[index], window)
	return nil
}

// Finish lets all go on at once, as one may be waiting for a lock of another's.
func (p *pausedLoads) Finish(ctx context.Context) ([][]time.Duration, error) {
	for _, d := range p.drives {
		if err := d.ResumeToEnd(ctx); err != nil {
			return nil, fmt.Errorf("%s: %w", d.result.key, d.explain(ctx, err))
		}
	}
	times := make([][]time.Duration, len(p.drives))
	repaced := false
	for i, d := range p.drives {
		log, err := d.finish(ctx)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", d.result.key, d.explain(ctx, err))
		}
		windows := p.windows[i]
		times[i] = d.result.load.times(log, windows)
		repaced = d.result.load.slowDown(log, windows[len(windows)-1].To) || repaced
	}
	if repaced || slices.ContainsFunc(p.results, (*result).suffersFromPauses) {
		return nil, repace(p.results)
	}
	return times, nil
}

// suffersFromPauses finds what the trial did not show: failures, or turns or warm-ups that are spent waiting,
// as for a lock that a paused client holds.
func (r *result) suffersFromPauses() bool {
	const (
		fewestStalls = 4
		oneIn        = 10
		mostLate     = 4
	)
	l := r.load
	return l.Failures.Total() > 0 || l.late >= mostLate ||
		l.stalled >= fewestStalls && oneIn*l.stalled >= l.samples
}

func (p *pausedLoads) Close() {
	for _, d := range p.drives {
		if d != nil {
			d.close()
		}
	}
}
