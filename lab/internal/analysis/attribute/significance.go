package attribute

import (
	"math"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

const (
	// falseAlarms is the chance that a diff of two like profiles marks any
	// category, and again that it marks any function or caller.
	falseAlarms = 0.01
	// z99 is the threshold for drift, which is one error that all rows share.
	z99 = 2.575829
	// fewestTestable is how many stacks a row needs, on both sides together, to be significant at all.
	fewestTestable = 10
)

// comparison holds what all rows of a diff share.
type comparison struct {
	base, new           noise
	baseTotal, newTotal float64 // in the diff's unit
	tested              bool    // sample counts are known

	// drift is the factor by which code that did not change seems to have
	// moved, and driftError its relative standard error.
	drift, driftError float64
	// levelError is the relative standard error of both totals together. It
	// blurs the size of a change but not its sign.
	levelError float64
	// scatter is the relative standard deviation of an unchanged row from one
	// recording to the next, beyond sampling error.
	scatter float64
	// ratio is that of the totals, if they were timed in the same rounds.
	ratio *record.Estimate
}

// testable counts the rows that have enough samples to be significant at all,
// as only those can raise a false alarm (Tarone).
func (c *comparison) testable(by Label) int {
	rows := 0
	for key := range c.rows(by) {
		stacks := c.base.share(c.base.by[by][key])*c.base.n + c.new.share(c.new.by[by][key])*c.new.n
		if stacks >= fewestTestable {
			rows++
		}
	}
	return rows
}

// threshold returns how many standard errors make one of so many rows
// significant, by sharing falseAlarms out among them (Bonferroni).
func threshold(rows int) float64 {
	return math.Sqrt2 * math.Erfcinv(falseAlarms/float64(max(rows, 1)))
}

// compare tests one row. Either side may be nil.
func (c *comparison) compare(b, n *row, z float64) record.Change {
	baseShare := c.base.share(b)
	newShare := c.new.share(n)
	base := baseShare * c.baseTotal
	new := newShare * c.newTotal
	if !c.tested {
		return c.change(base, new, 0, z)
	}
	// The side with few samples in a row cannot vouch for its own error, so
	// also work it out as if the row had not changed, and take the larger.
	scaled := c.baseTotal * c.drift
	pooled := (baseShare*c.base.n + newShare*c.new.n) / (c.base.n/scaled + c.new.n/c.newTotal)
	sampling := func(baseShare, newShare float64) float64 {
		return square(scaled)*c.base.sampling(baseShare) + square(c.newTotal)*c.new.sampling(newShare)
	}
	chance := max(sampling(baseShare, newShare), sampling(pooled/scaled, pooled/c.newTotal))
	// A few backends can agree or differ by luck. So a row is at least as noisy
	// as the typical one, and noisier only if it shows well over what chance gives.
	seen := square(scaled)*c.base.between(b) + square(c.newTotal)*c.new.between(n) - chance/2
	typical := (square(c.scatterAt(baseShare)*base*c.drift) + square(c.scatterAt(newShare)*new)) / 2
	return c.change(base, new, math.Sqrt(chance+max(seen, typical)), z)
}

// scatterAt is the scatter of a row with that share. Where the totals were timed together, a row
// that is most of its profile, as an outer call is, can move only against the little that is left.
// A share p then has 1-p of the row's own luck, and as much of the rest's.
func (c *comparison) scatterAt(share float64) float64 {
	if c.ratio == nil {
		return c.scatter
	}
	return c.scatter * min(1, math.Sqrt2*(1-share))
}

func (c *comparison) total() record.Change {
	total := c.change(c.baseTotal, c.newTotal, 0, 0)
	total.Name = "total"
	if c.ratio == nil {
		return total
	}
	// The gap says what the ratio says: the same verdict, and the same side of zero.
	gap := total.Delta.Value
	total.Delta.Low = gap - c.blurred(c.baseTotal*(c.ratio.Value-c.ratio.Low), gap)
	total.Delta.High = gap + c.blurred(c.baseTotal*(c.ratio.High-c.ratio.Value), -gap)
	total.Significant = stats.Judge(*c.ratio).IsChange()
	return total
}

// change keeps the measured figures, and stretches their interval to hold the
// difference that is left once drift is taken out. stderr is the row's own.
func (c *comparison) change(base, new, stderr, z float64) record.Change {
	delta := new - base
	undrifted := new - base*c.drift
	change := record.Change{
		Base: base, New: new, Delta: record.Estimate{Value: delta, Low: delta, High: delta},
	}
	if !c.tested {
		return change
	}
	low := min(delta, undrifted)
	high := max(delta, undrifted)
	// Errors in time are factors: however large, they leave a cost positive.
	down := math.Hypot(z95*stderr, new*math.Expm1(-z95*c.driftError))
	up := math.Hypot(z95*stderr, new*math.Expm1(z95*c.driftError))
	change.Delta.Low = low - c.blurred(down, low)
	change.Delta.High = high + c.blurred(up, -high)

	needed := math.Hypot(z*stderr, min(base*c.drift, new)*math.Expm1(z99*c.driftError))
	change.Significant = low > max(needed, down) || -high > max(needed, up)
	return change
}

// blurred adds levelError to the margin below value, without carrying an
// interval that excludes zero across it.
func (c *comparison) blurred(margin, value float64) float64 {
	if value > 0 {
		return math.Hypot(margin, max(0, value-margin)*math.Expm1(-z95*c.levelError))
	}
	return math.Hypot(margin, value*math.Expm1(z95*c.levelError))
}
