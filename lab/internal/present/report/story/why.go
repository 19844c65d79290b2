package story

import (
	"fmt"
	"math"
	"slices"

	"splab/lab/internal/analysis"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// This file words an analysis.Cause, as the second and the third sentence of a finding.

// whyGap is empty if nothing is known.
func (r *run) whyGap(res *record.Result, cause analysis.Cause) string {
	gap := res.Gap
	switch cause.Kind {
	case analysis.Diagnosed:
		return diagnosed(*cause.Diagnosis, r.side(cause.In)+"'s")
	case analysis.InOwnC:
		if r.acrossBuilds() {
			return "The lines of C that changed most are " + movedLines(*gap, r.times.Say)
		}
		in := cause.In
		return "The C of " + r.side(in) + " spends " + costliestLines(in.Lines, r.measure(in))
	case analysis.OtherPlans:
		return r.otherPlans(res, cause.Plans)
	case analysis.InCPUTime:
		return capital(r.inCPUTime(res))
	case analysis.InSQL:
		return gapHotspot(*gap, r.side(r.Result(res.Baseline)), r.side(res))
	case analysis.UnderCall:
		return causes(record.Diff{Causes: []record.Cause{cause.Call}}, false)
	case analysis.InFunctions:
		return "The functions that changed most are " + movers(*gap, r.times.Say, mostFunctions)
	case analysis.InCategories:
		var asked []string
		if res.Variant == r.Focus {
			asked = []string{record.Allocating, record.Copying}
		}
		return fmt.Sprintf("The gap of %s is %s", r.times.Say(math.Abs(gap.Total.Delta.Value)),
			accounts(*gap, r.times.Say, mostCategories, asked...))
	case analysis.Flat:
		return "The profile is flat: no part of it has changed by more than noise"
	default:
		return ""
	}
}

// whyTime is whyGap for a result that has no baseline.
func (r *run) whyTime(cause analysis.Cause) string {
	res := cause.In
	switch cause.Kind {
	case analysis.Diagnosed:
		return diagnosed(*cause.Diagnosis, "the")
	case analysis.InOwnC:
		return "Its C spends " + costliestLines(res.Lines, r.measure(res))
	case analysis.InSQL:
		return hotspot(res.Hotspot, "that", r.Unit)
	case analysis.InCategories:
		if res.InSQL != nil && res.Hotspot == nil {
			return "The profile is flat across the SQL, and has " + largestCosts(res.Costs, r.measure(res))
		}
		return "That is " + largestCosts(res.Costs, r.measure(res))
	default:
		return ""
	}
}

// diagnosed ends a diagnosis with its share, and with its place in the user's file.
func diagnosed(d record.Diagnosis, whose string) string {
	return fmt.Sprintf("%s (%s)", d.Text, join("; ", number.Percent(d.Share, 0)+" of "+whose+" time", d.At))
}

func (r *run) whatToTry(res *record.Result, cause analysis.Cause) string {
	switch {
	case cause.Diagnosis == nil:
		return ""
	case res.Baseline == "":
		return "Try this: " + cause.Diagnosis.Fix
	}
	return "For " + r.side(cause.In) + ", try this: " + cause.Diagnosis.Fix
}

// diagnoses has those that the finding has not told. A short report has only the explained result's.
func (r *run) diagnoses() doc.Section {
	const mostInShort = 2
	var list doc.List
	for _, res := range r.found.Ladder {
		found := res.Diagnoses
		if told := r.found.Cause; !r.Full {
			isTold := func(d record.Diagnosis) bool {
				return res != told.In || told.Kind == analysis.Diagnosed && d == *told.Diagnosis
			}
			found = first(slices.DeleteFunc(slices.Clone(found), isTold), mostInShort)
		}
		for _, d := range found {
			fix := " Try this: " + d.Fix + "."
			if told := r.found.Cause.Diagnosis; told != nil && d == *told && !r.Full {
				fix = ""
			}
			if d.Share > 0 {
				list = append(list, diagnosed(d, res.Name+"'s")+"."+fix)
			}
		}
		list = append(list, r.memoryDiagnoses(res)...)
	}
	title := "Diagnoses"
	if !r.Full && r.found.Cause.Kind == analysis.Diagnosed {
		title = "Other diagnoses"
	}
	return doc.Section{ID: "diagnoses", Title: title, Menu: "Diagnoses", Blocks: listOrNothing(list)}
}
