package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/measure/dataset"
	"splab/lab/internal/measure/effects"
	"splab/lab/internal/measure/pgbench"
	"splab/lab/internal/measure/scripts"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

// toNextSeed keeps the random numbers of two starts apart, as each lane takes a seed of its own.
const toNextSeed = 1 << 20

// drive is one pgbench of a result's.
type drive struct {
	*pgbench.Process
	result *result
	// observer is splab's own connection to its database.
	observer *wire.Conn
	database string
	placing  pgbench.Placing
	// cpu is the first for its clients, if they are pinned.
	cpu int
}

// placingFor is for a recipe that pins clients or does not.
func (p *placedPgbench) placingFor(pinned bool) pgbench.Placing {
	if pinned {
		return p.placing
	}
	return pgbench.Unpinned
}

// openDrive readies a database for pgbench. Whoever opens a drive must close it.
func (r *result) openDrive(ctx context.Context, in *dataset.Database, cpu int) (*drive, error) {
	d := &drive{result: r, database: in.Name, placing: r.site.pgbench.placingFor(cpu != anyCPU), cpu: cpu}
	var err error
	if d.observer, err = r.site.Server.Connect(ctx, d.database); err == nil {
		err = d.fillBuffers(ctx)
	}
	if err != nil {
		d.close()
		return nil, cluster.WithLog(r.site.Server, err)
	}
	return d, nil
}

// fillBuffers reads a database's tables and indexes into three quarters of shared buffers, the
// smallest first, and gives whether they all fit. Random lookups would take minutes to do so.
const fillBuffers = `
select coalesce(bool_and(splab.fill_buffers(oid, room - (total - pages)) = pages), true) as fits
from (select oid, pages, sum(pages) over (order by pages, oid)::int8 as total
      from pg_catalog.pg_class,
           lateral (select pg_relation_size(oid) / current_setting('block_size')::int) as size (pages)
      where oid >= 16384 and relkind in ('r', 'm', 'i', 't') and relpersistence <> 't') as relations,
     (select setting::int8 * 3 / 4 from pg_catalog.pg_settings where name = 'shared_buffers') as s (room)`

// fillBuffers comes before each start, as other results' data may have taken the room. Data that
// does not fit is read only once, and then left to find its own level.
func (d *drive) fillBuffers(ctx context.Context) error {
	r := d.result
	if r.site.Server.Extension(build.Probe) != nil || r.load.overfull == d.database {
		return nil
	}
	data, err := wire.SelectOne[struct{ Fits bool }](ctx, d.observer, fillBuffers)
	if err == nil && !data.Fits {
		r.load.overfull = d.database
	}
	return err
}

// start takes the number of transactions after which each client ends, or zero.
func (d *drive) start(ctx context.Context, clients, transactions int, seed uint64) error {
	r := d.result
	srv := r.site.Server
	settings, err := d.settings(ctx)
	if err != nil {
		return err
	}
	job := pgbench.Job{
		Program:      r.site.pgbench.Program,
		Script:       r.load.script,
		Address:      srv.Address(d.database, settings),
		Protocol:     r.Protocol,
		Clients:      clients,
		Transactions: transactions,
		Seed:         seed,
		Placing:      d.placing,
		FirstCPU:     d.cpu,

		OnRunningServer: srv.Host() == nil,
	}
	if srv.Build().Kind == record.Docker {
		if job.Ahead, err = clockAhead(ctx, d.observer); err != nil {
			return err
		}
	}
	d.Process, err = job.Start(ctx)
	return err
}

// storedSettings are those that ALTER DATABASE or ALTER ROLE gave, over the server's.
const storedSettings = `select lower(name) from pg_catalog.pg_settings
	where source in ('database', 'user', 'database user', 'global')`

// settings are for pgbench's backends. They load the probe, which maps shared buffers and pins them.
func (d *drive) settings(ctx context.Context) (scripts.Settings, error) {
	const preload = "session_preload_libraries"
	r := d.result
	stored, err := d.observer.Rows(ctx, storedSettings)
	if err != nil {
		return nil, err
	}
	settings := scripts.Settings(r.Settings).With(r.load.settings)
	maps.Insert(settings, scripts.Settings(r.site.Plan.Settings).Only(slices.Concat(stored...)))
	if r.site.Server.Extension(build.Probe) != nil {
		return settings, nil
	}
	others, err := d.observer.Value(ctx, "show "+preload)
	if others != "" {
		others += ","
	}
	probe := cluster.LibraryPath(r.site.Server.Host(), build.Probe)
	settings[preload] = others + pgx.Identifier{probe}.Sanitize()
	return settings, err
}

// clockAhead is how far the server's clock is ahead of splab's, by the quickest of a few questions.
func clockAhead(ctx context.Context, conn *wire.Conn) (ahead time.Duration, _ error) {
	const attempts = 5
	quickest := time.Hour
	for range attempts {
		asked := time.Now()
		now, err := conn.Value(ctx, "select (extract(epoch from pg_catalog.clock_timestamp()) * 1e6)::int8")
		if err != nil {
			return 0, err
		}
		micros, err := strconv.ParseInt(now, 10, 64)
		if err != nil {
			return 0, err
		}
		if took := time.Since(asked); took < quickest {
			quickest = took
			ahead = time.UnixMicro(micros).Sub(asked.Add(took / 2))
		}
	}
	return ahead, nil
}

// finish holds the last transactions to the timeout.
func (d *drive) finish(ctx context.Context) (*pgbench.Log, error) {
	script := d.result.load.script
	timeout := d.result.site.Timeout
	limited, cancel := wire.Within(ctx, timeout, 0, script.Name+": a transaction is still running")
	defer cancel()
	log, err := d.Finish(limited)
	if !errors.Is(err, wire.ErrTimeout) {
		return log, err
	}
	active, _ := d.backends(ctx, " and state = 'active' order by query_start limit 1")
	if len(active) == 0 {
		return nil, err
	}
	places := record.PlacesOf(script.Statements, sqlscript.WordsOf(active[0].Query))
	return nil, fmt.Errorf("%s: %w", cmp.Or(strings.Join(places, " or "), script.Name),
		d.observer.Overdue(ctx, active[0].PID, timeout))
}

// pgbenchBackends are all in the observer's database but its own.
const pgbenchBackends = `select pid, query from pg_catalog.pg_stat_activity
	where datname = current_database() and pid <> pg_backend_pid() and backend_type = 'client backend'`

type pgbenchBackend struct {
	PID   int
	Query string
}

// backends takes the end of a query that begins with pgbenchBackends.
func (d *drive) backends(ctx context.Context, clauses string) ([]pgbenchBackend, error) {
	return wire.Select[pgbenchBackend](ctx, d.observer, pgbenchBackends+clauses)
}

// explain adds the server's log to a failure of pgbench's, if the server is behind that.
func (d *drive) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if !errors.Is(err, pgbench.ErrFailed) {
		return err
	}
	const toNotice = 100 * time.Millisecond // a crash, and end the other backends
	time.Sleep(toNotice)
	if d.observer.Exec(ctx, "select") != nil {
		return cluster.WithLog(d.result.site.Server, fmt.Errorf("%w\n  splab too has %w", err, wire.ErrLost))
	}
	return err
}

func (d *drive) close() {
	if d.Process != nil {
		d.Close()
	}
	if d.observer != nil {
		d.observer.Close()
	}
}

// withDrive runs one pgbench from its start to its log.
func (r *result) withDrive(ctx context.Context, in *dataset.Database, cpu int, use func(*drive) error) error {
	d, err := r.openDrive(ctx, in, cpu)
	if err != nil {
		return err
	}
	defer d.close()
	return d.explain(ctx, use(d))
}

// watched is a pgbench that gave one window.
type watched struct {
	*pgbench.Log
	window pgbench.Window
	writes effects.Writes // within the window
}

// watch starts pgbench, and ends it after a warm-up and a window. edge, if it is set, is called
// with true as that begins, and with false as it ends.
func (d *drive) watch(
	ctx context.Context, seed uint64, warmUp, length time.Duration, edge func(open bool) error,
) (w watched, err error) {
	if edge == nil {
		edge = func(bool) error { return nil }
	}
	if err := d.start(ctx, d.result.Clients, 0, seed); err != nil {
		return w, err
	}
	if _, err := effects.ReadWrites(ctx, d.observer); err != nil { // which is slow the first time
		return w, err
	}
	if err := d.Wait(ctx, warmUp-d.Now()); err != nil {
		return w, err
	}
	w.writes, err = effects.WatchWrites(ctx, d.observer, func() error {
		if err := edge(true); err != nil {
			return err
		}
		if w.window, err = d.Sample(ctx, length); err != nil {
			return err
		}
		return edge(false)
	})
	if errors.Is(err, pgbench.ErrFailed) || ctx.Err() != nil {
		return w, err
	}
	// If the observer has failed, pgbench can say at which line the server did.
	var finishErr error
	w.Log, finishErr = d.finish(ctx)
	return w, cmp.Or(finishErr, err)
}
