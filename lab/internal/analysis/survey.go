package analysis

import (
	"maps"
	"math"
	"slices"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

// Among dozens of workloads, some look changed by chance, and none has many samples. So a survey
// first screens them all, only to pick suspects. Those are timed afresh, and judged on the fresh
// samples alone. The luck that picked a suspect is then not in its figure, and its verdict has to
// stand out among the few suspects, not among all workloads.

// suspectBelow is lax, as a false suspect costs only time, and a missed one is never found.
const suspectBelow = 0.1

// Suspects gives the results to time afresh after a survey's screening, with their baselines.
func Suspects(run *record.Run) []record.Key {
	return withOtherBuilds(run, func(result *record.Result) bool {
		return result.Ratio != nil && !run.Voided(result) &&
			math.Abs(result.Ratio.Value-1) > stats.Negligible && chanceOf(run, result) < suspectBelow
	})
}

// Changed gives the results that are slower or faster, with their baselines.
func Changed(run *record.Run) []record.Key {
	return withOtherBuilds(run, func(result *record.Result) bool { return result.Verdict.IsChange() })
}

// withOtherBuilds keeps a workload's results together, since they share a baseline's samples.
func withOtherBuilds(run *record.Run, wanted func(*record.Result) bool) []record.Key {
	workloads := map[record.Key]bool{}
	for i, key := range run.Keys() {
		if wanted(&run.Results[i]) {
			workloads[key.OnAnyBuild()] = true
		}
	}
	return slices.DeleteFunc(run.Keys(), func(key record.Key) bool { return !workloads[key.OnAnyBuild()] })
}

// onlyScreened reports whether a result with a ratio is one of a survey's that was not timed afresh.
func onlyScreened(run *record.Run, result *record.Result) bool {
	return run.Survey && result.ScreeningRatio == nil
}

// withConfirmation gives the suspects their fresh samples in place of the first ones, as if one pass
// had gone on. It names those results. Fresh samples that are too few for an interval are left out.
func withConfirmation(screening, fresh record.Timings) (all record.Timings, confirmed []record.Key) {
	if fresh.Timing.Blocks < 2 {
		return screening, nil
	}
	return screening.Then(fresh), slices.Collect(maps.Keys(fresh.Of))
}

// judgeSurvey leaves a change its verdict only if the fresh samples showed what the screening had.
// Their whole interval must also be beyond what is negligible: a server can have a little luck that
// lasts through every restart, and a screening picks out the workloads that it has struck.
func judgeSurvey(run *record.Run, screening record.Timings, confirmed []record.Key) {
	if !run.Survey {
		return
	}
	for _, c := range run.Contrasts() {
		base, result := run.Sides(c)
		if slices.Contains(confirmed, c.New) {
			timed := screening.Of
			result.ScreeningRatio = ratioOfTimed(base, result, timed[c.Base], timed[c.New])
		}
		if result.Verdict.IsChange() && !confirms(*result.Ratio, result.ScreeningRatio) {
			result.Verdict = record.Unclear
		}
	}
}

func confirms(fresh record.Estimate, screened *record.Estimate) bool {
	switch {
	case screened == nil:
		return false
	case screened.Value > 1:
		return fresh.Low > 1+stats.Negligible
	}
	return fresh.High < 1-stats.Negligible
}
