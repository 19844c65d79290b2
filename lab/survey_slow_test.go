//go:build slow

package lab

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"splab/lab/experiments"
	"splab/lab/internal/analysis"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/labtest"
	"splab/lab/internal/record"
)

// TestSlowSurveyCoversWhatItSays profiles every workload. Each category that one names must
// take a share of it that a slowdown there would show in.
func TestSlowSurveyCoversWhatItSays(t *testing.T) {
	labtest.Need(t, "local")
	plan, err := experiment.Load(experiments.Files, []string{"survey"}, experiment.Choices{})
	must(t, err)
	run := profileSurvey(t, time.Second)
	unsteady := []record.Code{record.WorkChanged, record.WorkVanished, record.NotVacuumed}
	for _, d := range run.saved.Run.Diagnostics {
		if slices.Contains(unsteady, d.Code) {
			t.Errorf("a workload is not steady: %s", d)
		}
	}
	for i, result := range run.Results() {
		covers := plan.Variants[i].Covers
		if len(covers) == 0 || result.Baseline != "" {
			t.Errorf("%s covers %v, and has the baseline %q", result.Name, covers, result.Baseline)
		}
		if lacking(result, covers) == nil {
			continue
		}
		// A few hundred stacks can halve a small share by chance, so a longer profile decides.
		longer := profileSurvey(t, 15*time.Second, result.Name).Results()[0]
		if lacks := lacking(longer, covers); lacks != nil {
			t.Errorf("%s has too little of %v: %+v", result.Name, lacks, longer.Costs())
		}
	}
}

// A survey is for two builds, where splab refuses more than it does on one.
func TestSlowSurveyTimesEveryWorkloadOnTwoServers(t *testing.T) {
	labtest.Need(t, "local")
	run, err := Compare(t.Context(), Options{
		Experiment: []string{"survey"}, Servers: []string{"a=local", "b=local"}, Time: time.Second,
		Profile: "off", Out: filepath.Join(t.TempDir(), "run"),
	})
	must(t, err)
	for _, result := range run.saved.Run.Results {
		if result.Ns() <= 0 || (result.Server == "b") != (result.Ratio != nil) {
			t.Errorf("%s takes %.0f ns, with the ratio %v", result.Name, result.Ns(), result.Ratio)
		}
	}
}

// profileSurvey profiles these workloads, or all of them.
func profileSurvey(t *testing.T, budget time.Duration, workloads ...string) *Run {
	run, err := Compare(t.Context(), Options{
		Experiment: []string{"survey"}, Variants: workloads, Servers: []string{"local"}, Time: budget,
		Profile: "self", Out: filepath.Join(t.TempDir(), "run"),
	})
	must(t, err)
	return run
}

// lacking lists the categories that have too small a share of a result.
func lacking(result Result, categories []string) []string {
	const leastShare = 0.02
	var lacks []string
	for _, category := range categories {
		isEnough := func(c Cost) bool { return c.Category == category && c.Share >= leastShare }
		if !slices.ContainsFunc(result.Costs(), isEnough) {
			lacks = append(lacks, category)
		}
	}
	return lacks
}

// plants are places in five unrelated subsystems, each with the workload that a delay there hits hardest.
var plants = []struct{ file, function, workload string }{
	{"src/backend/optimizer/path/joinpath.c", "add_paths_to_joinrel", "plan-joins"},
	{"src/backend/executor/nodeHash.c", "ExecHashTableInsert", "hash-join"},
	{"src/backend/utils/adt/numeric.c", "numeric_mul", "numeric"},
	{"src/backend/commands/copyfromparse.c", "NextCopyFrom", "copy-from"},
	{"src/backend/access/heap/heapam.c", "heap_update", "update"},
}

// settableSpin waits for as many hundredths of a multiplication as a setting says, so that one
// build serves for every plant, and each can be sized on the machine at hand.
const settableSpin = `{ extern const char *GetConfigOption(const char *, bool, bool); ` +
	`static long spins = -1, owed; volatile unsigned int delay = 1; ` +
	`if (spins < 0) { const char *set = GetConfigOption("planted.%s", true, false); ` +
	`spins = set ? atol(set) : 0; } ` +
	`for (owed += spins; owed >= 100; owed -= 100) delay = delay * delay + 1; }`

func surveyAgainst(b *testing.B, tree, patches string, opts Options) *record.Run {
	opts.Experiment = []string{"survey"}
	opts.Servers = []string{"base=src:" + tree, "patched=src:" + tree + patches}
	opts.Out = filepath.Join(b.TempDir(), "run")
	run, err := Compare(b.Context(), opts)
	must(b, err)
	return run.saved.Run
}

// describeSurvey has a line for the run, and one for each suspect.
func describeSurvey(run *record.Run) string {
	lines := []string{fmt.Sprintf("%.0f s in all, %+v", time.Since(run.Started).Seconds(), run.Timing)}
	for _, r := range analysis.Find(run).Compared {
		if r.ScreeningRatio != nil {
			lines = append(lines,
				fmt.Sprintf("%s: %.3f, then %.3f, %s", r.Name, *r.ScreeningRatio, *r.Ratio, r.Verdict))
		}
	}
	return strings.Join(lines, "\n")
}

// BenchmarkSurveyHarmless surveys patches that only move code, each with a function of another size.
func BenchmarkSurveyHarmless(b *testing.B) {
	tree := debianSource(b)
	for trial := range trials(10) {
		b.Run(fmt.Sprint(trial+1), func(b *testing.B) {
			h := harmlessPatches[trial%len(harmlessPatches)]
			unused := fmt.Sprintf(neverCalled, h.bytes+300*(trial/len(harmlessPatches)))
			run := surveyAgainst(b, tree, "+"+plant(b, tree, h.file, h.function, unused, ""), Options{})
			b.Log(describeSurvey(run))
			b.ReportMetric(float64(len(analysis.Find(run).Changes)), "verdicts")
		})
	}
}

// BenchmarkSurveyPlanted surveys a delay that costs one workload about 10%.
func BenchmarkSurveyPlanted(b *testing.B) {
	tree := debianSource(b)
	var patches string
	for _, p := range plants {
		patches += "+" + plant(b, tree, p.file, p.function, "", fmt.Sprintf(settableSpin, p.function))
	}
	for _, p := range plants {
		b.Run(p.workload, func(b *testing.B) {
			setting := func(spins float64) []string {
				return []string{fmt.Sprintf("planted.%s=%.0f", p.function, spins)}
			}
			// Short delays hide in the CPU's pipeline, so the size is found in steps.
			spins := 100_000.0
			for _, aim := range []float64{0.3, 0.1} {
				trial := surveyAgainst(b, tree, patches, Options{
					Variants: []string{p.workload}, Settings: setting(spins),
					Time: 8 * time.Second, Profile: "off",
				})
				spins *= aim / max(0.01, trial.Results[1].Ratio.Value-1)
			}
			run := surveyAgainst(b, tree, patches, Options{Settings: setting(spins)})
			b.Log(describeSurvey(run))
			first := analysis.Find(run).Focus
			isPlanted := func(c record.Change) bool { return c.Name == p.function && c.Significant }
			var found, named float64
			if first.Verdict == record.Slower && first.Variant == p.workload {
				found = 1
				if first.Gap != nil && slices.IndexFunc(first.Gap.Functions, isPlanted) == 0 {
					named = 1
				}
			}
			if first.Gap != nil {
				b.Logf("%+v", first.Gap.Functions[:3])
			}
			b.ReportMetric(100*(run.Result(p.workload+"@patched").Ratio.Value-1), "slower-%")
			b.ReportMetric(found, "first")
			b.ReportMetric(named, "named")
		})
	}
}
