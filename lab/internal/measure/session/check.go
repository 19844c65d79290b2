package session

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/record"
)

// longestRechecked is the execution above which another answer is not worth its time.
const longestRechecked = time.Second

// Check takes each reader's answer once more, to see whether it is still the first one. A writer's may change
// as it goes on, and the timing pass has checked its work.
func (s *Session) Check(ctx context.Context) (record.Checks, error) {
	s.opts.Progress.Stage("checking answers")
	checks := record.Checks{}
	for _, r := range s.results {
		if r.load != nil || r.facts.Writes || r.recipe.Lifetime > 0 || r.facts.Execution > longestRechecked {
			continue
		}
		answer, err := r.takeAnswer(ctx, s.opts.Seed)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.key, err)
		}
		checks[r.key] = record.Check{Answer: answer}
	}
	return checks, nil
}

// takeAnswer draws the same random values for all results that get the same seed.
func (r *result) takeAnswer(ctx context.Context, seed int64) (answer *record.Answer, err error) {
	b, err := r.open(ctx, r.recipe, anyCPU, uint64(seed))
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
		case statement.CopiesOut():
			answer = &record.Answer{}
			err = b.conn.CopyOut(limited, statement.Text, copiedRows{answer})
		default:
			var types []uint32
			begin := func(columns []uint32) {
				answer = &record.Answer{}
				types = columns
			}
			err = b.conn.Each(limited, statement.Text, begin, func(row [][]byte) {
				began := time.Now()
				answer.Add(row, types)
				b.collecting += time.Since(began)
			})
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
