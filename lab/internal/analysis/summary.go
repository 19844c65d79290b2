package analysis

import (
	"math"
	"slices"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

// addTimed gives a result its samples, and what follows from those alone.
func addTimed(result *record.Result, timed record.Timed) {
	result.Samples = append([]record.Sample{}, timed.Samples...) // JSON's null is no list
	result.TimingMethod = record.Whole
	if timed.Sliced {
		result.TimingMethod = record.Sliced
	}
	result.Unpinned = timed.Unpinned
	result.Rationed = timed.Rationed
	result.Restore = timed.Restore
	result.AnyTime = timed.AnyTime
	mean := asStopped(timed.AnyTime, stats.Mean(timed.Samples), timed.Samples)
	result.NsPerUnit = scaled(mean, 1/result.Units)
	result.PlainNsPerUnit = scaled(stats.MeanLike(timed.Plain, timed.Samples), 1/result.Units)
	result.Executions = int64(math.Round(stats.Executions(timed.Samples) + stats.Executions(timed.Plain)))
}

// asStopped gives an estimate from those samples the interval that suits how their timing ended.
func asStopped(anyTime bool, estimate *record.Estimate, samples []record.Sample) *record.Estimate {
	if !anyTime {
		return estimate
	}
	return stats.AtAnyTime(estimate, len(stats.Blocks(samples)))
}

// scaled is nil if the estimate is.
func scaled(estimate *record.Estimate, factor float64) *record.Estimate {
	if estimate == nil {
		return nil
	}
	return new(stats.Scale(*estimate, factor))
}

// pairedRatio is nil if the two share too few rounds.
func pairedRatio(base, result *record.Result) *record.Estimate {
	timed := func(r *record.Result) record.Timed {
		return record.Timed{Samples: r.Samples, AnyTime: r.AnyTime}
	}
	return ratioOfTimed(base, result, timed(base), timed(result))
}

// ratioOfTimed is pairedRatio from any timings of the two. Their shared rounds end when either's do.
func ratioOfTimed(base, result *record.Result, bases, own record.Timed) *record.Estimate {
	shared, _ := stats.Shared(own.Samples, bases.Samples)
	ratio := asStopped(own.AnyTime || bases.AnyTime, stats.Ratio(own.Samples, bases.Samples), shared)
	return scaled(ratio, base.Units/result.Units)
}

// summarize gives each result that has a baseline its ratio and its verdict.
func summarize(run *record.Run) {
	for _, c := range run.Contrasts() {
		base, result := run.Sides(c)
		result.Ratio = pairedRatio(base, result)
		if result.Ratio == nil {
			continue
		}
		result.Verdict = stats.Judge(*result.Ratio)
		// Its own samples have the machine's drift in them, which the ratio has not.
		time := stats.Recentre(*result.NsPerUnit, base.Ns()*result.Ratio.Value)
		result.NsPerUnit = &time
	}
}

// countLayouts replaces the number that was planned, as a short run gets through fewer.
func countLayouts(run *record.Run) {
	ran := map[int]bool{}
	for _, result := range run.Results {
		for _, sample := range result.Samples {
			ran[sample.Layout] = true
		}
	}
	run.Servers = slices.Clone(run.Servers)
	for i := range run.Servers {
		if len(ran) > 1 && run.Servers[i].Layouts > 1 {
			run.Servers[i].Layouts = len(ran)
		}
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
		if base.Verdict == record.Unclear { // perhaps for a reason that the interval does not show
			return Paired{Ratio: ratio, Verdict: record.Unclear}, true
		}
	default:
		paired := pairedRatio(base, result)
		if paired == nil {
			return Paired{}, false
		}
		ratio = stats.Recentre(*paired, result.Ns()/base.Ns())
	}
	if run.VoidsPair(base.Name, result.Name) {
		return Paired{Ratio: ratio, Verdict: record.Unclear}, true
	}
	return Paired{Ratio: ratio, Verdict: stats.Judge(ratio)}, true
}

// Widest returns the result with the widest interval, and its margin. Without any, that is infinite.
func Widest(run *record.Run) (name string, margin float64) {
	return widestOf(run, func(record.Result) bool { return true })
}

func widestOf(run *record.Run, counts func(record.Result) bool) (name string, widest float64) {
	for _, result := range run.Results {
		if margin, ok := marginOf(run, result); ok && counts(result) && (name == "" || margin > widest) {
			name = result.Name
			widest = margin
		}
	}
	if name == "" {
		return "", math.Inf(1)
	}
	return name, widest
}

// marginOf is that of a result's ratio, or of its time in a run that has no ratio.
func marginOf(run *record.Run, result record.Result) (margin float64, ok bool) {
	estimate := result.Ratio
	if !slices.ContainsFunc(run.Results, func(r record.Result) bool { return r.Ratio != nil }) {
		estimate = result.NsPerUnit
	}
	if estimate == nil {
		return 0, false
	}
	return stats.Margin(*estimate), true
}

// Imprecise lists the results whose margin is above precision.
func Imprecise(run *record.Run, precision float64) []record.Key {
	var keys []record.Key
	for i, key := range run.Keys() {
		if margin, ok := marginOf(run, run.Results[i]); ok && margin > precision {
			keys = append(keys, key)
		}
	}
	return keys
}

// Block is the samples that one backend gave, or one link layout.
type Block struct {
	Samples int
	// NsPerUnit is their mean.
	NsPerUnit float64
}

// Blocks reduces a result's samples to those figures that are independent of each other.
func Blocks(result *record.Result) []Block {
	var blocks []Block
	for _, block := range stats.Blocks(result.Samples) {
		blocks = append(blocks, Block{Samples: block.Samples, NsPerUnit: block.Ns / result.Units})
	}
	return blocks
}

// MedianSample is the median time per unit of a result that has samples.
func MedianSample(result *record.Result) float64 {
	return stats.MedianNs(result.Samples) / result.Units
}

// FirstStandsOut reports whether a result's first execution was far slower than the rest. Any new
// backend spends a millisecond or so on filling its catalog caches, which is no news.
func FirstStandsOut(result *record.Result) bool {
	const (
		factor   = 3
		leastGap = 2e6 // ns
	)
	return result.NsPerUnit != nil && result.FirstNsPerUnit > factor*result.Ns() &&
		(result.FirstNsPerUnit-result.Ns())*result.Units > leastGap
}

// RatioWithWakeUps gives a result's ratio in the plain check, if that is much nearer to 1 because both sides
// took longer there. For a short execution that is the time in which idle CPUs wake, which pgbench includes
// too.
func RatioWithWakeUps(run *record.Run, result *record.Result) (ratio float64, differs bool) {
	const (
		notable = 1.15
		longest = 1e6 // ns
	)
	base := BaselineOf(run, result)
	if base == nil || base.PlainNsPerUnit == nil || result.PlainNsPerUnit == nil ||
		!result.Verdict.IsChange() {
		return 0, false
	}
	ratio = result.PlainNsPerUnit.Value / base.PlainNsPerUnit.Value
	quicker, slower, moved := base, result, result.Ratio.Value/ratio
	if result.Verdict == record.Faster {
		quicker, slower, moved = result, base, 1/moved
	}
	missedRareCost := notable*slower.PlainNsPerUnit.Value < slower.Ns()
	return ratio, moved > notable && quicker.Ns()*quicker.Units < longest &&
		quicker.PlainNsPerUnit.Low > quicker.Ns() && !missedRareCost
}
