package stats

import (
	"math"
	"slices"

	moremath "github.com/aclements/go-moremath/stats"
)

// This file reads the machine's speed from the samples.

// CalmWithin is the log of the slowdown from Quick that does not yet show a busy machine.
const CalmWithin = 0.15

// Quick is a time from when the machine was at its full speed, if it was for a sixth of the samples.
func (b Blocks) Quick() float64 {
	times := slices.Sorted(slices.Values(slices.Concat(b...)))
	return times[len(times)/6]
}

// slowdowns has, for each round, the log of the slowdown beyond CalmWithin that both sides show
// in the rounds next to it. A round's own times play no part, as they make its ratio.
func slowdowns(a, b Blocks) Blocks {
	quickA := a.Quick()
	quickB := b.Quick()
	slowed := make(Blocks, len(a))
	for i := range a {
		slowed[i] = make([]float64, len(a[i]))
		for j := range a[i] {
			if len(a[i]) > 1 {
				common := min(around(a[i], j)-math.Log(quickA), around(b[i], j)-math.Log(quickB))
				slowed[i][j] = max(0, common-CalmWithin)
			}
		}
	}
	return slowed
}

// around is the mean log of the times next to that of round j.
func around(times []float64, j int) float64 {
	return moremath.Mean(logarithms(slices.Concat(times[max(0, j-1):j], times[j+1:min(len(times), j+2)])))
}

// sensitivity is how far the median log ratio of slowed rounds is from that of the others,
// less two standard errors.
func sensitivity(ratios, slowed Blocks) float64 {
	var calm, busy []float64
	for i := range ratios {
		for j, ratio := range ratios[i] {
			if slowed[i][j] > 0 {
				busy = append(busy, math.Log(ratio))
			} else {
				calm = append(calm, math.Log(ratio))
			}
		}
	}
	if calm == nil || busy == nil {
		return 0
	}
	chance := 2 * math.Hypot(errorOfMedian(calm), errorOfMedian(busy))
	return max(0, math.Abs(Median(busy)-Median(calm))-chance)
}

// errorOfMedian is its standard error, were the values normal.
func errorOfMedian(values []float64) float64 {
	const perDeviation = 1.4826 * 1.2533 // to a standard deviation, and from a mean's error to a median's
	return perDeviation * medianDeviation(values) / math.Sqrt(float64(len(values)))
}
