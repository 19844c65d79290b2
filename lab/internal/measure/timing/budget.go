package timing

import (
	"math"
	"slices"
	"time"

	"splab/lab/internal/record"
)

const (
	// FewestBlocks of each result are run whatever the budget, so that there is an interval.
	FewestBlocks = 3
	// fewestToStop keeps a few lucky blocks from passing for precision.
	fewestToStop = 10
	// wantedBlocks makes blocks shorter when the budget is tight, since the
	// interval's width rests on their number.
	wantedBlocks = 12
	usualRounds  = 5
	// restartedRounds are the fewest in which each round has a neighbour to be judged by.
	restartedRounds = 2
	mostRounds      = 99
)

// cost is the usual time to open a block of those results, and to take a round of them.
func (p *pass) cost(results []*result) (open, round time.Duration) {
	open = p.renewing.mean()
	for _, r := range results {
		open += r.opening.mean()
		round += r.sampling.mean()
	}
	return open, round
}

// blockLength is a few rounds; more if opening backends would otherwise take
// over a third of the time, and fewer if too few blocks would fit the budget.
// A restart brings more luck than a backend, which only more restarts average
// out, so those may have half of the time.
func (p *pass) blockLength(present []*result) int {
	if len(present) == 0 || p.elapsed() >= p.Budget {
		return 1
	}
	opening, sampling := p.cost(present)
	open := opening.Seconds()
	round := max(sampling.Seconds(), 1e-9)
	wanted := min(max(usualRounds, 2*open/round), mostRounds)
	if p.Restarts {
		wanted = min(max(restartedRounds, math.Round(open/round)), mostRounds)
	}
	affordable := (p.Budget.Seconds()/wantedBlocks - open) / round
	// However tight the budget, timing should get as long as opening took.
	worthOpening := min(open/round, (p.Budget.Seconds()/FewestBlocks-open)/round)
	return int(max(1, min(wanted, max(affordable, worthOpening))))
}

func (p *pass) reasonToStop() record.Stop {
	switch {
	case p.owed() > 0:
		return ""
	case p.precise():
		return record.ByPrecision
	case p.spent():
		return record.ByBudget
	}
	return ""
}

// precise asks after each 5% more blocks, so that asking stays a small part of the work.
func (p *pass) precise() bool {
	blocks := p.timings.Timing.Blocks
	if p.Imprecise == nil || blocks < p.nextCheck {
		return false
	}
	p.nextCheck = blocks + blocks/20 + 1
	imprecise := p.Imprecise(p.timings)
	for _, r := range p.results {
		r.precise = r.blocks >= fewestToStop && !slices.Contains(imprecise, r.key)
	}
	return !slices.ContainsFunc(p.results, func(r *result) bool { return !r.precise })
}

// spent reports whether less than half of another block fits the budget.
func (p *pass) spent() bool {
	regular := p.staying(slices.DeleteFunc(slices.Clone(p.results), func(r *result) bool {
		return r.precise && r != r.group.base
	}))
	open, round := p.cost(regular)
	return p.elapsed()+(open+round*time.Duration(p.blockLength(regular)))/2 >= p.Budget
}

// owed is the least time that it takes to give every result its fewest blocks.
func (p *pass) owed() (owed time.Duration) {
	for blocks := range FewestBlocks {
		short := withBases(p.results, func(r *result) bool { return r.blocks <= blocks })
		if len(short) > 0 {
			open, round := p.cost(short)
			owed += max(open+round, 1)
		}
	}
	return owed
}

// left is how much longer the pass will take, unless it becomes precise first.
func (p *pass) left() time.Duration { return max(p.Budget-p.elapsed(), p.owed()) }
