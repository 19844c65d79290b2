package stats

import (
	"math"
	"slices"

	moremath "github.com/aclements/go-moremath/stats"

	"splab/lab/internal/record"
)

// roundingError is above any variance that equal counts can have in floating point.
const roundingError = 1e-24

// CompareCounts compares repeats of one count on two servers. They are not
// paired, so the interval is Welch's, on logarithms. Exact counts give an
// interval with no width. A side with no repeats counts as zero. With a and b
// the squared standard errors of the two mean logarithms, of m and n repeats:
//
//	half width = t(ν) · √(a + b),  ν = (a + b)² / (a²/(m−1) + b²/(n−1))
func CompareCounts(base, next []float64) record.CountChange {
	base = orZero(base)
	next = orZero(next)
	if slices.Min(base) <= 0 || slices.Min(next) <= 0 {
		switch {
		case slices.Min(next) > slices.Max(base):
			return record.CountChange{Verdict: record.More}
		case slices.Max(next) < slices.Min(base):
			return record.CountChange{Verdict: record.Fewer}
		case slices.Max(base) == 0 && slices.Max(next) == 0:
			return record.CountChange{Verdict: record.Same}
		}
		return record.CountChange{Verdict: record.Unclear}
	}
	centre := math.Log(Median(next) / Median(base)) // as the counts that are shown are medians
	var half float64
	if a, b := logError(base), logError(next); a+b > roundingError {
		freedom := (a + b) * (a + b) / (a*a/float64(max(1, len(base)-1)) + b*b/float64(max(1, len(next)-1)))
		half = TQuantile(max(1, int(freedom))) * math.Sqrt(a+b)
	}
	ratio := fromLogs(centre, centre-half, centre+half)
	change := record.CountChange{Ratio: ratio, Verdict: Judge(*ratio)}
	switch change.Verdict {
	case record.Slower:
		change.Verdict = record.More
	case record.Faster:
		change.Verdict = record.Fewer
	}
	return change
}

func orZero(values []float64) []float64 {
	if len(values) == 0 {
		return []float64{0}
	}
	return values
}

// logError is the squared standard error of the values' mean logarithm.
func logError(values []float64) float64 {
	return moremath.Variance(logarithms(values)) / float64(len(values))
}
