package stats

import (
	"cmp"
	"math"
	"slices"

	moremath "github.com/aclements/go-moremath/stats"

	"splab/lab/internal/record"
)

// resolution keeps an interval with no width from dividing by zero.
const resolution = 1e-7

// Chance is how often a true ratio of 1 would give one at least so far from it: the p-value.
// It reads the standard error from the arm of the interval that points to 1, so that it
// is below 5% just when the interval, from so many blocks, excludes 1.
func Chance(ratio record.Estimate, blocks int) float64 {
	freedom := blocks - 1
	arm := math.Log(ratio.Value / ratio.Low)
	if ratio.Value < 1 {
		arm = math.Log(ratio.High / ratio.Value)
	}
	t := TQuantile(freedom) * math.Abs(math.Log(ratio.Value)) / max(arm, resolution)
	return 2 * moremath.TDist{V: float64(freedom)}.CDF(-t)
}

// StandOut reports which of several p-values are too small for chance, by Holm's method:
// the chance that any of them is wrongly among those is at most 5%. The smallest of m must
// be below 5% / m, the next below 5% / (m − 1), and so on until one is not.
func StandOut(chances []float64) []bool {
	order := make([]int, len(chances))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(chances[a], chances[b]) })
	standOut := make([]bool, len(chances))
	for rank, i := range order {
		if chances[i] > (1-confidence)/float64(len(chances)-rank) {
			break
		}
		standOut[i] = true
	}
	return standOut
}
