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
		for _, s := range r.Servers {
			if len(r.Servers) == 1 {
				add(serverFact, join(", ", identity(s), built(s)))
			} else if r.builtAlike() {
				add(serverFact, s.Name+" is "+identity(s))
			} else {
				add(serverFact, s.Name+" is "+join(", ", identity(s), built(s)))
			}
		}
		if len(r.Servers) > 1 && r.builtAlike() {
			add("Build", built(r.Servers[0]))
		}
	}
	for _, r := range runs {
		if len(r.Servers) > 0 { // a warning tells of any that differ
			add("Settings", settings(forSpeed(r.Servers[0].Settings)))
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
			unlessBlank("by splab %s", r.Splab)))
	}
	return append([]doc.Block{known(facts)}, repetition(runs...)...)
}

// identity is a server's version, and the commits and patches of its code.
func identity(s record.Server) string {
	parts := []string{"PostgreSQL " + version(s)}
	for _, e := range s.Extensions {
		commit := revision(record.Commit{Hash: e.Commit}.Short(), e.Modified)
		parts = append(parts, e.Name+unlessBlank(" at %s", commit))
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
	compiler := join(" ", packaging.ReplaceAllString(s.Compiler, ""), strings.Join(slices.Compact(flags), " "))
	return join(", ", compiler, assertions, layouts)
}

func (r *run) builtAlike() bool {
	return !slices.ContainsFunc(r.Servers, func(s record.Server) bool { return built(s) != built(r.Servers[0]) })
}

// forSpeed leaves out the settings that splab gives only for its own housekeeping.
func forSpeed(settings map[string]string) map[string]string {
	kept := maps.Clone(settings)
	delete(kept, "log_checkpoints")
	delete(kept, "restart_after_crash")
	return kept
}
