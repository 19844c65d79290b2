package timing

import (
	"context"
	"errors"
	"slices"
	"time"

	"splab/lab/internal/record"
)

// A result that pgbench runs is a load. Its samples have a set length, and their times are
// known only once pgbench has ended and given its log. Loads with many clients would also get
// in each other's way just by being connected. So in each block the groups go one after the
// other, and each has an equal part of the budget, however much another overruns its own.

// Loads are the results of one group, ready to take turns.
type Loads interface {
	// Sample runs the result at that index, while the others stand still.
	Sample(ctx context.Context, index int) error
	// Finish gives each result's times, in order. That of a sample which came too soon is zero.
	Finish(ctx context.Context) ([][]time.Duration, error)
	Close()
}

// ErrRepaced is what Finish says if the group will be sampled in another way from now on,
// as its samples so far were unfit.
var ErrRepaced = errors.New("the loads need another pace")

// LoadBench is what LoadRounds measures. Keys and Renew are as in Bench.
type LoadBench interface {
	Keys() []record.Key
	Renew(ctx context.Context) (layout int, err error)
	OpenLoads(ctx context.Context, keys []record.Key, seed uint64) (Loads, error)
	// Served is what the logs so far have shown.
	Served() map[record.Key]record.Served
}

// LoadRounds is Rounds for loads.
func LoadRounds(ctx context.Context, bench LoadBench, schedule Schedule) (record.Timings, error) {
	p := loadPass{pass: newPass(bench.Keys(), schedule), loads: bench, spent: map[*group]*spending{}}
	for _, g := range p.groups {
		p.spent[g] = &spending{}
	}
	p.share = p.Budget / time.Duration(len(p.groups))
	timing := &p.timings.Timing
	for timing.StoppedBy == "" {
		err := p.block(ctx)
		timing.Seconds = p.elapsed().Seconds()
		p.timings.Served = bench.Served()
		if err != nil {
			return p.timings, err
		}
		p.checkpoint()
		if p.precise() {
			timing.StoppedBy = record.ByPrecision
		} else if len(p.due()) == 0 {
			timing.StoppedBy = record.ByBudget
		}
	}
	return p.timings, nil
}

type loadPass struct {
	*pass
	loads LoadBench
	// share is each group's part of the budget, and spent has its blocks.
	share time.Duration
	spent map[*group]*spending
}

// due is the groups that need another block.
func (p *loadPass) due() []*group {
	return slices.DeleteFunc(slices.Clone(p.groups), func(g *group) bool { return p.wants(g) == 0 })
}

// wants is about how much more time a group will take. It is zero for one that is done.
func (p *loadPass) wants(g *group) time.Duration {
	spent := p.spent[g]
	if owed := FewestBlocks - g.base.blocks; owed > 0 {
		return max(time.Duration(owed)*spent.mean(), p.share-spent.total, 1)
	}
	isOpen := func(r *result) bool { return r.isAsked() && !r.precise }
	if !slices.ContainsFunc(g.members(), isOpen) || spent.total+spent.mean()/2 >= p.share {
		return 0
	}
	return p.share - spent.total
}

func (p *loadPass) block(ctx context.Context) error {
	due := p.due()
	began := p.elapsed()
	layout, err := p.loads.Renew(ctx)
	if err != nil {
		return err
	}
	renewing := (p.elapsed() - began) / time.Duration(len(due))
	b := &block{number: p.nextBlock, layout: layout}
	for _, g := range shuffled(p.rng, due) {
		began := p.elapsed() - renewing
		err := p.takeTurns(ctx, b, g, began)
		p.spent[g].add(p.elapsed() - began)
		if errors.Is(err, ErrRepaced) {
			p.forget(g)
		} else if err != nil {
			return err
		}
		p.tell()
	}
	p.nextRound = p.timings.Timing.Rounds
	return nil
}

// takeTurns gives a group's rounds as long as it took to get ready for them, since precision
// comes from many blocks. That is cut short where three blocks would not fit its share.
func (p *loadPass) takeTurns(ctx context.Context, b *block, g *group, began time.Duration) error {
	members := g.members()
	var keys []record.Key
	for _, r := range members {
		keys = append(keys, r.key)
	}
	loads, err := p.loads.OpenLoads(ctx, keys, p.rng.Uint64())
	if err != nil {
		return err
	}
	defer loads.Close()
	end := min(p.elapsed()+(p.elapsed()-began), began+p.share/FewestBlocks)
	at := make([][]time.Duration, len(members))
	for round := 0; round == 0 || p.elapsed() < end; round++ {
		for _, i := range p.rng.Perm(len(members)) {
			at[i] = append(at[i], p.elapsed())
			if err := loads.Sample(ctx, i); err != nil {
				return err
			}
		}
	}
	times, err := loads.Finish(ctx)
	if err != nil {
		return err
	}
	p.keep(b, members, at, times)
	return nil
}

// keep takes the rounds in which every result has a time. A block's groups number theirs alike.
func (p *loadPass) keep(b *block, members []*result, at, times [][]time.Duration) {
	timing := &p.timings.Timing
	number := p.nextRound
	for round := range times[0] {
		if slices.ContainsFunc(times, func(own []time.Duration) bool { return own[round] == 0 }) {
			continue
		}
		for i, r := range members {
			sample := b.sample(number, at[i][round])
			sample.Ns = times[i][round].Nanoseconds()
			r.keep(sample, &p.timings)
		}
		number++
		timing.Rounds = max(timing.Rounds, number)
		p.nextBlock = b.number + 1
		timing.Blocks = p.nextBlock
	}
}

// forget has a group begin again.
func (p *loadPass) forget(g *group) {
	p.spent[g] = &spending{}
	for _, r := range g.members() {
		delete(p.timings.Samples, r.key)
		r.blocks = 0
		r.precise = false
	}
}

func (p *loadPass) tell() {
	var left time.Duration
	for _, g := range p.groups {
		left += p.wants(g)
	}
	if p.AfterRound != nil {
		p.AfterRound(p.elapsed(), left)
	}
}
