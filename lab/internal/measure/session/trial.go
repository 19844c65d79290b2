package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/measure"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/host"
	"splab/lab/internal/server/wire"
)

// A trial is a result's first executions, untimed. They give its answer, and show what
// must be done so that every sample meets the same data and the same session.

// tryAll begins with the results that need copies, as even a reader sets hint bits.
func (s *site) tryAll(ctx context.Context, results []*result, opts Options) error {
	spare := map[*database]*database{} // copies that nothing has written to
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
				err = s.checkRoles(ctx, r.data, r.Name, false)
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
	return r.site.careful || r.suspect || r.Pgbench != nil && !r.Pgbench.SeemsToRead ||
		slices.ContainsFunc(slices.Concat(r.Reset, r.SQL, r.Check, r.After), writes)
}

// errTidies says that a trial has changed the scripts, and must begin again on fresh data.
var errTidies = errors.New("a script removed what the set-up made")

// tryOnCopy takes a copy of r's data, or nil, and returns it if it is still one.
func (r *result) tryOnCopy(ctx context.Context, spare *database, opts Options) (_ *database, err error) {
	r.suspect = true
	if spare == nil {
		if spare, err = r.site.copy(ctx, r.data); err != nil {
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
	if dropErr := r.site.drop(ctx, spare.name); err == nil || dropErr != nil {
		return nil, dropErr
	}
	return r.tryOnCopy(ctx, nil, opts)
}

// trial is one backend's executions.
type trial struct {
	*backend
	observer *wire.Conn
	keeper   keeper
	check    *record.Check
	seed     int64
}

func (r *result) try(ctx context.Context, in *database, opts Options) error {
	if r.Pgbench != nil {
		r.first = record.Check{}
		if err := r.doubtPgbenchSettings(ctx, in); err != nil {
			return err
		}
	} else if err := r.trySQL(ctx, in, opts); err != nil || r.load == nil {
		return err
	}
	return r.tryLoad(ctx, in, opts)
}

func (r *result) trySQL(ctx context.Context, in *database, opts Options) error {
	r.first = record.Check{Statements: len(r.SQL), Repeat: r.Repeat, FromSQL: r.FromSQL, Marked: r.Marked}
	r.first.Identical = r.executions() > 1 && len(r.Random) == 0
	observer, err := r.site.Server.Connect(ctx, in.name)
	if err != nil {
		return err
	}
	defer observer.Close()
	b, err := r.connectTo(ctx, in.name, uint64(opts.Seed))
	if err != nil {
		return err
	}
	defer b.Close()
	t := trial{backend: b, observer: observer, keeper: keeper{backend: b}, check: &r.first, seed: opts.Seed}
	if err := t.keeper.begin(ctx); err != nil {
		return err
	}
	b.conn.Pin(wire.FreeCPU())
	first, err := t.execute(ctx, true)
	if err != nil {
		return err
	}
	r.first.WALInMemory = first.timed.wal > 0 && host.InMemory(r.site.Server.Info().FileSystem)
	switch {
	case !r.suspect:
		err = t.confirmReader(ctx, first)
	case first.all.any():
		err = t.weighWriter(ctx, first)
	}
	if err != nil {
		return err
	}
	if err := t.checkSettings(ctx); err != nil {
		return err
	}
	if r.first.RoundTrip, err = b.roundTrip(ctx); err != nil {
		return err
	}
	r.first.Plan = b.explain(ctx, r.answerSQL(opts.Seed))
	r.first.Preparing = r.preparing()
	r.site.noteModules(ctx, b.conn.PID())
	if r.took, err = t.sampleTime(ctx, first); err != nil {
		return err
	}
	if r.took >= timing.ShortestSliced {
		if err := t.tryTurns(ctx); err != nil {
			return err
		}
	}
	return t.settlePlans(ctx, first.took, opts.Budget)
}

// sampleTime runs a reader again if its first time is one execution's, multiplied up.
func (t *trial) sampleTime(ctx context.Context, first execution) (time.Duration, error) {
	r := t.result
	if r.suspect || len(r.Check) > 0 || r.executions() == 1 {
		return first.took, nil
	}
	return measure.Sample(ctx, t.backend)
}

// confirmReader returns errSpoiled for a query that has written after all.
func (t *trial) confirmReader(ctx context.Context, first execution) error {
	if first.all.transactions > 0 {
		return errSpoiled
	}
	if !first.all.any() {
		return nil
	}
	// Any query may prune pages. One such as gin_clean_pending_list() has nothing else to do.
	const muchQuicker = 5
	second, err := t.execute(ctx, false)
	if err == nil && first.took > muchQuicker*second.took && first.took > 10*time.Millisecond {
		return errSpoiled
	}
	t.check.WALInMemory = t.check.WALInMemory && second.timed.wal > 0
	return err
}

// weighWriter finds out whether a result's executions change what the next ones do.
func (t *trial) weighWriter(ctx context.Context, first execution) (err error) {
	r := t.result
	t.check.Work = &first.work
	if r.touched, err = cluster.BufferedPages(ctx, r.site.Server, t.observer); err != nil {
		return err
	}
	if t.check.Unsteady, err = t.plainlyUnsteady(ctx, first); err != nil {
		return err
	}
	executions := []execution{first}
	const enough = 3
	for len(executions) < enough && t.check.Unsteady == nil {
		next, err := t.execute(ctx, false)
		if reported, ok := errors.AsType[*wire.SQLError](err); ok && !reported.IsServerTrouble() &&
			!errors.Is(err, fault.ErrInput) && r.site.plan.Restore != experiment.RestoreOff {
			t.check.Unsteady = &record.Unsteady{
				Vanishes: true, How: "can run only once (" + reported.WithoutData() + ")",
			}
			t.unfinished = false
			return t.conn.Exec(ctx, "rollback")
		} else if err != nil {
			return err
		}
		executions = append(executions, next)
		t.check.Unsteady = r.habits().unsteady(executions)
		r.steadyWork = next.work
	}
	return nil
}

// plainlyUnsteady finds what no later execution would show.
func (t *trial) plainlyUnsteady(ctx context.Context, first execution) (*record.Unsteady, error) {
	counting, err := t.conn.Value(ctx, "show track_counts")
	if err != nil {
		return nil, err
	}
	if counting == "off" {
		return &record.Unsteady{How: "writes, and with track_counts off nothing says what"}, nil
	}
	if first.work.Rows > 0 || len(t.result.After) == 0 {
		return nil, nil
	}
	now, err := t.result.site.readTally(ctx, t.conn)
	if err != nil || now.since(first.after).Rows == 0 {
		return nil, err
	}
	return &record.Unsteady{Vanishes: true, How: "is followed by statements that change its data"}, nil
}

func (r *result) habits() habits { return habits{random: len(r.Random) > 0} }
