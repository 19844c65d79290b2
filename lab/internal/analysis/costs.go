package analysis

import (
	"cmp"
	"slices"

	"github.com/google/pprof/profile"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/analysis/diagnose"
	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

// mostFunctions bounds the rows that run.json holds of each list of functions.
// The saved profile has them all.
const mostFunctions = 40

func largest[T any](rows []T) []T { return rows[:min(mostFunctions, len(rows))] }

// SourceOf is a result's profile with its time.
func SourceOf(run *record.Run, result *record.Result, p *profile.Profile) attribute.Source {
	return attribute.Source{
		Name: result.Name, Profile: p, NsPerUnit: result.NsPerUnit, Unit: run.Unit, Units: result.Units,
		Requests: RequestsPerUnit(result),
	}
}

// RequestsPerUnit is nil for a result whose allocations were not counted.
func RequestsPerUnit(result *record.Result) []record.Request {
	if _, counted := result.Count(record.Allocations); !counted {
		return nil
	}
	requests := append([]record.Request{}, result.Requests...)
	for i := range requests {
		requests[i].Calls /= cmp.Or(result.Units, 1)
		requests[i].Bytes /= cmp.Or(result.Units, 1)
	}
	return requests
}

// Askers gives those who asked for a cost's work, the costliest first. They have
// amounts if the category is counted, and was.
func Askers(requests []record.Request, cost record.Cost) []record.Row {
	rows := attribute.Askers(requests, cost.Category, cost.Callers)
	if requests == nil || cost.Category != record.Allocating && cost.Category != record.Copying {
		for i := range rows {
			rows[i].Amount = nil
		}
	}
	slices.SortStableFunc(rows, func(a, b record.Row) int { return cmp.Compare(b.Share, a.Share) })
	return rows
}

// Gap splits the difference between any two results of a run, given their profiles.
func Gap(
	run *record.Run, base, result *record.Result, baseProfile, newProfile *profile.Profile, view record.View,
) record.Diff {
	var ratio *record.Estimate
	paired, ok := Pair(run, base, result)
	if ok {
		// The gap is between the times as saved, even in a run whose ratios do not link them.
		linked := stats.Recentre(paired.Ratio, result.Ns()/base.Ns())
		ratio = &linked
	}
	gap := attribute.DiffBy(SourceOf(run, base, baseProfile), SourceOf(run, result, newProfile), ratio, view)
	if ok && !paired.Verdict.IsChange() && gap.Unit.Quantity != record.CPUPerUnit {
		gap.Total.Significant = false
		gap.Hotspot = nil
		gap.Causes = nil
	}
	return gap
}

var bySource = record.View{By: record.BySource}

// hasExtensions goes by the first server, as all have the user's extensions or none has.
func hasExtensions(run *record.Run) bool {
	return len(run.Servers) > 0 && run.Servers[0].Extensions != nil
}

// ownLines keeps the largest rows that are lines of an extension.
func ownLines[T any](rows []T, detail func(T) record.Detail) []T {
	return largest(slices.DeleteFunc(rows, func(row T) bool { return !detail(row).InExtension }))
}

// addSQL gives a result the plan that ran, its costliest rows by each level of its SQL, and its diagnoses.
func addSQL(result *record.Result, source attribute.Source, inspection record.Inspection) {
	const mostRows = 10
	if !attribute.HasPlaces(source.Profile) {
		return
	}
	result.Plan = attribute.PlanOf(source.Profile, inspection)
	result.Diagnoses = diagnose.Find(source.Profile, inspection)
	result.InSQL = attribute.RowsBy(source, record.SQLSplits...)
	result.Listings = append(result.Listings,
		attribute.Listings(source.Profile, record.View{By: record.ByLine}, result.InSQL[record.ByLine])...)
	for by, rows := range result.InSQL {
		result.InSQL[by] = rows[:min(len(rows), mostRows)]
	}
}

// addCosts gives the profiled results their costs and gaps, and returns the doubts about those.
func addCosts(run *record.Run, seen record.Observed) []record.Diagnostic {
	profiles := seen.Profiles.Of
	var doubts shared
	samplers := map[string]bool{}
	for i, key := range run.Keys() {
		profiled, ok := profiles[key]
		if !ok {
			continue
		}
		result := &run.Results[i]
		explained := attribute.Explain(SourceOf(run, result, profiled.Profile))
		result.Costs = explained.Costs
		if hasExtensions(run) {
			lines := attribute.ExplainBy(SourceOf(run, result, profiled.Profile), bySource).Rows
			result.Lines = ownLines(lines, func(row record.Row) record.Detail { return row.Detail })
			result.Listings = attribute.Listings(profiled.Profile, bySource, result.Lines)
		}
		result.CPUNsPerUnit = explained.CPUNsPerUnit
		result.Hotspot = explained.Hotspot
		addSQL(result, SourceOf(run, result, profiled.Profile), profiled.Inspection)
		result.Diagnoses = append(result.Diagnoses, diagnose.InMemory(profiled.Memory)...)
		result.Functions = largest(explained.Functions)
		result.Sampler = profiled.Sampler
		result.ProfileSamples = explained.Samples
		samplers[profiled.Sampler] = true
		doubts.add(result.Name, explained.Diagnostics...)
		if seen.Checks[key].Plan.Workers > 0 && result.InSQL == nil {
			doubts.add(result.Name, record.Diagnostic{
				Code: record.ParallelPlan,
				Text: "the plan is parallel, and without the probe only the leader is profiled",
				Fix:  "to see all the work, add --setting max_parallel_workers_per_gather=0",
			})
		}
	}
	for _, c := range run.Contrasts() {
		baseProfile, newProfile := profiles[c.Base].Profile, profiles[c.New].Profile
		if baseProfile != nil && newProfile != nil {
			base, result := run.Sides(c)
			gap := Gap(run, base, result, baseProfile, newProfile, record.View{})
			if hasExtensions(run) && c.Axis() == record.Builds {
				gap.View = bySource
				gap.Rows = ownLines(Gap(run, base, result, baseProfile, newProfile, bySource).Rows,
					func(row record.RowChange) record.Detail { return row.Detail })
			}
			gap.Functions = largest(gap.Functions)
			gap.Callers = largest(gap.Callers)
			result.Gap = &gap
		}
	}
	diagnostics := slices.Concat(seen.Profiles.Diagnostics, doubts.among(len(profiles)))
	if len(samplers) > 1 {
		diagnostics = append(diagnostics, record.Diagnostic{
			Code: record.UnlikeProfiles,
			Text: "The servers were profiled by different samplers, which see the kernel differently",
			Fix:  "use --profile self for both",
		})
	}
	return diagnostics
}

// addCounts gives the counted results their counts, and returns the doubts about those.
func addCounts(run *record.Run, counts record.Counts) []record.Diagnostic {
	var doubts shared
	for i, key := range run.Keys() {
		counted, ok := counts[key]
		if !ok {
			continue
		}
		result := &run.Results[i]
		result.Counts = map[record.Count]float64{}
		for name, repeats := range counted.Repeats {
			result.Counts[name] = stats.Median(repeats)
		}
		if counted.Allocations != nil {
			result.Requests = slices.Concat(attribute.Requests(counted.Allocations, record.Allocating),
				attribute.Requests(counted.Copies, record.Copying))
		}
		result.CountsMissing = counted.Missing
		doubts.add(result.Name, counted.Diagnostics...)
	}
	for _, c := range run.Contrasts() {
		// Only the builds of one variant take turns in the counting pass.
		if _, ok := counts[c.New]; ok && c.Axis() == record.Builds {
			_, result := run.Sides(c)
			result.CountChanges = countChanges(counts[c.Base], counts[c.New])
		}
	}
	return doubts.among(len(run.Results))
}

// countChanges compares the counts that both sides could take. A system call
// that only one made counts as zero on the other.
func countChanges(base, next record.Counted) map[record.Count]record.CountChange {
	known := func(c record.Counted, name record.Count) bool {
		return c.Repeats[name] != nil || name.IsSyscall() && c.Missing[record.EverySyscall] == ""
	}
	changes := map[record.Count]record.CountChange{}
	for _, side := range []record.Counted{base, next} {
		for name := range side.Repeats {
			if known(base, name) && known(next, name) {
				changes[name] = stats.CompareCounts(base.Repeats[name], next.Repeats[name])
			}
		}
	}
	return changes
}

// ProfileShares gives the results that deserve more than an even share of the profiling pass,
// and how many shares. The report takes the gap of one contrast apart, and the longer of its
// two sides has more of the error in it.
func ProfileShares(run *record.Run) map[record.Key]float64 {
	const focusShares = 4
	focus := Find(run).Focus
	if focus == nil || BaselineOf(run, focus) == nil {
		return nil
	}
	base := BaselineOf(run, focus)
	longer := max(base.Ns(), focus.Ns())
	return map[record.Key]float64{
		run.KeyOf(focus): max(1, focusShares*focus.Ns()/longer),
		run.KeyOf(base):  max(1, focusShares*base.Ns()/longer),
	}
}
