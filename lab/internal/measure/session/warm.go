package session

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/measure"
	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

const (
	// settledAfter is the execution at which the plan cache may first choose a generic plan.
	settledAfter = 6
	// The time that more warming is worth, without cached plans and with them.
	shortWarmUp = 5 * time.Millisecond
	longWarmUp  = time.Second
)

// warm runs untimed samples. One fills the backend's catalog caches and page
// tables. More bring cached plans to their final form, and are worth some time
// only if the variant may have such plans.
func (b *backend) warm(ctx context.Context, sample func() error) error {
	r := b.result
	if r.restored {
		return b.rehearse(ctx)
	}
	worth := shortWarmUp
	if r.cachesPlans {
		worth = longWarmUp
	}
	start := time.Now()
	warm := func(samples int) bool {
		if r.Warmup > 0 {
			return samples >= r.Warmup
		}
		return samples > 0 && (samples*r.Repeat >= settledAfter || time.Since(start) > worth)
	}
	for samples := 0; !warm(samples); samples++ {
		if err := sample(); err != nil {
			return err
		}
	}
	return nil
}

// mostRehearsed is how many dead rows a rehearsal may leave.
const mostRehearsed = 100

// rehearse warms a backend whose data must stay fresh. A small write would be lost in the
// backend's cache misses, so it is run and rolled back. Any other is only planned.
func (b *backend) rehearse(ctx context.Context) error {
	r := b.result
	outlastsRollback := func(s sqlscript.Statement) bool {
		return s.OpensTransaction() || s.EndsTransaction() || s.BeginsAny("prepare", "deallocate") || s.CopyIn
	}
	statements := r.drawn(r.draw(b.rng))
	work := r.first.Work
	if work == nil || work.Rows == 0 || work.Rows > mostRehearsed || work.CatalogRows > 0 || r.surrounded ||
		slices.ContainsFunc(statements, outlastsRollback) || b.hasDblink(ctx) {
		b.explain(ctx, statements)
		_ = b.conn.Exec(ctx, "do 'begin end'") // which loads PL/pgSQL, where there is any
		return nil
	}
	if err := b.conn.Exec(ctx, "begin"); err != nil {
		return err
	}
	_ = r.site.Send(ctx, b.conn, statements) // a procedure that commits fails here, which costs only warmth
	return b.conn.Exec(ctx, "rollback")
}

// hasDblink reports whether the work may write on a second connection, which no rollback reaches.
func (b *backend) hasDblink(ctx context.Context) bool {
	rows, _ := b.conn.Rows(ctx, "select from pg_catalog.pg_extension where extname = 'dblink'")
	return len(rows) > 0
}

// cachedPlans says whether the database and the session have anything that keeps plans,
// and whether the timed SQL, which is its argument, names such a thing.
const cachedPlans = `
select count(*) > 0, coalesce(bool_or(strpos(%s, lower(name)) > 0), false) from (
  select name from pg_prepared_statements where cardinality(parameter_types) > 0
  union all select proname from pg_proc p join pg_language l on l.oid = prolang
    where p.oid >= 16384 and lanname not in ('c', 'internal')) o`

// settlePlans is for a result that is too slow for warm to settle its plans. It runs it
// until they must have settled, and if its time then changes, has every backend do so.
func (t *trial) settlePlans(ctx context.Context, took, budget time.Duration) error {
	const (
		patience = 10 * time.Second
		notable  = 0.15
	)
	r := t.result
	rows, err := t.conn.Ask(ctx, fmt.Sprintf(cachedPlans, wire.Literal(strings.ToLower(r.SQL.String()))))
	if err != nil {
		return err
	}
	named := rows[0][1] == "t" || r.Protocol == experiment.Prepared
	r.cachesPlans = rows[0][0] == "t" || named
	samples := (settledAfter + r.Repeat - 1) / r.Repeat
	if !named || r.Warmup > 0 || r.first.Unsteady != nil || samples == 1 ||
		took*time.Duration(samples) < longWarmUp*3/4 {
		return nil
	}
	if took*time.Duration(samples) > max(budget, patience) {
		r.site.diagnostics = append(r.site.diagnostics, record.Diagnostic{
			Code:    record.PlanUnsettled,
			Results: record.Names(r.key),
			Text: "The warm-up ended before the plan cache settled: a prepared statement, " +
				"or one in a function, may take a generic plan from its sixth execution on",
			Fix: "to time that, raise --time to six samples' worth, or use warmup = 6 in an experiment file",
		})
		return nil
	}
	times := make([]time.Duration, samples)
	for i := range times {
		if times[i], err = measure.Sample(ctx, t.backend); err != nil {
			return err
		}
	}
	if unlike(int64(times[0]), int64(times[samples-1]), notable, 0) {
		r.Warmup = samples
	}
	return nil
}
