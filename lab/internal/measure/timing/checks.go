package timing

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	moremath "github.com/aclements/go-moremath/stats"

	"splab/lab/internal/analysis/stats"
)

// Every means of removing noise can change the job. So the pass does not rely on foreseeing how. It runs
// each result plainly just after its first turn, and compares the two times. A difference may be the
// machine's doing, so the check is then repeated after each turn, until it is clear one way or the other.
const (
	// plainShare is the part of a group's budget for one check, and longestPlain bounds a result's part.
	plainShare   = 0.1
	longestPlain = time.Second
	// plainTolerance is the logarithm of the least difference that matters.
	plainTolerance = 0.1
	// The bounds on the number of checks that may show a disagreement.
	fewestChecks = FewestBlocks
	mostChecks   = 8
)

// check follows a turn, when none of its connections is open.
func (t *turn) check(ctx context.Context) error {
	for _, r := range t.present {
		if len(t.samplesOf(r)) == 0 {
			return nil
		}
	}
	if err := t.checkData(ctx); err != nil {
		return err
	}
	factor := t.vary()
	someInDoubt := slices.ContainsFunc(t.present, (*result).isInDoubt)
	for _, r := range shuffled(t.rng, t.present) {
		if r.isInDoubt() || r.InStep && someInDoubt {
			if err := t.checkPlainly(ctx, r, factor); err != nil {
				return err
			}
		}
	}
	return nil
}

// isInDoubt reports whether a result needs another plain check. One stall of the machine's would pass for a
// rare cost, so that too must be seen twice.
func (r *result) isInDoubt() bool {
	switch checks := len(r.gaps); {
	case checks == 0, checks == 1 && r.skewedChecks == 1:
		return true
	case checks >= mostChecks, r.timed.PlainDiffers:
		return false
	}
	return math.Abs(moremath.Mean(r.gaps)) > plainTolerance
}

// disagrees also takes a few checks that scatter widely, if each of them is far off on the same side.
func (r *result) disagrees() bool {
	return len(r.gaps) >= fewestChecks && (stats.SurelyBeyond(r.gaps, plainTolerance) ||
		slices.Min(r.gaps) > 2*plainTolerance || slices.Max(r.gaps) < -2*plainTolerance)
}

// plainLength is the time for one of a result's checks.
func (t *turn) plainLength() time.Duration {
	return min(time.Duration(plainShare*float64(t.share))/time.Duration(len(t.group.members)), longestPlain)
}

func (t *turn) checkPlainly(ctx context.Context, r *result, factor float64) error {
	execution := t.paces[r].Execution
	if r.InStep {
		for _, pace := range t.paces {
			execution = max(execution, pace.Execution)
		}
	}
	burst := t.burst(r, 1)
	burst.Timed = max(burst.Timed, int(factor*float64(t.plainLength()/max(1, execution))))
	began := t.elapsed()
	measured, err := t.runAlone(ctx, r.Plain, burst)
	if err != nil || len(measured) == 0 {
		return naming(r, err)
	}
	plain := t.sample(measured[0], began)
	r.timed.Plain = append(r.timed.Plain, plain)
	if math.Log(float64(plain.Ns)/float64(measured[0].Typical)) > plainTolerance {
		r.skewedChecks++
	}
	samples := t.samplesOf(r)
	var typicals []float64
	for _, m := range r.measured[len(r.measured)-len(samples):] {
		typicals = append(typicals, float64(m.Typical))
	}
	mean := max(stats.MeanNs(samples), stats.MeanNs(r.timed.Samples))
	r.gaps = append(r.gaps, plainGap(float64(plain.Ns), stats.Median(typicals), mean, r.Slack))
	if r.timed.PlainDiffers || !r.disagrees() {
		return nil
	}
	overRefined := stats.MeanNs(r.timed.Plain) / stats.MeanNs(r.timed.Samples)
	err = t.report(Misfit{Key: r.Key, Kind: PlainDisagrees, Factor: overRefined})
	r.timed.PlainDiffers = err == nil
	return err
}

// plainGap is the logarithm of the factor by which a plain time lies outside what the samples explain.
// A short plain run may meet no rare cost, so any time from their typical one to their mean agrees with them.
func plainGap(plainNs, typicalNs, meanNs float64, slack time.Duration) float64 {
	nearest := min(max(plainNs, min(typicalNs, meanNs)), meanNs+float64(slack))
	return math.Log(plainNs / nearest)
}

// runAlone takes those samples on one new connection.
func (t *turn) runAlone(ctx context.Context, runner Runner, bursts ...Burst) ([]Measured, error) {
	connection, err := runner.Open(ctx, t.seed+1)
	if err != nil {
		return nil, err
	}
	defer connection.Close()
	for _, burst := range bursts {
		if err := connection.Run(ctx, burst); err != nil {
			return nil, err
		}
	}
	measured, err := connection.Samples(ctx)
	return slices.DeleteFunc(measured, func(m Measured) bool { return m.Executions == 0 }), err
}

// A writer goes on with the same data, unless its time keeps growing. A time that rises and then levels off
// is the one that its users will see.
const (
	// A change by the first factor is looked into. One by the second is as much as a copy of the data may
	// show.
	notableChange   = 1.5
	tolerableChange = 1.25
	fewSamples      = 4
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
		// Growth may be the first part of a cycle, as when a buffer fills, so it is given half the time to
		// turn.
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
