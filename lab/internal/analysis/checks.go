package analysis

import (
	"fmt"
	"maps"
	"slices"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/record"
)

// disagreement is two results whose answers differ, and the part of each that shows it.
type disagreement struct {
	record.Contrast
	inBase, inNew string
}

// disagreements holds every result to one answer for each point, whatever the run's axis.
// In a survey, each variant has its own.
func disagreements(keys []record.Key, rules Rules, checks record.Checks) []disagreement {
	var found []disagreement
	for _, c := range Contrasts(keys, rules.axis(record.Variants), rules.Baseline) {
		if !haveAnswers(c, checks) {
			continue
		}
		inBase, inNew := checks[c.Base].Answer.Differs(checks[c.New].Answer, rules.Tolerance)
		if inBase != "" {
			found = append(found, disagreement{Contrast: c, inBase: inBase, inNew: inNew})
		}
	}
	return found
}

// haveAnswers is false if either side is a pgbench script, whose rows splab never sees.
func haveAnswers(c record.Contrast, checks record.Checks) bool {
	return checks[c.Base].Answer != nil && checks[c.New].Answer != nil
}

// RequireAnswers returns an error if answers differ that must be equal.
func RequireAnswers(keys []record.Key, rules Rules, checks record.Checks) error {
	if rules.Answers != experiment.MustBeEqual {
		return nil
	}
	found := disagreements(keys, rules, checks)
	if len(found) == 0 {
		return nil
	}
	d := found[0]
	return fmt.Errorf("the answers differ, so nothing was timed:\n  %s: %s\n  %s: %s\n"+
		"Fix the variant, or if they are meant to differ, put answers = \"any\" in the experiment",
		d.Base, d.inBase, d.New, d.inNew)
}

// compareChecks finds results that do not do what their baselines do.
func compareChecks(run *record.Run, rules Rules, checks record.Checks) []record.Diagnostic {
	if checks == nil {
		return nil
	}
	var diagnostics []record.Diagnostic
	for _, c := range run.Contrasts() {
		// Between variants, another plan is the point.
		if c.Axis() == record.Builds && !checks[c.Base].Plan.Nodes.Equal(checks[c.New].Plan.Nodes) {
			diagnostics = append(diagnostics, record.Diagnostic{
				Code:    record.PlansDiffer,
				Results: record.Names(c.Base, c.New),
				Text: fmt.Sprintf("The comparison may be unfair, as the plans differ: %s has %s, "+
					"and %s has %s.",
					c.Base, checks[c.Base].Plan.Nodes, c.New, checks[c.New].Plan.Nodes),
			})
		}
	}
	if rules.Answers == experiment.MayDiffer {
		return diagnostics
	}
	for _, d := range disagreements(run.Keys(), rules, checks) {
		diagnostics = append(diagnostics, record.Diagnostic{
			Code:    record.AnswersDiffer,
			Results: record.Names(d.Base, d.New),
			Text: fmt.Sprintf("%s, so these may not do the same job: %s gives %s, and %s gives %s.",
				record.AnswersDifferText, d.Base, d.inBase, d.New, d.inNew),
			QuotesRows: true,
		})
	}
	return diagnostics
}

// workDoubts finds samples that may not have timed what the user meant.
func workDoubts(run *record.Run, rules Rules, seen record.Observed) []record.Diagnostic {
	if run.Timing.StoppedBy == "" {
		return nil
	}
	return slices.Concat(changedWork(run, rules, seen), walInMemory(run, seen),
		overriddenSettings(run, seen.Before))
}

// overriddenSettings finds those of the experiment that no result ran with.
func overriddenSettings(run *record.Run, checks record.Checks) []record.Diagnostic {
	overriding := map[string]int{}
	for _, check := range checks {
		for _, name := range check.Overridden {
			overriding[name]++
		}
	}
	var diagnostics []record.Diagnostic
	for _, name := range slices.Sorted(maps.Keys(overriding)) {
		if overriding[name] == len(run.Results) {
			diagnostics = append(diagnostics, record.Diagnostic{
				Code: record.SettingOverridden,
				Text: fmt.Sprintf("Nothing ran with the server's %s, as the scripts set their own", name),
				Fix:  "take that SET out, or the setting",
			})
		}
	}
	return diagnostics
}

func walInMemory(run *record.Run, seen record.Observed) []record.Diagnostic {
	fileSystems := map[string]string{}
	for _, s := range run.Servers {
		fileSystems[s.Name] = s.FileSystem
	}
	var writers shared
	for i, key := range run.Keys() {
		if seen.Before[key].WALInMemory {
			writers.add(key.String(), record.Diagnostic{
				Code: record.WALInMemory,
				Text: fmt.Sprintf("WAL is written to %s, where a flush costs nothing, "+
					"so commits and writes look cheaper than on a disk", fileSystems[run.Results[i].Server]),
				Fix: "set TMPDIR to a directory on one",
			})
		}
	}
	return writers.among(len(run.Results))
}
