package stats

import (
	"math"

	"splab/lab/internal/record"
)

// Sized is a positive time at a positive size.
type Sized struct {
	Size float64
	Time record.Estimate
}

// Exponent estimates the k of time = c·sizeᵏ. It takes two or more distinct sizes, in ascending order.
//
// The interval has the errors of the times. Each step from one size to the next also has an exponent of its
// own. If a step's interval lies wholly outside the fitted one, no one power describes the times: fits is
// then false, and the interval is widened to hold that step's.
func Exponent(points []Sized) (exponent record.Estimate, fits bool) {
	fitted := logSlope(points)
	exponent, fits = fitted, true
	for i := 1; i < len(points); i++ {
		if step := logSlope(points[i-1 : i+1]); step.Low > fitted.High || step.High < fitted.Low {
			exponent.Low, exponent.High = min(exponent.Low, step.Low), max(exponent.High, step.High)
			fits = false
		}
	}
	return exponent, fits
}

// logSlope fits a line to the logarithms by least squares. With x = log size, and with aᵢ the longer arm of
// the interval of log timeᵢ:
//
//	slope = Σ wᵢ·log timeᵢ,  wᵢ = (xᵢ − x̄) / Σ(xⱼ − x̄)²
//	arm   = √Σ(wᵢ·aᵢ)²
//
// A drift of the machine that strikes all sizes alike is in each aᵢ but not in the slope, so the arm errs on
// the long side.
func logSlope(points []Sized) record.Estimate {
	var mean, spread, slope, arm float64
	for _, p := range points {
		mean += math.Log(p.Size) / float64(len(points))
	}
	for _, p := range points {
		offset := math.Log(p.Size) - mean
		spread += offset * offset
	}
	for _, p := range points {
		weight := (math.Log(p.Size) - mean) / spread
		slope += weight * math.Log(p.Time.Value)
		arm = math.Hypot(arm, weight*math.Log(max(p.Time.High/p.Time.Value, p.Time.Value/p.Time.Low)))
	}
	return record.Estimate{Value: slope, Low: slope - arm, High: slope + arm}
}
