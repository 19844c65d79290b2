package analysis

import (
	"cmp"
	"slices"

	"splab/lab/internal/analysis/diagnose"
	"splab/lab/internal/record"
)

// Cause is the one reason that a report gives for a result's gap from its baseline, or for the time of a
// result that has none. It is the nearest to what the user can change.
type Cause struct {
	Kind CauseKind
	// In is the result whose time holds the gap. Between builds it is the result itself, as the question
	// there is what a change did.
	In *record.Result
	// Diagnosis has the fix to try, whatever the Kind. It is nil if none accounts for enough of the gap.
	Diagnosis *record.Diagnosis
	// Plans is set for OtherPlans, and Call for UnderCall.
	Plans *PlanDifference
	Call  record.Cause
	// Table is the split of In that shows the cause. It is empty for the split by category.
	Table record.Split
}

// CauseKind says where a Cause is to be read.
type CauseKind int

// The kinds.
const (
	// NoCause is for a result that has no profile, or no gap.
	NoCause CauseKind = iota
	Diagnosed
	// InOwnC is the lines of the user's extension.
	InOwnC
	OtherPlans
	// InCPUTime is a gap between results of which one has parallel workers.
	InCPUTime
	// InSQL is the hotspot.
	InSQL
	UnderCall
	// InFunctions is the functions whose own times have changed between builds.
	InFunctions
	InCategories
	// Flat is a gap in which nothing stands out.
	Flat
)

// LeastLine is the share of a result's time that makes a line of its C worth naming.
const LeastLine = 0.05

// HasCostlyLine reports whether the user's own C has much of a result's time.
func HasCostlyLine(result *record.Result) bool {
	return len(result.Lines) > 0 && result.Lines[0].Share >= LeastLine
}

// CauseOf chooses it.
func CauseOf(run *record.Run, result *record.Result) Cause {
	base := BaselineOf(run, result)
	var c Cause
	switch {
	case base == nil:
		c = causeOfTime(result)
	case result.Verdict.IsChange():
		c = causeOfGap(run, base, result)
	default:
		c = Cause{In: result, Plans: ComparePlans(base, result)}
		if c.Plans != nil {
			c.Kind = OtherPlans
		}
	}
	c.Table = tableOf(run, c)
	return c
}

func causeOfTime(result *record.Result) Cause {
	const mostOfTime = 0.5
	c := Cause{In: result}
	if len(result.Diagnoses) > 0 && result.Diagnoses[0].Share > 0 {
		c.Diagnosis = &result.Diagnoses[0]
	}
	hotspot := result.Hotspot
	switch {
	case len(result.Costs) == 0:
	case HasCostlyLine(result):
		c.Kind = InOwnC
	case c.Diagnosis != nil && !c.Diagnosis.InC && (hotspot == nil || c.Diagnosis.Share >= hotspot.Share/3):
		c.Kind = Diagnosed
	case hotspot != nil && (hotspot.Share >= min(mostOfTime, result.Costs[0].Share) || hasLine(hotspot)):
		c.Kind = InSQL
	default:
		c.Kind = InCategories
	}
	return c
}

func hasLine(h *record.Hotspot) bool { return len(record.Callers(h.Path)) > 0 }

func causeOfGap(run *record.Run, base, result *record.Result) Cause {
	acrossBuilds := run.Axis() == record.Builds
	slower, faster := result, base
	if result.Verdict == record.Faster {
		slower, faster = base, result
	}
	c := Cause{In: slower, Diagnosis: diagnosisOfGap(slower, faster), Plans: ComparePlans(base, result)}
	if acrossBuilds && c.Plans == nil { // The same SQL with the same plans is not what has changed.
		c.Diagnosis = nil
	}
	gap := result.Gap
	// In a run whose times were saved without following from their ratios, a gap may point the other way.
	hasGap := gap != nil && gap.Unit.Quantity == record.TimePerUnit &&
		(gap.Total.Delta.Value > 0) == (result.Verdict == record.Slower)
	switch {
	case hasGap && acrossBuilds && slices.ContainsFunc(gap.Rows, movedIn(gap)),
		hasGap && !acrossBuilds && HasCostlyLine(slower):
		c.Kind = InOwnC
	case c.Diagnosis != nil && !c.Diagnosis.InC:
		c.Kind = Diagnosed
		return c
	case c.Plans != nil:
		c.Kind = OtherPlans
	case gap != nil && gap.Unit.Quantity == record.CPUPerUnit:
		c.Kind = InCPUTime
	case hasGap:
		c.Kind, c.Call = kindOfGap(gap, acrossBuilds, c.Diagnosis != nil || result.Variant == run.Focus)
	}
	if acrossBuilds && c.Diagnosis == nil {
		c.In = result
	}
	return c
}

func movedIn(gap *record.Diff) func(record.RowChange) bool {
	return func(row record.RowChange) bool { return hasMoved(gap, row.Change) }
}

func hasMoved(gap *record.Diff, c record.Change) bool {
	return c.Delta.Value != 0 && (c.Significant || !gap.Tested)
}

func partOf(gap *record.Diff, c record.Change) float64 { return c.Delta.Value / gap.Total.Delta.Value }

// kindOfGap goes by the profiles alone. A question about C, as of SPI, is answered by categories.
func kindOfGap(gap *record.Diff, acrossBuilds, isAboutC bool) (CauseKind, record.Cause) {
	const mostOfGap = 0.5
	widens := func(c record.Change) bool { return hasMoved(gap, c) && partOf(gap, c) > 0 }
	var call record.Cause
	for _, c := range gap.Causes { // the deepest comes last
		if c.Share >= mostOfGap && (acrossBuilds || c.Meaning != "") {
			call = c
		}
	}
	switch {
	case acrossBuilds && call.Functions != nil:
		return UnderCall, call
	case acrossBuilds && slices.ContainsFunc(gap.Functions, widens):
		return InFunctions, call
	case !acrossBuilds && !isAboutC && hotspotExplainsMore(gap):
		return InSQL, call
	case !isAboutC && call.Functions != nil:
		return UnderCall, call
	case slices.ContainsFunc(gap.Categories, widens):
		return InCategories, call
	}
	return Flat, call
}

// hotspotExplainsMore reports whether a gap's hotspot holds more of it than any category does.
func hotspotExplainsMore(gap *record.Diff) bool {
	const nearlyAll = 0.9 // of which a place is more use to know than a category
	return gap.Hotspot != nil && !slices.ContainsFunc(gap.Categories, func(c record.Change) bool {
		return hasMoved(gap, c) && gap.Hotspot.GapShare < nearlyAll*min(partOf(gap, c), 1)
	})
}

// diagnosisOfGap is that of the slower side which accounts for most of the gap. Time that the faster side
// loses for the same reason is no part of the gap, even if it is too little for a diagnosis.
func diagnosisOfGap(slower, faster *record.Result) (chosen *record.Diagnosis) {
	const leastOfGap = 0.25
	lost := func(result *record.Result, code record.DiagnosisCode) (ns float64) {
		for _, d := range result.Diagnoses {
			if d.Code == code {
				ns += d.Share * result.Ns()
			}
		}
		return cmp.Or(ns, diagnose.LeastShare*result.Ns())
	}
	most := max(0, leastOfGap*(slower.Ns()-faster.Ns()))
	for i, d := range slower.Diagnoses {
		own, other := lost(slower, d.Code), lost(faster, d.Code)
		if ns := min(d.Share*slower.Ns(), own-other); ns > most && own > 2*other {
			chosen, most = &slower.Diagnoses[i], ns
		}
	}
	return chosen
}

func tableOf(run *record.Run, c Cause) record.Split {
	const mostOfTime, notable = 0.5, 0.03
	isLine := func(row record.Row) bool { return row.Line > 0 && row.Share >= notable }
	isOfSQL := c.Kind == Diagnosed || c.Kind == InSQL || c.Kind == OtherPlans
	hotspot := c.In.Hotspot
	switch {
	case c.Kind == InOwnC:
		return record.BySource
	case isOfSQL && c.Kind != OtherPlans && slices.ContainsFunc(c.In.InSQL[record.ByLine], isLine):
		return record.ByLine
	case c.Kind != NoCause && len(c.In.Costs) > 0 && c.In.Costs[0].Category == "waiting" &&
		c.In.Costs[0].Share > mostOfTime && len(c.In.InSQL[record.ByWait]) > 0:
		return record.ByWait
	case c.Kind == OtherPlans, isOfSQL && hotspot != nil && hotspot.By == record.ByNode:
		return record.ByNode
	case isOfSQL && hotspot != nil && hotspot.By == record.ByStatement:
		return record.ByStatement
	case c.Kind == InFunctions, c.Kind == UnderCall && run.Axis() == record.Builds:
		return record.ByCall
	}
	return ""
}
