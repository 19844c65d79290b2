package session

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/server"
)

// session is a cell on one backend.
type session struct {
	cell     *Cell
	conn     *server.Conn
	rng      *rand.Rand
	requests []server.Request // the next sample's
	restore  string           // SQL that undoes a sample's SET and RESET, if it has any
	relock   string           // SQL that takes the advisory locks of cell.Session again
	released bool             // those locks are not held now
	owed     bool             // a sample has run, and cell.After has not
}

// open starts a backend on that CPU, not yet warmed.
func (c *Cell) open(ctx context.Context, cpu int, seed uint64) (*session, error) {
	conn, err := c.connectTo(ctx, c.Database)
	if err != nil {
		return nil, err
	}
	s := &session{cell: c, conn: conn, rng: rand.New(rand.NewPCG(seed, 0))}
	if err := s.begin(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	conn.Pin(cpu)
	return s, nil
}

// restoreSettings writes a statement that puts every setting back as it is now.
const restoreSettings = `
select format('select pg_catalog.set_config(name, was, false) from pg_catalog.pg_settings '
              'join (values %s) v (name, was) using (name) where setting <> was',
              string_agg(format('(%L, %L)', name, setting), ','))
from pg_catalog.pg_settings
where context in ('user', 'superuser') and name not in ('transaction_isolation', 'transaction_read_only', 'transaction_deferrable')`

// begin gives a new backend its session's state.
func (s *session) begin(ctx context.Context) (err error) {
	c := s.cell
	if err := c.run(ctx, s.conn, c.Session); err != nil {
		return err
	}
	if err := s.noteLocks(ctx); err != nil {
		return err
	}
	if slices.Concat(c.SQL, c.After).ChangesSettings() {
		if s.restore, err = s.conn.Value(ctx, restoreSettings); err != nil {
			return err
		}
	}
	preparations, err := c.preparations()
	if err == nil && preparations != nil {
		_, err = s.play(ctx, preparations)
	}
	return err
}

// openWarm starts a backend that is ready to be timed.
func (c *Cell) openWarm(ctx context.Context, cpu int, seed uint64) (*session, error) {
	s, err := c.open(ctx, cpu, seed)
	if err != nil {
		return nil, err
	}
	if err := s.warm(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Opener gives the profiling and counting passes backends like the timed ones.
func (c *Cell) Opener(seed int64) server.Opener {
	rng := rand.New(rand.NewPCG(uint64(seed), 1))
	return func(ctx context.Context) (server.Subject, error) {
		s, err := c.openWarm(ctx, server.FreeCPU(), rng.Uint64())
		if err != nil {
			return nil, err
		}
		return s, nil
	}
}

// settledAfter is the execution at which the plan cache may first choose a generic plan.
const settledAfter = 6

// warm runs untimed samples. One fills the backend's catalog caches and page
// tables. More bring cached plans to their final form, and are worth some time
// only if the case may have such plans.
func (s *session) warm(ctx context.Context) error {
	c := s.cell
	worth := 5 * time.Millisecond
	if c.Protocol == experiment.Prepared || slices.ContainsFunc([]sqlscript.Script{c.Shared, c.Setup, c.Session}, cachesPlans) {
		worth = time.Second
	}
	start := time.Now()
	for done := 1; ; done++ {
		if _, err := s.Time(ctx); err != nil {
			return err
		}
		if c.Warmup > 0 && done >= c.Warmup || c.Warmup == 0 && (done*c.Repeat >= settledAfter || time.Since(start) > worth) {
			return nil
		}
	}
}

func cachesPlans(statements sqlscript.Script) bool {
	return slices.ContainsFunc(statements, func(s sqlscript.Statement) bool { return s.Begins("prepare") || s.CreatesRoutine() })
}

func (s *session) Conn() *server.Conn { return s.conn }

func (s *session) Reset(ctx context.Context) error {
	if err := s.Finish(ctx); err != nil {
		return err
	}
	if err := s.retakeLocks(ctx); err != nil {
		return err
	}
	if err := s.cell.run(ctx, s.conn, s.cell.Reset); err != nil {
		return err
	}
	var err error
	if s.requests == nil || len(s.cell.Random) > 0 {
		s.requests, err = s.cell.sample(s.rng)
	}
	if err == nil && s.cell.Chill != nil {
		err = s.cell.Chill(ctx, s.conn)
	}
	return err
}

func (s *session) Run(ctx context.Context) (time.Duration, error) {
	took, err := s.play(ctx, s.requests)
	s.owed = err == nil
	return took, err
}

func (s *session) play(ctx context.Context, requests []server.Request) (time.Duration, error) {
	limited, cancel := s.conn.Limit(ctx, s.cell.Timeout)
	defer cancel()
	played, err := s.conn.Play(limited, requests)
	if err == nil {
		return played.Took, nil
	}
	return 0, s.cell.failed(ctx, s.cell.SQL[played.Done%len(s.cell.SQL)], withRepeatHint(err))
}

// withRepeatHint explains the errors of SQL that can run only once.
func withRepeatHint(err error) error {
	var reported *server.SQLError
	if !errors.As(err, &reported) || !strings.Contains(reported.Message+reported.Detail, "already exists") {
		return err
	}
	return fmt.Errorf("%w\n  splab runs the timed SQL many times. In a SQL file, put what prepares before a line \\timing.\n"+
		"  To undo each sample, use --reset FILE.sql, or reset in an experiment file", err)
}

// Finish runs what must follow a sample, if it has not yet run.
func (s *session) Finish(ctx context.Context) error {
	if !s.owed {
		return nil
	}
	s.owed = false
	if err := s.cell.run(ctx, s.conn, s.cell.After); err != nil {
		return err
	}
	if s.restore != "" {
		if err := s.conn.Exec(ctx, s.restore); err != nil {
			return err
		}
	}
	return s.releaseLocks(ctx)
}

// Time takes one whole sample.
func (s *session) Time(ctx context.Context) (time.Duration, error) {
	if err := s.Reset(ctx); err != nil {
		return 0, err
	}
	took, err := s.Run(ctx)
	if err != nil {
		return 0, err
	}
	return took, s.Finish(ctx)
}

func (s *session) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	_ = s.Finish(ctx) // if this fails, the next sample says so
	s.conn.Close()
}
