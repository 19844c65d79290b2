package story

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"splab/lab/internal/analysis"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// forMail has the finding, one table, what differs, what it ran on, and how to repeat it.
// It has no headings, as a mail has none.
func (t telling) forMail() []doc.Section {
	r := t.whole
	table := t.table.Blocks
	if r.acrossBuilds() && !r.Survey {
		table = r.cases()
	}
	return []doc.Section{
		t.findings(),
		{ID: t.table.ID, Blocks: table},
		{ID: "warnings", Blocks: listOrNothing(slices.Concat(r.doubts(r.otherDoubts()), r.skips()))},
		{ID: "variants", Blocks: t.part.differences()},
		{ID: "setup", Blocks: provenance(r)},
	}
}

// cases is the ladder of a run on several builds, with each baseline's time in the row of the result that is
// compared with it. Two builds so give one row for each variant at each point.
func (r *run) cases() []doc.Block {
	results := r.resultsWith(func(res *record.Result) bool { return !r.IsBaseline(res) })
	if len(results) == 0 {
		return nil
	}
	baseName, newName := r.sidesOfCases(results)
	t := doc.Table{Columns: r.keyColumns()}
	if newName != "" { // Its column's heading names the server.
		t.Columns = t.Columns[:len(t.Columns)-1]
	}
	t.Keys = len(t.Columns)
	t.Columns = append(t.Columns, doc.NumberColumn(baseName), doc.NumberColumn(cmp.Or(newName, "result")),
		doc.NumberColumn("change"), doc.NumberColumn("95% interval"), words("verdict"))
	for _, res := range results {
		var value, interval string
		if analysis.BaselineOf(r.Run, res) != nil {
			value, interval = number.Times(*res.Ratio)
		}
		t.Rows = append(t.Rows, doc.Row{Cells: append(r.keyCells(res)[:t.Keys],
			r.caseFigure(r.Result(res.Baseline)), r.caseFigure(res), text(value), quiet(interval),
			doc.Cell{Text: string(res.Verdict), Tone: tone(res.Verdict)})})
	}
	lead := "Time per " + r.Unit + unlessBlank(", in %s", r.times.Unit) + ":"
	if r.UsedPgbench() {
		lead = "Transactions per second, and the change in the time of one:"
	}
	return append([]doc.Block{doc.Paragraph(lead), tidy(t)}, r.ladderNotes()...)
}

// sidesOfCases names the server of all the results' baselines, and that of all the results. Where there is
// no such server, or its name is too long for a heading, the first is "baseline" and the second is empty.
func (r *run) sidesOfCases(results []*record.Result) (baseName, newName string) {
	var bases, others []string
	for _, res := range results {
		others = appendNew(others, res.Server)
		if base := r.Result(res.Baseline); base != nil {
			bases = appendNew(bases, base.Server)
		}
	}
	only := func(names []string) string {
		if len(names) != 1 || len(names[0]) > longestHeading {
			return ""
		}
		return names[0]
	}
	return cmp.Or(only(bases), "baseline"), only(others)
}

// caseFigure is a result's time, or its tps under pgbench. It takes nil for a baseline that there is not.
func (r *run) caseFigure(res *record.Result) doc.Cell {
	switch {
	case res == nil:
		return doc.Cell{}
	case res.NsPerUnit == nil:
		return quiet("n/a")
	case res.Load != nil:
		return text(number.Amount(res.TPS))
	}
	return text(r.times.Format(res.Ns()))
}

// provenance is the least that a reader needs to judge runs, and to repeat them. It gives each
// distinct fact once.
func provenance(runs ...*run) []doc.Block {
	var facts doc.Facts
	add := func(name, value string) {
		fact := doc.Fact{Name: name, Value: value}
		if !slices.Contains(facts, fact) {
			facts = append(facts, fact)
		}
	}
	for _, r := range runs {
		for _, fact := range r.builds() {
			add(fact.Name, fact.Value)
		}
	}
	for _, r := range runs {
		if len(r.Servers) > 0 { // a warning tells of any that differ
			add("Settings", settings(forSpeed(r.Servers[0].Settings)))
			add("Locale", r.Servers[0].Locale)
		}
	}
	for _, r := range runs {
		add("Machine", machine(r.Machine))
	}
	if r := runs[0]; len(runs) == 1 {
		add("Method", join(", ",
			counted(r.Timing.Rounds, "round")+" in random order",
			unlessBlank("%s cache", string(r.Timing.Cache)),
			strings.Join(r.fixedParams(), ", "),
			unlessBlank("splab %s", r.Splab)))
	}
	return append([]doc.Block{known(facts)}, repetition(runs...)...)
}

// builds says what code each server ran, and how it was compiled.
func (r *run) builds() doc.Facts {
	if len(r.Servers) == 1 {
		return doc.Facts{{Name: serverFact, Value: join(", ", identity(r.Servers[0]), built(r.Servers[0]))}}
	}
	var facts doc.Facts
	for i, s := range r.Servers {
		is := identity(s)
		if changes, adds := strings.CutPrefix(is, identity(r.Servers[0])+" + "); adds && i > 0 {
			is = r.Servers[0].Name + " + " + changes
		}
		if !r.builtAlike() {
			is = join(", ", is, built(s))
		}
		facts = append(facts, doc.Fact{Name: serverFact, Value: s.Name + " is " + is})
	}
	if len(r.Servers) > 0 && r.builtAlike() {
		facts = append(facts, doc.Fact{Name: "Build", Value: built(r.Servers[0])})
	}
	return facts
}

// identity is a server's version, and the commits and patches of its code.
func identity(s record.Server) string {
	parts := []string{"PostgreSQL " + version(s, s.Commit)}
	for _, e := range s.Extensions {
		parts = append(parts, e.Name+unlessBlank(" at %s", revision(e.Commit, e.Modified)))
	}
	return strings.Join(parts, " with ")
}

var (
	optimisation = regexp.MustCompile(`^-(O\w*|march=\S+|flto\S*)$`)
	packaging    = regexp.MustCompile(` \([^)]*\)`)
)

// built reads "gcc 12.2.0 -O2, no assertions".
func built(s record.Server) string {
	flags := slices.DeleteFunc(strings.Fields(s.CFlags), func(flag string) bool {
		return !optimisation.MatchString(flag)
	})
	assertions := "no assertions"
	if s.Assertions {
		assertions = "with assertions"
	}
	var layouts string
	if s.Layouts > 1 {
		layouts = counted(s.Layouts, "link layout")
	}
	compiler := packaging.ReplaceAllString(s.Compiler, "")
	return join(", ", join(" ", compiler, strings.Join(slices.Compact(flags), " ")), assertions, layouts)
}

func (r *run) builtAlike() bool {
	differs := func(s record.Server) bool { return built(s) != built(r.Servers[0]) }
	return !slices.ContainsFunc(r.Servers, differs)
}

// forSpeed leaves out the settings that splab gives only for its own housekeeping.
func forSpeed(settings map[string]string) map[string]string {
	kept := maps.Clone(settings)
	delete(kept, "log_checkpoints")
	delete(kept, "restart_after_crash")
	return kept
}
