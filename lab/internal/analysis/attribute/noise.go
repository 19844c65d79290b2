package attribute

import (
	"maps"
	"math"
	"slices"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

// z95 is how many standard errors a 95% interval reaches each way, by the normal law.
const z95 = 1.959964

// noise says how far a profile's shares are from what many more backends would give.
type noise struct {
	*totals
	// n is the number of equal stacks that would be as precise; zero when unknown.
	n        float64
	backends []int64
	// t is z95's counterpart for a variance between so few backends.
	t float64
}

func newNoise(t *totals) noise {
	n := noise{totals: t, backends: slices.Sorted(maps.Keys(t.all.byBackend))}
	if len(n.backends) > 1 {
		n.t = stats.TQuantile(len(n.backends) - 1)
	}
	if t.squares > 0 {
		n.n = t.all.weight * t.all.weight / t.squares
	}
	return n
}

// sampling returns the variance that chance alone gives a share. It adds two
// samples to each outcome (Agresti and Coull), or a share of 0 would be certain.
func (n noise) sampling(share float64) float64 {
	if n.n == 0 {
		return 0
	}
	p := (min(share, 1)*n.n + 2) / (n.n + 4)
	return p * (1 - p) / (n.n + 4)
}

// between returns the variance that differences between backends add to r's
// share, beyond what sampling explains.
func (n noise) between(r *row) float64 {
	k := float64(len(n.backends))
	if r == nil || k < 2 {
		return 0
	}
	share := n.share(r)
	var sum float64
	for _, b := range n.backends {
		sum += square((r.byBackend[b] - share*n.all.byBackend[b]) / n.all.weight)
	}
	return max(0, sum*k/(k-1)-n.sampling(share))
}

// margin returns half the width of the 95% interval of r's share.
func (n noise) margin(r *row) float64 {
	return math.Sqrt(square(z95)*n.sampling(n.share(r)) + square(n.t)*n.between(r))
}

// cost returns r's share of the time, or nil when no time is known.
func (n noise) cost(r *row, time *record.Estimate) *record.Estimate {
	if time == nil {
		return nil
	}
	share := n.share(r)
	value := share * time.Value
	sampled := n.margin(r) * time.Value
	return &record.Estimate{
		Value: value,
		Low:   max(0, value-math.Hypot(sampled, share*(time.Value-time.Low))),
		High:  value + math.Hypot(sampled, share*(time.High-time.Value)),
	}
}

// relativeError returns the standard error of e as a fraction of its value.
func relativeError(e *record.Estimate) float64 {
	if e.Value <= 0 || e.High <= e.Value {
		return 0
	}
	if e.Low > 0 {
		return math.Log(e.High/e.Low) / (2 * z95)
	}
	return math.Log(e.High/e.Value) / z95
}

func square(x float64) float64 { return x * x }
