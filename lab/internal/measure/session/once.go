package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/measure/dataset"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

// This file finds work that can be done only once on the same data. It compares a new backend's first
// execution on fresh data with another new backend's first on the data that has been used. Whatever a session
// does only once, such as making a temporary table, is in both.

// The least that counts as other work. Each is a share, and a number below which chance,
// or one more level of an index, would pass for a change.
const (
	unlikeRows, fewRandomRows = 0.1, 30
	unlikeBlocks, fewBlocks   = 0.25, 50
	// fewCatalogRows is more than a database's first temporary table adds.
	fewCatalogRows = 3
)

// exceeds reports whether a is above b by more than that share of itself, and by at least few.
func exceeds(a, b int64, share float64, few int64) bool {
	return a-b >= max(1, few) && float64(a-b) > share*float64(a)
}

// tryWriter follows the first execution of a result that wrote.
func (t *trial) tryWriter(ctx context.Context, first execution) (err error) {
	r := t.result
	t.check.Work = &first.work
	if r.touched, err = cluster.BufferedPages(ctx, r.site.Server, t.observer); err != nil {
		return err
	}
	if t.check.Unsteady, err = t.plainlyUnsteady(ctx, first); err != nil || t.check.Unsteady != nil {
		return err
	}
	second, err := t.execute(ctx, execution{})
	if err == nil {
		t.onUsedData, err = r.firstExecutionIn(ctx, t.data, uint64(t.seed)+1)
	}
	if reported, ok := errors.AsType[*wire.SQLError](err); ok && !reported.IsServerTrouble() &&
		!errors.Is(err, fault.ErrInput) && r.site.Plan.Restore != experiment.RestoreOff {
		t.check.Unsteady = &record.Unsteady{
			Vanishes: true, How: "can run only once (" + reported.WithoutData() + ")",
		}
		t.unfinished = false
		return t.conn.Exec(ctx, "rollback")
	}
	r.walPerSecond = float64(second.all.WAL) / max(second.took, time.Microsecond).Seconds()
	r.secondWork = second.work
	r.writesTemporary = second.after.WroteTemporary(second.before)
	t.check.Unsteady = r.rowsThatCount().onlyOnce(first, second, t.onUsedData)
	if found := t.check.Unsteady; found != nil && found.Vanishes && first.work.Rows > second.work.Rows {
		found.How += ", which took about " + second.took.Round(10*time.Microsecond).String()
	}
	return err
}

// plainlyUnsteady finds what no later execution would show.
func (t *trial) plainlyUnsteady(ctx context.Context, first execution) (*record.Unsteady, error) {
	counting, err := t.conn.Value(ctx, "show track_counts")
	if err != nil {
		return nil, err
	}
	if counting == "off" {
		return &record.Unsteady{How: "writes, and with track_counts off nothing says what"}, nil
	}
	if first.work.Rows > 0 || len(t.result.After) == 0 {
		return nil, nil
	}
	now, err := t.tally(ctx)
	if err != nil || now.Since(first.after).Rows == 0 {
		return nil, err
	}
	return &record.Unsteady{Vanishes: true, How: "is followed by statements that change its data"}, nil
}

// fewRows is the least difference between two executions' numbers of rows that counts.
type fewRows int64

func (r *result) rowsThatCount() fewRows {
	if len(r.Random) > 0 {
		return fewRandomRows
	}
	return 1
}

func (few fewRows) exceeds(a, b int64) bool { return exceeds(a, b, unlikeRows, int64(few)) }

// onlyOnce takes a backend's first two executions, and then a new backend's first. It returns nil if
// the work can go on.
func (few fewRows) onlyOnce(first, second, onUsedData execution) *record.Unsteady {
	if found := few.lessWork(first.work, onUsedData.work); found != nil {
		return found
	}
	// A script around the timed part wrote, or rolled it back.
	undone := first.all.Transactions > first.timed.Transactions
	switch {
	case few.exceeds(onUsedData.work.Rows, max(first.work.Rows, second.work.Rows)):
		return otherRows(first.work, onUsedData.work)
	case first.work.CatalogRows == 0 && few.exceeds(first.work.Rows, second.work.Rows):
		return otherRows(first.work, second.work) // as when it empties a temporary table of the set-up's
	case first.work.CatalogRows >= 2*onUsedData.work.CatalogRows+fewCatalogRows:
		return &record.Unsteady{Vanishes: true, How: "changes the catalogs only the first time"}
	case !undone && first.work.Rows == 0 && first.after.HasNewFiles(first.before):
		// Such as CLUSTER or REINDEX, whose later executions find the job done.
		return &record.Unsteady{How: "builds a table or an index"}
	}
	return nil
}

// lessWork is nil unless a later execution had clearly less to do.
func (few fewRows) lessWork(first, later record.Work) *record.Unsteady {
	switch {
	case few.exceeds(first.Rows, later.Rows):
		return otherRows(first, later)
	case few.exceeds(first.Inserted, later.Inserted): // as when an upsert finds its own rows
		return &record.Unsteady{
			How: fmt.Sprintf("first inserted %s, and later %d", record.RowCount(first.Inserted),
				later.Inserted),
		}
	// The first rows that a table gets use more pages than later ones, so a writer of rows must lose more.
	case exceeds(first.Blocks, later.Blocks, unlikeBlocks, fewBlocks) &&
		(first.Rows == 0 || later.Blocks < first.Blocks/4):
		return &record.Unsteady{
			Vanishes: later.Blocks < first.Blocks/2,
			How:      fmt.Sprintf("first used %d pages, and later %d", first.Blocks, later.Blocks),
		}
	}
	return nil
}

func otherRows(first, later record.Work) *record.Unsteady {
	return &record.Unsteady{
		Vanishes: later.Rows <= first.Rows/2,
		How:      fmt.Sprintf("first wrote %s, and later %d", record.RowCount(first.Rows), later.Rows),
	}
}

// isFarSlower allows for the scatter of two single executions on new backends.
func isFarSlower(a, b time.Duration) bool { return a > 2*b+time.Millisecond }

// slowOnlyOnFreshData finds work that the server does not count, such as that of a trigger which fires only
// if a value changes. The trial's own times only raise the question, as its first execution followed a
// checkpoint and the other did not. So both are taken again, each on a new copy.
func (r *result) slowOnlyOnFreshData(
	ctx context.Context, used *dataset.Database, seed uint64,
) (*record.Unsteady, error) {
	const attempts = 2
	var times [2]time.Duration
	for range attempts {
		for i, template := range []*dataset.Database{r.data, used} {
			copied, err := r.site.Copy(ctx, template, r.touched)
			if err != nil {
				return nil, err
			}
			first, err := r.firstExecutionIn(ctx, dataset.ForEver(copied), seed+uint64(i))
			if wire.IsRefusal(err) {
				return nil, r.site.Drop(ctx, copied.Name) // The timing pass will meet that error again.
			}
			if err := cmp.Or(err, r.site.Drop(ctx, copied.Name)); err != nil {
				return nil, err
			}
			times[i] = first.took
		}
		if !isFarSlower(times[0], times[1]) {
			return nil, nil
		}
	}
	const shownTo = 10 * time.Microsecond
	return &record.Unsteady{Vanishes: true, How: fmt.Sprintf("took %s on fresh data, and %s on data that it "+
		"had changed", times[0].Round(shownTo), times[1].Round(shownTo))}, nil
}

// lessWork finds work that ran out too slowly to show in the trial, as a queue's does. The backend must have
// run an execution already. One may have less to do by chance, so several must.
func (b *backend) lessWork(ctx context.Context) (less *record.Unsteady, _ error) {
	const attempts = 3
	r := b.result
	b.sizeBurst(1)
	for range attempts {
		now, err := b.executeWatched(ctx)
		if used := r.usedUp(err, b.data); used != nil {
			return used.Work, nil
		}
		if less = r.rowsThatCount().lessWork(r.secondWork, now.work); less == nil || err != nil {
			return nil, err
		}
	}
	return less, nil
}

// usedUp is nil unless err may come of data that a writer has used up, as when a balance has run down or a
// key has come twice.
func (r *result) usedUp(err error, data dataset.Lease) *timing.Misfit {
	reported, ok := errors.AsType[*wire.SQLError](err)
	if !ok || reported.IsServerTrouble() || !r.facts.Writes || data.Lifetime == 1 ||
		r.site.Plan.Restore == experiment.RestoreOff {
		return nil
	}
	how := fmt.Sprintf("failed after %s (%s)", record.CountOf(int64(data.Executions), "execution"),
		reported.WithoutData())
	return &timing.Misfit{
		Key: r.key, Kind: timing.WorkChanged, Lifetime: data.Executions / 2,
		Work: &record.Unsteady{Vanishes: true, How: how},
	}
}
