package analysis

import (
	"fmt"
	"math"
	"slices"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

// chanceOf is the p-value of a result that has a ratio.
func chanceOf(run *record.Run, result *record.Result) float64 {
	paired, _ := stats.Shared(result.Samples, run.Result(result.Baseline).Samples)
	return stats.Chance(*result.Ratio, len(stats.Blocks(paired)))
}

// takeLuckyVerdicts takes the verdict from each change that is no larger than chance would give
// among all those that the runs test. It names them for each run, and counts the tests.
func takeLuckyVerdicts(runs ...*record.Run) (lucky map[*record.Run][]string, tests int) {
	type test struct {
		run    *record.Run
		result *record.Result
	}
	var all []test
	var chances []float64
	for _, run := range runs {
		for _, c := range run.Contrasts() {
			if _, result := run.Sides(c); result.Ratio != nil && !onlyScreened(run, result) {
				all = append(all, test{run, result})
				chances = append(chances, chanceOf(run, result))
			}
		}
	}
	lucky = map[*record.Run][]string{}
	for i, standsOut := range stats.StandOut(chances) {
		if t := all[i]; !standsOut && t.result.Verdict.IsChange() && len(all) > 1 {
			t.result.Verdict = record.Unclear
			lucky[t.run] = append(lucky[t.run], t.result.Name)
		}
	}
	return lucky, len(all)
}

// allowForMany does that within one run, and says so.
func allowForMany(run *record.Run) []record.Diagnostic {
	lucky, tests := takeLuckyVerdicts(run)
	return manyResults(lucky[run], fmt.Sprintf("this run has %d", tests))
}

// manyResults is nil if no result was lucky. among says how many intervals there are.
func manyResults(lucky []string, among string) []record.Diagnostic {
	if lucky == nil {
		return nil
	}
	return []record.Diagnostic{{
		Code:    record.ManyResults,
		Results: lucky,
		Text: fmt.Sprintf("One 95%% interval in 20 misses, and %s. Chance could so explain "+
			"the difference of %s, where the verdict is therefore unclear", among, record.Some(lucky, ", ")),
		Fix: "time just those again, with --variant, or raise --time",
	}}
}

// layoutEffect is the log of the most that code layout alone has been seen to do; see docs/accuracy.md.
const layoutEffect = 0.08

// layoutDoubts finds the small changes between builds whose layouts were not varied.
func layoutDoubts(run *record.Run) []record.Diagnostic {
	var small instances
	fix := "to rule that out, build both with --pg src:..., and leave --layouts to splab"
	if hasExtensions(run) && run.Servers[0].Spec == run.Servers[len(run.Servers)-1].Spec {
		fix = "to rule that out, leave --layouts to splab"
	}
	for _, c := range run.Contrasts() {
		base, result := run.Sides(c)
		if result.Verdict.IsChange() && layoutCouldExplain(run, base.Server, result.Server, *result.Ratio) {
			small.add(result.Name, "is %.1f%% %s", 100*math.Abs(result.Ratio.Value-1), result.Verdict)
		}
	}
	return small.diagnostic(record.CodeLayout, "Code layout alone could explain this: %s. "+
		"Where the linker happens to put functions can change a time by a few percent, "+
		"and it was not varied", fix)
}

// layoutCouldExplain takes a ratio between two of a run's servers, whose interval lies on one side of 1.
func layoutCouldExplain(run *record.Run, base, new string, ratio record.Estimate) bool {
	named := func(name string) (server record.Server) {
		if i := slices.IndexFunc(run.Servers, func(s record.Server) bool { return s.Name == name }); i >= 0 {
			server = run.Servers[i]
		}
		return server
	}
	nearest := min(math.Abs(math.Log(ratio.Low)), math.Abs(math.Log(ratio.High)))
	return base != new && nearest < layoutEffect && haveFixedLayouts(named(base), named(new))
}

// haveFixedLayouts is false for the same code on both sides, which has no other layout to differ from.
func haveFixedLayouts(a, b record.Server) bool {
	asLinked := func(e record.Extension) bool { return e.Layouts == 1 }
	if !sameExtensions(a, b) && slices.ContainsFunc(slices.Concat(a.Extensions, b.Extensions), asLinked) {
		return true
	}
	if sameServerCode(a, b) {
		return false
	}
	return a.Layouts <= 1 || b.Layouts <= 1
}
