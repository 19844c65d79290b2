package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/measure"
	"splab/lab/internal/measure/counter"
	"splab/lab/internal/measure/recipe"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/wire"
)

const (
	// settledAfter is the execution at which the plan cache may first choose a generic plan.
	settledAfter = 6
	// The time that more warming is worth, without cached plans and with them.
	shortWarmUp = 5 * time.Millisecond
	longWarmUp  = time.Second
)

// warm runs untimed executions. One fills the backend's catalog caches. More bring cached plans to their
// final form, and are worth some time only if the variant may have such plans.
func (b *backend) warm(ctx context.Context, how recipe.Recipe) error {
	r := b.result
	switch {
	case how.Rehearse:
		return b.rehearse(ctx)
	case how.Lifetime == 1:
		b.explain(ctx, r.drawn(r.draw(b.rng)))
		_ = b.conn.Exec(ctx, "do 'begin end'") // which loads PL/pgSQL, where there is any
		return nil
	}
	worth := shortWarmUp
	if r.cachesPlans {
		worth = longWarmUp
	}
	start := time.Now()
	isWarm := func(executions int) bool {
		if r.Warmup > 0 {
			return executions >= r.Warmup
		}
		return executions > 0 && (executions*r.Repeat >= settledAfter || time.Since(start) > worth)
	}
	for executions := 0; !isWarm(executions) && executions < b.data.Room(); executions++ {
		began := time.Now()
		if _, err := measure.Sample(ctx, b); err != nil {
			return err
		}
		b.lastExecution = time.Since(began)
	}
	return nil
}

// outlastsRollback reports whether a rehearsal would leave some of a result's work behind.
func (b *backend) outlastsRollback(ctx context.Context) bool {
	r := b.result
	// Work that writes no rows is that of VACUUM, of DDL, or of a scan that removes dead rows.
	isMaintenance := r.first.Unsteady != nil && r.first.RowsWritten() == 0
	statements := slices.Concat(r.Reset, r.SQL, r.After)
	if r.cold || isMaintenance || slices.ContainsFunc(statements, sqlscript.Statement.OutlastsRollback) {
		return true
	}
	rows, _ := b.conn.Rows(ctx, "select from pg_catalog.pg_extension where extname = 'dblink'")
	return len(rows) > 0
}

// rehearsalTime ends the rehearsals before the plan cache has settled. Each leaves its dead rows.
const rehearsalTime = 20 * time.Millisecond

// rehearse warms a backend whose data serves only one execution, by executions that it rolls back.
func (b *backend) rehearse(ctx context.Context) error {
	var spent time.Duration
	for i := 0; i < settledAfter && spent < rehearsalTime; i++ {
		began := time.Now()
		if err := b.conn.Exec(ctx, "begin"); err != nil {
			return err
		}
		err := b.runWithinTransaction(ctx)
		if wire.IsRefusal(err) || err == nil && !b.conn.InTransaction() {
			return &timing.Misfit{Key: b.result.key, Kind: timing.CannotRehearse}
		}
		if err := cmp.Or(err, b.conn.Exec(ctx, "rollback")); err != nil {
			return err
		}
		if i > 0 { // The first also pays for the backend's cold caches.
			spent += time.Since(began)
		} else if time.Since(began) > longWarmUp/10 {
			break
		}
	}
	// This commit flushes the rehearsals' WAL, which the timed one would otherwise have to.
	_ = b.conn.Exec(ctx, "select pg_catalog.pg_logical_emit_message(true, 'splab', '')")
	return nil
}

// checkRehearsals returns a misfit if they take work from the execution that follows, as they may by
// advancing a sequence.
func (r *result) checkRehearsals(ctx context.Context, seed uint64) error {
	b, err := r.openWarm(ctx, r.recipe, anyCPU, seed)
	if err != nil {
		return err
	}
	defer b.Close()
	rehearsed, err := b.executeWatched(ctx)
	if err == nil && r.rowsThatCount().exceeds(r.first.RowsWritten(), rehearsed.work.Rows) {
		return &timing.Misfit{Key: r.key, Kind: timing.CannotRehearse}
	}
	return err
}

// runWithinTransaction runs the reset script and the timed SQL, less the statements that begin and end
// transactions.
func (b *backend) runWithinTransaction(ctx context.Context) error {
	r := b.result
	isControl := sqlscript.Statement.ControlsTransaction
	if err := r.site.Send(ctx, b.conn, slices.DeleteFunc(slices.Clone(r.Reset), isControl)); err != nil {
		return err
	}
	var requests []wire.Request
	values := r.draw(b.rng)
	for i, statement := range r.SQL {
		request, err := wire.Encode(r.messages(i, statement, values)...)
		if err != nil {
			return err
		}
		if !isControl(statement) {
			requests = append(requests, request)
		}
	}
	if _, err := b.play(ctx, requests, 1, r.SQL); err != nil {
		return err
	}
	return b.conn.Exec(ctx, "") // which tells the connection whether the transaction is still open
}

// cachedPlans says whether the database and the session have anything that keeps plans,
// and whether the timed SQL, which is its argument, names such a thing.
const cachedPlans = `
select count(*) > 0 as exist, coalesce(bool_or(strpos(%s, lower(name)) > 0), false) as named from (
  select name from pg_prepared_statements where cardinality(parameter_types) > 0
  union all select proname from pg_proc p join pg_language l on l.oid = prolang
    where p.oid >= 16384 and lanname not in ('c', 'internal')
      and pronamespace::regnamespace::text !~ '^splab') o`

// settlePlans finds how much warming a result's cached plans need. One that is too slow for warm to settle
// them runs until they must have settled, and if its time then changes, every backend does so.
func (t *trial) settlePlans(ctx context.Context, took, budget time.Duration) error {
	const (
		patience = 10 * time.Second
		notable  = 0.15
	)
	r := t.result
	plans, err := wire.SelectOne[struct{ Exist, Named bool }](ctx, t.conn,
		fmt.Sprintf(cachedPlans, wire.Literal(strings.ToLower(r.SQL.String()))))
	if err != nil {
		return err
	}
	named := plans.Named || r.Protocol == experiment.Prepared
	samples := (settledAfter + r.Repeat - 1) / r.Repeat
	r.cachesPlans = (plans.Exist || named) && took*time.Duration(samples-1) < longWarmUp
	switch {
	case r.Warmup > 0, r.first.Unsteady != nil, samples == 1, !named && !r.cachesPlans:
		return nil
	case !named, took*time.Duration(samples) < longWarmUp*3/4:
		if took > shortWarmUp {
			return t.shortenWarmUp(ctx, samples)
		}
		return nil
	}
	if took*time.Duration(samples) > max(budget, patience) {
		r.site.Diagnostics = append(r.site.Diagnostics, record.Diagnostic{
			Code:    record.PlanUnsettled,
			Results: record.Names(r.key),
			Text: "The warm-up ended before the plan cache settled: a prepared statement, " +
				"or one in a function, may take a generic plan from its sixth execution on",
			Fix: "to time that, raise --time to six executions' worth, " +
				"or use warmup = 6 in an experiment file",
		})
		return nil
	}
	times := make([]time.Duration, samples)
	for i := range times {
		if times[i], err = measure.Sample(ctx, t.backend); err != nil {
			return err
		}
	}
	first, last := int64(times[0]), int64(times[samples-1])
	if exceeds(max(first, last), min(first, last), notable, 0) {
		r.Warmup = samples
	}
	return nil
}

// shortenWarmUp counts the plans that the backend makes in its next sample, and again once it has run so
// many. If the counts are equal, the samples that it had run at first are warm-up enough.
func (t *trial) shortenWarmUp(ctx context.Context, samples int) error {
	r, sofar := t.result, 1+t.executions // which may leave out the one that gave the outcome
	if r.site.Server.Extension(build.Probe) != nil || r.first.Work != nil || sofar > samples/2 {
		return nil
	}
	early, err := counter.Plans(ctx, t.backend)
	for t.executions < samples && err == nil {
		_, err = measure.Sample(ctx, t.backend)
	}
	if err != nil {
		return err
	}
	late, err := counter.Plans(ctx, t.backend)
	if late == early {
		r.Warmup = sofar
	}
	return err
}
