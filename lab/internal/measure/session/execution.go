package session

import (
	"context"
	"slices"
	"time"

	"splab/lab/internal/measure/dataset"
	"splab/lab/internal/measure/effects"
	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// execution is one of a trial, and what the server says that it did.
type execution struct {
	// first is set on the one in which the session is watched.
	first bool
	// taking is nil unless its outcome is wanted.
	taking *taking
	took   time.Duration
	// timed is the timed part's, and all is with the scripts around it.
	timed, all effects.Writes
	// These are known only for a result that is tried on a copy.
	before, after effects.Tally
	work          record.Work
}

// execute takes an execution of which only first and taking are set.
func (t *trial) execute(ctx context.Context, e execution) (execution, error) {
	var err error
	e.all, err = effects.WatchWrites(ctx, t.observer, func() error {
		if err := t.beforeRun(ctx, &e); err != nil {
			return err
		}
		if e.timed, err = effects.WatchWrites(ctx, t.observer,
			func() error { return t.run(ctx, &e) }); err != nil {
			return err
		}
		return t.afterRun(ctx, &e)
	})
	return e, err
}

func (t *trial) beforeRun(ctx context.Context, e *execution) (err error) {
	if !t.result.mayAskFirst() {
		if e.before, err = t.tally(ctx); err != nil {
			return err
		}
	}
	if e.taking != nil {
		err = e.taking.reset(ctx)
	} else {
		err = t.Reset(ctx)
	}
	if err != nil || !t.result.mayAskFirst() {
		return err
	}
	if e.first {
		if err := t.state.afterReset(ctx); err != nil {
			return err
		}
	}
	e.before, err = t.tally(ctx)
	return err
}

// mayAskFirst is false if a query of splab's, just before the timed part, could make that fail.
func (r *result) mayAskFirst() bool { return !r.SQL[0].SetsTransaction() }

func (t *trial) tally(ctx context.Context) (effects.Tally, error) {
	if !t.result.triedOnCopy {
		return nil, nil
	}
	return effects.ReadTally(ctx, t.conn, t.result.site.Server.Info().Major())
}

// run takes the answers on the way, if they are wanted and one sending of the timed SQL can stand for all.
func (t *trial) run(ctx context.Context, e *execution) (err error) {
	r := t.result
	if e.taking == nil || r.sendings() > 1 && (len(r.Check) > 0 || r.triedOnCopy) {
		_, err = t.Run(ctx)
		e.took = t.last.took - t.last.stolen
		return err
	}
	took, err := e.taking.run(ctx, e.before)
	e.took = took * time.Duration(r.sendings())
	t.unfinished = err == nil
	return err
}

func (t *trial) afterRun(ctx context.Context, e *execution) (err error) {
	if e.after, err = t.tally(ctx); err != nil {
		return err
	}
	e.work = e.after.Since(e.before)
	if e.first {
		if err := t.afterFirstRun(ctx); err != nil {
			return err
		}
	}
	if e.taking != nil {
		if err := e.taking.takeRows(ctx, e.before, e.after); err != nil {
			return err
		}
	}
	if !e.first {
		return t.Finish(ctx)
	}
	if err := t.leaveOutTidying(ctx); err != nil {
		return err
	}
	if err := t.Finish(ctx); err != nil {
		return err
	}
	return t.state.afterSample(ctx)
}

// afterFirstRun comes between the first timed part and the scripts that follow it.
func (t *trial) afterFirstRun(ctx context.Context) (err error) {
	r := t.result
	if err := t.state.afterRun(ctx); err != nil {
		return err
	}
	if r.triedOnCopy && t.conn.InTransaction() {
		t.check.Uncommitted = true
		t.check.Deferred, err = t.deferred(ctx)
	}
	return err
}

// firstExecutionIn runs one on a new backend, which takes over the lease.
func (r *result) firstExecutionIn(ctx context.Context, data dataset.Lease, seed uint64) (execution, error) {
	b, err := r.openIn(ctx, data, wire.FreeCPU(), seed)
	if err != nil {
		return execution{}, err
	}
	defer b.Close()
	return b.executeWatched(ctx)
}

// executeWatched runs one execution as a trial does.
func (b *backend) executeWatched(ctx context.Context) (execution, error) {
	return dataset.On(ctx, b.result.site.Store, b.data.Name, func(observer *wire.Conn) (execution, error) {
		return (&trial{backend: b, observer: observer}).execute(ctx, execution{})
	})
}

// deferred times the triggers that wait for the open transaction's commit, and leaves them
// waiting. It gives 0 unless they always outlast the round trip that measures them.
func (b *backend) deferred(ctx context.Context) (time.Duration, error) {
	const attempts = 5 // as one may be held up by chance
	fire := func() time.Duration {
		start := time.Now()
		_ = b.conn.Exec(ctx, "set constraints all immediate") // a check that fails was left too
		return time.Since(start)
	}
	var costs []time.Duration
	for range attempts {
		if err := b.conn.Exec(ctx, "savepoint splab"); err != nil {
			return 0, err
		}
		withTriggers := fire()
		roundTrip := fire()
		cost := withTriggers - roundTrip
		if err := b.conn.Exec(ctx, "rollback to splab; release splab"); err != nil || cost < roundTrip {
			return 0, err
		}
		costs = append(costs, cost)
	}
	return slices.Min(costs), nil
}
