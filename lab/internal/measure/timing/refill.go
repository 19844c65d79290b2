package timing

import (
	"slices"
	"time"

	"splab/lab/internal/analysis/stats"
)

// Another result's turn empties the CPU's caches. Most work refills them within a fraction of a millisecond.
// Random reads of a few megabytes take several executions to do so, and the first of those can be half as
// slow again as in a plain run. So the pass measures that cost, and lengthens the samples that need it.
const (
	// samplesOverRefill is the length of a sample over the cost of refilling the caches. The lead-in takes
	// most of that cost.
	samplesOverRefill = 40
	longestForRefill  = 250 * time.Millisecond
	// fewestRefills must have been measured before a sample may do without a lead-in.
	fewestRefills = 4
)

// FewestSamples must fit the budget, or they are made shorter than they should be.
const FewestSamples = 25

// refillTime is the time by which a burst of two or more executions outlasted one at the pace of its end.
func refillTime(burst []time.Duration) time.Duration {
	end := burst[len(burst)-max(1, len(burst)/3):]
	return stats.Sum(burst) - stats.Sum(end)*time.Duration(len(burst))/time.Duration(len(end))
}

// sureRefill is the lower quartile of a result's refill times. Noise leaves that below zero, so a busy
// machine does not lengthen samples, which it would then pair less well.
func (r *result) sureRefill() time.Duration {
	if len(r.refills) < fewestRefills {
		return 0
	}
	return slices.Sorted(slices.Values(r.refills))[(len(r.refills)-1)/4]
}

// allowForRefill lengthens the sample of a pace if the caches need that. It also reports whether the sample
// must have a lead-in, however long an execution is.
func (t *turn) allowForRefill(r *result, pace Pace) (_ Pace, needsLeadIn bool) {
	longest := min(longestForRefill, t.share/FewestSamples)
	// A writer's time also changes with its data, and its executions must match those of the others.
	if !pace.TimesEach || r.InStep || len(t.present) == 1 || pace.Execution > longest {
		return pace, false
	}
	wanted := samplesOverRefill * r.sureRefill()
	pace.Sample = max(pace.Sample, min(wanted, longest))
	isUnknown := len(r.refills) < fewestRefills && t.group.excess(r) < stats.Vast
	return pace, isUnknown || wanted > pace.Execution
}
