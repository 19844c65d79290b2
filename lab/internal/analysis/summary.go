package analysis

import (
	"math"
	"slices"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

func timesOf(result *record.Result) stats.Blocks { return stats.Times(result.Samples, result.Units) }

// pairedTimes are from the rounds that both were in.
func pairedTimes(base, result *record.Result) (own, bases stats.Blocks) {
	a, b := stats.Shared(result.Samples, base.Samples)
	return stats.Times(a, result.Units), stats.Times(b, base.Units)
}

// pairedRatio is nil if the two share too few rounds.
func pairedRatio(base, result *record.Result) *record.Estimate {
	return ratioOfSamples(base, result, base.Samples, result.Samples)
}

// ratioOfSamples is pairedRatio from any samples of the two.
func ratioOfSamples(base, result *record.Result, bases, own []record.Sample) *record.Estimate {
	own, bases = stats.Shared(own, bases)
	ratio := stats.Ratio(stats.Times(own, result.Units), stats.Times(bases, base.Units))
	if ratio != nil {
		*ratio = stats.AllowForSlices(*ratio, own, bases)
	}
	return ratio
}

// ownTime takes the lower of a sliced result's two times, as both err upwards: sliced samples
// refill the CPU's caches at each turn, and its whole ones are a new backend's first.
func ownTime(result *record.Result, samples, whole []record.Sample) *record.Estimate {
	time := stats.Times(samples, result.Units).Estimate()
	if wholeTime := stats.Times(whole, result.Units).Estimate(); time != nil && wholeTime != nil &&
		wholeTime.Value < time.Value {
		*time = stats.Recentre(*time, wholeTime.Value)
	}
	return time
}

// summarize gives each result its time, and its ratio and verdict if it has a baseline.
// whole has the whole samples of those that were sliced.
func summarize(run *record.Run, whole map[record.Key][]record.Sample) {
	calm := calmSamples(run)
	for i, key := range run.Keys() {
		run.Results[i].NsPerUnit = ownTime(&run.Results[i], calm[i], whole[key])
	}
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

// countLayouts replaces the number that was linked, as a short run gets through fewer.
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
	if run.Voids(base.Name) || run.Voids(result.Name) {
		return Paired{Ratio: ratio, Verdict: record.Unclear}, true
	}
	return Paired{Ratio: ratio, Verdict: stats.Judge(ratio)}, true
}

// addMethods says how each result was timed.
func addMethods(run *record.Run, timings record.Timings) {
	for i, key := range run.Keys() {
		result := &run.Results[i]
		result.TimingMethod = record.Whole
		if len(result.Samples) > 0 && result.Samples[0].SliceNs > 0 {
			result.TimingMethod = record.Sliced
		}
		result.NotSliced = timings.NotSliced[key]
		result.Rationed = timings.Rationed[key]
	}
	countLayouts(run)
	for _, c := range run.Contrasts() {
		base, result := run.Sides(c)
		result.WholeRatio = ratioOfSamples(base, result, timings.Whole[c.Base], timings.Whole[c.New])
	}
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
