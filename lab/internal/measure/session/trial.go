package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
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
				err = s.checkRoles(ctx, r.Name, false)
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
	return r.site.careful || r.suspect || slices.ContainsFunc(slices.Concat(r.Reset, r.SQL, r.Check, r.After), writes)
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

// execution is what one of them did. Its tally and work are known only on a copy.
type execution struct {
	took time.Duration
	// timed is the timed part's, and all is with the scripts around it.
	timed, all writes
	before     tally
	work       record.Work
	after      tally
}

func (r *result) try(ctx context.Context, in *database, opts Options) error {
	r.first = record.Check{Statements: len(r.SQL), Repeat: r.Repeat, FromSQL: r.FromSQL, Marked: r.Marked}
	r.first.Identical = r.Repeat*max(1, r.Copies) > 1 && len(r.Random) == 0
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
	if r.first.RoundTrip, err = b.roundTrip(ctx); err != nil {
		return err
	}
	r.first.Plan = b.explain(ctx, r.answerSQL(opts.Seed))
	r.first.Preparing = r.preparing()
	return t.settlePlans(ctx, first.took, opts.Budget)
}

// execute runs one sample with the scripts around it. The first time, it takes the answer
// and watches the session.
func (t *trial) execute(ctx context.Context, first bool) (e execution, err error) {
	r := t.result
	var positions [4]position
	mark := func(i int) func() error {
		return func() (err error) {
			positions[i], err = readPosition(ctx, t.observer)
			return err
		}
	}
	count := func(into *tally) func() error {
		return func() (err error) {
			if r.suspect && (into == &e.after || t.mayAsk()) {
				*into, err = r.site.readTally(ctx, t.conn)
			}
			return err
		}
	}
	once := func(step func(context.Context) error) func() error {
		return func() error {
			if !first {
				return nil
			}
			return step(ctx)
		}
	}
	// Where a sample is many executions, a writer's answer must wait for fresh data.
	byRows := first && len(r.Check) == 0 && (!r.suspect || r.Repeat*max(1, r.Copies) == 1)
	run := func() (err error) {
		if !byRows {
			e.took, err = t.Run(ctx)
			return err
		}
		start := time.Now()
		t.check.Answer, err = t.answer(ctx, r.answerSQL(t.seed))
		e.took = time.Since(start) * time.Duration(r.Repeat*max(1, r.Copies))
		t.unfinished = err == nil
		return err
	}
	steps := []func() error{mark(0)}
	if r.suspect && r.SQL[0].Begins("set", "transaction") { // after which mayAsk would not
		steps = append(steps, count(&e.before))
	}
	steps = append(steps, func() error { return t.Reset(ctx) }, once(t.keeper.afterReset),
		count(&e.before), mark(1), run, mark(2), count(&e.after),
		once(t.afterFirstRun), func() error { return t.Finish(ctx) }, once(t.keeper.afterSample), mark(3))
	for _, step := range steps {
		if err := step(); err != nil {
			return e, err
		}
	}
	e.timed = positions[2].since(positions[1])
	e.all = positions[3].since(positions[0])
	e.work = e.after.since(e.before)
	return e, nil
}

// afterFirstRun comes between the first timed part and the scripts that follow it.
func (t *trial) afterFirstRun(ctx context.Context) (err error) {
	r := t.result
	if err := t.keeper.afterRun(ctx); err != nil {
		return err
	}
	if r.suspect && t.conn.InTransaction() {
		t.check.Uncommitted = true
		if t.check.Deferred, err = t.deferred(ctx); err != nil {
			return err
		}
	}
	if len(r.Check) > 0 {
		if t.check.Answer, err = t.answer(ctx, r.Check); err != nil {
			return err
		}
	}
	return t.leaveOutTidying(ctx)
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
			r.site.plan.Restore != experiment.RestoreOff {
			t.check.Unsteady = &record.Unsteady{Vanishes: true, How: "can run only once (" + reported.Message + ")"}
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

// mayAsk is false where a query of splab's would make the timed part fail.
func (b *backend) mayAsk() bool {
	return !b.conn.InTransaction() || !b.result.SQL[0].Begins("set", "transaction")
}

// preparing lists the timed statements of a SQL file that look like preparation for a
// query among them, or like tidying up after it.
func (r *result) preparing() []int {
	isQuery := func(s sqlscript.Statement) bool {
		return s.BeginsAny("select", "with", "table", "values", "explain", "execute", "insert", "update",
			"delete", "merge", "copy", "call", "do")
	}
	if !r.FromSQL || !slices.ContainsFunc(r.SQL, isQuery) {
		return nil
	}
	var found []int
	for i, s := range r.SQL {
		before := s.BeginsAny("create", "alter", "drop", "analyze", "analyse", "vacuum", "cluster", "set",
			"prepare", "load") && !s.Begins("set", "transaction") && !s.Begins("set", "constraints")
		if before && slices.ContainsFunc(r.SQL[i:], isQuery) || s.Begins("drop") {
			found = append(found, i)
		}
	}
	return found
}
