package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/measure"
	"splab/lab/internal/measure/dataset"
	"splab/lab/internal/measure/recipe"
	"splab/lab/internal/record"
	"splab/lab/internal/server/host"
	"splab/lab/internal/server/wire"
)

// A trial is a result's first executions, untimed. They give its outcome, and show the
// facts from which its recipe is decided.

// tryAll begins with the results that need copies, as even a reader sets hint bits.
func (s *site) tryAll(ctx context.Context, results []*result, opts Options) error {
	spare := map[*dataset.Database]*dataset.Database{} // copies that nothing has written to
	for _, onCopy := range []bool{true, false} {
		for _, r := range results {
			if r.mayWrite() != onCopy {
				continue
			}
			var err error
			if onCopy {
				spare[r.data], err = r.tryOnCopy(ctx, spare[r.data], opts)
			} else {
				err = r.try(ctx, r.data, opts)
			}
			if err == nil {
				err = s.CheckRoles(ctx, r.data, r.Name)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", r.key, err)
			}
		}
	}
	return nil
}

func (r *result) mayWrite() bool {
	writes := func(s sqlscript.Statement) bool { return s.Gexec || !s.SeemsToRead() }
	return r.site.AssumesWrites || r.triedOnCopy || r.Pgbench != nil && !r.Pgbench.SeemsToRead ||
		slices.ContainsFunc(slices.Concat(r.Reset, r.SQL, r.Check, r.After), writes)
}

// errTidies says that a trial has changed the scripts, and must begin again on fresh data.
var errTidies = errors.New("a script removed what the set-up made")

// tryOnCopy takes a copy of r's data, or nil, and returns it if it is still one.
func (r *result) tryOnCopy(
	ctx context.Context, spare *dataset.Database, opts Options,
) (_ *dataset.Database, err error) {
	r.triedOnCopy = true
	if spare == nil {
		if spare, err = r.site.Copy(ctx, r.data, ""); err != nil {
			return nil, err
		}
	}
	err = r.try(ctx, spare, opts)
	if err == nil && r.first.Work == nil {
		return spare, nil
	}
	if err != nil && !errors.Is(err, errTidies) {
		return nil, err
	}
	if dropErr := r.site.Drop(ctx, spare.Name); err == nil || dropErr != nil {
		return nil, dropErr
	}
	return r.tryOnCopy(ctx, nil, opts)
}

// trial is one backend's executions.
type trial struct {
	*backend
	observer *wire.Conn
	state    sessionState
	check    *record.Check
	seed     int64
	// onUsedData is another backend's first execution, if the result wrote.
	onUsedData execution
}

func (r *result) try(ctx context.Context, in *dataset.Database, opts Options) (err error) {
	r.facts = recipe.Facts{Name: r.key.String()}
	r.first = record.Check{}
	if r.Pgbench != nil {
		err = r.doubtPgbenchSettings(ctx, in)
	} else {
		err = r.trySQL(ctx, in, opts)
	}
	if err == nil && r.load != nil {
		err = r.tryLoad(ctx, in, opts)
	}
	r.facts.Writes = r.first.Work != nil
	// pgbench repeats its script within a sample, so fresh data would not give it the first execution's work.
	if r.load == nil || r.first.Unsteady != nil && r.first.Unsteady.Vanishes {
		r.facts.Unsteady = r.first.Unsteady
	}
	return err
}

func (r *result) trySQL(ctx context.Context, in *dataset.Database, opts Options) error {
	onUsedData, err := r.tryOnOneBackend(ctx, in, opts)
	if err == nil && r.first.Unsteady == nil && onUsedData > 0 && isFarSlower(r.first.First, onUsedData) {
		r.first.Unsteady, err = r.slowOnlyOnFreshData(ctx, in, uint64(opts.Seed))
	}
	return err
}

// tryOnOneBackend also returns the time of a writer's execution on used data, or zero.
func (r *result) tryOnOneBackend(
	ctx context.Context, in *dataset.Database, opts Options,
) (time.Duration, error) {
	r.first = record.Check{Repeat: r.Repeat, FromSQL: r.FromSQL, Marked: r.Marked}
	r.outcome = nil
	r.first.Identical = r.sendings() > 1 && len(r.Random) == 0
	observer, err := r.site.Server.Connect(ctx, in.Name)
	if err != nil {
		return 0, err
	}
	defer observer.Close()
	b, err := r.connectTo(ctx, dataset.ForEver(in), uint64(opts.Seed))
	if err != nil {
		return 0, err
	}
	defer b.Close()
	t := trial{backend: b, observer: observer, state: sessionState{backend: b}, check: &r.first,
		seed: opts.Seed}
	err = t.take(ctx, opts.Budget)
	return t.onUsedData.took, err
}

func (t *trial) take(ctx context.Context, budget time.Duration) error {
	r := t.result
	if err := t.state.begin(ctx); err != nil {
		return err
	}
	t.conn.Pin(wire.FreeCPU())
	first, err := t.execute(ctx, execution{first: true, taking: &taking{trial: t}})
	if err != nil {
		return err
	}
	r.outcome = &first.taking.outcome
	r.first.WALInMemory = first.timed.WAL > 0 && host.InMemory(r.site.Server.Info().FileSystem)
	switch {
	case !r.triedOnCopy:
		err = t.confirmReader(ctx, first)
	case first.all.Any():
		err = t.tryWriter(ctx, first)
	}
	if err != nil {
		return err
	}
	if err := t.checkSettings(ctx); err != nil {
		return err
	}
	r.first.Plan = t.explain(ctx, r.answerSQL(t.seed))
	r.first.Preparing = r.preparing()
	r.site.noteModules(ctx, t.conn.PID())
	r.facts.NoRehearsal = t.outlastsRollback(ctx)
	r.facts.Execution = first.took
	if r.triedOnCopy || len(r.Check) > 0 || r.sendings() == 1 {
		r.first.First = first.took
	} else if r.facts.Execution, err = measure.Sample(ctx, t.backend); err != nil {
		return err // Its first time was that of sending its SQL once, multiplied up.
	}
	err = t.settlePlans(ctx, first.took, budget)
	r.facts.SliceWith = r.sliceWith()
	return err
}

// confirmReader returns dataset.ErrSpoiled for a query that has written after all.
func (t *trial) confirmReader(ctx context.Context, first execution) error {
	if first.all.Transactions > 0 {
		return dataset.ErrSpoiled
	}
	if !first.all.Any() {
		return nil
	}
	// Any query may prune pages. One such as gin_clean_pending_list() has nothing else to do.
	const muchQuicker = 5
	second, err := t.execute(ctx, execution{})
	if err == nil && first.took > muchQuicker*second.took && first.took > 10*time.Millisecond {
		return dataset.ErrSpoiled
	}
	t.check.WALInMemory = t.check.WALInMemory && second.timed.WAL > 0
	return err
}
