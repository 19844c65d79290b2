package analysis

import (
	"fmt"
	"slices"

	"splab/lab/internal/record"
)

// grouping must agree with the session's, which has the plan's variants to go by.
func grouping(run *record.Run, skipped []record.Skipped, rules Rules) record.Grouping {
	variants := map[string]bool{}
	for _, result := range run.Results {
		variants[result.Variant] = true
	}
	for _, skip := range skipped {
		variants[skip.Variant] = true
	}
	axis := record.ContrastAxis(len(run.Servers), len(variants), rules.Survey)
	return record.Grouping{Axis: axis, Swept: run.Swept}
}

// HasOtherLoad reports whether a result's baseline has another size, or another number of clients. Its ratio
// then tells how the work scales, and is no regression.
func HasOtherLoad(run *record.Run, result *record.Result) bool {
	base := run.Result(result.Baseline)
	differs := func(param string) bool { return base.Params[param] != result.Params[param] }
	return base != nil &&
		(base.ClientCount() != result.ClientCount() || slices.ContainsFunc(run.Sizes, differs))
}

// setBaselines saves the contrasts in the run.
func setBaselines(run *record.Run, contrasts []record.Contrast) {
	for _, c := range contrasts {
		base, result := run.Sides(c)
		result.Baseline = base.Name
		// Published figures compare variants, and say nothing of builds.
		if c.Axis() == record.Variants && base.Published > 0 {
			result.PublishedRatio = result.Published / base.Published
		}
	}
}

// weighSkipped notes of each skipped variant whether it was asked for, and what took its place.
func weighSkipped(run *record.Run, skipped []record.Skipped, rules Rules) []record.Skipped {
	weighed := []record.Skipped{}
	for _, skip := range skipped {
		skip.Named = slices.Contains(rules.Named, skip.Variant)
		if key, found := standIn(run, skip, rules.Baseline); found {
			skip.StandIn = key.Series().String()
		}
		weighed = append(weighed, skip)
	}
	return weighed
}

// standIn finds the result that is a baseline only because of skip.
func standIn(run *record.Run, skip record.Skipped, baseline string) (key record.Key, found bool) {
	if run.Axis() == record.Variants {
		return run.KeyOf(&run.Results[0]), skip.Variant == baseline && !run.Survey
	}
	for _, c := range run.Contrasts() {
		if c.New.Variant == skip.Variant {
			return c.Base, skip.Server == run.Servers[0].Name
		}
	}
	return key, false
}

func skippedBaselines(run *record.Run) []record.Diagnostic {
	var diagnostics []record.Diagnostic
	for _, skip := range run.Skipped {
		if skip.StandIn != "" {
			diagnostics = append(diagnostics, record.Diagnostic{
				Code: record.SkippedBaseline,
				Text: fmt.Sprintf("The baseline, %s, was skipped, so %s stands in for it.",
					run.KeyOfSkipped(skip), skip.StandIn),
			})
		}
	}
	return diagnostics
}
