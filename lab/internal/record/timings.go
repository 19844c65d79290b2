package record

import (
	"maps"
	"slices"
)

// Timings are the finished rounds of a timing pass.
type Timings struct {
	Timing Timing
	// Of has the results that were timed.
	Of          map[Key]Timed
	Diagnostics []Diagnostic
}

// Timed is what a timing pass saw of one result.
type Timed struct {
	Samples []Sample
	// Plain has the samples of its plain checks.
	Plain []Sample
	// PlainDiffers is set if those disagreed with Samples, and nothing was left to drop from the method.
	PlainDiffers bool
	// AnyTime is as in Result.
	AnyTime bool
	// Sliced is set if any of Samples was.
	Sliced bool
	// Unpinned, Rationed and Restore are as in Result.
	Unpinned string
	Rationed bool
	Restore  *Restore
	// Unsteady is set if its work had changed by the end, and fresh data was no remedy.
	Unsteady *Unsteady
	// Served is nil unless pgbench ran it.
	Served *Served
	// Statements has the total time of each, if there are several. Only their shares matter.
	Statements []Statement
}

// Then joins a later pass to t. A result that was in the later pass keeps only what that one saw. Blocks
// and rounds are numbered as if one pass had gone on.
func (t Timings) Then(later Timings) Timings {
	all := Timings{
		Timing:      later.Timing,
		Of:          map[Key]Timed{},
		Diagnostics: slices.Concat(t.Diagnostics, later.Diagnostics),
	}
	maps.Copy(all.Of, t.Of)
	for key, timed := range later.Of {
		timed.Samples = slices.Clone(timed.Samples)
		for i := range timed.Samples {
			timed.Samples[i].Block += t.Timing.Blocks
			timed.Samples[i].Round += t.Timing.Rounds
			timed.Samples[i].At += t.Timing.Seconds
		}
		all.Of[key] = timed
	}
	all.Timing.Seconds += t.Timing.Seconds
	all.Timing.Blocks += t.Timing.Blocks
	all.Timing.Rounds += t.Timing.Rounds
	return all
}
