// Package analysis turns what the passes observed into a run, and a run into
// findings and the gate's ruling. All of it is pure: no server, file or clock.
//
//	contrast.go   which result is measured against which
//	summary.go    times, ratios and verdicts
//	sweep.go      a sweep's order, its sizes, and its best and worst points
//	growth.go     the power of a size by which a time grows, and the part that grows fastest
//	settled.go    which of those more samples could still change
//	survey.go     suspects, and their confirmation on fresh samples
//	chance.go     changes that chance could explain: among many results, or by code layout
//	costs.go      profiles and counts, by way of package attribute
//	plans.go      how two results' plans differ
//	fairness.go   doubts about the servers
//	agreement.go  results that do not do their baselines' job
//	checks.go     other doubts about the work: plans and settings
//	writes.go     doubts about what it writes and commits
//	statements.go each statement's time, and doubts about which were timed
//	timings.go    doubts about the samples: noise, drift, the plain check
//	load.go       throughput, latency and waits under pgbench; load_doubts.go has the doubts
//	inherit.go    which of those doubts go with one result's profile
//	policy.go     what each kind of diagnostic does to a report and to the gate
//	findings.go   what a report leads with
//	tally.go      results by verdict, and their geometric mean
//	join.go       several runs as one summary
//	bisect.go     which side of a change a commit is on, and what a bisection has shown
//	gate.go       --fail-if-slower
//
// The figures of a run agree with each other, because only two are estimated for a
// contrast: the baseline's time, and the paired ratio. The rest follow:
//
//	time = baseline's time × ratio
//	gap  = time − baseline's time
//	cost = share of the profile × time
package analysis

import (
	"slices"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/record"
)

// Rules are the user's choices that bear on the analysis.
type Rules struct {
	// Baseline is a variant, and Named are those that were asked for by name.
	Baseline string
	Named    []string
	Answers  experiment.Answers
	// Survey is as in the plan.
	Survey bool
	// Precision is the margin that timing aimed at, or zero.
	Precision float64
	// Settings has, for each point of a sweep, the experiment's settings that differ between points.
	Settings map[record.Point]map[string]string
}

// Analyze makes a run of what has been observed so far. header is a run with only
// what is known before any server starts.
func Analyze(header record.Run, rules Rules, seen record.Observed) *record.Run {
	cache := header.Timing.Cache
	run := &header
	screening := seen.Timings
	var confirmed []record.Key
	seen.Timings, confirmed = withConfirmation(screening, seen.Confirmation)
	run.Servers = seen.Setup.Servers
	run.Timing = seen.Timings.Timing
	run.Timing.Cache = cache
	run.Results = append([]record.Result{}, seen.Setup.Results...) // JSON's null is no list
	run.IndexResults()
	for i, key := range run.Keys() {
		addTimed(&run.Results[i], seen.Timings.Of[key])
		run.Results[i].Agreement = seen.Checks[key].Agreement
		if check, ok := seen.Checks[key]; ok && check.Answer != "" {
			run.Results[i].Answer = check.Answer
			run.Results[i].Settings = check.Settings
			run.Results[i].FirstNsPerUnit = float64(check.First) / run.Results[i].Units
			if check.Plan.Nodes != nil {
				run.Results[i].Plan = &check.Plan
			}
		}
	}
	run.Sizes = sweptSizes(run, rules)
	setBaselines(run, grouping(run, seen.Setup.Skipped, rules).Contrasts(run.Keys(), rules.Baseline))
	run.Skipped = weighSkipped(run, seen.Setup.Skipped, rules)
	countLayouts(run)
	summarize(run)
	judgeSurvey(run, screening, confirmed)
	aboutMany := allowForMany(run)
	addStatements(run, seen)
	addLoads(run, seen)
	aboutProfiles := addCosts(run, seen)
	aboutCounts := addCounts(run, seen.Counts)

	run.Doubts = record.NewDoubts(slices.Concat(
		disagreements(run),
		loadDoubts(run, seen),
		seen.Diagnostics,
		seen.Setup.Diagnostics,
		Fairness(run.Servers),
		skippedBaselines(run),
		plansDiffer(run, seen.Checks),
		compareWrites(run, rules, seen.Checks),
		timedStatements(run, seen.Checks),
		seen.Timings.Diagnostics,
		timingDoubts(run, seen.Timings, rules.Precision),
		aboutMany,
		layoutDoubts(run),
		workDoubts(run, seen),
		aboutProfiles,
		aboutCounts,
	)...)
	voidVerdicts(run)
	run.Growth = growths(run)
	return run
}

// voidVerdicts keeps the ratios, which are what was measured, and takes away what they
// would be read as saying.
func voidVerdicts(run *record.Run) {
	for i := range run.Results {
		if result := &run.Results[i]; result.Ratio != nil && run.Voided(result) {
			result.Verdict = record.Unclear
		}
	}
}
