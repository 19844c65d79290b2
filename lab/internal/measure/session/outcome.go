package session

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/measure/dataset"
	"splab/lab/internal/measure/effects"
	"splab/lab/internal/measure/outcome"
	"splab/lab/internal/server/wire"
)

// taking takes the outcome of one of a trial's executions.
type taking struct {
	*trial
	request outcome.Request
	outcome outcome.Outcome
	// firstXID is as in outcome.Written.
	firstXID int64
	// firstRandom is what random() gives unless the execution has called it.
	firstRandom string
}

const nextRandom = "select pg_catalog.random()"

// reset takes the place of backend.Reset. All results that get the same request draw the same values from
// random().
func (t *taking) reset(ctx context.Context) error {
	seed := rand.New(rand.NewPCG(uint64(t.seed), uint64(t.request.Repeat))).Float64()
	setSeed := fmt.Sprintf("select pg_catalog.setseed(%g)", seed)
	rows, err := t.conn.Ask(ctx, setSeed+"; "+nextRandom)
	if err != nil {
		return err
	}
	t.firstRandom = rows[0][0]
	if _, err := t.conn.Ask(ctx, setSeed); err != nil {
		return err
	}
	written, err := effects.ReadWrites(ctx, t.observer)
	if err != nil {
		return err
	}
	t.firstXID = written.Transactions
	if err := t.Reset(ctx); err != nil {
		return err
	}
	return outcome.SetSequences(ctx, t.observer, t.request.Sequences)
}

// answers sends statements, and returns their time without that which splab has spent on their rows.
func (t *taking) answers(ctx context.Context, statements sqlscript.Script) (time.Duration, error) {
	r := t.result
	answers := outcome.Answers{Spool: r.site.spool}
	began := time.Now()
	for _, statement := range statements {
		var err error
		if r.site.NeedsClient(statement) || statement.Begins("explain") { // whose output holds times
			err = r.site.SendOne(ctx, t.conn, statement)
		} else {
			limited, cancel := t.conn.Limit(ctx, r.site.Timeout)
			err = answers.Take(limited, t.conn, statement)
			cancel()
		}
		if err != nil {
			return 0, r.site.Failed(ctx, statement, r.withRepeatHint(err))
		}
	}
	t.outcome.Answers = answers.Taken
	return time.Since(began) - answers.Spent, nil
}

// afterRun comes before the scripts that follow the timed part, which may roll it back.
func (t *taking) afterRun(ctx context.Context, tables []effects.WrittenTable) error {
	r := t.result
	rows, err := t.conn.Ask(ctx, nextRandom)
	if err != nil {
		return err
	}
	t.outcome.DrewRandom = rows[0][0] != t.firstRandom
	switch {
	case len(r.Check) > 0:
		_, err = t.answers(ctx, r.Check)
	case r.site.spool != nil:
		written := outcome.Written{Tables: tables, FirstXID: t.firstXID, Whole: t.request.Whole}
		err = t.outcome.TakeTables(ctx, t.conn, r.site.spool, written)
	}
	return err
}

// answersApart reports whether a result needs one execution for its data and another for its answers. That
// is so if it may write, and sends its SQL many times in an execution.
func (r *result) answersApart() bool { return r.triedOnCopy && r.sendings() > 1 && len(r.Check) == 0 }

// addAnswers completes the outcome of such a result, by sending its SQL once.
func (r *result) addAnswers(
	ctx context.Context, to *outcome.Outcome, seed int64, request outcome.Request,
) error {
	if !r.answersApart() {
		return nil
	}
	once := *r
	once.Repeat, once.Copies = 1, 0
	request.Whole = nil
	taken, err := once.takeOutcome(ctx, seed, request)
	if err == nil {
		to.Answers = taken.Answers
	}
	return err
}

// takeOutcome runs an execution on a new backend, and on the data that the set-up made.
func (r *result) takeOutcome(
	ctx context.Context, seed int64, request outcome.Request,
) (*outcome.Outcome, error) {
	data := dataset.ForEver(r.data)
	if r.triedOnCopy {
		var err error
		if data, err = r.site.LeaseCopy(ctx, r.data, "", 1); err != nil {
			return nil, err
		}
	}
	b, err := r.openIn(ctx, data, anyCPU, uint64(seed))
	if err != nil {
		return nil, err
	}
	taken, err := dataset.On(ctx, r.site.Store, data.Name,
		func(observer *wire.Conn) (*outcome.Outcome, error) {
			t := &taking{trial: &trial{backend: b, observer: observer, seed: seed}, request: request}
			_, err := t.execute(ctx, execution{taking: t})
			return &t.outcome, err
		})
	b.Close()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.key, err)
	}
	return taken, r.addAnswers(ctx, taken, seed, request)
}
