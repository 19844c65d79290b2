package timing

import (
	"context"
	"math"
	"slices"
	"time"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

// Settling is the goal of figures that more samples would not change. Narrow intervals are not enough for
// that, as they say nothing of a cost that no sample has met yet.
type Settling struct {
	// Unsettled lists the results whose verdicts are uncertain, or whose intervals are too wide.
	Unsettled func(record.Timings) []record.Key
}

const (
	// rareCycle executions in a row meet a cost that recurs once in a hundred.
	rareCycle = 100
	// rareByChance executions meet one that comes at random as often, 19 times in 20.
	rareByChance = 300
	// A first plain check lasts at least briefPlain. All of a group's may take cycleShare of its time.
	briefPlain = 100 * time.Millisecond
	cycleShare = 1.0 / 3
	// A turn lasts at least that part of its group's time so far, so that a long pass has few warm-ups.
	turnsOfSpent = 16
)

func (Settling) reached() record.Stop { return record.BySettling }
func (Settling) peeks() bool          { return true }

func (goal Settling) review(ctx context.Context, p *pass) error {
	for _, g := range p.groups {
		p.forgetShortLives(g)
	}
	unsettled := goal.Unsettled(p.timings())
	for _, g := range p.groups {
		for _, r := range g.asked() {
			r.done = !g.revised && r.blocks >= stats.FewestToSettle && !slices.Contains(unsettled, r.Key) &&
				p.looksFinal(g, r) && p.looksFinal(g, g.base())
			if !r.done {
				continue
			}
			// A plain check does not notice a rare cost that is small. That could still undo a small gap, so
			// the samples themselves must then have met it.
			isSmall := r != g.base() && g.gap(r) < 2*plainTolerance
			for _, side := range []*result{r, g.base()} {
				if isSmall {
					r.done = r.done && count(side.timed.Samples) >= g.executionsOwed(side)
					continue
				}
				if err := p.revising(g, p.lookForRareCost(ctx, g, side)); err != nil {
					return err
				}
				r.done = r.done && p.looksFinal(g, side) && side.executions() >= g.executionsOwed(side)
			}
		}
	}
	return nil
}

// looksFinal reports whether nothing so far suggests that a result's time would change in a longer pass.
func (p *pass) looksFinal(g *group, r *result) bool {
	switch {
	case g.revised, r.isInDoubt():
		return false
	case r.Steady:
		return true
	case g.hasRareCost():
		return false
	case r.skewedChecks > 0 && g.executionsOwed(r) > 0 && count(r.timed.Samples) < rareByChance:
		return false // If the machine did not cause that skew, the samples must show what did.
	}
	return !r.mayPutOff() || g.spent >= p.share/2 && !r.keepsGrowing()
}

// mayPutOff is true of a writer that goes on with the same data. It may put work off for any number of
// executions, as into an index's pending list. So its group is timed as it would be without a goal, for at
// least half of its share.
func (r *result) mayPutOff() bool { return r.CheckWork != nil && r.Lifetime == 0 && !r.Steady }

// executionsOwed is the number that a result must run before it settles. A rare cost on the slower side of a
// comparison could not change the verdict, and in a vast gap it would hardly change the conclusion.
func (g *group) executionsOwed(r *result) int {
	owed := rareByChance
	switch excess := g.excess(r); {
	case r.Steady, excess >= stats.Vast:
		return 0
	case excess > 1:
		owed = rareCycle
	}
	if r.Lifetime > 0 { // Each copy of the data goes through the same states.
		return min(owed, r.Lifetime)
	}
	return owed
}

// excess is a result's time so far, over that of the slowest that it is compared with. Alone it has 1.
func (g *group) excess(r *result) float64 {
	others := g.members[:1]
	if r == g.base() {
		others = g.asked()
	}
	var slowest float64
	for _, other := range others {
		slowest = max(slowest, other.nsPerUnit())
	}
	return r.nsPerUnit() / slowest
}

// gap is the size of the logarithm of a result's ratio so far.
func (g *group) gap(r *result) float64 {
	return math.Abs(math.Log(r.nsPerUnit() / g.base().nsPerUnit()))
}

// lookForRareCost runs the executions that a result still owes, if they fit the budget. They run as a plain
// check, since in rounds the other results would have to keep it company.
func (p *pass) lookForRareCost(ctx context.Context, g *group, r *result) error {
	owed := g.executionsOwed(r) - r.executions()
	if g.revised || owed <= 0 || p.elapsed()+time.Duration(owed)*r.pace > p.Budget {
		return nil
	}
	began := p.elapsed()
	defer func() { g.spent += p.elapsed() - began }()
	return r.latest.runPlainly(ctx, r, owed)
}

// shorten keeps lives of wantedExecutions where those come cheaply. They meet rare costs that are too small
// for the plain check to notice.
func (Settling) shorten(t *turn, length time.Duration) time.Duration {
	if t.group.hasRareCost() || slices.ContainsFunc(t.present, (*result).mayPutOff) {
		return length
	}
	var lives time.Duration
	for _, r := range t.present {
		if t.group.executionsOwed(r) > 0 {
			lives = max(lives, min(wantedExecutions*t.paces[r].Execution, shortTurn))
		}
	}
	return min(length, max(2*(t.elapsed()-t.began), lives, t.group.spent/turnsOfSpent))
}

// plainExecutions keeps a check brief while nothing calls for more. It gives the first two a whole cycle of a
// rare cost, if the group can afford that.
func (goal Settling) plainExecutions(t *turn, r *result, usual int) int {
	var cycles time.Duration
	for _, member := range t.present {
		cycles += time.Duration(min(rareCycle, t.group.executionsOwed(member))) * t.paces[member].Execution
	}
	canAfford := cycles <= min(time.Duration(cycleShare*float64(t.share)), t.Budget-t.elapsed())
	executions := usual
	if canAfford && !slices.ContainsFunc(t.present, (*result).mayPutOff) {
		if r.skewedChecks == 0 && t.Undecided == nil && !goal.wantsCheck(t, r) {
			executions = min(usual, int(briefPlain/max(1, t.paces[r].Execution)))
		}
		if len(r.gaps) < 2 {
			executions = max(executions, min(rareCycle, t.group.executionsOwed(r)))
		}
	}
	r.hadWholeCheck = r.hadWholeCheck || executions >= usual
	return executions
}

// wantsCheck makes up for brief checks if the pass is a long one after all. It then sees all that a pass
// without a goal would.
func (Settling) wantsCheck(t *turn, r *result) bool {
	return !r.hadWholeCheck && !r.Steady && t.group.spent >= t.share/6
}

// forgetShortLives drops a group's samples once it is found to have a rare cost. Their backends may not have
// lived long enough to meet it, and would water it down. Three new blocks follow, even beyond the budget.
func (p *pass) forgetShortLives(g *group) {
	if g.livesLong || !g.hasRareCost() {
		return
	}
	g.livesLong = true
	if g.spent < p.share && !slices.ContainsFunc(g.members, (*result).mayPutOff) {
		for _, r := range g.members {
			r.timed.Samples, r.blocks, r.gaps = nil, 0, nil
		}
	}
}

func (Settling) isRough(g *group) bool {
	isClose := func(r *result) bool { return g.gap(r) < math.Log(stats.Vast) }
	return g.turns == 0 || !slices.ContainsFunc(g.asked(), isClose)
}
