package analysis

import (
	"fmt"
	"maps"
	"slices"

	"splab/lab/internal/record"
)

// plansDiffer finds a variant that has other plans on another build. Between variants, another plan is the
// point. EXPLAIN has shown the plans of the timed statements, and the profiles those within functions too.
func plansDiffer(run *record.Run, checks record.Checks) (diagnostics []record.Diagnostic) {
	for _, c := range run.Contrasts() {
		if c.Axis() != record.Builds {
			continue
		}
		inBase, inNew := checks[c.Base].Plan.Nodes, checks[c.New].Plan.Nodes
		if inBase.Equal(inNew) {
			inBase, inNew = replanned(run.Sides(c))
		}
		if !inBase.Equal(inNew) {
			diagnostics = append(diagnostics, record.Diagnostic{
				Code:    record.PlansDiffer,
				Results: record.Names(c.Base, c.New),
				Text: fmt.Sprintf("The comparison may be unfair, as the plans differ: %s has %s, "+
					"and %s has %s.", c.Base, inBase, c.New, inNew),
			})
		}
	}
	return diagnostics
}

// workDoubts finds samples that may not have timed what the user meant.
func workDoubts(run *record.Run, seen record.Observed) []record.Diagnostic {
	if run.Timing.StoppedBy == "" {
		return nil
	}
	return slices.Concat(changedWork(run, seen), walInMemory(run, seen),
		overriddenSettings(run, seen.Checks))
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
		if seen.Checks[key].WALInMemory {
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
