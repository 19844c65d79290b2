package analysis

import (
	"fmt"
	"math"
	"slices"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

const (
	// noisyMargin is the margin above which a run is called noisy.
	noisyMargin = 0.03
	// noisyScreening is that for a survey's screening, which would then miss a large change.
	noisyScreening = 0.1
	// The logarithms of the least drift worth a warning. The machine's own drift is
	// not in a ratio, so less of that is telling.
	notableDrift      = 0.15
	notableRatioDrift = 0.05
)

// useRestore is the fix for work that changes from one sample to the next.
const useRestore = "if a variant changes its own data, use --restore on, or undo that with reset or --reset"

// timingDoubts returns what a summarized run's samples call for.
func timingDoubts(run *record.Run, timings record.Timings, precision float64) []record.Diagnostic {
	var drifts, plain instances
	for i, key := range run.Keys() {
		result := &run.Results[i]
		if result.NsPerUnit == nil {
			continue
		}
		checkDrift(&drifts, BaselineOf(run, result), result)
		if timed := timings.Of[key]; timed.PlainDiffers {
			plain.add(result.Name, "took %.2fx its time when it ran alone",
				stats.MeanNs(timed.Plain)/stats.MeanNs(timed.Samples))
		}
	}
	return slices.Concat(
		voiding(plain.diagnostic(record.PlainDiffers,
			"A plain run on one connection disagrees with the samples, so there is no verdict: %s",
			"the results may affect each other, as through shared buffers, so time each in a run of its own"),
			true),
		noise(run),
		drifts.diagnostic(record.Drift, "Samples drifted steadily through the run: %s", useRestore),
		missedPrecision(run, precision),
	)
}

// noise passes over a result that is as precise as its size deserves. It does the same for one that was
// given few rounds, if those were enough for a verdict or a screening.
func noise(run *record.Run) []record.Diagnostic {
	name, margin := widestOf(run, func(r record.Result) bool {
		if r.Ratio != nil && onlyScreened(run, &r) {
			return stats.Margin(*r.Ratio) > noisyScreening
		}
		if margin, _ := marginOf(run, r); margin <= deservedMargin(&r) {
			return false
		}
		return !r.Rationed || !r.Verdict.IsChange()
	})
	if name == "" || margin <= noisyMargin {
		return nil
	}
	fix := "quieten the machine or raise --time"
	result := run.Result(name)
	if blocks := len(stats.Blocks(result.Samples)); blocks < len(stats.BlocksInOrder(result.Samples)) {
		fix = fmt.Sprintf("only %d link layouts were timed, so raise --layouts and --time", blocks)
	} else if blocks < stats.FewestToDoubt {
		fix = fmt.Sprintf("only %d sets of backends were timed, so raise --time or give the SQL less work",
			blocks)
	}
	what := "time"
	if result.Ratio != nil {
		what = "ratio"
	}
	text := fmt.Sprintf("The timings are noisy: the %s of %s is known only to ±%.1f%%",
		what, name, 100*margin)
	return []record.Diagnostic{{Code: record.Noisy, Results: []string{name}, Text: text, Fix: fix}}
}

func missedPrecision(run *record.Run, precision float64) []record.Diagnostic {
	name, margin := Widest(run)
	if precision == 0 || margin <= precision || run.Timing.StoppedBy != record.ByBudget {
		return nil
	}
	text := fmt.Sprintf("The budget ran out before the precision was reached: %s is at ±%.2g%%",
		name, 100*margin)
	return []record.Diagnostic{
		{Code: record.PrecisionMissed, Results: []string{name}, Text: text, Fix: "raise --time"},
	}
}

// timesInOrder has the mean time of each block.
func timesInOrder(samples []record.Sample) []float64 {
	var times []float64
	for _, block := range stats.BlocksInOrder(samples) {
		times = append(times, block.Ns)
	}
	return times
}

// checkDrift takes a nil base for a result that has none.
func checkDrift(found *instances, base, result *record.Result) {
	change, steady := stats.Trend(timesInOrder(result.Samples))
	if steady && math.Abs(math.Log(change)) > notableDrift {
		found.add(result.Name, "changed by %+.0f%%", 100*(change-1))
		return
	}
	if base == nil {
		return
	}
	own, bases := stats.Shared(result.Samples, base.Samples)
	ratios := timesInOrder(own)
	for i, time := range timesInOrder(bases) {
		ratios[i] /= time
	}
	if change, steady := stats.Trend(ratios); steady && math.Abs(math.Log(change)) > notableRatioDrift {
		found.add(result.Name, "changed by %+.0f%% against its baseline", 100*(change-1))
	}
}
