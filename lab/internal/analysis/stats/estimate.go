// Package stats turns samples into estimates. It is pure, and knows nothing of runs.
//
// All work is on logarithms, as a machine that slows down multiplies times. Samples
// in a block share their backends, so only blocks count as independent, or link layouts
// where those vary. Intervals are 95%.
//
// A time is [Blocks.Estimate]. With x₁ ≤ … ≤ xₙ the blocks' median log times,
// g = ⌊0.2n⌋ (0 when n < 8) and h = n − 2g:
//
//	m = mean of x₍g+1₎ … x₍n−g₎
//	s = standard deviation of the x, once the g at each end are set to their neighbour
//	log time = m ± t(h−1) · s · √((n−1) / (h(h−1)))
//
// which is Tukey and McLaughlin's interval for a trimmed mean.
//
// A ratio of two times is [Ratio], and nothing else may estimate one. docs/method.md
// gives the reasons for these choices, and docs/accuracy.md how well they do.
package stats

import (
	"cmp"
	"math"
	"slices"

	moremath "github.com/aclements/go-moremath/stats"

	"splab/lab/internal/record"
)

const (
	confidence = 0.95
	// trim is the fraction of blocks that each end loses. A burst of noise or an
	// unlucky backend spoils a whole block, which its median cannot fix.
	trim = 0.2
	// fewestToTrim is the number of blocks below which trimming would
	// leave too little for an honest interval.
	fewestToTrim = 8
	// Negligible is the relative change below which no result is called slower or faster.
	Negligible = 0.01
)

// Blocks holds positive values, grouped so that the groups are independent.
type Blocks [][]float64

// Times gives each sample's nanoseconds per unit. The blocks of one link layout share its
// luck, so they count as one.
func Times(samples []record.Sample, units float64) Blocks {
	return grouped(samples, units, func(s record.Sample) int { return cmp.Or(-s.Layout, s.Block) })
}

// TimesInOrder is Times with every block apart, for following them through the run.
func TimesInOrder(samples []record.Sample, units float64) Blocks {
	return grouped(samples, units, func(s record.Sample) int { return s.Block })
}

func grouped(samples []record.Sample, units float64, groupOf func(record.Sample) int) Blocks {
	var blocks Blocks
	places := map[int]int{}
	for _, s := range samples {
		place, met := places[groupOf(s)]
		if !met {
			place = len(blocks)
			places[groupOf(s)] = place
			blocks = append(blocks, nil)
		}
		blocks[place] = append(blocks[place], float64(max(1, s.Ns))/units)
	}
	return blocks
}

// Shared keeps the samples of the rounds that both results were in.
func Shared(a, b []record.Sample) (inA, inB []record.Sample) {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].Round < b[0].Round:
			a = a[1:]
		case a[0].Round > b[0].Round:
			b = b[1:]
		default:
			inA = append(inA, a[0])
			inB = append(inB, b[0])
			a = a[1:]
			b = b[1:]
		}
	}
	return inA, inB
}

// over divides each of b's times by base's from the same round.
func (b Blocks) over(base Blocks) Blocks {
	ratios := make(Blocks, len(b))
	for i := range b {
		for j := range b[i] {
			ratios[i] = append(ratios[i], b[i][j]/base[i][j])
		}
	}
	return ratios
}

// logMedians reduces each block to one value.
func (b Blocks) logMedians() []float64 {
	medians := make([]float64, len(b))
	for i, block := range b {
		medians[i] = Median(logarithms(block))
	}
	return medians
}

func logarithms(values []float64) []float64 {
	logs := make([]float64, len(values))
	for i, value := range values {
		logs[i] = math.Log(value)
	}
	return logs
}

// Estimate returns the typical value with its interval. It is nil with fewer than two blocks.
func (b Blocks) Estimate() *record.Estimate {
	n := len(b)
	if n < 2 {
		return nil
	}
	logs := b.logMedians()
	slices.Sort(logs)
	cut := trimmed(n)
	kept := n - 2*cut
	centre := moremath.Mean(logs[cut : n-cut])
	for i := range cut {
		logs[i] = logs[cut]
		logs[n-1-i] = logs[n-1-cut]
	}
	standardError := math.Sqrt(moremath.Variance(logs) * float64(n-1) / float64(kept*(kept-1)))
	half := TQuantile(kept-1) * standardError
	return fromLogs(centre, centre-half, centre+half)
}

// trimmed is how many of n blocks each end loses.
func trimmed(n int) int {
	if n < fewestToTrim {
		return 0
	}
	return int(trim * float64(n))
}

func fromLogs(value, low, high float64) *record.Estimate {
	return &record.Estimate{Value: math.Exp(value), Low: math.Exp(low), High: math.Exp(high)}
}

// Recentre moves a positive estimate to a value that was derived in another way. The
// interval then holds both the old one and the same relative one about the new value,
// so it covers the truth whenever the old one did.
func Recentre(e record.Estimate, value float64) record.Estimate {
	moved := Scale(e, value/e.Value)
	return record.Estimate{
		Value: value, Low: min(e.Low, moved.Low, value), High: max(e.High, moved.High, value),
	}
}

// Scale multiplies an estimate by a positive factor that has no error.
func Scale(e record.Estimate, factor float64) record.Estimate {
	return record.Estimate{Value: e.Value * factor, Low: e.Low * factor, High: e.High * factor}
}

// Quotient divides one positive estimate by another that was measured apart from it.
func Quotient(a, b record.Estimate) record.Estimate {
	value := math.Log(a.Value / b.Value)
	below := math.Hypot(math.Log(a.Value/a.Low), math.Log(b.High/b.Value))
	above := math.Hypot(math.Log(a.High/a.Value), math.Log(b.Value/b.Low))
	return *fromLogs(value, value-below, value+above)
}

// TQuantile is how many standard errors a 95% interval reaches each way, by Student's t.
func TQuantile(freedom int) float64 {
	return moremath.InvCDF(moremath.TDist{V: float64(freedom)})((1 + confidence) / 2)
}

// Middle returns the two middle values, which are one and the same of an odd number.
// It leaves values as they are.
func Middle[T cmp.Ordered](values []T) (lower, upper T) {
	sorted := slices.Sorted(slices.Values(values))
	return sorted[(len(sorted)-1)/2], sorted[len(sorted)/2]
}

// Median is halfway between the middle values.
func Median[T ~int64 | ~float64](values []T) T {
	lower, upper := Middle(values)
	return (lower + upper) / 2
}

// Margin is the upper arm of an interval, relative to its value.
func Margin(e record.Estimate) float64 { return e.High/e.Value - 1 }

// Judge gives a ratio's verdict.
func Judge(ratio record.Estimate) record.Verdict {
	switch {
	case ratio.Low > 1 && ratio.Value > 1+Negligible:
		return record.Slower
	case ratio.High < 1 && ratio.Value < 1-Negligible:
		return record.Faster
	case ratio.Low >= 1-Negligible && ratio.High <= 1+Negligible:
		return record.Same
	}
	return record.Unclear
}
