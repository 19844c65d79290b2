package attribute

import (
	"math"

	"splab/lab/internal/record"
)

// falseAlarms is the chance that a diff of two like profiles marks any row at all.
const falseAlarms = 0.01

// comparison holds what all rows of a diff share.
type comparison struct {
	base, new           noise
	baseTotal, newTotal float64 // in the diff's unit
	tested              bool    // sample counts are known
	shares              bool    // both totals are 1 by definition

	// drift is the factor by which code that did not change seems to have
	// moved, and driftError its relative standard error.
	drift, driftError float64
	// levelError is the relative standard error of both totals together. It
	// blurs the size of a change but not its sign.
	levelError float64
	// scatter is the relative standard deviation of an unchanged row from one
	// recording to the next, beyond sampling error.
	scatter float64
	// threshold is how many standard errors make a row significant.
	threshold float64
}

// setThreshold shares falseAlarms out among the rows tested (Bonferroni).
func (c *comparison) setThreshold(rows int) {
	c.threshold = math.Sqrt2 * math.Erfcinv(falseAlarms/float64(rows))
}

// compare tests one row. Either side may be nil.
func (c *comparison) compare(b, n *row) record.Change {
	baseShare, newShare := c.base.share(b), c.new.share(n)
	base, new := baseShare*c.baseTotal, newShare*c.newTotal
	if !c.tested {
		return c.change(base, new, 0)
	}
	// The side with few samples in a row cannot vouch for its own error, so
	// also work it out as if the row had not changed, and take the larger.
	scaled := c.baseTotal * c.drift
	pooled := (baseShare*c.base.n + newShare*c.new.n) / (c.base.n/scaled + c.new.n/c.newTotal)
	sampling := func(baseShare, newShare float64) float64 {
		return square(scaled)*c.base.sampling(baseShare) + square(c.newTotal)*c.new.sampling(newShare)
	}
	chance := max(sampling(baseShare, newShare), sampling(pooled/scaled, pooled/c.newTotal))
	// A few backends can agree by luck, so trust them no further than the typical row.
	seen := square(scaled)*c.base.between(b) + square(c.newTotal)*c.new.between(n)
	typical := square(c.scatter) * (square(base*c.drift) + square(new)) / 2
	return c.change(base, new, math.Sqrt(chance+max(seen, typical)+square(c.driftError*new)))
}

func (c *comparison) total() record.Change {
	stderr := c.driftError * c.newTotal
	if c.shares {
		stderr = 0
	}
	total := c.change(c.baseTotal, c.newTotal, stderr)
	total.Name = "total"
	return total
}

// change keeps the measured figures, and stretches their interval to hold the
// difference that is left once drift is taken out.
func (c *comparison) change(base, new, stderr float64) record.Change {
	delta := new - base
	change := record.Change{Base: base, New: new, Delta: record.Estimate{Value: delta, Low: delta, High: delta}}
	if !c.tested {
		return change
	}
	low, high := min(delta, new-base*c.drift), max(delta, new-base*c.drift)
	margin := z95 * math.Hypot(stderr, c.levelError*delta)
	change.Delta.Low, change.Delta.High = low-margin, high+margin
	needed := max(margin, c.threshold*stderr)
	change.Significant = low > needed || high < -needed
	return change
}
