package session

import (
	"cmp"
	"context"
	"fmt"
	"slices"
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
	// firstXID is the lowest transaction id that the execution can get.
	firstXID int64
	// random has the values that random() gives in the timed part.
	random outcome.Draws
	// isTaken is set once the outcome has all its rows.
	isTaken bool
}

// reset takes the place of backend.Reset. The reset script is a part of the data, so it always draws the same
// values from random().
func (t *taking) reset(ctx context.Context) error {
	written, err := effects.ReadWrites(ctx, t.observer)
	if err != nil {
		return err
	}
	t.firstXID = written.Transactions
	if !t.result.mayAskFirst() {
		return cmp.Or(t.applyRequest(ctx), t.Reset(ctx))
	}
	if len(t.result.Reset) > 0 {
		if _, err := outcome.Seed(ctx, t.conn, ^t.seed, 0); err != nil {
			return err
		}
	}
	if err := t.Reset(ctx); err != nil {
		return err
	}
	return t.applyRequest(ctx)
}

func (t *taking) applyRequest(ctx context.Context) (err error) {
	if t.random, err = outcome.Seed(ctx, t.conn, t.seed, t.request.Stream); err != nil {
		return err
	}
	return outcome.SetSequences(ctx, t.conn, t.request.Sequences)
}

// run sends the timed SQL once, and returns its time. If that ends by rolling its work back, the data is
// taken just before.
func (t *taking) run(ctx context.Context, before effects.Tally) (time.Duration, error) {
	r := t.result
	statements := r.answerSQL(t.seed)
	end := r.finalRollback()
	answers := &outcome.Answers{Spool: r.site.spool}
	took, err := t.send(ctx, statements[:end], answers)
	if err == nil && end < len(statements) {
		err = t.takeRows(ctx, before, nil)
		t.outcome.RolledBack = t.outcome.Tables != nil
	}
	if err != nil {
		return 0, err
	}
	rest, err := t.send(ctx, statements[end:], answers)
	if len(r.Check) == 0 {
		t.outcome.Answers = answers.Taken
	}
	return took + rest, err
}

// finalRollback gives the index of a ROLLBACK after which the timed SQL only reads, or else its length.
func (r *result) finalRollback() int {
	for i, statement := range slices.Backward(r.SQL) {
		if statement.BeginsAny("rollback", "abort") {
			return i
		}
		if !statement.SeemsToRead() && !statement.Begins("release") || statement.EndsTransaction() {
			break
		}
	}
	return len(r.SQL)
}

// send returns the time of statements, without that which splab has spent on their rows.
func (t *taking) send(
	ctx context.Context, statements sqlscript.Script, answers *outcome.Answers,
) (time.Duration, error) {
	r := t.result
	answers.Spent = 0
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
	return time.Since(began) - answers.Spent, nil
}

// takeRows takes those of the user's check, or else those of the written tables. It must come before the
// scripts that follow the timed part, which may roll that back. after is nil if the tally is still to be
// read.
func (t *taking) takeRows(ctx context.Context, before, after effects.Tally) (err error) {
	r := t.result
	if t.isTaken {
		return nil
	}
	t.isTaken = true
	if t.outcome.Draws, err = t.random.Count(ctx, t.conn); err != nil {
		return err
	}
	switch {
	case len(r.Check) > 0:
		answers := &outcome.Answers{Spool: r.site.spool}
		_, err = t.send(ctx, r.Check, answers)
		t.outcome.Answers = answers.Taken
	case r.site.spool != nil && (r.triedOnCopy || t.request.Whole != nil):
		written := outcome.Written{FirstXID: t.firstXID, Whole: t.request.Whole}
		isOpen := t.conn.InTransaction() // Its deferred triggers may then write further tables.
		written.Tables = func(ctx context.Context) (_ []effects.WrittenTable, err error) {
			if after == nil || isOpen {
				after, err = t.tally(ctx)
			}
			return after.WrittenSince(before), err
		}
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
	taken, err := once.takeOutcome(ctx, seed, request)
	if err == nil && taken.RolledBack { // The whole execution has left no data.
		*to = *taken
	} else if err == nil {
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
