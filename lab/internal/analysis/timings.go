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
	// notableExcess is how far a mean must lie above the typical sample, without a baseline to tell by.
	notableExcess = 0.2
	// The logarithms of the least drift worth a warning. The machine's own drift is
	// not in a ratio, so less of that is telling.
	notableDrift      = 0.15
	notableRatioDrift = 0.05
)

// useRestore is the fix for work that changes from one sample to the next.
const useRestore = "if a variant changes its own data, use --restore on, or undo that with reset or --reset"

// timingDoubts returns what a summarized run's samples call for.
func timingDoubts(run *record.Run, timings record.Timings, precision float64) []record.Diagnostic {
	var means, drifts instances
	for i := range run.Results {
		if result := &run.Results[i]; result.NsPerUnit != nil {
			base := BaselineOf(run, result)
			if result.Load != nil {
				mean := timings.Served[run.KeyOf(result)].Mean
				checkExcess(&means, result, float64(mean)/(result.Ns()*result.Units)-1)
			} else {
				checkMean(&means, base, result)
			}
			checkDrift(&drifts, base, result)
		}
	}
	return slices.Concat(
		noise(run),
		means.diagnostic(record.MeanDiffers, "The mean tells another story than the typical sample: %s. "+
			"A cost that strikes only some samples, such as a checkpoint or a burst of other work, "+
			"is not in the figures",
			"see the raw samples"),
		drifts.diagnostic(record.Drift, "Samples drifted steadily through the run: %s", useRestore),
		missedPrecision(run, precision),
	)
}

// noise passes over a result that was given few rounds, if those were enough for a verdict or a screening.
func noise(run *record.Run) []record.Diagnostic {
	name, margin := widestOf(run, func(r record.Result) bool {
		if r.Ratio != nil && onlyScreened(run, &r) {
			return stats.Margin(*r.Ratio) > noisyScreening
		}
		return !r.Rationed || !r.Verdict.IsChange()
	})
	if name == "" || margin <= noisyMargin {
		return nil
	}
	fix := "quieten the machine or raise --time"
	result := run.Result(name)
	if blocks := len(timesOf(result)); blocks < len(inOrder(result.Samples)) {
		fix = fmt.Sprintf("only %d link layouts were timed, so raise --layouts and --time", blocks)
	} else if blocks < stats.FewestToDoubt {
		fix = fmt.Sprintf("only %d sets of backends were timed, so raise --time or make the samples shorter",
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

// inOrder is for figures that do not depend on the units.
func inOrder(samples []record.Sample) stats.Blocks { return stats.TimesInOrder(samples, 1) }

// checkMean and checkDrift take a nil base for a result that has none.
func checkMean(found *instances, base, result *record.Result) {
	if base != nil {
		typical := result.Ratio.Value
		own, bases := pairedTimes(base, result)
		if mean, differs := stats.MeanRatio(own, bases, typical); differs {
			found.add(result.Name, "is %#.3gx its baseline on average, but typically %#.3gx", mean, typical)
			return
		}
	}
	checkExcess(found, result, inOrder(result.Samples).MeanExcess())
}

func checkExcess(found *instances, result *record.Result, excess float64) {
	if excess > notableExcess {
		found.add(result.Name, "takes %.0f%% longer on average", 100*excess)
	}
}

func checkDrift(found *instances, base, result *record.Result) {
	if change, steady := inOrder(result.Samples).Trend(); steady &&
		math.Abs(math.Log(change)) > notableDrift {
		found.add(result.Name, "changed by %+.0f%%", 100*(change-1))
		return
	}
	if base == nil {
		return
	}
	own, bases := stats.Shared(result.Samples, base.Samples)
	if change, steady := inOrder(own).TrendAgainst(inOrder(bases)); steady &&
		math.Abs(math.Log(change)) > notableRatioDrift {
		found.add(result.Name, "changed by %+.0f%% against its baseline", 100*(change-1))
	}
}
