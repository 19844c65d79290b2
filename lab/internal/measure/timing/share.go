package timing

import (
	"math"
	"slices"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

// If every result were in every round, the slowest would take nearly all the time and
// leave the others few rounds. The sum of the ratios' variances is least when each
// gets samples in proportion to 1/√cost (Neyman's allocation). A ratio far from 1 has
// its verdict already, so its variance counts for less:
//
//	need = 1 / √(cost · max(1, |ln ratio|))
//
// A result whose need is far below the median is rationed to that rate. It then takes
// one round in some blocks, and sits out the rest. How widely its samples scatter plays
// no part, as that would favour intervals that are narrow by luck.

// rationedBelow is the rate above which a result stays in every round, where it can be
// paired with any other.
const rationedBelow = 1.0 / 3

// ration sets each result's rate. Where a precision is asked for, all need that alike.
func (p *pass) ration() {
	if p.Imprecise != nil {
		return
	}
	needs := map[*result]float64{}
	var all []float64
	for _, r := range p.results {
		if r.isAsked() && r.blocks > 0 {
			needs[r] = p.need(r)
			all = append(all, needs[r])
		}
	}
	if len(all) == 0 {
		return
	}
	_, usual := stats.Middle(all)
	for r, need := range needs {
		switch rate := need / usual; {
		case rate >= 1:
			r.rate = 1
		case rate < rationedBelow, r.rate < 1: // near the limit it would otherwise come and go
			r.rate = min(rate, rationedBelow)
		}
	}
}

// isAsked is false for a baseline, which runs only for the sake of others.
func (r *result) isAsked() bool { return r != r.group.base || len(r.group.others) == 0 }

func (p *pass) need(r *result) float64 {
	g := r.group
	cost := r.sampling.mean().Seconds()
	if r == g.base {
		return 1 / math.Sqrt(cost)
	}
	cost += g.base.sampling.mean().Seconds() / float64(len(g.others))
	distance := math.Abs(math.Log(p.recentNs(r) / p.recentNs(g.base)))
	return 1 / math.Sqrt(cost*max(1, distance))
}

// recentNs is the median of the latest samples of a result that has some.
func (p *pass) recentNs(r *result) float64 {
	const latest = 9
	samples := p.timings.Samples[r.key]
	var times []float64
	for _, s := range samples[max(0, len(samples)-latest):] {
		times = append(times, float64(max(1, s.Ns)))
	}
	return stats.Median(times)
}

// admit chooses the results of the next block.
func (p *pass) admit() []*result {
	over := p.elapsed() >= p.Budget
	present := withBases(p.results, func(r *result) bool {
		return r.blocks < FewestBlocks || r.isAsked() && !over && !r.precise && p.isDue(r)
	})
	if len(present) == 0 { // the budget ran out just now
		return p.staying(p.results)
	}
	for _, r := range p.results {
		if r.rate < 1 && !slices.Contains(present, r) {
			p.timings.Rationed[r.key] = true
		}
	}
	return present
}

// isDue reports whether a result has had less than its time, and another block of it fits.
func (p *pass) isDue(r *result) bool {
	if r.rate == 1 {
		return true
	}
	entitled := r.rate * float64(p.timings.Timing.Rounds) * r.sampling.mean().Seconds()
	open, round := p.cost(withBases(p.results, func(other *result) bool { return other == r }))
	return (r.opening.total+r.sampling.total).Seconds() < entitled && p.elapsed()+open+round < p.Budget
}

// staying is those that go on after a block's first round.
func (p *pass) staying(present []*result) []*result {
	return withBases(present, func(r *result) bool { return r.isAsked() && r.rate == 1 })
}

// withBases keeps the results that are wanted, and their baselines.
func withBases(results []*result, wanted func(*result) bool) []*result {
	kept := map[record.Key]bool{}
	for _, r := range results {
		if wanted(r) {
			kept[r.key] = true
			kept[r.group.base.key] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(results), func(r *result) bool { return !kept[r.key] })
}
