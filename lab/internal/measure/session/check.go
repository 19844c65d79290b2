package session

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// Check runs each result once more, untimed, to see whether it still does what it first did.
// It gives only answers and changes of work.
func (s *Session) Check(ctx context.Context) (record.Checks, error) {
	if s.plan.UsesPgbench() { // whose samples were watched
		return nil, nil
	}
	s.opts.Progress.Stage("checking answers")
	checks := record.Checks{}
	for _, r := range s.results {
		check := record.Check{Answer: r.first.Answer}
		var err error
		if !r.restored && r.first.Work != nil {
			check.Unsteady, err = r.reweigh(ctx, s.opts.Seed)
		}
		if !r.restored && err == nil {
			check.Answer, err = r.recheck(ctx, s.opts.Seed)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.key, err)
		}
		checks[r.key] = check
	}
	return checks, nil
}

// recheck draws the same random values for all results that get the same seed.
func (r *result) recheck(ctx context.Context, seed int64) (answer *record.Answer, err error) {
	b, err := r.open(ctx, wire.FreeCPU(), uint64(seed))
	if err != nil {
		return nil, err
	}
	defer b.Close()
	if err := b.Reset(ctx); err != nil {
		return nil, err
	}
	if len(r.Check) == 0 {
		answer, err = b.answer(ctx, r.answerSQL(seed))
	} else if _, err = b.Run(ctx); err == nil {
		answer, err = b.answer(ctx, r.Check)
	}
	b.unfinished = err == nil
	return answer, cmp.Or(err, b.Finish(ctx))
}

// reweigh finds a change that came too slowly to show in the trial, as when a queue runs dry.
func (r *result) reweigh(ctx context.Context, seed int64) (*record.Unsteady, error) {
	b, err := r.open(ctx, wire.FreeCPU(), uint64(seed)+1)
	if err != nil {
		return nil, err
	}
	defer b.Close()
	observer, err := r.site.Server.Connect(ctx, r.home().name)
	if err != nil {
		return nil, err
	}
	defer observer.Close()
	now, err := (&trial{backend: b, observer: observer}).execute(ctx, false)
	return cmp.Or(r.habits().otherRows(r.steadyWork, now.work), otherBlocks(r.steadyWork, now.work)), err
}

// answer is the last set of rows that statements return.
func (b *backend) answer(ctx context.Context, statements sqlscript.Script) (*record.Answer, error) {
	r := b.result
	answer := &record.Answer{}
	for _, statement := range statements {
		limited, cancel := b.conn.Limit(ctx, r.site.Timeout)
		var err error
		switch {
		case statement.CopyIn, statement.Gexec, statement.Begins("explain"), // whose output holds times
			statement.Begins("create", "extension"):
			err = r.site.SendOne(ctx, b.conn, statement)
		case statement.Begins("copy") && statement.Has("to", "stdout"):
			answer = &record.Answer{}
			err = b.conn.CopyOut(limited, statement.Text, copiedRows{answer})
		default:
			var types []uint32
			begin := func(columns []uint32) {
				answer = &record.Answer{}
				types = columns
			}
			err = b.conn.Each(limited, statement.Text, begin, func(row [][]byte) { answer.Add(row, types) })
		}
		cancel()
		if err != nil {
			return nil, r.site.Failed(ctx, statement, r.withRepeatHint(err))
		}
	}
	answer.Sort()
	return answer, nil
}

// copiedRows takes each row of a COPY as one text.
type copiedRows struct{ *record.Answer }

func (c copiedRows) Write(row []byte) (int, error) {
	c.Add([][]byte{slices.Clone(bytes.TrimSuffix(row, []byte("\n")))}, []uint32{pgtype.TextOID})
	return len(row), nil
}

func (b *backend) roundTrip(ctx context.Context) (time.Duration, error) {
	empty, err := wire.Encode(&pgproto3.Query{})
	if err != nil {
		return 0, err
	}
	times := make([]time.Duration, 9)
	for i := range times {
		played, err := b.play(ctx, []wire.Request{empty})
		if err != nil {
			return 0, err
		}
		times[i] = played.Took
	}
	return stats.Median(times), nil
}
