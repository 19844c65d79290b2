package analysis

import (
	"cmp"
	"math"
	"slices"

	"splab/lab/internal/record"
)

// Findings is what a run shows, in order of importance and without words. The
// results point into the run.
type Findings struct {
	// Alerts must be read before any figure: they void a verdict, or change what it is about.
	Alerts []record.Diagnostic
	// Ladder is all the results: the slowest first, or with several builds or a
	// sweep, by variant, point and build.
	Ladder []*record.Result
	// Compared are those that have a ratio, the most interesting first.
	Compared []*record.Result
	// Focus is the result to explain first. It is nil only without results.
	Focus *record.Result
	// Cause is that of the Focus.
	Cause Cause

	// Changes are the slower and faster results that are worth a sentence each, the
	// most interesting first.
	Changes []*record.Result
	// WorstLoss and BestWin are nil if no result is slower, or faster.
	WorstLoss, BestWin *record.Result
	// Same and Unclear are in the ladder's order. A voided result is in neither.
	Same, Unclear []*record.Result

	// Series are those of a sweep, the most sensitive to it first.
	Series []Series
	// CountIsNews says that no time clearly changed, but the count that the experiment
	// is chiefly about did, and by a lot.
	CountIsNews bool
}

// Find ranks a run's results.
func Find(run *record.Run) Findings {
	f := Findings{Ladder: ladder(run)}
	for _, d := range run.Diagnostics {
		if d.Voids || policies[d.Code].opens {
			f.Alerts = append(f.Alerts, d)
		}
	}
	for _, result := range f.Ladder {
		if BaselineOf(run, result) == nil {
			continue
		}
		f.Compared = append(f.Compared, result)
		switch {
		case result.Verdict == record.Same:
			f.Same = append(f.Same, result)
		case !result.Verdict.IsChange() && !run.Voided(result):
			f.Unclear = append(f.Unclear, result)
		}
	}
	slices.SortStableFunc(f.Compared, func(a, b *record.Result) int { return byInterest(run, b, a) })
	if len(f.Compared) > 0 {
		f.Focus = f.Compared[0]
	} else if len(f.Ladder) > 0 {
		f.Focus = slices.MaxFunc(f.Ladder, func(a, b *record.Result) int { return byInterest(run, a, b) })
	}
	changed := slices.DeleteFunc(slices.Clone(f.Compared), func(r *record.Result) bool {
		return !r.Verdict.IsChange()
	})
	if f.Focus != nil {
		f.Cause = CauseOf(run, f.Focus)
	}
	f.WorstLoss, f.BestWin = extremes(run, changed)
	f.Changes = f.worthTelling(run, changed)
	f.Series = sweepSeries(run, f.Ladder)
	f.CountIsNews = len(changed) == 0 && chiefCountChanged(run)
	return f
}

// BaselineOf is what result was compared with, or nil if there is no comparison to report.
func BaselineOf(run *record.Run, result *record.Result) *record.Result {
	base := run.Result(result.Baseline)
	if base == nil || result.Ratio == nil || result.NsPerUnit == nil || base.NsPerUnit == nil {
		return nil
	}
	return base
}

func ladder(run *record.Run) []*record.Result {
	var results []*record.Result
	var variants, builds []string
	for i := range run.Results {
		results = append(results, &run.Results[i])
		variants = append(variants, run.Results[i].Variant)
	}
	for _, s := range run.Servers {
		builds = append(builds, s.Name)
	}
	byPoint := pointOrder(run)
	slices.SortStableFunc(results, func(a, b *record.Result) int {
		if run.Axis() == record.Variants && len(run.Swept) == 0 {
			return cmp.Compare(b.Ns(), a.Ns())
		}
		return cmp.Or(byPlace(variants, a.Variant, b.Variant), byPoint(a, b),
			byPlace(builds, a.Server, b.Server))
	})
	return results
}

// byPlace orders two names as a list first has them.
func byPlace(list []string, a, b string) int { return slices.Index(list, a) - slices.Index(list, b) }

// byInterest orders results by how much they deserve explaining: the experiment's
// focus, then clear differences, then the size of the difference. Across builds a
// regression comes first, as a patch is judged by its worst case, and then a win.
func byInterest(run *record.Run, a, b *record.Result) int {
	chosen := byTruth(a.Variant == run.Focus, b.Variant == run.Focus)
	changed := byTruth(a.Verdict.IsChange(), b.Verdict.IsChange())
	factor := cmp.Compare(math.Abs(math.Log(ratioOf(a))), math.Abs(math.Log(ratioOf(b))))
	size := cmp.Or(factor, cmp.Compare(a.Ns(), b.Ns()))
	if run.Axis() == record.Builds {
		regressed := byTruth(a.Verdict == record.Slower, b.Verdict == record.Slower)
		if a.Verdict.IsChange() {
			return cmp.Or(regressed, changed, size)
		}
		return cmp.Or(changed, chosen, size)
	}
	// The gap in time, not in ratio: of 3x and 0.2x, 3x has more to explain.
	gap := cmp.Compare(math.Abs(ratioOf(a)-1), math.Abs(ratioOf(b)-1))
	return cmp.Or(chosen, changed, gap, size)
}

func byTruth(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// ratioOf is 1 for a result that has none.
func ratioOf(result *record.Result) float64 {
	if result.Ratio == nil {
		return 1
	}
	return result.Ratio.Value
}

// How many changes get a sentence each.
const (
	mostChangedBuilds   = 12
	mostChangedVariants = 3
)

// worthTelling picks from results in order of interest. Across builds each change is
// news. Between variants the ladder has them all, so the first, and the two ends of
// the ladder, are enough.
func (f Findings) worthTelling(run *record.Run, changed []*record.Result) []*record.Result {
	if run.Axis() == record.Builds {
		return changed[:min(len(changed), mostChangedBuilds)]
	}
	if len(changed) == 0 || len(changed) <= mostChangedVariants && len(run.Swept) == 0 {
		return changed
	}
	told := []*record.Result{changed[0]}
	for _, end := range []*record.Result{f.WorstLoss, f.BestWin} {
		if end != nil && end != told[0] {
			told = append(told, end)
		}
	}
	return told
}

func extremes(run *record.Run, changed []*record.Result) (worstLoss, bestWin *record.Result) {
	for _, result := range changed {
		switch ratio := result.Ratio.Value; {
		case HasOtherLoad(run, result):
		case result.Verdict == record.Slower && (worstLoss == nil || ratio > worstLoss.Ratio.Value):
			worstLoss = result
		case result.Verdict == record.Faster && (bestWin == nil || ratio < bestWin.Ratio.Value):
			bestWin = result
		}
	}
	return worstLoss, bestWin
}

// LargestChange is the most that the intervals of some results allow, either way, rounded up to a whole
// percent. It also reports whether that is small enough to be an answer in itself.
func LargestChange(results ...*record.Result) (change float64, isSmall bool) {
	const small, rounding = 0.05, 1e-9
	for _, result := range results {
		change = max(change, result.Ratio.High-1, 1-result.Ratio.Low)
	}
	change = max(1, math.Ceil(100*change-rounding)) / 100
	return change, change <= small
}

// largeFactor is by how much a count must change to lead a report.
const largeFactor = 1.25

// chiefCountChanged leaves out times from the counting pass, which are too rough.
func chiefCountChanged(run *record.Run) bool {
	if len(run.ShowCounts) == 0 || run.ShowCounts[0].IsTime() {
		return false
	}
	return slices.ContainsFunc(run.Results, func(result record.Result) bool {
		c := result.CountChanges[run.ShowCounts[0]]
		return c.Verdict.IsChange() && c.Ratio != nil && max(c.Ratio.Value, 1/c.Ratio.Value) >= largeFactor
	})
}
