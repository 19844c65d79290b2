package story

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/record"
)

// forMail has the finding, one table, what differs, what it ran on, and how to repeat it.
// It has no headings, as a mail has none.
func (t telling) forMail() []doc.Section {
	r := t.whole
	return []doc.Section{
		t.findings(),
		{ID: t.table.ID, Blocks: t.table.Blocks},
		{ID: "warnings", Blocks: listOrNothing(slices.Concat(r.doubts(r.otherDoubts()), r.skips()))},
		{ID: "variants", Blocks: t.part.differences()},
		{ID: "setup", Blocks: provenance(r)},
	}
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
