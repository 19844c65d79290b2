package session

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/record"
	"splab/lab/internal/server/host"
	"splab/lab/internal/server/wire"
)

// Check runs each result once, untimed.
func (s *Session) Check(ctx context.Context) (record.Checks, error) {
	s.opts.Progress.Stage("checking answers")
	checks := record.Checks{}
	for _, r := range s.results {
		check, err := r.check(ctx, s.opts.Seed)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.key, err)
		}
		checks[r.key] = check
	}
	return checks, nil
}

// Recheck is Check, for after other passes. A result that changed rows before and now
// changes none is tried further, as it may choose its rows at random.
func (s *Session) Recheck(ctx context.Context, before record.Checks) (record.Checks, error) {
	checks, err := s.Check(ctx)
	if err != nil {
		return nil, err
	}
	for _, r := range s.results {
		check := checks[r.key]
		if before[r.key].Answer.Changed == 0 || check.Answer.Changed > 0 {
			continue
		}
		if check.StoppedWriting, err = r.neverWrites(ctx, s.opts.Seed); err != nil {
			return nil, fmt.Errorf("%s: %w", r.key, err)
		}
		checks[r.key] = check
	}
	return checks, nil
}

// writeAttempts miss a result that writes every other time in 1 run of 1,000.
const writeAttempts = 10

func (r *result) neverWrites(ctx context.Context, seed int64) (bool, error) {
	for attempt := range int64(writeAttempts) {
		check, err := r.check(ctx, seed+1+attempt)
		if err != nil || check.Answer.Changed > 0 {
			return false, err
		}
	}
	return true, nil
}

// check draws the same random values for all results that get the same seed.
func (r *result) check(ctx context.Context, seed int64) (record.Check, error) {
	check := record.Check{Statements: len(r.SQL), Repeat: r.Repeat}
	b, err := r.open(ctx, wire.FreeCPU(), uint64(seed))
	if err != nil {
		return check, err
	}
	defer b.Close()
	values := r.draw(b.rng)
	statements := slices.Clone(r.SQL)
	for i := range statements {
		statements[i].Text = r.literal(statements[i].Text, values)
	}
	if err := b.Reset(ctx); err != nil {
		return check, err
	}
	walBefore, err := r.walInMemory(ctx)
	if err != nil {
		return check, err
	}
	if len(r.Check) == 0 {
		check.Answer, err = b.answer(ctx, statements)
	} else if _, err = b.Run(ctx); err == nil {
		check.Answer, err = b.answer(ctx, r.Check)
	}
	b.unfinished = err == nil
	if err != nil {
		return check, err
	}
	walAfter, err := r.walInMemory(ctx)
	if err != nil {
		return check, err
	}
	check.WALInMemory = walAfter != walBefore
	if err := b.Finish(ctx); err != nil {
		return check, err
	}
	if check.RoundTrip, err = b.roundTrip(ctx); err != nil {
		return check, err
	}
	check.Plan = b.explain(ctx, statements)
	return check, context.Cause(ctx)
}

// walInMemory returns where the server's WAL ends, or "" if that is on a disk.
// It asks on a connection of its own, as the result's may be within a transaction.
func (r *result) walInMemory(ctx context.Context) (string, error) {
	if !host.InMemory(r.server.Info().FileSystem) {
		return "", nil
	}
	conn, err := r.server.Connect(ctx, "postgres")
	if err != nil {
		return "", err
	}
	defer conn.Close()
	return conn.Value(ctx, "select pg_catalog.pg_current_wal_insert_lsn()")
}

func (b *backend) answer(ctx context.Context, statements sqlscript.Script) (*record.Answer, error) {
	answer := &record.Answer{}
	var changed int64
	for _, statement := range statements {
		var err error
		if statement.CopyIn || statement.Gexec || statement.Begins("explain") { // whose output holds times
			err = b.result.runOne(ctx, b.conn, statement)
		} else {
			var types []uint32
			limited, cancel := b.conn.Limit(ctx, b.result.timeout)
			var rows int64
			rows, err = b.conn.Each(limited, statement.Text,
				func(columns []uint32) {
					answer = &record.Answer{}
					types = columns
				},
				func(row [][]byte) { answer.Add(row, types) })
			cancel()
			changed += rows
		}
		if err != nil {
			return nil, b.result.failed(ctx, statement, withRepeatHint(err))
		}
	}
	answer.Sort()
	answer.Changed = changed
	return answer, nil
}

func (b *backend) roundTrip(ctx context.Context) (time.Duration, error) {
	empty, err := wire.Encode(&pgproto3.Query{})
	if err != nil {
		return 0, err
	}
	times := make([]time.Duration, 9)
	for i := range times {
		if times[i], err = b.play(ctx, []wire.Request{empty}); err != nil {
			return 0, err
		}
	}
	return stats.Median(times), nil
}
