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
// at full speed does not. Whether a sample was is read from other results' samples just
// before and after it, so work that varies of its own accord keeps its typical time.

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
	for i, w := range all {
		// A result follows itself only from the end of one round to the start of the next.
		isCalm := func(step int) bool {
			for _, j := range []int{i + step, i + 2*step} {
				if j >= 0 && j < len(all) && all[j].result != w.result {
					return !all[j].slowed
				}
			}
			return false
		}
		if isCalm(-1) && isCalm(1) {
			calm[w.result] = append(calm[w.result], w.Sample)
		}
	}
	for i := range run.Results {
		result := &run.Results[i]
		// Throughput is checked against pgbench's own figure, which is over all of a run.
		if len(stats.Times(calm[i], 1)) < fewestCalmBlocks || result.Load != nil ||
			MedianSample(result)*result.Units > longestCalm {
			calm[i] = result.Samples
		}
	}
	return calm
}

// Slowed is by what fraction a result's time over all its samples is above the one that the run
// gives it, where that is enough to be missed by someone who checks it. Otherwise it is zero.
func Slowed(result *record.Result) float64 {
	const notable = 0.1
	overall := timesOf(result).Estimate()
	if overall == nil || result.NsPerUnit == nil || result.TimingMethod != record.Whole ||
		overall.Value < (1+notable)*result.Ns() {
		return 0
	}
	return overall.Value/result.Ns() - 1
}
