package session

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"splab/lab/internal/measure"
	"splab/lab/internal/measure/counter"
	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// backend is a result on one connection. It is a measure.Backend.
type backend struct {
	result   *result
	conn     *wire.Conn
	dropData func() // nil unless a database was restored for it
	rng      *rand.Rand
	requests []wire.Request  // the next sample's
	laps     []time.Duration // the last sample's, if it has several statements
	relock   string          // SQL that takes the advisory locks of result.Session again
	released bool            // those locks are not held now
	// unfinished is set from a sample until Finish, and followed if result.After has run meanwhile.
	unfinished, followed bool
	notCold              []record.Diagnostic // why the caches could not always be emptied
}

func (r *result) connectTo(ctx context.Context, database string, seed uint64) (*backend, error) {
	conn, err := r.connect(ctx, database)
	if err != nil {
		return nil, err
	}
	return &backend{result: r, conn: conn, rng: rand.New(rand.NewPCG(seed, 0))}, nil
}

// open starts a backend on that CPU, not yet warmed.
func (r *result) open(ctx context.Context, cpu int, seed uint64) (b *backend, err error) {
	if r.restored {
		b, err = r.freshBackend(ctx, seed)
	} else {
		b, err = r.connectTo(ctx, r.home().name, seed)
	}
	if err != nil {
		return nil, err
	}
	if err := b.begin(ctx); err != nil {
		b.Close()
		return nil, err
	}
	b.conn.Pin(cpu)
	return b, nil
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
	sample := func() error {
		_, err := measure.Sample(ctx, b)
		return err
	}
	if err := b.warm(ctx, sample); err != nil {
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

func (b *backend) Conn() *wire.Conn { return b.conn }
func (b *backend) SingleUse() bool  { return b.dropData != nil }

func (b *backend) Reset(ctx context.Context) error {
	r := b.result
	if err := b.Finish(ctx); err != nil {
		return err
	}
	if err := b.retakeLocks(ctx); err != nil {
		return err
	}
	err := r.site.Send(ctx, b.conn, r.Reset)
	if err == nil && r.reparse {
		err = b.parse(ctx)
	}
	if err == nil && (b.requests == nil || len(r.Random) > 0) {
		b.requests, err = r.sample(b.rng)
	}
	if err != nil || !r.cold {
		return err
	}
	notCold, err := counter.EvictCaches(ctx, b.conn)
	b.notCold = record.Distinct(b.notCold, notCold)
	return err
}

func (b *backend) Run(ctx context.Context) (time.Duration, error) {
	played, err := b.play(ctx, b.requests)
	b.laps = played.Laps
	b.unfinished = err == nil
	return played.Took, err
}

func (b *backend) play(ctx context.Context, requests []wire.Request) (wire.Played, error) {
	r := b.result
	limited, cancel := b.conn.Limit(ctx, r.site.Timeout)
	defer cancel()
	statements := len(r.SQL)
	if r.Copies > 0 { // which are all one request
		statements = 1
	}
	played, err := b.conn.PlayLaps(limited, requests, statements)
	if err == nil {
		return played, nil
	}
	return played, r.site.Failed(ctx, r.SQL[played.Done%len(r.SQL)], r.withRepeatHint(err))
}

// withRepeatHint explains the errors of SQL that can run only once.
func (r *result) withRepeatHint(err error) error {
	if !wire.StateOf(err).IsDuplicate() || r.first.Answer == nil && r.Repeat == 1 {
		return err
	}
	return fmt.Errorf("%w\n  splab runs the timed SQL many times. In a SQL file, "+
		"put what prepares before a line \\timing.\n  To undo each sample, use --restore on, "+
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
	if b.dropData != nil {
		b.dropData()
	}
}
