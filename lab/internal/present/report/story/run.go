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

// Style is how much a report says, and to whom.
type Style struct {
	// Full has all that was measured. Else a run or a summary has only what answers the question.
	Full bool
	// Sent is for readers elsewhere. They need to know what ran and where, and cannot act on advice.
	Sent bool
	// ShowsRows is for the user's own terminal. Any other report may be passed on, and so quotes neither
	// answers nor the server's errors, which can hold data that the user has never seen.
	ShowsRows bool
	// Dir is where the run is saved, for the commands that look deeper. It may be empty.
	Dir string
}

// run is a record.Run with its findings.
type run struct {
	*record.Run
	Style
	found analysis.Findings
	// times prints every one in a report, so that no reader has to convert.
	times number.Scale
}

func newRun(saved *record.Run, style Style) *run {
	copied := *saved
	copied.Unit = cmp.Or(copied.Unit, "unit")
	copied.Diagnostics = style.shown(copied.Diagnostics)
	r := &run{Run: &copied, Style: style, found: analysis.Find(&copied)}
	r.times = scaleOf(r.found.Ladder)
	return r
}

// telling is what every report of a run begins with.
type telling struct {
	// whole is the run, and part has the results that are worth more than a row of the table.
	whole, part *run
	sentences   []doc.Lead
	table       doc.Section
}

// Run tells the story of a run. Sections with nothing to say have no blocks.
func Run(saved *record.Run, style Style) doc.Doc {
	r := newRun(saved, style)
	t := telling{whole: r, part: r}
	if isSurvey(saved) {
		all := newTally(analysis.TallyOf(analysis.Member{Run: r.Run}), style)
		t.part = newRun(changedPart(saved), style)
		t.sentences = slices.Concat(all.sentences(), agreementFindings(r), t.part.countFindings())
		t.table = doc.Section{ID: "ladder", Title: "Workloads", Menu: "Workloads", Blocks: all.table()}
	} else {
		t.sentences = r.sentences()
		t.table = doc.Section{ID: "ladder", Title: r.ladderTitle(), Menu: "Times", Blocks: r.ladder()}
	}
	t.sentences = r.afterBisection(t.sentences)

	d := doc.Doc{Title: cmp.Or(r.Title, r.Experiment), Subtitle: r.subtitle(), Advice: r.advice()}
	switch {
	case style.Full:
		d.Sections = t.inFull()
	case style.Sent:
		d.Subtitle = ""
		d.Sections = t.forMail()
	default:
		d.Sections = t.inBrief()
	}
	return d
}

// SoFar is the table of a run that is still being timed.
func SoFar(unfinished *record.Run) doc.Doc {
	r := newRun(unfinished, Style{})
	blocks := r.ladder()
	return doc.Doc{Sections: []doc.Section{
		{ID: "ladder", Title: r.ladderTitle() + ", so far", Blocks: blocks[:min(1, len(blocks))]},
	}}
}

func (t telling) findings() doc.Section {
	r := t.whole
	return r.withCacheNote(r.opening(r.alerts(), t.sentences, len(r.Diagnostics)), r)
}

// inBrief is for the terminal: what voids a verdict, the finding, the table, the cause and what next.
func (t telling) inBrief() []doc.Section {
	r := t.part
	cause, command := r.cause()
	var counts doc.Section
	if r.CountsAsked {
		counts = r.counts()
	}
	return []doc.Section{
		t.findings(),
		r.steps(),
		t.table,
		r.latencies(),
		r.statements(),
		r.diagnoses(),
		cause,
		counts,
		{ID: "skipped", Title: "Skipped", Blocks: listOrNothing(r.skips())},
		r.warnings(t.whole.otherDoubts()),
		deeper(r.Dir, command),
	}
}

func (t telling) inFull() []doc.Section {
	r := t.part
	inSQL := []doc.Section{
		{ID: "sql", Title: "Where in the SQL", Menu: "SQL", Blocks: r.inSQL()},
		{ID: "code", Title: "In the code", Blocks: r.code()},
		{ID: "plans", Title: "Plans", Blocks: r.plans()},
	}
	inC := []doc.Section{
		{ID: "lines", Title: "Lines of the extension", Blocks: r.lines()},
		{ID: "costs", Title: "Where the time goes", Blocks: r.costs()},
		{ID: "gap", Title: "What makes the difference", Menu: "Difference", Blocks: r.gaps()},
	}
	causes := slices.Concat(inC, inSQL)
	if r.isAboutSQL() {
		causes = slices.Concat(inSQL, inC)
	}
	return slices.Concat([]doc.Section{
		t.findings(),
		r.steps(),
		t.table,
		{ID: "sweep", Title: "Sweep", Blocks: r.curves()},
		r.latencies(),
		r.statements(),
		r.diagnoses(),
	}, causes, []doc.Section{
		{ID: "callers", Title: "Who asked for the work", Blocks: r.callers()},
		{ID: "allocations", Title: "Allocations per " + r.Unit, Blocks: r.allocations()},
		r.counts(),
		{ID: "flames", Title: "Flame graph", Menu: "Flame graph", Blocks: r.flames()},
		{ID: "samples", Title: "Every sample", Blocks: r.strips()},
		{ID: "notes", Title: "What to look for", Blocks: t.whole.notes()},
		{ID: "skipped", Title: "Skipped", Blocks: listOrNothing(r.skips())},
		r.warnings(r.Diagnostics),
		{ID: "setup", Title: "How it was measured", Blocks: t.whole.setup(), Appendix: true},
		{ID: "variants", Title: "What was run", Blocks: r.variants(), Appendix: true},
	})
}

// isAboutSQL reports whether the finding leads with plans, or with a place in the SQL.
func (r *run) isAboutSQL() bool {
	return r.found.Cause.Kind == analysis.Diagnosed || r.found.Cause.Table.IsOfSQL()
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

// version reads "18.1", or "19devel at 0123abcdef + x.patch", with the commit written as given.
func version(s record.Server, commit string) string {
	version, _, _ := strings.Cut(s.Version, " (")
	if s.Commit != "" {
		version += " at " + source(s, commit)
	}
	return strings.TrimPrefix(version, "PostgreSQL ")
}

// servers gives the version and the name of each.
func (r *run) servers() (servers []string) {
	for _, s := range r.Servers {
		commit := record.Commit{Hash: s.Commit}.Short()
		servers = append(servers, fmt.Sprintf("%s (%s)", version(s, commit), s.Name))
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
	return strings.Join(append(parts, join(", ", counted(r.Timing.Rounds, "round"), r.executions())), "; ")
}

// executions says how many were timed of the results that had fewest and most. Old runs did not count them.
func (r *run) executions() string {
	var counts []int64
	for _, res := range r.Results {
		counts = append(counts, res.Executions)
	}
	if len(counts) == 0 || slices.Max(counts) == 0 {
		return ""
	}
	most := counted(int(slices.Max(counts)), "execution")
	switch fewest := slices.Min(counts); {
	case len(counts) == 1:
		return most
	case fewest == slices.Max(counts):
		return most + " of each"
	default:
		return number.Fixed(float64(fewest), 0) + " to " + most + " of each"
	}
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

func listOrNothing(list doc.List) []doc.Block {
	if len(list) == 0 {
		return nil
	}
	return []doc.Block{list}
}
