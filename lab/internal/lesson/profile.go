package lesson

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"splab/lab/internal/attribute"
	"splab/lab/internal/record"
)

// noProfile stands where a table would have been made from a profile. The
// ladder's warnings give the reason.
const noProfile = "\n*(This needs a profile, and the run has none.)*\n"

func categoryLabel(id string) (string, error) {
	for _, category := range attribute.Categories() {
		if category.ID == id {
			return category.Label, nil
		}
	}
	return "", fmt.Errorf("there is no category %q", id)
}

// cost returns a variant's cost in a category, which is zero when it had no samples.
func cost(result *record.Result, category string) record.Cost {
	for _, c := range result.Costs {
		if c.Category == category && c.NsPerUnit != nil {
			return c
		}
	}
	return record.Cost{NsPerUnit: &record.Estimate{}}
}

// costs is the table of categories by variants.
func (s *session) costs() (string, error) {
	const worthARow = 0.04 // of some variant's time

	run, err := s.run()
	if err != nil {
		return "", err
	}
	results := slices.DeleteFunc(slices.Clone(run.Results), func(r record.Result) bool { return len(r.Costs) == 0 })
	if len(results) == 0 {
		return noProfile, nil
	}
	row := func(label string, ns func(*record.Result) float64) []string {
		cells := []string{label}
		for i := range results {
			if v := ns(&results[i]); v > 0 {
				cells = append(cells, fmt.Sprintf("%.1f", v))
			} else {
				cells = append(cells, "-")
			}
		}
		return cells
	}

	rows := [][]string{{"ns per " + literal(run.Unit)}}
	for _, r := range results {
		rows[0] = append(rows[0], name(r.Name))
	}
	var minor []string
	for _, category := range attribute.Categories() {
		if slices.ContainsFunc(results, func(r record.Result) bool { return cost(&r, category.ID).Share >= worthARow }) {
			rows = append(rows, row(category.Label, func(r *record.Result) float64 { return cost(r, category.ID).NsPerUnit.Value }))
		} else {
			minor = append(minor, category.ID)
		}
	}
	rows = append(rows,
		row("the rest", func(r *record.Result) (sum float64) {
			for _, id := range minor {
				sum += cost(r, id).NsPerUnit.Value
			}
			return sum
		}),
		row("**total**", func(r *record.Result) float64 { return r.NsPerUnit.Value }))
	return table("l"+strings.Repeat("r", len(results)), rows...), nil
}

// costlier is the one of two categories in which a variant clearly spends more, or "".
func (s *session) costlier(variant, a, b string) (string, error) {
	result, err := s.result(variant)
	if err != nil {
		return "", err
	}
	switch x, y := cost(result, a).NsPerUnit, cost(result, b).NsPerUnit; {
	case x.Low > y.High:
		return a, nil
	case y.Low > x.High:
		return b, nil
	}
	return "", nil
}

// gap says in which categories a spends its extra time over b.
func (s *session) gap(a, b string) (string, error) {
	p, err := s.pair(a, b)
	if err != nil || p.verdict != record.Slower || s.measured.Profiles[a] == nil || s.measured.Profiles[b] == nil {
		return "", err
	}
	side := func(r *record.Result) attribute.Side {
		return attribute.Side{Name: r.Name, Profile: s.measured.Profiles[r.Name], NsPerUnit: r.NsPerUnit, Unit: s.measured.Run.Unit}
	}
	diff := attribute.Diff(side(p.b), side(p.a), &p.ratio)
	var parts []string
	for _, change := range diff.Categories {
		if label, err := categoryLabel(change.Name); err == nil && change.Significant && change.Delta.Value > 0 && len(parts) < 4 {
			parts = append(parts, nanos(change.Delta.Value)+" ns in "+label)
		}
	}
	sentence := fmt.Sprintf("%s costs %s ns a %s more than %s.", name(a), nanos(diff.Total.Delta.Value), literal(s.measured.Run.Unit), name(b))
	if len(parts) == 0 {
		return sentence + " The profiles have too few samples to say where.", nil
	}
	return sentence + " The largest increases: " + strings.Join(parts, ", ") + ".", nil
}

// callers is the table of who asked for a category's work.
func (s *session) callers(variant, category string) (string, error) {
	result, err := s.result(variant)
	if err != nil {
		return "", err
	}
	label, err := categoryLabel(category)
	if err != nil {
		return "", err
	}
	if len(result.Costs) == 0 {
		return noProfile, nil
	}
	rows := [][]string{{"Asked for " + label, "ns per " + literal(s.measured.Run.Unit)}}
	for _, caller := range cost(result, category).Callers {
		if caller.NsPerUnit != nil && len(rows) <= 7 {
			rows = append(rows, []string{name(caller.Name), nanos(caller.NsPerUnit.Value)})
		}
	}
	if len(rows) == 1 {
		return fmt.Sprintf("\n*(The profile of %s has no sample in %s.)*\n", name(variant), label), nil
	}
	return table("lr", rows...), nil
}

// timedStack is a call path, root first, and the ns per unit spent at its end.
type timedStack struct {
	frames []string
	ns     float64
}

// stacks returns nil for a variant that has no profile.
func (s *session) stacks(variant string) ([]timedStack, error) {
	result, err := s.result(variant)
	if err != nil || s.measured.Profiles[variant] == nil {
		return nil, err
	}
	merged := attribute.Stacks(s.measured.Profiles[variant])
	total := 0.0
	for _, stack := range merged {
		total += stack.Weight
	}
	var stacks []timedStack
	for _, stack := range merged {
		timed := timedStack{ns: stack.Weight / total * result.NsPerUnit.Value}
		for _, frame := range stack.Frames {
			timed.frames = append(timed.frames, frame.Name)
		}
		stacks = append(stacks, timed)
	}
	return stacks, nil
}

// inside is the table of the time in and below each "function: what it does".
// A function whose last act is a call may jump to it and leave the stack, so
// "function|callee" counts the callee's stacks as its own.
func (s *session) inside(variant string, functions ...string) (string, error) {
	stacks, err := s.stacks(variant)
	if err != nil || stacks == nil {
		return noProfile, err
	}
	rows := [][]string{{"In " + name(variant), "ns per " + literal(s.measured.Run.Unit), ""}}
	for _, entry := range functions {
		list, about, _ := strings.Cut(entry, ": ")
		names := strings.Split(list, "|")
		ns := 0.0
		for _, stack := range stacks {
			if slices.ContainsFunc(names, func(n string) bool { return slices.Contains(stack.frames, n) }) {
				ns += stack.ns
			}
		}
		shown := "no samples"
		if ns > 0 {
			shown = nanos(ns)
		}
		rows = append(rows, []string{name(names[0]), shown, about})
	}
	return table("lrl", rows...), nil
}

// path draws the busiest call path from one function down to another. Each
// frame has the time in and below it, when it is reached that way.
func (s *session) path(variant, from, to string) (string, error) {
	stacks, err := s.stacks(variant)
	if err != nil || stacks == nil {
		return noProfile, err
	}
	const separator = "\x00"
	under := map[string]float64{} // by the frames of a path that starts at from
	arrives := map[string]bool{}
	for _, stack := range stacks {
		start := slices.Index(stack.frames, from)
		if start < 0 {
			continue
		}
		for end := start; end < len(stack.frames); end++ {
			key := strings.Join(stack.frames[start:end+1], separator)
			under[key] += stack.ns
			if stack.frames[end] == to {
				arrives[key] = true
				break
			}
		}
	}
	if len(arrives) == 0 {
		return fmt.Sprintf("\n*(No sample of %s has %s below %s. It may have been inlined, or too quick to catch.)*\n",
			name(variant), name(to), name(from)), nil
	}
	busiest := slices.MaxFunc(slices.Sorted(maps.Keys(arrives)), func(a, b string) int { return cmp.Compare(under[a], under[b]) })

	frames := strings.Split(busiest, separator)
	var rows [][]string
	for depth, frame := range frames {
		rows = append(rows, []string{nanos(under[strings.Join(frames[:depth+1], separator)]), strings.Repeat(" ", depth) + frame})
	}
	drawing := grid([]string{"ns per " + s.measured.Run.Unit, "call path in " + variant}, rows)
	if slices.ContainsFunc(frames, func(f string) bool { return strings.HasSuffix(f, "?") || strings.Contains(f, "+0x") }) {
		drawing += "\n\nThis build is stripped: a name with ? is inferred, and an offset has no name."
	}
	return fenced("text", drawing), nil
}
