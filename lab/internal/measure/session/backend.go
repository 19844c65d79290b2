package session

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/measure"
	"splab/lab/internal/measure/counter"
	"splab/lab/internal/measure/dataset"
	"splab/lab/internal/measure/recipe"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/wire"
)

// backend is a result on one connection. It is a measure.Backend.
type backend struct {
	result *result
	conn   *wire.Conn
	data   dataset.Lease
	rng    *rand.Rand
	// burst is the next Run.
	burst burst
	// executions counts those that it has finished.
	executions int
	// last is how the last Run went.
	last burstTimes
	// lastExecution is the time of the last one of its warm-up, with the untimed steps around that.
	lastExecution time.Duration
	relock        string // SQL that takes the advisory locks of result.Session again
	released      bool   // those locks are not held now
	// unfinished is set from a Run until Finish, and followed if result.After has run meanwhile.
	unfinished, followed bool
	notCold              []record.Diagnostic // why the caches could not always be emptied
}

// connectTo takes over the lease.
func (r *result) connectTo(ctx context.Context, data dataset.Lease, seed uint64) (*backend, error) {
	conn, err := r.connect(ctx, data.Name)
	if err != nil {
		data.End()
		return nil, err
	}
	rng := rand.New(rand.NewPCG(seed, 0))
	return &backend{result: r, conn: conn, data: data, burst: burst{executions: 1}, rng: rng}, nil
}

// anyCPU leaves a backend to the scheduler.
const anyCPU = -1

// cpuFor gives that CPU if the recipe pins its clients.
func cpuFor(how recipe.Recipe, cpu int) int {
	if how.Pinned {
		return cpu
	}
	return anyCPU
}

// openIn starts a backend on that CPU, not yet warmed. It takes over the lease.
func (r *result) openIn(ctx context.Context, data dataset.Lease, cpu int, seed uint64) (*backend, error) {
	b, err := r.connectTo(ctx, data, seed)
	if err != nil {
		return nil, err
	}
	if r.site.Server.Extension(build.Probe) == nil {
		err = b.conn.Exec(ctx, fmt.Sprintf("select splab.ready_backend(%d)", cpu))
	}
	if err == nil {
		err = b.begin(ctx)
	}
	if err != nil {
		b.Close()
		return nil, err
	}
	b.conn.Pin(cpu)
	return b, nil
}

// open is openIn, on the data that a recipe calls for.
func (r *result) open(ctx context.Context, how recipe.Recipe, cpu int, seed uint64) (*backend, error) {
	data, err := r.lease(ctx, how.Lifetime)
	if err != nil {
		return nil, err
	}
	return r.openIn(ctx, data, cpuFor(how, cpu), seed)
}

// begin gives a new backend its session's state.
func (b *backend) begin(ctx context.Context) error {
	if err := b.result.site.Send(ctx, b.conn, b.result.Session); err != nil {
		return err
	}
	if err := b.noteLocks(ctx); err != nil {
		return err
	}
	return b.parse(ctx)
}

func (b *backend) parse(ctx context.Context) error {
	preparations, err := b.result.preparations()
	if err == nil && preparations != nil {
		_, err = b.play(ctx, preparations, 1, b.result.SQL)
	}
	return err
}

// openWarm starts a backend that is ready to be timed.
func (r *result) openWarm(ctx context.Context, how recipe.Recipe, cpu int, seed uint64) (*backend, error) {
	b, err := r.open(ctx, how, cpu, seed)
	if err != nil {
		return nil, err
	}
	if err := b.warm(ctx, how); err != nil {
		b.Close()
		return nil, b.explainFailure(err)
	}
	return b, nil
}

// explainFailure makes a misfit of an error that fresh data may prevent. It keeps the error for any caller
// that has no such remedy.
func (b *backend) explainFailure(err error) error {
	if used := b.result.usedUp(err, b.data); used != nil {
		used.Cause = err
		return used
	}
	return err
}

// opener gives the profiling and counting passes backends like the timed ones. Their samples are as many
// executions as fit in that length, and at least one.
func (r *result) opener(seed int64, length time.Duration) measure.Opener {
	rng := rand.New(rand.NewPCG(uint64(seed), 1))
	return func(ctx context.Context) (measure.Backend, error) {
		b, err := r.openWarm(ctx, r.recipe, wire.FreeCPU(), rng.Uint64())
		if err != nil {
			return nil, err
		}
		if !b.hasStepsBetween() { // An instrument must not observe those.
			b.sizeBurst(min(int(length/max(1, r.facts.Execution)), b.data.Room()/2))
		}
		return b, nil
	}
}

// sizeBurst has Run take so many executions, or one if splab itself must act between them.
func (b *backend) sizeBurst(executions int) {
	r := b.result
	if r.cold || r.reparse || b.relock != "" || slices.ContainsFunc(r.between(), r.site.NeedsClient) {
		executions = 1
	}
	if executions = max(1, executions); executions != b.burst.executions {
		b.burst = burst{executions: executions}
	}
}

// hasStepsBetween reports whether anything untimed comes between two executions. The advisory locks of
// result.Session are taken again for each, since the timed SQL may release them.
func (b *backend) hasStepsBetween() bool {
	return b.result.cold || len(b.result.between()) > 0 || b.relock != ""
}

func (b *backend) Conn() *wire.Conn { return b.conn }
func (b *backend) Executions() int  { return b.burst.executions }
func (b *backend) Room() int        { return b.data.Room() }

func (b *backend) Reset(ctx context.Context) error {
	r := b.result
	if b.hasStepsBetween() {
		if err := b.Finish(ctx); err != nil {
			return err
		}
	}
	if err := b.retakeLocks(ctx); err != nil {
		return err
	}
	err := r.site.Send(ctx, b.conn, r.Reset)
	if err == nil && r.reparse {
		err = b.parse(ctx)
	}
	if err == nil && (b.burst.requests == nil || len(r.Random) > 0) {
		b.burst, err = r.encodeBurst(b.rng, b.burst.executions)
	}
	if err != nil || !r.cold {
		return err
	}
	notCold, err := counter.EvictCaches(ctx, b.conn)
	b.notCold = record.Distinct(b.notCold, notCold)
	return err
}

func (b *backend) Run(ctx context.Context) (time.Duration, error) {
	played, err := b.play(ctx, b.burst.requests, b.burst.laps(), b.burst.cycle)
	done := b.burst.finished(played.Done)
	b.executions += done
	b.data.Executions += done
	b.unfinished = err == nil
	if err != nil {
		return 0, err
	}
	b.last = b.burst.times(played)
	return b.last.took, nil
}

// play takes requests that send the statements of cycle in turn, over and over.
func (b *backend) play(
	ctx context.Context, requests []wire.Request, laps int, cycle sqlscript.Script,
) (wire.Played, error) {
	r := b.result
	limited, cancel := b.conn.Limit(ctx, r.site.Timeout)
	defer cancel()
	played, err := b.conn.PlayLaps(limited, requests, laps)
	if err == nil {
		return played, nil
	}
	return played, r.site.Failed(ctx, cycle[played.Done%len(cycle)], r.withRepeatHint(err))
}

// requestsOfSQL is how many it takes to send the timed SQL once.
func (r *result) requestsOfSQL() int {
	if r.Copies > 0 { // which are all one request
		return 1
	}
	return len(r.SQL)
}

// withRepeatHint explains the errors of SQL that can run only once.
func (r *result) withRepeatHint(err error) error {
	if !wire.StateOf(err).IsDuplicate() || r.outcome == nil && r.Repeat == 1 {
		return err
	}
	return fmt.Errorf("%w\n  splab runs the timed SQL many times. In a SQL file, "+
		"put what prepares before a line \\timing.\n  To undo each execution, use --restore on, "+
		"--reset FILE.sql, or reset in an experiment file", err)
}

// Finish runs what must follow a sample, if it has not yet run.
func (b *backend) Finish(ctx context.Context) error {
	if !b.unfinished {
		return nil
	}
	b.unfinished = false
	if !b.followed {
		if err := b.result.site.Send(ctx, b.conn, b.result.After); err != nil {
			return err
		}
	}
	b.followed = false
	return b.releaseLocks(ctx)
}

func (b *backend) Close() {
	const patience = 3 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_ = b.Finish(ctx) // if this fails, the next sample says so
	b.conn.Close()
	b.data.End()
}
