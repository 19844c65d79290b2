// Package stats turns raw samples into estimates and doubts. It is pure.
// docs/method.md explains the method.
package stats

import (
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
	// negligible is the relative change below which no result is called slower or faster.
	negligible = 0.01
)

// Blocks holds positive values, grouped by the block that gave them. Values in
// a block share backends, so only whole blocks count as independent.
type Blocks [][]float64

// Times gives each sample's nanoseconds per unit.
func Times(samples []record.Sample, units float64) Blocks {
	var blocks Blocks
	for i, s := range samples {
		if i == 0 || s.Block != samples[i-1].Block {
			blocks = append(blocks, nil)
		}
		blocks[len(blocks)-1] = append(blocks[len(blocks)-1], float64(max(1, s.Ns))/units)
	}
	return blocks
}

// Ratios divides each of a's times by b's from the same round. Both must come
// from the same rounds.
func Ratios(a, b Blocks) Blocks {
	ratios := make(Blocks, len(a))
	for i := range a {
		for j := range a[i] {
			ratios[i] = append(ratios[i], a[i][j]/b[i][j])
		}
	}
	return ratios
}

// logMedians reduces each block to one value.
func (b Blocks) logMedians() []float64 {
	medians := make([]float64, len(b))
	for i, block := range b {
		logs := make([]float64, len(block))
		for j, value := range block {
			logs[j] = math.Log(value)
		}
		medians[i] = Median(logs)
	}
	return medians
}

// Estimate returns the typical value with its interval: the trimmed mean of
// the blocks' log medians, with Tukey and McLaughlin's t interval. It is nil
// with fewer than two blocks.
func (b Blocks) Estimate() *record.Estimate {
	n := len(b)
	if n < 2 {
		return nil
	}
	logs := b.logMedians()
	slices.Sort(logs)
	cut := 0
	if n >= fewestToTrim {
		cut = int(trim * float64(n))
	}
	kept := n - 2*cut
	centre := moremath.Mean(logs[cut : n-cut])
	for i := range cut {
		logs[i], logs[n-1-i] = logs[cut], logs[n-1-cut]
	}
	standardError := math.Sqrt(moremath.Variance(logs) * float64(n-1) / float64(kept*(kept-1)))
	half := tQuantile(kept-1) * standardError
	return &record.Estimate{Value: math.Exp(centre), Low: math.Exp(centre - half), High: math.Exp(centre + half)}
}

func tQuantile(freedom int) float64 {
	return moremath.InvCDF(moremath.TDist{V: float64(freedom)})((1 + confidence) / 2)
}

// Median leaves values as they are.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Margin is the larger half of an interval, relative to its value.
func Margin(e record.Estimate) float64 { return e.High/e.Value - 1 }

// Judge gives a ratio's verdict.
func Judge(ratio record.Estimate) record.Verdict {
	switch {
	case ratio.Low > 1 && ratio.Value > 1+negligible:
		return record.Slower
	case ratio.High < 1 && ratio.Value < 1-negligible:
		return record.Faster
	case ratio.Low >= 1-negligible && ratio.High <= 1+negligible:
		return record.Same
	}
	return record.Unclear
}
