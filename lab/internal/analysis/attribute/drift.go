package attribute

import (
	"fmt"
	"math"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

const (
	// maxDrift is the largest factor put down to a machine's changing speed.
	maxDrift = 2
	// notableDrift is the logarithm of the least drift worth a warning.
	notableDrift = 0.05
	// fewestStacks is what a function needs on each side to count as shared.
	fewestStacks = 15
	// outlier is how many standard deviations set a function apart from the rest.
	outlier = 3
	// fewestShared is how many it takes to measure their scatter.
	fewestShared = 6
	// minScatter and maxScatter bound comparison.scatter. Without the upper
	// bound, two profiles of different work would be taken for very noisy ones.
	minScatter, maxScatter = 0.03, 0.15
)

// sharedFunction is a function that both sides ran often enough to compare.
type sharedFunction struct {
	logRatio float64 // of new over base
	variance float64 // of logRatio, from sampling
}

// usePairing takes the new total from a ratio that was timed in shared rounds, which
// no drift has touched. Two times that were estimated apart could even have the other sign.
func (c *comparison) usePairing(ratio *record.Estimate) {
	c.ratio = ratio
	c.newTotal = c.baseTotal * ratio.Value
	c.driftError = relativeError(ratio)
	c.measureScatter()
}

// allowForDrift puts the common move of the shared functions, up to a factor
// of limit, down to cause. A change in the code moves some functions; a change
// in the machine's speed moves them all. totalsError is the relative standard
// error of the ratio of the totals. It returns what to tell the reader, if anything.
func (c *comparison) allowForDrift(limit, totalsError float64, cause string) []record.Diagnostic {
	if !c.tested {
		return nil
	}
	moved := c.newTotal / c.baseTotal
	what := "the total"
	c.driftError = minScatter
	if shared := c.measureScatter(); len(shared) > 0 {
		moved, c.driftError = commonMove(shared, c.scatter)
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
	return []record.Diagnostic{{
		Code: record.CommonMove,
		Text: fmt.Sprintf("%s moved by %+.0f%%; %s may be %s, and is not counted as a change",
			what, 100*(moved-1), part, cause),
		Fix: "to settle it, put both sides in one run of splab compare",
	}}
}

// measureScatter sets c.scatter, and returns the shared functions that it used.
func (c *comparison) measureScatter() []sharedFunction {
	shared := c.sharedFunctions()
	c.scatter = scatter(shared)
	return shared
}

// typicalMove gives every function one vote, so that a single hot one cannot pass
// its own change off as drift. A split vote goes to the side nearer no drift.
func typicalMove(shared []sharedFunction) float64 {
	moves := make([]float64, len(shared))
	for i, f := range shared {
		moves[i] = f.logRatio
	}
	lower, upper := stats.Middle(moves)
	if math.Abs(lower) < math.Abs(upper) {
		return lower
	}
	return upper
}

// commonMove averages the shared functions that agree with the median, and returns
// their factor and its relative standard error.
func commonMove(shared []sharedFunction, scatter float64) (factor, stderr float64) {
	var sum, weights float64
	middle := typicalMove(shared)
	for _, f := range shared {
		if variance := f.variance + square(scatter); square(f.logRatio-middle) < square(outlier)*variance {
			sum += f.logRatio / variance
			weights += 1 / variance
		}
	}
	return math.Exp(sum / weights), math.Sqrt(1 / weights)
}

func (c *comparison) sharedFunctions() []sharedFunction {
	var list []sharedFunction
	for _, key := range c.base.by[ByFunction].ranked() {
		b := c.base.share(c.base.by[ByFunction][key])
		n := c.new.share(c.new.by[ByFunction][key])
		if b*c.base.n >= fewestStacks && n*c.new.n >= fewestStacks {
			list = append(list, sharedFunction{
				logRatio: math.Log(n * c.newTotal / (b * c.baseTotal)),
				variance: 1/(b*c.base.n) + 1/(n*c.new.n),
			})
		}
	}
	return list
}

// scatter returns the extra deviation that best explains how the shared functions lie
// about the middle. It fits a normal law, but no function counts as further off
// than an outlier, so that one that really changed does not make the rest look noisy.
func scatter(shared []sharedFunction) float64 {
	const step = 0.005
	if len(shared) < fewestShared {
		return minScatter
	}
	middle := typicalMove(shared)
	best := minScatter
	lowest := math.Inf(1)
	for s := minScatter; s <= maxScatter; s += step {
		var misfit float64
		for _, f := range shared {
			variance := f.variance + square(s)
			misfit += math.Log(variance) + min(square(f.logRatio-middle)/variance, square(outlier))
		}
		if misfit < lowest {
			best = s
			lowest = misfit
		}
	}
	return best
}
