package session

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/measure"
	"splab/lab/internal/measure/counter"
	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// backend is a result on one connection. It is a measure.Backend.
type backend struct {
	result     *result
	conn       *wire.Conn
	rng        *rand.Rand
	requests   []wire.Request      // the next sample's
	restore    string              // SQL that undoes a sample's SET and RESET, if it has any
	relock     string              // SQL that takes the advisory locks of result.Session again
	released   bool                // those locks are not held now
	unfinished bool                // a sample has run, and result.After has not
	notCold    []record.Diagnostic // why the caches could not always be emptied
}

// open starts a backend on that CPU, not yet warmed.
func (r *result) open(ctx context.Context, cpu int, seed uint64) (*backend, error) {
	conn, err := r.connect(ctx)
	if err != nil {
		return nil, err
	}
	b := &backend{result: r, conn: conn, rng: rand.New(rand.NewPCG(seed, 0))}
	if err := b.begin(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	conn.Pin(cpu)
	return b, nil
}

// restoreSettings writes a statement that puts every setting back as it is now.
const restoreSettings = `
select format('select pg_catalog.set_config(name, was, false) from pg_catalog.pg_settings '
              'join (values %s) v (name, was) using (name) where setting <> was',
              string_agg(format('(%L, %L)', name, setting), ','))
from pg_catalog.pg_settings
where context in ('user', 'superuser')
  and name not in ('transaction_isolation', 'transaction_read_only', 'transaction_deferrable')`

// begin gives a new backend its session's state.
func (b *backend) begin(ctx context.Context) (err error) {
	r := b.result
	if err := r.run(ctx, b.conn, r.Session); err != nil {
		return err
	}
	if err := b.noteLocks(ctx); err != nil {
		return err
	}
	if slices.Concat(r.SQL, r.After).ChangesSettings() {
		if b.restore, err = b.conn.Value(ctx, restoreSettings); err != nil {
			return err
		}
	}
	preparations, err := r.preparations()
	if err == nil && preparations != nil {
		_, err = b.play(ctx, preparations)
	}
	return err
}

// openWarm starts a backend that is ready to be timed.
func (r *result) openWarm(ctx context.Context, cpu int, seed uint64) (*backend, error) {
	b, err := r.open(ctx, cpu, seed)
	if err != nil {
		return nil, err
	}
	if err := b.warm(ctx); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// opener gives the profiling and counting passes backends like the timed ones.
func (r *result) opener(seed int64) measure.Opener {
	rng := rand.New(rand.NewPCG(uint64(seed), 1))
	return func(ctx context.Context) (measure.Backend, error) {
		b, err := r.openWarm(ctx, wire.FreeCPU(), rng.Uint64())
		if err != nil {
			return nil, err
		}
		return b, nil
	}
}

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
func (b *backend) warm(ctx context.Context) error {
	r := b.result
	worth := shortWarmUp
	untimed := []sqlscript.Script{r.Shared, r.Setup, r.Session}
	if r.Protocol == experiment.Prepared || slices.ContainsFunc(untimed, cachesPlans) {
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
		if _, err := measure.Sample(ctx, b); err != nil {
			return err
		}
	}
	return nil
}

func cachesPlans(statements sqlscript.Script) bool {
	return slices.ContainsFunc(statements, func(s sqlscript.Statement) bool {
		return s.Begins("prepare") || s.CreatesRoutine()
	})
}

func (b *backend) Conn() *wire.Conn { return b.conn }

func (b *backend) Reset(ctx context.Context) error {
	if err := b.Finish(ctx); err != nil {
		return err
	}
	if err := b.retakeLocks(ctx); err != nil {
		return err
	}
	if err := b.result.run(ctx, b.conn, b.result.Reset); err != nil {
		return err
	}
	var err error
	if b.requests == nil || len(b.result.Random) > 0 {
		b.requests, err = b.result.sample(b.rng)
	}
	if err != nil || !b.result.cold {
		return err
	}
	notCold, err := counter.EvictCaches(ctx, b.conn)
	b.notCold = record.Distinct(b.notCold, notCold)
	return err
}

func (b *backend) Run(ctx context.Context) (time.Duration, error) {
	took, err := b.play(ctx, b.requests)
	b.unfinished = err == nil
	return took, err
}

func (b *backend) play(ctx context.Context, requests []wire.Request) (time.Duration, error) {
	limited, cancel := b.conn.Limit(ctx, b.result.timeout)
	defer cancel()
	played, err := b.conn.Play(limited, requests)
	if err == nil {
		return played.Took, nil
	}
	return 0, b.result.failed(ctx, b.result.SQL[played.Done%len(b.result.SQL)], withRepeatHint(err))
}

// withRepeatHint explains the errors of SQL that can run only once.
func withRepeatHint(err error) error {
	if !wire.StateOf(err).IsDuplicate() {
		return err
	}
	return fmt.Errorf("%w\n  splab runs the timed SQL many times. In a SQL file, "+
		"put what prepares before a line \\timing.\n  To undo each sample, use --reset FILE.sql, "+
		"or reset in an experiment file", err)
}

// Finish runs what must follow a sample, if it has not yet run.
func (b *backend) Finish(ctx context.Context) error {
	if !b.unfinished {
		return nil
	}
	b.unfinished = false
	if err := b.result.run(ctx, b.conn, b.result.After); err != nil {
		return err
	}
	if b.restore != "" {
		if err := b.conn.Exec(ctx, b.restore); err != nil {
			return err
		}
	}
	return b.releaseLocks(ctx)
}

func (b *backend) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	_ = b.Finish(ctx) // if this fails, the next sample says so
	b.conn.Close()
}
