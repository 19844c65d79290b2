package timing

import (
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
	isDue := func(r *result) bool { return r.isInDoubt() || t.Goal.wantsCheck(t, r) }
	someAreDue := slices.ContainsFunc(t.present, isDue)
	for _, r := range shuffled(t.rng, t.present) {
		if isDue(r) || r.InStep && someAreDue {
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
	case checks == 0, r.wasSkewed && r.skewedChecks == 1:
		return true
	case checks >= mostChecks, r.timed.PlainDiffers:
		return false
	}
	return math.Abs(moremath.Mean(r.gaps)) > plainTolerance
}

// mayHaveRareCost reports whether a plain check has met an unusually slow execution, or was slower than the
// samples. One such check is enough here, while group.hasRareCost waits for a second.
func (r *result) mayHaveRareCost() bool {
	return r.skewedChecks > 0 || len(r.gaps) > 0 && slices.Max(r.gaps) > plainTolerance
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
	usual := int(factor * float64(t.plainLength()/max(1, execution)))
	return t.runPlainly(ctx, r, t.Goal.plainExecutions(t, r, usual))
}

// runPlainly is a check of at least so many executions, against the result's samples from this turn.
func (t *turn) runPlainly(ctx context.Context, r *result, executions int) error {
	burst := t.burst(r, 1)
	burst.Timed = max(burst.Timed, executions)
	began := t.elapsed()
	measured, err := t.runAlone(ctx, r.Plain, burst)
	if err != nil || len(measured) == 0 {
		return naming(r, err)
	}
	plain := t.sample(measured[0], began)
	r.timed.Plain = append(r.timed.Plain, plain)
	ordinary := max(measured[0].Typical, measured[0].Ordinary)
	r.wasSkewed = !r.Steady && math.Log(float64(plain.Ns)/float64(ordinary)) > plainTolerance
	if r.wasSkewed {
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
