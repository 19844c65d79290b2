package timing

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"
)

// A writer goes on with the same data, unless its time keeps growing. A time that rises and then levels off
// is the one that its users will see.
const (
	// notableChange is the factor by which a time must change to be looked into.
	notableChange = 1.5
	// tolerableChange is the factor by which it may grow on one copy of the data, once copies are renewed.
	tolerableChange = 1.25
	// fewSamples in a row show the time at one stage.
	fewSamples = 4
)

// quickest stands for the time at one stage of a run, as neither a rare cost nor a busy machine moves it.
func quickest(samples []Measured) (ns float64) {
	byTypical := func(a, b Measured) int { return cmp.Compare(a.Typical, b.Typical) }
	return float64(slices.MinFunc(samples, byTypical).Typical)
}

// hasFallen reports whether the time has ever dropped back to half of what it had reached. A busy machine
// seldom does that much.
func hasFallen(samples []Measured, width int) bool {
	var highest float64
	for some := range slices.Chunk(samples, width) {
		if quickest(some) < highest/2 {
			return true
		}
		highest = max(highest, quickest(some))
	}
	return false
}

// checkData looks into each writer whose time has changed.
func (t *turn) checkData(ctx context.Context) error {
	for _, r := range t.present {
		samples := r.measured
		n := len(samples)
		if r.CheckWork == nil || n < 2*r.checkedAt {
			continue
		}
		width := max(1, min(fewSamples, n/2))
		// before is the time just before the data had that share of its present age.
		before := func(share float64) float64 {
			end := max(width, slices.IndexFunc(samples, func(m Measured) bool {
				return float64(m.Age) > share*float64(samples[n-1].Age)
			}))
			return quickest(samples[end-width : end])
		}
		first, late := quickest(samples[:width]), quickest(samples[n-width:])
		keepsGrowing := late > notableChange*before(0.25) && math.Log(late/before(0.7)) > plainTolerance/2
		// Growth may be the first part of a cycle, as when a buffer fills, so it gets half the time.
		hasWaited := t.group.spent+t.elapsed()-t.began >= t.share/2
		var err error
		switch {
		case keepsGrowing && hasWaited && !hasFallen(samples, width) && r.blocks >= FewestBlocks &&
			r.Fresh != nil:
			err = t.compareWithFresh(ctx, r, late)
		case late < first/notableChange:
			err = t.checkWorkOf(ctx, r)
		default:
			continue
		}
		if err != nil {
			return err
		}
		r.checkedAt = n // The change was the machine's doing, or has no remedy.
	}
	return nil
}

func (t *turn) compareWithFresh(ctx context.Context, r *result, usedNs float64) error {
	burst := t.burst(r, 1)
	affordable := int(t.plainLength() / max(1, time.Duration(burst.Timed)*t.paces[r].Execution))
	bursts := slices.Repeat([]Burst{burst}, max(2, min(affordable, fewSamples)))
	fresh, err := t.runAlone(ctx, r.Fresh, bursts...)
	if err != nil || len(fresh) == 0 {
		return naming(r, err)
	}
	if factor := usedNs / quickest(fresh); factor > notableChange {
		return t.report(Misfit{Key: r.Key, Kind: SlowsWithUse, Factor: factor,
			Lifetime: min(Lifetime(r.measured), r.evenLifetime())})
	}
	return nil
}

// checkWork ends the pass for a group.
func (p *pass) checkWork(ctx context.Context, g *group) error {
	if g.revised {
		return nil
	}
	for _, r := range g.members {
		if err := p.checkWorkOf(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) checkWorkOf(ctx context.Context, r *result) error {
	if r.CheckWork == nil || r.timed.Unsteady != nil {
		return nil
	}
	changed, err := r.CheckWork(ctx)
	if changed == nil || err != nil {
		return naming(r, err)
	}
	r.timed.Unsteady = changed
	return p.report(Misfit{Key: r.Key, Kind: WorkChanged, Work: changed, Lifetime: Lifetime(r.measured)})
}

// Lifetime is the age of the samples' data when their time changed for good, or zero if that did not happen.
func Lifetime(samples []Measured) int {
	if len(samples) == 0 {
		return 0
	}
	few := max(1, min(fewSamples, len(samples)/8))
	first := quickest(samples[:few])
	for i := few; i < len(samples); i++ {
		// As many samples again must agree, which passes over a spell in which the machine was slow.
		slower := quickest(samples[i:min(len(samples), 2*i)]) > tolerableChange*first
		if slower || float64(samples[i].Typical) < first/notableChange {
			return samples[i-1].Age
		}
	}
	return 0
}

// evenLifetime is the lifetime if a result's time has grown evenly with the age of its data. Unlike the
// samples themselves, that also shows what it had grown before the first of them.
func (r *result) evenLifetime() int {
	age := func(m Measured) float64 { return float64(m.Age) + m.Executions/2 }
	first, last := r.measured[0], r.measured[len(r.measured)-1]
	slope := float64(last.Typical-first.Typical) / (age(last) - age(first))
	if slope <= 0 {
		return last.Age
	}
	fresh := float64(first.Typical) - slope*age(first)
	return int(max(0, (tolerableChange-1)*fresh/slope))
}
