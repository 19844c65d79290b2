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

// point is the time of an execution on data that has served so many.
type point struct{ age, ns float64 }

func pointOf(m Measured) point { return point{float64(m.Age) + m.Executions/2, float64(m.Typical)} }

// quickest stands for the time at one stage of a run, as neither a rare cost nor a busy machine moves it.
func quickest(samples []Measured) point {
	byTypical := func(a, b Measured) int { return cmp.Compare(a.Typical, b.Typical) }
	return pointOf(slices.MinFunc(samples, byTypical))
}

// growth is what each execution has added to the time from an early point to a late one, or else zero.
func growth(early, late point) float64 {
	if late.age <= early.age {
		return 0
	}
	return max(0, (late.ns-early.ns)/(late.age-early.age))
}

// backTo gives the time at an age before an early point, if it had grown then as it did up to a late one.
// No sample shows that time, as a warm-up has already used the data.
func (early point) backTo(age float64, late point) float64 {
	return early.ns - growth(early, late)*max(0, early.age-age)
}

// hasFallen reports whether the time has ever dropped back to half of what it had reached. A busy machine
// seldom does that much.
func hasFallen(samples []Measured, width int) bool {
	var highest float64
	for some := range slices.Chunk(samples, width) {
		if quickest(some).ns < highest/2 {
			return true
		}
		highest = max(highest, quickest(some).ns)
	}
	return false
}

// stages gives the number of a result's samples that show one stage, and its first and last stages.
func (r *result) stages() (width int, first, late point) {
	n := len(r.measured)
	width = max(1, min(fewSamples, n/2))
	return width, quickest(r.measured[:width]), quickest(r.measured[n-width:])
}

// keepsGrowing reports whether a result's time has grown much, and has not levelled off.
func (r *result) keepsGrowing() bool {
	width, _, late := r.stages()
	// before is the time just before the data had that share of its age at the late stage.
	before := func(share float64) float64 {
		age := share * late.age
		isOlder := func(m Measured) bool { return pointOf(m).age > age }
		end := max(width, slices.IndexFunc(r.measured, isOlder))
		return quickest(r.measured[end-width:end]).backTo(age, late)
	}
	return late.ns > notableChange*before(0.25) && late.ns > math.Exp(plainTolerance/2)*before(0.7)
}

// checkData looks into each writer whose time has changed.
func (t *turn) checkData(ctx context.Context) error {
	for _, r := range t.present {
		n := len(r.measured)
		if r.CheckWork == nil || n < 2*r.checkedAt {
			continue
		}
		width, first, late := r.stages()
		// Growth may be the first part of a cycle, as when a buffer fills, so it gets half the time.
		hasWaited := t.group.spent+t.elapsed()-t.began >= t.share/2
		var err error
		switch {
		case r.keepsGrowing() && hasWaited && !hasFallen(r.measured, width) && r.blocks >= FewestBlocks &&
			r.Fresh != nil:
			err = t.compareWithFresh(ctx, r, late)
		case late.ns < first.ns/notableChange:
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

func (t *turn) compareWithFresh(ctx context.Context, r *result, used point) error {
	burst := t.burst(r, 1)
	affordable := int(t.plainLength() / max(1, time.Duration(burst.Timed)*t.paces[r].Execution))
	bursts := slices.Repeat([]Burst{burst}, max(2, min(affordable, fewSamples)))
	samples, err := t.runAlone(ctx, r.Fresh, bursts...)
	if err != nil || len(samples) == 0 {
		return naming(r, err)
	}
	if fresh := quickest(samples); used.ns > notableChange*fresh.backTo(0, used) {
		return t.report(Misfit{Key: r.Key, Kind: SlowsWithUse, Factor: used.ns / fresh.ns,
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
	first := quickest(samples[:few]).ns
	for i := few; i < len(samples); i++ {
		// As many samples again must agree, which passes over a spell in which the machine was slow.
		slower := quickest(samples[i:min(len(samples), 2*i)]).ns > tolerableChange*first
		if slower || float64(samples[i].Typical) < first/notableChange {
			return samples[i-1].Age
		}
	}
	return 0
}

// evenLifetime is the lifetime if a result's time has grown evenly with the age of its data. Unlike the
// samples themselves, that also shows what it had grown before the first of them.
func (r *result) evenLifetime() int {
	first, last := pointOf(r.measured[0]), pointOf(r.measured[len(r.measured)-1])
	if growth(first, last) == 0 {
		return int(last.age)
	}
	return int(max(0, (tolerableChange-1)*first.backTo(0, last)/growth(first, last)))
}
