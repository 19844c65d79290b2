package analysis

import (
	"cmp"
	"math"
	"slices"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

// A shared machine has a full speed and slower ones, and its share of each changes from run
// to run. A time over all samples follows that share. One over the samples that were taken
// at full speed does not. Whether a sample was is read from those just before and after it,
// never from itself, so work that varies of its own accord keeps its typical time.

const (
	// longestCalm is the sample in which the speed is as likely as not to change.
	longestCalm = 100e6 // ns
	// fewestCalmBlocks must remain, or the calm samples are too few to go by.
	fewestCalmBlocks = 8
)

// calmSamples has, for each result, the samples that its time is estimated from.
func calmSamples(run *record.Run) [][]record.Sample {
	type witness struct {
		record.Sample
		result int
		slowed bool
	}
	var all []witness
	for i := range run.Results {
		if samples := run.Results[i].Samples; len(samples) > 0 {
			quick := inOrder(samples).Quick()
			for _, s := range samples {
				all = append(all, witness{s, i, math.Log(float64(s.Ns)/quick) > stats.CalmWithin})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b witness) int { return cmp.Compare(a.At, b.At) })
	calm := make([][]record.Sample, len(run.Results))
	for i := 1; i < len(all)-1; i++ {
		if !all[i-1].slowed && !all[i+1].slowed {
			calm[all[i].result] = append(calm[all[i].result], all[i].Sample)
		}
	}
	for i := range run.Results {
		result := &run.Results[i]
		if len(stats.Times(calm[i], 1)) < fewestCalmBlocks || MedianSample(result)*result.Units > longestCalm {
			calm[i] = result.Samples
		}
	}
	return calm
}
