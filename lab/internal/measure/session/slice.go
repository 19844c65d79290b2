package session

import (
	"cmp"
	"errors"
	"time"

	"splab/lab/internal/measure/timing"
	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// This file decides which results may share a CPU with others, and checks each sample that did.

// sliceWith is as in recipe.Facts. Only one variant on several builds is known to do the same kind of work,
// as a plan does not show what functions do. Such results also share no database, so that none can wait for
// another's lock or find the pages that another has read.
func (r *result) sliceWith() string {
	// Time in the queue is known only for a whole sample, so it could not be taken out of each statement's.
	if r.first.Plan.Workers > 0 || r.requestsOfSQL() > 1 {
		return ""
	}
	variant := record.Key{Variant: r.key.Variant, Point: r.key.Point}
	return variant.String() + "\n" + r.first.Plan.Nodes.String()
}

// noteSliceable follows a warm-up, whose executions ran alone.
func (c *ownConnection) noteSliceable() {
	b := c.backend
	if c.how.MaySlice && b.last.onlyComputed && !b.hasStepsBetween() {
		took := b.last.executions[0]
		c.sliceable = min(took, cmp.Or(c.sliceable, took))
	}
}

// checkSliced takes the outcome of a sliced sample, and returns a misfit if slicing may have changed its job.
// A wait may have been for something that another result held. Work that ends by the clock is quicker than
// it ever was alone. An error may be a timeout's, and any other will come again.
func (c *ownConnection) checkSliced(took time.Duration, err error) error {
	const leastShare = 0.7
	quickestAlone := min(c.sliceable, c.result.facts.Execution)
	if err == nil && (!c.backend.last.onlyComputed || took.Seconds() < leastShare*quickestAlone.Seconds()) ||
		errors.Is(err, wire.ErrTimeout) || wire.IsRefusal(err) {
		return &timing.Misfit{Key: c.result.key, Kind: timing.CannotSlice, Cause: err}
	}
	return err
}
