package analysis

import (
	"math"
	"slices"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

func timesOf(result *record.Result) stats.Blocks { return stats.Times(result.Samples, result.Units) }

// summarize gives each result its time, and its ratio and verdict if it has a baseline.
func summarize(run *record.Run) {
	for i := range run.Results {
		run.Results[i].NsPerUnit = timesOf(&run.Results[i]).Estimate()
	}
	for _, c := range run.Contrasts() {
		base, result := run.Sides(c)
		result.Ratio = stats.Ratio(timesOf(result), timesOf(base))
		if result.Ratio == nil {
			continue
		}
		result.Verdict = stats.Judge(*result.Ratio)
		// Its own samples have the machine's drift in them, which the ratio has not.
		time := stats.Recentre(*result.NsPerUnit, base.Ns()*result.Ratio.Value)
		result.NsPerUnit = &time
	}
}

// Paired is one result's time over another's.
type Paired struct {
	Ratio   record.Estimate
	Verdict record.Verdict
}

// Pair compares any two results of a run, and reports whether they share enough rounds.
//
// Where they are a contrast, it gives the run's own figure. Otherwise the value is the
// quotient of their times, as estimates from different pairs do not multiply exactly,
// and the interval comes from their shared rounds.
func Pair(run *record.Run, base, result *record.Result) (Paired, bool) {
	var ratio record.Estimate
	switch {
	case base.NsPerUnit == nil || result.NsPerUnit == nil:
		return Paired{}, false
	case result.Baseline == base.Name && result.Ratio != nil:
		return Paired{Ratio: *result.Ratio, Verdict: result.Verdict}, true
	case base.Baseline == result.Name && base.Ratio != nil:
		ratio = base.Ratio.Reciprocal()
	case !slices.EqualFunc(base.Samples, result.Samples, sameRound):
		return Paired{}, false
	default:
		paired := stats.Ratio(timesOf(result), timesOf(base))
		if paired == nil {
			return Paired{}, false
		}
		ratio = stats.Recentre(*paired, result.Ns()/base.Ns())
	}
	if run.Voids(base.Name) || run.Voids(result.Name) {
		return Paired{Ratio: ratio, Verdict: record.Unclear}, true
	}
	return Paired{Ratio: ratio, Verdict: stats.Judge(ratio)}, true
}

func sameRound(a, b record.Sample) bool { return a.Block == b.Block && a.Round == b.Round }

// Widest returns the result with the widest interval, and its margin. Ratios are what
// counts, or times in a run that has no ratio. Without either, the margin is infinite.
func Widest(run *record.Run) (name string, margin float64) {
	for _, estimateOf := range []func(record.Result) *record.Estimate{
		func(r record.Result) *record.Estimate { return r.Ratio },
		func(r record.Result) *record.Estimate { return r.NsPerUnit },
	} {
		for _, result := range run.Results {
			if e := estimateOf(result); e != nil && (name == "" || stats.Margin(*e) > margin) {
				name = result.Name
				margin = stats.Margin(*e)
			}
		}
		if name != "" {
			return name, margin
		}
	}
	return "", math.Inf(1)
}

// Block is the samples that one backend gave.
type Block struct {
	Samples int
	// NsPerUnit is their median.
	NsPerUnit float64
}

// Blocks reduces a result's samples to those figures that are independent of each other.
func Blocks(result *record.Result) []Block {
	var blocks []Block
	for _, times := range timesOf(result) {
		blocks = append(blocks, Block{Samples: len(times), NsPerUnit: stats.Median(times)})
	}
	return blocks
}

// MedianSample is the median time per unit of a result that has samples.
func MedianSample(result *record.Result) float64 {
	return stats.Median(slices.Concat(timesOf(result)...))
}
