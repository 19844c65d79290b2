package session

import (
	"context"
	"fmt"
	"time"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/measure/dataset"
	"splab/lab/internal/measure/effects"
	"splab/lab/internal/record"
	"splab/lab/internal/server/host"
	"splab/lab/internal/server/wire"
)

// tryLoad learns whether a result's script writes, and its pace. Plain SQL has had its own trial.
func (r *result) tryLoad(ctx context.Context, in *dataset.Database, opts Options) error {
	opts.Progress.Stage("trying " + r.key.String())
	r.load.account = newAccount()
	seed := uint64(opts.Seed)
	first, wrote, err := r.tryAlone(ctx, in, seed)
	if err != nil {
		return err
	}
	more, err := r.findPace(ctx, in, seed, first)
	if err != nil {
		return err
	}
	wrote = wrote.Plus(more)
	if !r.triedOnCopy && wrote.Transactions > 0 {
		return dataset.ErrSpoiled
	}
	if r.triedOnCopy && wrote.Any() && r.first.Work == nil {
		r.first.Work = &record.Work{}
	}
	r.first.WALInMemory = wrote.Transactions > 0 && host.InMemory(r.site.Server.Info().FileSystem)
	r.first.Script = r.load.script.Statements
	// Its last transactions are not timed, and take about as long as a long one.
	r.facts.Execution = r.load.pace.WarmUp + r.load.pace.Whole() + r.load.pace.Long
	r.facts.NoPauses = r.load.pace.Turn() == 0 || r.load.Failures.Total() > 0
	return nil
}

// tryAlone runs the script with one client: once, and if that is quick or writes, some times more. It returns
// how long the first time took, with connecting.
func (r *result) tryAlone(
	ctx context.Context, in *dataset.Database, seed uint64,
) (time.Duration, effects.Writes, error) {
	const (
		many  = 50
		few   = 3
		quick = 150 * time.Millisecond
	)
	var took time.Duration
	alone := func(transactions int) (wrote effects.Writes, err error) {
		err = r.withTrialDrive(ctx, in, func(d *drive) (err error) {
			wrote, err = effects.WatchWrites(ctx, d.observer, func() error {
				if err := d.start(ctx, 1, transactions, seed+uint64(transactions)); err != nil {
					return err
				}
				log, err := d.finish(ctx)
				if err == nil && transactions == 1 {
					took = log.Ran
				}
				return err
			})
			return err
		})
		return wrote, err
	}
	once, err := alone(1)
	if err != nil || took > quick && once.Transactions == 0 {
		return took, once, err
	}
	some := many
	if took > quick {
		some = few
	}
	later, err := alone(some)
	r.load.writing = newWriting(once.Transactions, later.Transactions, some)
	return took, once.Plus(later), err
}

// findPace runs all the clients, for longer each time, until that shows a pace.
func (r *result) findPace(
	ctx context.Context, in *dataset.Database, seed uint64, first time.Duration,
) (wrote effects.Writes, _ error) {
	const (
		shortest = 300 * time.Millisecond
		// After so many attempts, it no longer waits for every client.
		evenAttempts = 4
		mostAttempts = 6
	)
	length := shortest + first + first/2
	for attempt := 1; ; attempt++ {
		var w watched
		err := r.withTrialDrive(ctx, in, func(d *drive) (err error) {
			w, err = d.watch(ctx, seed+toNextSeed*uint64(attempt), 0, length, func(open bool) error {
				return d.noteModules(ctx, open)
			})
			return err
		})
		if err != nil {
			return wrote, err
		}
		r.load.addLog(w.Log)
		wrote = wrote.Plus(w.writes)
		r.walPerSecond = float64(w.writes.WAL) / length.Seconds()
		var enough bool
		r.load.pace, enough = w.Pace(w.window.To, attempt > evenAttempts)
		switch allFailed := w.Transactions > 0 && w.Transactions == w.Failures.Total(); {
		case allFailed && attempt > 1:
			return wrote, fmt.Errorf("%s: every transaction failed, by deadlock or serialization",
				r.load.mostFailedAt())
		case enough && !allFailed:
			return wrote, nil
		case attempt == mostAttempts:
			return wrote, fmt.Errorf("pgbench's clients were not yet warm after %s",
				length.Round(time.Second))
		}
		length = max(2*length, r.load.pace.WarmUp+shortest)
	}
}

// withTrialDrive runs one pgbench in that database, or with --restore on, in a new copy of the data.
func (r *result) withTrialDrive(ctx context.Context, in *dataset.Database,
	use func(*drive) error) (err error) {
	data := dataset.ForEver(in)
	if r.site.Plan.Restore == experiment.RestoreOn {
		if data, err = r.lease(ctx, 1); err != nil {
			return err
		}
	}
	defer data.End()
	return r.withDrive(ctx, data.Database, wire.FreeCPU(), use)
}

// noteModules looks at the end of a window.
func (d *drive) noteModules(ctx context.Context, open bool) error {
	if open {
		return nil
	}
	backends, err := d.backends(ctx, " limit 1")
	for _, b := range backends {
		d.result.site.noteModules(ctx, b.PID)
	}
	return err
}
