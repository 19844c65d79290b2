package attribute

import (
	"cmp"
	"math"
	"slices"

	"splab/lab/internal/record"
)

const (
	// maxDrift is the largest factor put down to a machine's changing speed.
	maxDrift = 2
	// notableDrift is the logarithm of the least drift worth a warning.
	notableDrift = 0.05
	// minSamples is what a function needs on each side to be a witness.
	minSamples = 15
	// outlier is how many standard deviations set a witness apart from the rest.
	outlier = 3
	// minWitnesses is how many it takes to measure their scatter.
	minWitnesses = 6
	// minScatter and maxScatter bound comparison.scatter. Without the upper
	// bound, two profiles of different work would be taken for very noisy ones.
	minScatter, maxScatter = 0.03, 0.15
)

// witness is a function that both sides ran often enough to compare.
type witness struct {
	logRatio float64 // of new over base
	variance float64 // of logRatio, from sampling
}

// usePairing takes the drift from a ratio that was timed in shared rounds:
// it is whatever the two totals say beyond that ratio.
func (c *comparison) usePairing(ratio *record.Estimate) {
	c.estimateDrift(1)
	c.drift, c.driftError = c.newTotal/c.baseTotal/ratio.Value, relativeError(ratio)
}

// estimateDrift finds how far the typical shared function moved, up to a
// factor of limit, and how much such functions scatter. A change in the code
// moves some functions; a change in the machine's speed moves them all.
func (c *comparison) estimateDrift(limit float64) {
	if !c.tested {
		return
	}
	c.scatter = minScatter
	witnesses := c.witnesses()
	if len(witnesses) == 0 {
		// Too few samples to ask the functions, so the whole change may be drift.
		if limit > 1 {
			c.drift, c.driftError = min(max(c.newTotal/c.baseTotal, 1/limit), limit), minScatter
		}
		return
	}
	// Every function has one vote, so that a single hot one cannot pass its
	// own change off as drift. A split vote goes to the side nearer no drift.
	middle := witnesses[len(witnesses)/2].logRatio
	if lower := witnesses[(len(witnesses)-1)/2].logRatio; math.Abs(lower) < math.Abs(middle) {
		middle = lower
	}
	c.scatter = scatter(witnesses, middle)
	if limit == 1 {
		return
	}
	var sum, weights float64
	for _, w := range witnesses {
		if variance := w.variance + square(c.scatter); square(w.logRatio-middle) < square(outlier)*variance {
			sum += w.logRatio / variance
			weights += 1 / variance
		}
	}
	c.drift, c.driftError = min(max(math.Exp(sum/weights), 1/limit), limit), math.Sqrt(1/weights)
}

// witnesses returns them in order of their ratios.
func (c *comparison) witnesses() []witness {
	var list []witness
	for _, key := range c.base.functions.ranked() {
		b, n := c.base.share(c.base.functions[key]), c.new.share(c.new.functions[key])
		if b*c.base.n >= minSamples && n*c.new.n >= minSamples {
			list = append(list, witness{math.Log(n * c.newTotal / (b * c.baseTotal)), 1/(b*c.base.n) + 1/(n*c.new.n)})
		}
	}
	slices.SortStableFunc(list, func(a, b witness) int { return cmp.Compare(a.logRatio, b.logRatio) })
	return list
}

// scatter returns the extra deviation that best explains how the witnesses lie
// about the middle. It fits a normal law, but no witness counts as further off
// than an outlier, so that one that really changed does not make the rest look noisy.
func scatter(witnesses []witness, middle float64) float64 {
	const step = 0.005
	best, lowest := minScatter, math.Inf(1)
	for s := minScatter; s <= maxScatter && len(witnesses) >= minWitnesses; s += step {
		var misfit float64
		for _, w := range witnesses {
			variance := w.variance + square(s)
			misfit += math.Log(variance) + min(square(w.logRatio-middle)/variance, square(outlier))
		}
		if misfit < lowest {
			best, lowest = s, misfit
		}
	}
	return best
}
