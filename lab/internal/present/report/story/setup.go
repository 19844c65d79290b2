package story

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// serverFact heads the facts about one.
const serverFact = "Server"

// known leaves out the facts that have no value.
func known(facts doc.Facts) doc.Facts {
	return slices.DeleteFunc(facts, func(f doc.Fact) bool { return f.Value == "" })
}

// apparatus describes the machine and the servers.
func (r *run) apparatus() doc.Facts {
	var facts doc.Facts
	add := func(name, value string) { facts = append(facts, doc.Fact{Name: name, Value: value}) }
	add("Machine", machine(r.Machine))
	for i, s := range r.Servers {
		add(serverFact, join(": ", s.Name, "PostgreSQL "+strings.TrimPrefix(s.Version, "PostgreSQL ")))
		if s.Spec != s.Name {
			add("Given as", s.Spec)
		}
		add("Source", source(s, s.Commit))
		add("Build id", s.BuildID)
		add("Build", join(", ", s.Compiler, "assertions "+onOff(s.Assertions),
			"checksums "+onOff(s.Checksums)))
		compared := func(name string, of func(record.Server) string) {
			if i > 0 && of(s) != "" && of(s) == of(r.Servers[0]) {
				add(name, "as on "+r.Servers[0].Name)
			} else {
				add(name, of(s))
			}
		}
		compared("CFLAGS", func(s record.Server) string { return compilerFlags(s.CFlags) })
		compared("Configure", func(s record.Server) string { return configureOptions(s.Configure) })
		compared("Link layouts", func(s record.Server) string { return layouts(s.Layouts) })
		for k, e := range s.Extensions {
			add("Extension", join(", ", e.Name+" from "+e.Spec, revision(e.Commit, e.Modified)))
			ofExtension := func(name string, of func(record.Extension) string) {
				compared(name, func(s record.Server) string {
					if k >= len(s.Extensions) {
						return ""
					}
					return of(s.Extensions[k])
				})
			}
			ofExtension("Its CFLAGS", func(e record.Extension) string { return e.CFlags })
			ofExtension("Its layouts", func(e record.Extension) string { return layouts(e.Layouts) })
		}
		compared("Locale", func(s record.Server) string { return s.Locale })
		compared("File system", func(s record.Server) string { return s.FileSystem })
		compared("Settings", func(s record.Server) string { return settings(s.Settings) })
	}
	return known(facts)
}

// procedure describes what was done with them.
func (r *run) procedure() doc.Facts {
	var measured string
	if !r.Started.IsZero() {
		measured = fmt.Sprintf("%s by splab %s, seed %d",
			r.Started.UTC().Format(minuteLayout), r.Splab, r.Seed)
	}
	return known(doc.Facts{
		{Name: "Parameters", Value: strings.Join(r.fixedParams(), ", ")},
		{Name: "Timing", Value: r.method()},
		{Name: "pgbench", Value: r.pgbench()},
		{Name: "Plain check", Value: r.plainCheck()},
		{Name: "Profiles", Value: r.samplers()},
		{Name: "Measured", Value: measured},
	})
}

// setup has what someone else needs to judge the run and to repeat it.
func (r *run) setup() []doc.Block {
	blocks := []doc.Block{slices.Concat(r.apparatus(), r.procedure())}
	shortened := func(s record.Server) bool {
		return s.Configure != "" || compilerFlags(s.CFlags) != s.CFlags
	}
	if slices.ContainsFunc(r.Servers, shortened) {
		blocks = append(blocks,
			doc.Note("Build options that only set warnings, directories or tools are left out; "+
				"run.json has them."))
	}
	return append(blocks, repetition(r)...)
}

// repetition says how to repeat runs that were made together.
func repetition(runs ...*run) []doc.Block {
	var commands []doc.Block
	for _, r := range runs {
		if r.Command != "" && !slices.Contains(commands, doc.Block(doc.Command(r.Command))) {
			commands = append(commands, doc.Command(r.Command))
		}
	}
	if commands == nil {
		return nil
	}
	lead := "To repeat it:"
	needs := slices.Concat(runs[0].ScriptNeeds, runs[0].ScriptFiles)
	psql := "psql" + unlessBlank(" (it needs %s)", and(needs))
	switch script := runs[0].Script; {
	case script == "":
	case runs[0].Sent:
		lead = "To repeat it, give the attached " + script + " to " + psql + ", or run:"
	default:
		lead = "To repeat it, give the run's " + script + " to " + psql + ", or run:"
	}
	return append([]doc.Block{doc.Paragraph(lead)}, commands...)
}

func layouts(n int) string {
	switch n {
	case 0:
		return ""
	case 1:
		return "only the build as linked"
	}
	return fmt.Sprintf("%d, another at each restart", n)
}

func (r *run) method() string {
	t := r.Timing
	return join(", ",
		fmt.Sprintf("%s on %s of fresh backends", counted(t.Rounds, "round"), counted(t.Blocks, "set")),
		number.Fixed(t.Seconds, 1)+" s",
		unlessBlank("%s cache", string(t.Cache)),
		stopped(t.StoppedBy),
	) + ". A round runs each of its results in turn, in random order. Intervals are 95%."
}

func stopped(by record.Stop) string {
	if by == record.BySettling {
		return "stopped once settled, with intervals that allow for that"
	}
	return unlessBlank("stopped by %s", string(by))
}

// plainCheck gives the times on one connection, back to back and unpinned.
func (r *run) plainCheck() string {
	var times []string
	for _, res := range r.found.Ladder {
		if res.PlainNsPerUnit != nil {
			times = append(times, res.Name+" "+r.times.Say(res.PlainNsPerUnit.Value))
		}
	}
	return unlessBlank("a short run on one connection, unpinned, gave %s", record.Some(times, "; "))
}

func (r *run) samplers() string {
	var samplers []string
	var samples int64
	for _, res := range r.found.Ladder {
		samples += res.ProfileSamples
		if res.Sampler != "" && !slices.Contains(samplers, res.Sampler) {
			samplers = append(samplers, res.Sampler)
		}
	}
	if len(samplers) == 0 {
		return ""
	}
	return counted(samples, "stack") + " in a separate pass; sampler: " + and(samplers)
}

func machine(m record.Machine) string {
	parts := []string{m.CPU}
	if m.Cores > 0 {
		parts = append(parts, counted(m.Cores, "core"))
	}
	if m.MemoryBytes > 0 {
		parts = append(parts, number.Size(float64(m.MemoryBytes)))
	}
	parts = append(parts, join(" ", join("/", m.OS, m.Arch), m.Kernel))
	if m.Virtual {
		parts = append(parts, "virtual")
	}
	if m.Governor != "" {
		parts = append(parts, m.Governor+" governor")
	}
	return join(", ", parts...)
}

func settings(m map[string]string) string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(m)) {
		value := m[name]
		if value == "" || strings.ContainsAny(value, ", ") {
			value = "'" + value + "'"
		}
		list = append(list, name+"="+value)
	}
	return strings.Join(list, ", ")
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}
