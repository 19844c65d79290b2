package attribute

import (
	"cmp"
	"fmt"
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
	c.measureScatter()
	c.drift, c.driftError = c.newTotal/c.baseTotal/ratio.Value, relativeError(ratio)
}

// allowForDrift puts the common move of the shared functions, up to a factor
// of limit, down to cause. A change in the code moves some functions; a change
// in the machine's speed moves them all. totalsError is the relative standard
// error of the ratio of the totals. It returns what to tell the reader, if anything.
func (c *comparison) allowForDrift(limit, totalsError float64, cause string) []string {
	if !c.tested {
		return nil
	}
	moved, what := c.newTotal/c.baseTotal, "the total"
	c.driftError = minScatter
	if witnesses := c.measureScatter(); len(witnesses) > 0 {
		moved, c.driftError = commonMove(witnesses, c.scatter)
		what = "the typical shared function"
	}
	c.drift = min(max(moved, 1/limit), limit)
	if math.Abs(math.Log(moved)) < notableDrift {
		return nil
	}
	part := "that"
	if c.drift != moved {
		c.driftError = math.Hypot(c.driftError, totalsError)
		part = fmt.Sprintf("up to %+.0f%%", 100*(c.drift-1))
	}
	return []string{fmt.Sprintf("%s moved by %+.0f%%; %s may be %s, and is not counted as a change; "+
		"to settle it, put both sides in one run of splab compare", what, 100*(moved-1), part, cause)}
}

// measureScatter sets c.scatter, and returns the witnesses that it used.
func (c *comparison) measureScatter() []witness {
	witnesses := c.witnesses()
	c.scatter = scatter(witnesses)
	return witnesses
}

// median gives every function one vote, so that a single hot one cannot pass
// its own change off as drift. A split vote goes to the side nearer no drift.
func median(witnesses []witness) float64 {
	lower, upper := witnesses[(len(witnesses)-1)/2].logRatio, witnesses[len(witnesses)/2].logRatio
	if math.Abs(lower) < math.Abs(upper) {
		return lower
	}
	return upper
}

// commonMove averages the witnesses that agree with the median, and returns
// their factor and its relative standard error.
func commonMove(witnesses []witness, scatter float64) (factor, stderr float64) {
	var sum, weights float64
	middle := median(witnesses)
	for _, w := range witnesses {
		if variance := w.variance + square(scatter); square(w.logRatio-middle) < square(outlier)*variance {
			sum += w.logRatio / variance
			weights += 1 / variance
		}
	}
	return math.Exp(sum / weights), math.Sqrt(1 / weights)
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
func scatter(witnesses []witness) float64 {
	const step = 0.005
	if len(witnesses) < minWitnesses {
		return minScatter
	}
	middle, best, lowest := median(witnesses), minScatter, math.Inf(1)
	for s := minScatter; s <= maxScatter; s += step {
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
