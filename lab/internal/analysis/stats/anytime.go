package stats

import (
	"math"

	"splab/lab/internal/record"
)

// FewestToSettle is the number of blocks from which an interval can be valid at any time.
const FewestToSettle = 4

// mixturePrecision is that of the normal prior on a mean's distance from its true value, in standard
// deviations. Any value gives valid intervals. This one makes them narrow for 5 to 30 blocks.
const mixturePrecision = 0.25

// anyTimeQuantile is how many standard errors an interval from n blocks must reach each way, if 95% of runs
// are to have the truth in all of their intervals at once, however long they go on.
//
// It is the confidence sequence for a normal mean of unknown variance (Lai, 1976; Wang and Ramdas, 2025).
// With r = c/(n+c) for the prior's precision c, a mean is ruled out once its t statistic gives
//
//	√r · ((n−1+t²) / (n−1+r·t²))^(n/2) ≥ 1/5%
func anyTimeQuantile(blocks int) float64 {
	n := float64(blocks)
	r := mixturePrecision / (n + mixturePrecision)
	k := math.Pow((1-confidence)*math.Sqrt(r), -2/n)
	return math.Sqrt((n - 1) * (k - 1) / (1 - k*r))
}

// AtAnyTime widens an interval from so many blocks, so that it holds even if the blocks' own figures decided
// when to stop. It leaves one from under FewestToSettle as it is, as no timing may stop for those.
func AtAnyTime(e *record.Estimate, blocks int) *record.Estimate {
	if e == nil || blocks < FewestToSettle {
		return e
	}
	wider := anyTimeQuantile(blocks) / TQuantile(blocks-1)
	centre := math.Log(e.Value)
	return fromLogs(centre, centre+wider*math.Log(e.Low/e.Value), centre+wider*math.Log(e.High/e.Value))
}

// Vast is the ratio beyond which nobody needs to know more than its first digit or two.
const Vast = 10

// DeservedMargin is how narrow a ratio's interval must be for more timing to be of no use to its reader.
// It is a part of the change, so that the verdict is also certain.
func DeservedMargin(ratio float64) float64 {
	const (
		partOfChange = 0.4
		usual        = 0.03
		partOfVast   = 0.04
	)
	change := math.Abs(math.Log(ratio))
	if change >= math.Log(Vast) {
		return partOfVast * change
	}
	return min(partOfChange*change, usual)
}
