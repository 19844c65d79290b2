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

// StacksWanted gives the size of profile that shows each result's leading causes.
//
// A category that has a share p of a profile with n stacks has a standard error of √(p(1−p)/n) times that
// result's time. The errors of both sides together must leave a small part of their gap in doubt.
func StacksWanted(run *record.Run) map[record.Key]int {
	const (
		// The fewest stacks give each share of a result to within 5 points, and lone stacks to within 3.
		fewest, lone = 400, 1000
		// The most stacks give a share of a quarter to within a tenth of itself, even though backends differ.
		// They also show a function that takes 1% on one side only. To split a gap of a few percent by
		// category would take minutes.
		most = 3000
		// variance is p(1−p) for a large category.
		variance  = 0.2
		errors    = 1.96
		partOfGap = 0.2
	)
	wanted := map[record.Key]int{}
	for i, key := range run.Keys() {
		wanted[key] = fewest
		if result := &run.Results[i]; key.Variant == run.Focus {
			wanted[key] = most
		} else if result.Baseline == "" && !run.IsBaseline(result) {
			wanted[key] = lone
		}
	}
	for _, c := range run.Contrasts() {
		base, result := run.Sides(c)
		if !result.Verdict.IsChange() {
			continue
		}
		// The fewest stacks in all are needed if each side has them in proportion to its time.
		allowed := partOfGap * (result.Ns() - base.Ns()) / errors
		perNs := variance * (base.Ns() + result.Ns()) / (allowed * allowed)
		wanted[c.Base] = max(wanted[c.Base], int(min(most, perNs*base.Ns())))
		wanted[c.New] = max(wanted[c.New], int(min(most, perNs*result.Ns())))
	}
	return wanted
}
