// Package story decides what a report says: it turns a run, an explanation or
// a diff into sentences, tables and figures. It estimates and ranks nothing, as
// package analysis has done that, and a sentence claims only what the verdicts support.
package story

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"splab/lab/internal/analysis"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// run is a record.Run with its findings.
type run struct {
	*record.Run
	found analysis.Findings
}

// Run tells the story of a run. Sections with nothing to say have no blocks.
func Run(saved *record.Run) doc.Doc {
	r := newRun(saved)
	whole := r
	var sentences []doc.Lead
	var ladder doc.Section
	if isSurvey(saved) {
		all := tally{Tally: analysis.TallyOf(analysis.Member{Run: r.Run})}
		r = newRun(changedPart(saved))
		sentences = append(all.sentences(), r.countFindings()...)
		ladder = doc.Section{ID: "ladder", Title: "Every workload", Blocks: all.table()}
	} else {
		sentences = r.sentences()
		ladder = doc.Section{ID: "ladder", Title: "Time per " + r.Unit, Blocks: r.ladder()}
	}
	return doc.Doc{
		Title:    cmp.Or(r.Title, r.Experiment),
		Subtitle: r.subtitle(),
		Sections: []doc.Section{
			{ID: "findings", Blocks: whole.findings(whole.afterBisection(sentences))},
			{ID: "steps", Title: "Steps of the bisection", Blocks: r.steps()},
			ladder,
			{ID: "latency", Title: "Latency", Blocks: r.latencies()},
			{ID: "statements", Title: "Time of each statement", Blocks: r.statements()},
			{ID: "sweep", Title: "Sweep", Blocks: r.curves()},
			{ID: "sql", Title: "Where in the SQL", Menu: "SQL", Blocks: r.inSQL()},
			{ID: "costs", Title: "Where the time goes", Blocks: r.costs()},
			{ID: "gap", Title: "What makes the difference", Blocks: r.gaps()},
			{ID: "lines", Title: "Lines of the extension", Blocks: r.lines()},
			{ID: "callers", Title: "Who asked for the work", Blocks: r.callers()},
			{ID: "counts", Title: "Counts per " + r.Unit, Blocks: r.counts()},
			{ID: "flames", Title: "Flame graph", Menu: "Flame graph", Blocks: r.flames()},
			{ID: "samples", Title: "Every sample", Blocks: r.strips()},
			{ID: "notes", Title: "What to look for", Blocks: paragraphs(r.Notes)},
			{ID: "skipped", Title: "Skipped", Blocks: listOrNothing(r.skips())},
			warnings(r.Doubts),
			{ID: "setup", Title: "How it was measured", Blocks: whole.setup(), Appendix: true},
			{ID: "variants", Title: "What was run", Blocks: r.variants(), Appendix: true},
		},
	}
}

func newRun(saved *record.Run) *run {
	copied := *saved
	copied.Unit = cmp.Or(copied.Unit, "unit")
	return &run{Run: &copied, found: analysis.Find(&copied)}
}

// acrossBuilds reports whether the run asks about a change, as of a patch, rather
// than about ways of doing a job. Its readers then want more of each contrast.
func (r *run) acrossBuilds() bool { return r.Axis() == record.Builds }

func scaleOf(results []*record.Result) number.Scale {
	var ns []float64
	for _, res := range results {
		ns = append(ns, res.Ns())
	}
	return number.TimeScale(ns...)
}

// servers gives the version, the source and the name of each.
func (r *run) servers() (servers []string) {
	for _, s := range r.Servers {
		version, _, _ := strings.Cut(s.Version, " (")
		if s.Commit != "" {
			version += " at " + source(s, record.Commit{Hash: s.Commit}.Short())
		}
		servers = append(servers, fmt.Sprintf("%s (%s)", strings.TrimPrefix(version, "PostgreSQL "), s.Name))
	}
	return servers
}

func (r *run) subtitle() string {
	var parts []string
	if servers := r.servers(); len(servers) > 0 {
		parts = append(parts, "PostgreSQL "+and(servers))
	}
	const (
		mostParams    = 4
		longestParams = 60
	)
	params := r.fixedParams()
	if len(params) > 0 && len(params) <= mostParams && len(strings.Join(params, "")) < longestParams {
		parts = append(parts, strings.Join(params, ", "))
	}
	if r.Timing.Cache == "cold" {
		parts = append(parts, "cold cache")
	}
	return strings.Join(append(parts, counted(r.Timing.Rounds, "round")), "; ")
}

// fixedParams lists, as "rows=1000", the parameters that all results share.
func (r *run) fixedParams() []string {
	if len(r.found.Ladder) == 0 {
		return nil
	}
	var list []string
	params := r.found.Ladder[0].Params
	for _, name := range slices.Sorted(maps.Keys(params)) {
		varies := func(res *record.Result) bool { return res.Params[name] != params[name] }
		if !slices.ContainsFunc(r.found.Ladder, varies) {
			list = append(list, name+"="+params[name])
		}
	}
	return list
}

func paragraphs(prose string) []doc.Block {
	var blocks []doc.Block
	for p := range strings.SplitSeq(strings.ReplaceAll(prose, "\r", ""), "\n\n") {
		if fields := strings.Fields(p); len(fields) > 0 {
			blocks = append(blocks, doc.Paragraph(strings.Join(fields, " ")))
		}
	}
	return blocks
}

func warnings(doubts record.Doubts) doc.Section {
	var list doc.List
	for _, d := range doubts.Diagnostics {
		list = append(list, d.String())
	}
	return doc.Section{ID: "warnings", Title: "Warnings", Blocks: listOrNothing(list)}
}

func listOrNothing(list doc.List) []doc.Block {
	if len(list) == 0 {
		return nil
	}
	return []doc.Block{list}
}
