package analysis

import "splab/lab/internal/record"

// Batched is the time per row at one batch size.
type Batched struct {
	Batch float64
	Time  record.Estimate
}

// FitBatches fits time = row + fetch/batch by least squares. It needs two batch sizes.
//
// With x = 1/batch, each coefficient is a weighted sum of the times:
//
//	fetch = Σ wᵢ·timeᵢ,  wᵢ = (xᵢ − x̄) / Σ(xⱼ − x̄)²
//	row   = Σ (1/n − x̄·wᵢ)·timeᵢ
//
// Its bounds are that sum with every time at whichever end of its interval is worse,
// which needs no independence.
func FitBatches(points []Batched) (row, fetch record.Estimate) {
	n := float64(len(points))
	var mean, spread float64
	for _, p := range points {
		mean += 1 / p.Batch / n
	}
	for _, p := range points {
		spread += (1/p.Batch - mean) * (1/p.Batch - mean)
	}
	add := func(sum *record.Estimate, weight float64, t record.Estimate) {
		sum.Value += weight * t.Value
		sum.Low += min(weight*t.Low, weight*t.High)
		sum.High += max(weight*t.Low, weight*t.High)
	}
	for _, p := range points {
		weight := (1/p.Batch - mean) / spread
		add(&fetch, weight, p.Time)
		add(&row, 1/n-mean*weight, p.Time)
	}
	return row, fetch
}
