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
)

func unlike(a, b int64, share float64, few int64) bool {
	gap := max(a, b) - min(a, b)
	return gap >= max(1, few) && float64(gap) > share*float64(max(a, b))
}

// habits are what decides whether two executions should do the same work.
type habits struct {
	// random is set if each draws values of its own.
	random bool
	// undoes is set if the user's scripts put things back. The first execution may then
	// still grow an index or a table, to the size that it keeps.
	undoes bool
}

// unsteady compares the last of some executions, one after the other, with the first.
// It returns nil if each meets much the same data.
func (h habits) unsteady(executions []execution) *record.Unsteady {
	first := executions[0]
	last := executions[len(executions)-1]
	if found := h.otherRows(first.work, last.work); found != nil {
		return found
	}
	if h.undoes || first.work.CatalogRows > 0 && first.work.Rows > 0 { // as TRUNCATE or DROP before a load does
		first = executions[1]
	}
	if found := otherBlocks(first.work, last.work); found != nil {
		return found
	}
	if then, now := last.before.resized(first.before); unlike(then, now, unlikeSize, fewBytes) {
		return &record.Unsteady{
			Vanishes: now < then,
			How:      fmt.Sprintf("took its tables and indexes from %d kB to %d kB", then>>10, now>>10),
		}
	}
	// Such as CLUSTER or REINDEX, whose later executions find the job done.
	if !h.undoes && first.work.CatalogRows > 0 && first.work.Rows == 0 {
		return &record.Unsteady{How: "changes the catalogs"}
	}
	return nil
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
			How: fmt.Sprintf("first inserted %s, and later %d", record.RowCount(first.Inserted), later.Inserted),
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
