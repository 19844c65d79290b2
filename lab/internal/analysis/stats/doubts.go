package stats

import (
	"math"

	moremath "github.com/aclements/go-moremath/stats"
)

// fewestToDoubt is the number of blocks below which no pattern can be told from chance.
const fewestToDoubt = 6

// MeanRatio returns the ratio of a's total time to b's, and whether it tells
// another story than typical, the ratio that Ratio gave. It does when a cost
// strikes only some samples. Noise strikes both sides, so it widens the error
// that the difference must exceed.
func MeanRatio(a, b Blocks, typical float64) (mean float64, differs bool) {
	var totalA, totalB float64
	for i := range a {
		totalA, totalB = totalA+sum(a[i]), totalB+sum(b[i])
	}
	mean = totalA / totalB
	if len(a) < fewestToDoubt {
		return mean, false
	}
	residuals := make([]float64, len(a))
	for i := range a {
		residuals[i] = (sum(a[i]) - mean*sum(b[i])) / totalA
	}
	standardError := moremath.StdDev(residuals) * math.Sqrt(float64(len(a)))
	// A single huge sample is its own error, yet is what a user most needs to hear of.
	gap := math.Abs(math.Log(mean / typical))
	return mean, gap > max(0.05, 2.5*standardError) || gap > math.Log(1.5)
}

// MeanExcess returns by what fraction the mean lies above the medians of the
// blocks. Unlike MeanRatio it needs no baseline, but it includes noise.
func (b Blocks) MeanExcess() float64 {
	var total, typical float64
	for _, block := range b {
		total, typical = total+sum(block), typical+Median(block)*float64(len(block))
	}
	return total/typical - 1
}

// Trend returns the last quarter of the blocks over the first, and whether the
// values moved that way steadily, as they do when a table grows. A machine
// whose speed jumps once gives a Kendall's tau of about a half at most.
func (b Blocks) Trend() (change float64, steady bool) {
	n := len(b)
	if n < fewestToDoubt {
		return 1, false
	}
	logs := b.logMedians()
	quarter := max(2, n/4)
	change = math.Exp(Median(logs[n-quarter:]) - Median(logs[:quarter]))
	var agree, pairs float64
	step := max(1, n/200) // a sample of the blocks is enough, and keeps the work linear
	for i := 0; i < n; i += step {
		for j := i + step; j < n; j += step {
			pairs++
			agree += math.Copysign(1, (logs[j]-logs[i])*(change-1))
		}
	}
	return change, agree/pairs > 0.75
}

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}
