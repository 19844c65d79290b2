package timing

import (
	"context"
	"slices"
	"time"

	"splab/lab/internal/record"
)

// Goal says which results need no more samples before the budget is spent. Those sit out, and the pass
// ends when all do. It is [Precision], [Settling], or nil for none.
type Goal interface {
	// review follows a block, and marks the results that are done.
	review(ctx context.Context, p *pass) error
	// reached is the reason for a pass that has ended in that way.
	reached() record.Stop
	// shorten may cut the usual length of a turn, so that the goal is reviewed sooner.
	shorten(t *turn, length time.Duration) time.Duration
	// plainExecutions may change the usual number of executions in a result's plain check.
	plainExecutions(t *turn, r *result, usual int) int
	// wantsCheck reports whether a result needs another plain check, although none has left it in doubt.
	wantsCheck(t *turn, r *result) bool
	// isRough reports whether a group's ratios are wanted only roughly.
	isRough(g *group) bool
	// peeks reports whether the goal goes by a result's estimate, and not only by the width of its interval.
	peeks() bool
}

// wholeBudget is the lack of a goal.
type wholeBudget struct{}

func (wholeBudget) review(context.Context, *pass) error                 { return nil }
func (wholeBudget) reached() record.Stop                                { return record.ByBudget }
func (wholeBudget) shorten(_ *turn, length time.Duration) time.Duration { return length }
func (wholeBudget) plainExecutions(_ *turn, _ *result, usual int) int   { return usual }
func (wholeBudget) wantsCheck(*turn, *result) bool                      { return false }
func (wholeBudget) isRough(*group) bool                                 { return false }
func (wholeBudget) peeks() bool                                         { return false }

// Precision is the goal of intervals of a given width.
type Precision struct {
	wholeBudget
	// Imprecise lists the results that need more samples.
	Imprecise func(record.Timings) []record.Key
}

// fewestToStop keeps a few lucky blocks from passing for precision.
const fewestToStop = 10

func (Precision) reached() record.Stop { return record.ByPrecision }

// review asks after each 5% more blocks, so that asking stays a small part of a long pass.
func (goal Precision) review(_ context.Context, p *pass) error {
	blocks := p.timing.Blocks
	if blocks < max(fewestToStop, p.nextReview) {
		return nil
	}
	p.nextReview = blocks + blocks/20 + 1
	imprecise := goal.Imprecise(p.timings())
	for _, g := range p.groups {
		for _, r := range g.asked() {
			r.done = r.blocks >= fewestToStop && !slices.Contains(imprecise, r.Key)
		}
	}
	return nil
}

func (Precision) shorten(t *turn, length time.Duration) time.Duration {
	switch {
	case t.group.hasRareCost():
		return min(length, max(t.leastLength(), longestPlain))
	case t.ShortBlocks:
		return length
	}
	return min(length, max(t.leastLength(), shortTurn))
}
