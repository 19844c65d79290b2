// Package story decides what a report says: it turns a run, an explanation or
// a diff into sentences, tables and figures. A sentence claims only what the
// record's verdicts and intervals support.
package story

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/record"
)

// run is a record.Run with what every section needs to know about it.
type run struct {
	*record.Run
	// results are in the order of the ladder.
	results []*record.Result
	byName  map[string]*record.Result
	// across is set when results are compared across servers, not variants.
	across bool
	// focus is the result to explain first. It is nil only without results.
	focus *record.Result
}

// Run tells the story of a run. Sections with nothing to say have no blocks.
func Run(saved *record.Run) doc.Doc {
	r := newRun(saved)
	return doc.Doc{
		Title:    cmp.Or(r.Title, r.Experiment),
		Subtitle: r.subtitle(),
		Sections: []doc.Section{
			{ID: "findings", Blocks: r.findings()},
			{ID: "ladder", Title: "Time per " + r.Unit, Blocks: r.ladder()},
			{ID: "sweep", Title: "Sweep", Blocks: r.curves()},
			{ID: "costs", Title: "Where the time goes", Blocks: r.costs()},
			{ID: "gap", Title: "What makes the difference", Blocks: r.gaps()},
			{ID: "callers", Title: "Who asked for the work", Blocks: r.callers()},
			{ID: "counts", Title: "Counts per " + r.Unit, Blocks: r.counts()},
			{ID: "flames", Title: "Flame graph", Blocks: r.flames()},
			{ID: "samples", Title: "Every sample", Blocks: r.strips()},
			{ID: "notes", Title: "What to look for", Blocks: paragraphs(r.Notes)},
			{ID: "skipped", Title: "Skipped", Blocks: r.skipped()},
			warnings(r.Warnings),
			{ID: "setup", Title: "How it was measured", Blocks: r.setup(), Appendix: true},
			{ID: "variants", Title: "What was run", Blocks: r.variants(), Appendix: true},
		},
	}
}

func newRun(saved *record.Run) *run {
	copied := *saved
	copied.Unit = cmp.Or(copied.Unit, "unit")
	r := &run{Run: &copied, across: len(saved.Servers) > 1, byName: map[string]*record.Result{}}
	variants, servers := map[string]int{}, map[string]int{}
	for i := range r.Results {
		res := &r.Results[i]
		r.results, r.byName[res.Name] = append(r.results, res), res
		if variants[res.Variant] == 0 {
			variants[res.Variant] = i + 1
		}
	}
	for i, s := range r.Servers {
		servers[s.Name] = i
	}
	points := r.pointOrder()
	slices.SortStableFunc(r.results, func(a, b *record.Result) int {
		if !r.across && len(r.Swept) == 0 {
			return cmp.Compare(nanos(b), nanos(a))
		}
		return cmp.Or(variants[a.Variant]-variants[b.Variant], points(a, b), servers[a.Server]-servers[b.Server])
	})
	if len(r.results) > 0 {
		r.focus = slices.MaxFunc(r.results, r.byInterest)
	}
	return r
}

// byInterest orders results by how much they deserve explaining: the
// experiment's focus, then clear differences, then the size of the difference.
// Across servers a change matters more than which variant it struck.
func (r *run) byInterest(a, b *record.Result) int {
	flag := func(test func(*record.Result) bool) int {
		switch {
		case test(a) == test(b):
			return 0
		case test(a):
			return 1
		}
		return -1
	}
	chosen := flag(func(res *record.Result) bool { return res.Variant == r.Focus })
	compared := flag(func(res *record.Result) bool { return r.baseline(res) != nil })
	rest := cmp.Or(cmp.Compare(distance(a), distance(b)), cmp.Compare(nanos(a), nanos(b)))
	if r.across {
		return cmp.Or(compared, flag(differs), chosen, rest)
	}
	// The gap in time, not in ratio: of 3x and 0.2x, 3x has more to explain.
	return cmp.Or(compared, chosen, flag(differs), cmp.Compare(excess(a), excess(b)), rest)
}

// baseline is what res was compared with, or nil if there is no comparison to report.
func (r *run) baseline(res *record.Result) *record.Result {
	base := r.byName[res.Baseline]
	if res.Baseline == "" || base == nil || res.Ratio == nil || res.NsPerUnit == nil || base.NsPerUnit == nil {
		return nil
	}
	return base
}

func nanos(res *record.Result) float64 {
	if res.NsPerUnit == nil {
		return 0
	}
	return res.NsPerUnit.Value
}

func differs(res *record.Result) bool {
	return res.Verdict == record.Slower || res.Verdict == record.Faster
}

func distance(res *record.Result) float64 {
	if res.Ratio == nil {
		return 0
	}
	return math.Abs(math.Log(res.Ratio.Value))
}

func excess(res *record.Result) float64 {
	if res.Ratio == nil {
		return 0
	}
	return math.Abs(res.Ratio.Value - 1)
}

func scaleOf(results []*record.Result) scale {
	var ns []float64
	for _, res := range results {
		ns = append(ns, nanos(res))
	}
	return timeScale(ns...)
}

func (r *run) subtitle() string {
	var servers []string
	for _, s := range r.Servers {
		version, _, _ := strings.Cut(s.Version, " (")
		if s.Commit != "" {
			const shortHash = 10
			version += " at " + source(s, s.Commit[:min(shortHash, len(s.Commit))])
		}
		servers = append(servers, fmt.Sprintf("%s (%s)", strings.TrimPrefix(version, "PostgreSQL "), s.Name))
	}
	var parts []string
	if len(servers) > 0 {
		parts = append(parts, "PostgreSQL "+and(servers))
	}
	if params := r.fixedParams(); len(params) > 0 && len(params) <= 4 && len(strings.Join(params, "")) < 60 {
		parts = append(parts, strings.Join(params, ", "))
	}
	if r.Timing.Cache == "cold" {
		parts = append(parts, "cold cache")
	}
	return strings.Join(append(parts, counted(r.Timing.Rounds, "round")), "; ")
}

// fixedParams lists, as "rows=1000", the parameters that all results share.
func (r *run) fixedParams() []string {
	if len(r.results) == 0 {
		return nil
	}
	var list []string
	params := r.results[0].Params
	for _, name := range slices.Sorted(maps.Keys(params)) {
		varies := func(res *record.Result) bool { return res.Params[name] != params[name] }
		if !slices.ContainsFunc(r.results, varies) {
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

func warnings(list []string) doc.Section {
	s := doc.Section{ID: "warnings", Title: "Warnings"}
	if len(list) > 0 {
		s.Blocks = []doc.Block{doc.List(list)}
	}
	return s
}
