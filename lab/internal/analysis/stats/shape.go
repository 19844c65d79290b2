package stats

import (
	"math"
	"slices"

	moremath "github.com/aclements/go-moremath/stats"
)

// This file looks for what a typical value hides: rare costs, and steady change.

// FewestToDoubt is the number of blocks below which no pattern can be told from chance.
const FewestToDoubt = 6

// The thresholds on the difference between the logarithms of a mean and a typical ratio.
const (
	leastMeanGap = 0.05
	// meanGapErrors is in standard errors.
	meanGapErrors = 2.5
	// sureMeanGap is log 1.5. A single huge sample is its own standard error, yet
	// is what a user most needs to hear of.
	sureMeanGap = 0.405
)

// MeanRatio returns the ratio of a's total time to b's, and whether it tells another
// story than typical, the value that Ratio gave. It does when a cost strikes only some
// samples. Noise strikes both sides, so it widens the error that the difference must
// exceed. With Aᵢ and Bᵢ the totals of block i, that relative error is
//
//	√n · sd((Aᵢ − mean · Bᵢ) / ΣA)
func MeanRatio(a, b Blocks, typical float64) (mean float64, differs bool) {
	totalA := sum(slices.Concat(a...))
	mean = totalA / sum(slices.Concat(b...))
	if len(a) < FewestToDoubt {
		return mean, false
	}
	residuals := make([]float64, len(a))
	for i := range a {
		residuals[i] = (sum(a[i]) - mean*sum(b[i])) / totalA
	}
	standardError := moremath.StdDev(residuals) * math.Sqrt(float64(len(a)))
	gap := math.Abs(math.Log(mean / typical))
	return mean, gap > max(leastMeanGap, meanGapErrors*standardError) || gap > sureMeanGap
}

// MeanExcess returns by what fraction the mean lies above the medians of the
// blocks. Unlike MeanRatio it needs no baseline, but it includes noise.
func (b Blocks) MeanExcess() float64 {
	var total, typical float64
	for _, block := range b {
		total += sum(block)
		typical += Median(block) * float64(len(block))
	}
	return total/typical - 1
}

const (
	// steadyTau is the least Kendall's tau of a steady change. A machine whose speed
	// jumps once gives about a half at most.
	steadyTau = 0.75
	// mostInTau is how many blocks are enough for tau, whose work is quadratic.
	mostInTau = 200
)

// Trend returns the last quarter of the blocks over the first, and whether the
// values moved that way steadily, as they do when a table grows.
func (b Blocks) Trend() (change float64, steady bool) {
	n := len(b)
	if n < FewestToDoubt {
		return 1, false
	}
	logs := b.logMedians()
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

// TrendAgainst is the Trend of b's times over base's from the same rounds.
func (b Blocks) TrendAgainst(base Blocks) (change float64, steady bool) { return b.over(base).Trend() }

func sum(values []float64) float64 { return moremath.Sample{Xs: values}.Sum() }
