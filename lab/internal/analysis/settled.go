package analysis

import (
	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

// loneMargin is narrow enough for a time that is compared with nothing. The machine's speed drifts by more
// than that from one run to the next.
const loneMargin = 0.05

// deservedMargin is that which a result's ratio, or else its time, must have for its timing to be settled.
func deservedMargin(result *record.Result) float64 {
	if result.Ratio == nil {
		return loneMargin
	}
	return stats.DeservedMargin(result.Ratio.Value)
}

// Unsettled lists the results of which more samples could change what the report says. It may also list
// baselines, which are timed only for the sake of others.
func Unsettled(run *record.Run) (keys []record.Key) {
	for i, key := range run.Keys() {
		if !isSettled(run, &run.Results[i]) {
			keys = append(keys, key)
		}
	}
	return keys
}

func isSettled(run *record.Run, result *record.Result) bool {
	switch {
	case len(stats.Blocks(result.Samples)) < stats.FewestToSettle: // which counts link layouts, if they vary
		return false
	case result.Baseline == "":
		return stats.Margin(*result.NsPerUnit) <= deservedMargin(result)
	case result.Ratio == nil:
		return false
	case stats.Judge(*result.Ratio) == record.Same:
		return true
	}
	hasVerdict := result.Verdict.IsChange() || run.Voided(result)
	return hasVerdict && stats.Margin(*result.Ratio) <= deservedMargin(result)
}
