package stats

import (
	"math"
)

// FewestToDoubt is the number of blocks below which no pattern can be told from chance.
const FewestToDoubt = 6

const (
	// steadyTau is the least Kendall's tau of a steady change. A machine whose speed
	// jumps once gives about a half at most.
	steadyTau = 0.75
	// mostInTau is how many blocks are enough for tau, whose work is quadratic.
	mostInTau = 200
)

// Trend returns the last quarter of the values over the first, and whether the
// values moved that way steadily, as they do when a table grows.
func Trend(values []float64) (change float64, steady bool) {
	n := len(values)
	if n < FewestToDoubt {
		return 1, false
	}
	logs := logarithms(values)
	quarter := max(2, n/4)
	change = math.Exp(Median(logs[n-quarter:]) - Median(logs[:quarter]))
	var concordance, pairs float64
	step := max(1, n/mostInTau)
	for i := 0; i < n; i += step {
		for j := i + step; j < n; j += step {
			pairs++
			concordance += math.Copysign(1, (logs[j]-logs[i])*(change-1))
		}
	}
	return change, concordance/pairs > steadyTau
}
