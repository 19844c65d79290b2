package session

import (
	"fmt"

	"splab/lab/internal/record"
)

// The least that counts as other work. Each is a share, and a number below which chance,
// or one more level of an index, would pass for a change.
const (
	unlikeRows, fewRandomRows = 0.1, 30
	unlikeBlocks, fewBlocks   = 0.25, 50
	unlikeSize, fewBytes      = 0.01, 32 << 10
	// fewCatalogRows is more than a session's first temporary table adds.
	fewCatalogRows = 3
)

func unlike(a, b int64, share float64, few int64) bool {
	gap := max(a, b) - min(a, b)
	return gap >= max(1, few) && float64(gap) > share*float64(max(a, b))
}

// habits are what decides whether two executions should do the same work.
type habits struct {
	// random is set if each draws values of its own.
	random bool
}

// unsteady compares the last of some executions, one after the other, with the first.
// It returns nil if each meets much the same data.
func (h habits) unsteady(executions []execution) *record.Unsteady {
	first := executions[0]
	last := executions[len(executions)-1]
	if found := h.otherRows(first.work, last.work); found != nil {
		return found
	}
	if first.work.CatalogRows >= 2*last.work.CatalogRows+fewCatalogRows {
		return &record.Unsteady{Vanishes: true, How: "changes the catalogs only the first time"}
	}
	// A script around the timed part wrote, or rolled it back.
	undone := first.all.transactions > first.timed.transactions
	// Rows that are put back, or loaded after a TRUNCATE or a DROP, may still grow a table
	// or an index once, to the size that it then keeps.
	growsOnce := first.work.Rows > 0 && (undone || first.work.CatalogRows > 0)
	found := otherData(first, last)
	if found != nil && growsOnce && !found.Vanishes {
		found = otherData(executions[1], last)
	}
	// Such as CLUSTER or REINDEX, whose later executions find the job done.
	if found == nil && !undone && first.work.CatalogRows > 0 && first.work.Rows == 0 {
		return &record.Unsteady{How: "changes the catalogs"}
	}
	return found
}

func otherData(first, later execution) *record.Unsteady {
	if found := otherBlocks(first.work, later.work); found != nil {
		return found
	}
	then, now := later.before.resized(first.before)
	if !unlike(then, now, unlikeSize, fewBytes) {
		return nil
	}
	if now < then {
		return &record.Unsteady{Vanishes: true, How: fmt.Sprintf("shrank its data by %d kB", (then-now)>>10)}
	}
	return &record.Unsteady{How: fmt.Sprintf("grew its data by %d kB", (now-then)>>10)}
}

func (h habits) otherRows(first, later record.Work) *record.Unsteady {
	few := int64(1)
	if h.random {
		few = fewRandomRows
	}
	switch {
	case unlike(first.Rows, later.Rows, unlikeRows, few):
		return &record.Unsteady{
			Vanishes: later.Rows <= first.Rows/2,
			How:      fmt.Sprintf("first wrote %s, and later %d", record.RowCount(first.Rows), later.Rows),
		}
	case unlike(first.Inserted, later.Inserted, unlikeRows, few): // as when an upsert finds its own rows
		return &record.Unsteady{
			How: fmt.Sprintf("first inserted %s, and later %d",
				record.RowCount(first.Inserted), later.Inserted),
		}
	}
	return nil
}

func otherBlocks(first, later record.Work) *record.Unsteady {
	if !unlike(first.Blocks, later.Blocks, unlikeBlocks, fewBlocks) {
		return nil
	}
	return &record.Unsteady{
		Vanishes: later.Blocks < first.Blocks/2,
		How:      fmt.Sprintf("first used %d pages, and later %d", first.Blocks, later.Blocks),
	}
}
