// Package stats turns samples into estimates. It is pure, and knows nothing of runs.
//
// A time is [Mean], and a ratio of two times is [Ratio]. Nothing else may estimate either.
// Samples in a block share their backends, so only blocks count as independent, or link layouts
// where those vary. Intervals are 95%, and symmetric in the logarithm, as a machine that slows down
// multiplies times. docs/method.md gives the reasons, and docs/accuracy.md how well this does.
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
	// Negligible is the relative change below which no result is called slower or faster.
	Negligible = 0.01
)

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

func logarithms(values []float64) []float64 {
	logs := make([]float64, len(values))
	for i, value := range values {
		logs[i] = math.Log(value)
	}
	return logs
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

// Sum adds values up.
func Sum[T ~int | ~int64 | ~float64](values []T) (total T) {
	for _, value := range values {
		total += value
	}
	return total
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
