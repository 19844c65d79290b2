package analysis

import (
	"slices"

	"splab/lab/internal/record"
)

// ofProfiles are the doubts that a profile raises by itself, whenever it is read.
var ofProfiles = []record.Code{
	record.NoProfile, record.ParallelPlan, record.FewStacks, record.LostStacks, record.BrokenStacks,
	record.NoSymbols, record.NoLines, record.NoPlaces, record.Uncategorised, record.BusyMachine,
	record.SleepsCut, record.UnlikeProfiles, record.OnlyShares, record.Untested, record.CommonMove,
	record.Unmatched,
}

// DoubtsAbout gives those of a run that bear on a result's time, and so on any account of its profile.
func DoubtsAbout(run *record.Run, result *record.Result) []record.Diagnostic {
	return slices.DeleteFunc(slices.Clone(run.Diagnostics), func(d record.Diagnostic) bool {
		aboutOthers := len(d.Results) > 0 && !slices.Contains(d.Results, result.Name)
		return aboutOthers || slices.Contains(ofProfiles, d.Code)
	})
}
