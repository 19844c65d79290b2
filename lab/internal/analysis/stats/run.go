package stats

import (
	"fmt"
	"math"
	"strings"

	"splab/lab/internal/record"
)

// Summarize fills in each result's time, ratio and verdict from its samples.
func Summarize(run *record.Run) {
	for i := range run.Results {
		result := &run.Results[i]
		own, base := timesOf(run, result)
		result.NsPerUnit, result.Ratio, result.Verdict = own.Estimate(), nil, ""
		if base != nil {
			result.Ratio = Ratio(own, base)
		}
		if result.Ratio != nil {
			result.Verdict = Judge(*result.Ratio)
		}
	}
}

// timesOf gives a result's times, and its baseline's if it has one.
func timesOf(run *record.Run, result *record.Result) (own, base Blocks) {
	if baseline := run.Result(result.Baseline); baseline != nil {
		base = Times(baseline.Samples, baseline.Units)
	}
	return Times(result.Samples, result.Units), base
}

// Widest returns the summarized result with the widest interval, and its
// margin. Ratios are what counts, or times in a run that has no ratio.
func Widest(run *record.Run) (name string, margin float64) {
	for _, estimateOf := range []func(record.Result) *record.Estimate{
		func(r record.Result) *record.Estimate { return r.Ratio },
		func(r record.Result) *record.Estimate { return r.NsPerUnit },
	} {
		for _, result := range run.Results {
			if e := estimateOf(result); e != nil && (name == "" || Margin(*e) > margin) {
				name, margin = result.Name, Margin(*e)
			}
		}
		if name != "" {
			return name, margin
		}
	}
	return "", math.Inf(1)
}

// noisy is the margin above which a run is called noisy.
const noisy = 0.03

// Doubts returns the warnings that a summarized run's samples call for.
func Doubts(run *record.Run) []string {
	var doubts, means, drifts []string
	if name, margin := Widest(run); name != "" && margin > noisy {
		advice := "quieten the machine or raise --time"
		if run.Timing.Blocks < fewestToDoubt {
			advice = fmt.Sprintf("only %d blocks were timed, so raise --time or make the samples shorter", run.Timing.Blocks)
		}
		doubts = append(doubts, fmt.Sprintf("The timings are noisy: the widest interval, for %s, is ±%.1f%%; %s.", name, 100*margin, advice))
	}
	for i := range run.Results {
		result := &run.Results[i]
		if result.NsPerUnit == nil {
			continue
		}
		own, base := timesOf(run, result)
		if mean := meanDoubt(result, own, base); mean != "" {
			means = append(means, mean)
		}
		if drift := driftDoubt(result, own, base); drift != "" {
			drifts = append(drifts, drift)
		}
	}
	if means != nil {
		doubts = append(doubts, "The mean tells another story than the typical sample: "+someOf(means)+
			". A cost that strikes only some samples, such as a checkpoint or a burst of other work, is not in the figures; see the raw samples.")
	}
	if drifts != nil {
		doubts = append(doubts, "Samples drifted steadily through the run: "+someOf(drifts)+
			". If a variant changes its own data, undo that before each sample with reset or --reset.")
	}
	return doubts
}

func meanDoubt(result *record.Result, own, base Blocks) string {
	if result.Ratio != nil {
		if mean, differs := MeanRatio(own, base, result.Ratio.Value); differs {
			return fmt.Sprintf("%s is %.2fx its baseline on average, but typically %.2fx", result.Name, mean, result.Ratio.Value)
		}
	}
	if excess := own.MeanExcess(); excess > 0.2 {
		return fmt.Sprintf("%s takes %.0f%% longer on average", result.Name, 100*excess)
	}
	return ""
}

func driftDoubt(result *record.Result, own, base Blocks) string {
	if change, steady := own.Trend(); steady && math.Abs(math.Log(change)) > 0.15 {
		return fmt.Sprintf("%s changed by %+.0f%%", result.Name, 100*(change-1))
	}
	if base == nil {
		return ""
	}
	// The machine's own drift is not in the ratio, so less of it is telling.
	if change, steady := Ratios(own, base).Trend(); steady && math.Abs(math.Log(change)) > 0.05 {
		return fmt.Sprintf("%s changed by %+.0f%% against its baseline", result.Name, 100*(change-1))
	}
	return ""
}

func someOf(items []string) string {
	const most = 3
	if len(items) > most {
		return fmt.Sprintf("%s; and %d more", strings.Join(items[:most], "; "), len(items)-most)
	}
	return strings.Join(items, "; ")
}
