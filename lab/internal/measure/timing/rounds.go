// Package timing takes samples in paired rounds.
//
// A sample is a burst of executions on a warm connection. A round takes one sample of a baseline and of
// each result that is compared with it, in random order, so that whatever the machine is doing strikes
// them alike. A block is many rounds on one set of connections. Each backend has its own luck in memory,
// which only a new one changes, so blocks are what is independent. In each block, the groups of results
// take their turns one after the other.
//
//	runner.go   what the pass needs of splab's own client, or of pgbench
//	rounds.go   the pass and its blocks
//	group.go    a baseline and the results that are compared with it
//	turn.go     one group's part of a block
//	refill.go   samples that are long enough for the CPU's caches
//	slice.go    rounds whose long executions share the CPU
//	budget.go   how the time is shared, and when the pass ends
//	goal.go     reasons to end it sooner; settle.go has the usual one
//	plain.go    the plain check
//	data.go     the checks on a writer's data, which may bloat or run out
//
// The clock and the runners are injected, so that tests can simulate a machine.
// docs/method.md gives the reasons for this design.
package timing

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"splab/lab/internal/record"
)

// Schedule says what to compare, and for how long.
type Schedule struct {
	Budget time.Duration
	// Overtime is how much longer the pass may go on for results that are undecided.
	Overtime time.Duration
	Seed     int64
	Now      func() time.Time
	// Renew readies the servers for a block, and returns its link layout, or 0. If only rough ratios are
	// wanted of the block, Renew may leave small lucks as they are.
	Renew func(ctx context.Context, isRough bool) (layout int, err error)
	// ShortBlocks is for a Renew that draws a large luck again, which only many blocks average out.
	ShortBlocks bool
	// Revise reports whether the group of a misfit will be timed in another way, in another pass.
	// The group then leaves this pass, and takes the rest of its share of the budget with it.
	Revise func(Misfit) bool
	// AfterRound is told how long the pass has taken, and how much longer it will. It may be nil.
	AfterRound func(elapsed, left time.Duration)
	// Complete adds to the pass's timings what only its caller knows, before anyone sees them. It may be nil.
	Complete func(record.Timings) record.Timings
	Watch
}

// Watch is what the pass needs of the analysis.
type Watch struct {
	Contrasts []record.Contrast
	// Checkpoint is called every few seconds, between blocks. It may be nil.
	Checkpoint func(record.Timings)
	// AfterBlock is told the timings so far. It may be nil.
	AfterBlock func(record.Timings)
	Goal       Goal
	// Undecided lists the results that are worth overtime, once the budget is spent. It may be nil.
	Undecided func(record.Timings) []record.Key
}

// checkpointEvery bounds what kill -9 can lose, together with the length of a block.
const checkpointEvery = 2 * time.Second

// Rounds times the jobs until the budget is spent or the goal is reached. It returns the finished rounds
// even with an error.
func Rounds(ctx context.Context, jobs []Job, schedule Schedule) (record.Timings, error) {
	p := &pass{
		Schedule: schedule,
		groups:   arrange(jobs, schedule.Contrasts),
		rng:      rand.New(rand.NewPCG(uint64(schedule.Seed), 2)),
		start:    schedule.Now(),
	}
	if p.Goal == nil {
		p.Goal = wholeBudget{}
	}
	p.share = p.Budget / time.Duration(len(p.groups))
	err := p.run(ctx)
	return p.timings(), err
}

type pass struct {
	Schedule
	groups []*group
	rng    *rand.Rand
	start  time.Time
	// share is each group's part of the budget.
	share time.Duration
	// timing counts only the blocks and rounds that have samples.
	timing         record.Timing
	nextCheckpoint time.Duration
	nextReview     int // of the precision, in blocks
	// extensions counts the parts of the overtime that have been added to the budget.
	extensions int
}

func (p *pass) elapsed() time.Duration { return p.Now().Sub(p.start) }

// timings gives those so far, which may be looked at in order to stop.
func (p *pass) timings() record.Timings { return p.timingsAt(p.timing.StoppedBy != "") }

// timingsAt is told whether the pass is at its end, or would be but for overtime.
func (p *pass) timingsAt(isEnd bool) record.Timings {
	timings := record.Timings{Timing: p.timing, Of: map[record.Key]record.Timed{}}
	timings.Timing.Seconds = p.elapsed().Seconds()
	for _, g := range p.groups {
		for _, r := range g.members {
			timed := r.timed
			// Only the end of the budget is a time that the samples had no say in.
			timed.AnyTime = p.Goal.peeks() && (r.isEarly || !isEnd)
			timings.Of[r.Key] = timed
			if g.revised { // Its samples are not of the job that the user meant.
				timings.Of[r.Key] = record.Timed{}
			}
		}
	}
	if p.Complete != nil {
		return p.Complete(timings)
	}
	return timings
}

func (p *pass) run(ctx context.Context) error {
	stop := record.ByBudget
	for due := p.next(); len(due) > 0; due = p.next() {
		if err := p.block(ctx, due); err != nil {
			return err
		}
		if p.Checkpoint != nil && p.elapsed() >= p.nextCheckpoint {
			p.Checkpoint(p.timings())
			p.nextCheckpoint = p.elapsed() + checkpointEvery
		}
		if p.AfterBlock != nil {
			p.AfterBlock(p.timings())
		}
		reached, err := p.hasReachedGoal(ctx)
		if err != nil {
			return err
		}
		if reached && !p.extend() {
			stop = p.Goal.reached()
			break
		}
	}
	for _, g := range p.groups {
		if err := p.revising(g, p.checkWork(ctx, g)); err != nil {
			return err
		}
	}
	p.timing.StoppedBy = stop
	return nil
}

// block gives each of the groups a turn. They number their rounds alike.
func (p *pass) block(ctx context.Context, due []*group) error {
	began := p.elapsed()
	isFine := func(g *group) bool { return !p.Goal.isRough(g) }
	layout, err := p.Renew(ctx, !slices.ContainsFunc(due, isFine))
	if err != nil {
		return err
	}
	renewing := (p.elapsed() - began) / time.Duration(len(due))
	first := record.Sample{Block: p.timing.Blocks, Round: p.timing.Rounds, Layout: layout}
	for _, g := range shuffled(p.rng, due) {
		t := &turn{pass: p, group: g, first: first, began: p.elapsed() - renewing}
		err := t.take(ctx)
		if err == nil {
			err = t.check(ctx)
		}
		g.spent += p.elapsed() - t.began
		g.turns++
		if err := p.revising(g, err); err != nil {
			return err
		}
	}
	return nil
}

// errRevised ends the turn of a group that will be timed in another way.
var errRevised = errors.New("the group will be timed in another way")

// report returns errRevised if a misfit has a remedy.
func (p *pass) report(misfit Misfit) error {
	if p.Revise(misfit) {
		return errRevised
	}
	return nil
}

// revising takes a group out of the pass if err calls for that, and returns any other error.
func (p *pass) revising(g *group, err error) error {
	if misfit, isOne := errors.AsType[*Misfit](err); isOne && p.Revise(*misfit) {
		err = errRevised
	}
	if !errors.Is(err, errRevised) {
		return err
	}
	g.revised = true
	p.Budget -= max(0, p.share-g.spent)
	return nil
}

func shuffled[T any](rng *rand.Rand, items []T) []T {
	items = slices.Clone(items)
	rng.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}
