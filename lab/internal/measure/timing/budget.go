package timing

import (
	"context"
	"slices"
	"time"

	"splab/lab/internal/analysis/stats"
)

// FewestBlocks of each result are run whatever the budget, so that there is an interval.
const FewestBlocks = 3

// LongestTurn is the time for which a group's backends live at most, unless their executions are long.
const LongestTurn = 5 * time.Second

const (
	// A turn aims at so many executions on each backend, within these bounds on the number of blocks.
	wantedExecutions = 250
	usualBlocks      = 20
	mostBlocks       = 40
	// longLivedBlocks is the number for a group with a rare cost. All backends begin at the same point of its
	// cycle, so that short lives would get it wrong.
	longLivedBlocks = 6
	shortTurn       = 500 * time.Millisecond
)

// leastLength has most of a turn timed, however long its warm-up was. It is called just after that.
func (t *turn) leastLength() time.Duration {
	return min(t.opened-t.began+3*(t.elapsed()-t.opened), t.share/FewestBlocks)
}

// length is the time for a turn whose connections are warm, in a pass that spends its whole budget.
func (t *turn) length() time.Duration {
	renewing, opening := t.opened-t.began, t.elapsed()-t.opened
	least := t.leastLength()
	switch {
	case t.group.hasRareCost() && t.ShortBlocks:
		return max(min(2*(renewing+opening), least), min(t.share/longLivedBlocks/2, LongestTurn))
	case t.group.hasRareCost():
		return max(least, min(t.share/longLivedBlocks, LongestTurn))
	case t.ShortBlocks:
		return min(2*(renewing+opening), t.share/FewestBlocks)
	}
	var slowest time.Duration
	for _, pace := range t.paces {
		slowest = max(slowest, pace.Execution)
	}
	length := min(max(wantedExecutions*slowest, t.share/mostBlocks), t.share/usualBlocks, LongestTurn)
	// The first turns are short even in a long budget, so that figures come soon.
	return max(least, min(length, max(shortTurn, t.group.spent)))
}

// earliestEnd is the time in the pass before which the turn's rounds must not end. It is called just after
// the warm-up. All backends end their warm-up at the same point of a rare cost's cycle, so one execution on
// each would always miss that cost, or always meet it. Where there may be such a cost, the rounds last as
// long as the warm-up did, whatever the budget. They also have time for a few executions after a short one.
func (t *turn) earliestEnd() time.Duration {
	const few = 10
	var least time.Duration
	for _, r := range t.present {
		if r.mayHaveRareCost() {
			least = max(least, t.elapsed()-t.opened, min(few*r.pace, longestPlain))
		}
	}
	return t.elapsed() + least
}

func owes(r *result) bool { return r.blocks < FewestBlocks }

// due gives the groups of the next block. Those that have had more time than another wait for it to catch up.
func (p *pass) due() []*group {
	open := slices.DeleteFunc(slices.Clone(p.groups), func(g *group) bool {
		fits := p.elapsed()+g.meanTurn()/2 < p.Budget
		wantsMore := func(r *result) bool { return owes(r) || fits && !r.done }
		return g.revised || len(g.withBase(wantsMore)) == 0
	})
	least := time.Duration(1<<63 - 1)
	for _, g := range open {
		least = min(least, g.spent)
	}
	return slices.DeleteFunc(open, func(g *group) bool {
		return !slices.ContainsFunc(g.members, owes) && g.spent-g.meanTurn() > least
	})
}

// next gives the groups that are due. It adds overtime when the budget is spent.
func (p *pass) next() []*group {
	due := p.due()
	for len(due) == 0 && p.extend() {
		due = p.due()
	}
	return due
}

// overtimeParts is how often the pass asks whether its results are still undecided. To ask after every block
// would give chance many more tries at deciding them.
const overtimeParts = 4

// extend adds a part of the overtime to the budget, for the undecided results alone. It reports whether it
// has.
func (p *pass) extend() bool {
	if p.Undecided == nil || p.Overtime <= 0 || p.extensions == overtimeParts {
		return false
	}
	undecided := p.Undecided(p.timingsAt(true))
	found := false
	for _, g := range p.groups {
		for _, r := range g.asked() {
			r.done = !slices.Contains(undecided, r.Key)
			r.isEarly = r.isEarly && r.done
			found = found || !r.done && !g.revised
		}
	}
	if found {
		p.extensions++
		p.Budget += p.Overtime / overtimeParts
	}
	return found
}

// admit chooses the members of a group's next turn.
func (p *pass) admit(g *group) []*result {
	admitted := g.withBase(func(r *result) bool {
		return owes(r) || p.elapsed() < p.Budget && !r.done && !g.ration(r)
	})
	if len(admitted) == 0 { // The budget has run out within this block.
		return g.withBase(func(r *result) bool { return !r.done && !g.ration(r) })
	}
	return admitted
}

// staying gives the members that go on to a turn's next round.
func (g *group) staying(present []*result) []*result {
	return g.withBase(func(r *result) bool { return slices.Contains(present, r) && !g.ration(r) })
}

// mostOverMedian is how many times the time of its group's median member a slow result may have.
const mostOverMedian = 3

// ration has a result sit out if it would leave the others few rounds. It notes that, and reports it.
func (g *group) ration(r *result) (sitsOut bool) {
	var spent []time.Duration
	for _, other := range g.asked() {
		if !other.done || other == r {
			spent = append(spent, other.spent)
		}
	}
	median, _ := stats.Middle(spent)
	sitsOut = !r.InStep && r.spent > mostOverMedian*median
	r.timed.Rationed = r.timed.Rationed || sitsOut
	return sitsOut
}

// hasReachedGoal follows a block. In overtime, only the gate decides who goes on.
func (p *pass) hasReachedGoal(ctx context.Context) (bool, error) {
	if p.extensions > 0 {
		return false, nil
	}
	if err := p.Goal.review(ctx, p); err != nil {
		return false, err
	}
	all := true
	for _, g := range p.groups {
		g.base().isEarly = true
		for _, r := range g.asked() {
			r.isEarly = r.done
			g.base().isEarly = g.base().isEarly && r.done
			all = all && (r.done || g.revised)
		}
	}
	return all, nil
}

// left is how much longer the pass will take, unless it reaches its goal first.
func (p *pass) left(present *turn) time.Duration {
	var owed time.Duration
	for _, g := range p.groups {
		turns := time.Duration(max(0, FewestBlocks-g.turns))
		if g == present.group {
			if len(g.base().gaps) > 0 { // Otherwise the plain check is to come, and takes about a turn.
				turns = max(0, turns-1)
			}
			owed += turns * max(g.meanTurn(), p.elapsed()-present.began)
		} else if !g.revised {
			owed += turns * g.meanTurn()
		}
	}
	return max(p.Budget-p.elapsed(), owed)
}
