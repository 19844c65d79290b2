package session

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/server/wire"
)

// This file decides which results may share a CPU with others, and checks each sample that did.

// sliceWith is as in recipe.Facts. A plan shows the kind of work, unless that is hidden in a function or a
// statement without a plan. Then only the same SQL is known to do the same.
func (r *result) sliceWith() string {
	if r.first.Plan.Workers > 0 {
		return ""
	}
	kind := "plan: " + r.first.Plan.Nodes.String() + "\nsession: " + r.Session.String()
	hasNoPlan := func(s sqlscript.Statement) bool { return !s.HasPlan() }
	isOneNode := len(r.first.Plan.Nodes) <= len(r.SQL)
	if r.namesOwnCode || isOneNode || slices.ContainsFunc(r.SQL, hasNoPlan) {
		kind += "\nsql: " + r.SQL.String()
	}
	return kind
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
// A wait may have been for another result's lock. Work that ends by the clock, or that skips what another has
// locked, is quicker than it ever was alone. An error may be a timeout's, and any other will come again.
func (c *ownConnection) checkSliced(took time.Duration, err error) error {
	const leastShare = 0.7
	reported, isReported := errors.AsType[*wire.SQLError](err)
	quickestAlone := min(c.sliceable, c.result.facts.Execution)
	if err == nil && (!c.backend.last.onlyComputed || took.Seconds() < leastShare*quickestAlone.Seconds()) ||
		errors.Is(err, wire.ErrTimeout) || isReported && !reported.IsServerTrouble() {
		return &timing.Misfit{Key: c.result.key, Kind: timing.CannotSlice, Cause: err}
	}
	return err
}
