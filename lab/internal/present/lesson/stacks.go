package lesson

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"splab/lab/internal/analysis/attribute"
)

// stacks returns the parts of a variant's stacks that start at the function
// root, each with its ns per unit as its weight. Frames above root belong to the
// query that called it, which has an executor and a portal of its own.
func (s *session) stacks(variant, root string) (stacks []attribute.Stack, profiled bool, err error) {
	result, err := s.result(variant)
	if err != nil || s.measured.Profiles[variant] == nil {
		return nil, false, err
	}
	all := attribute.Stacks(s.measured.Profiles[variant])
	total := 0.0
	for _, stack := range all {
		total += stack.Weight
	}
	for _, stack := range all {
		if i := slices.IndexFunc(stack.Frames, func(f attribute.Frame) bool { return f.Name == root }); i >= 0 {
			stacks = append(stacks, attribute.Stack{Frames: stack.Frames[i:], Weight: stack.Weight / total * result.NsPerUnit.Value})
		}
	}
	return stacks, true, nil
}

// inside is the table of the time in and below each "function: what it does",
// when root calls it, however indirectly.
//
// A function whose last act is a call may jump there, and so leave the stack.
// "function|callee" counts the callee as well, and "function|@category" whatever
// of that category root seems to call itself.
func (s *session) inside(variant, root string, functions ...string) (string, error) {
	stacks, profiled, err := s.stacks(variant, root)
	if !profiled {
		return noProfile, err
	}
	// Each time is given with its samples, as one that rests on few is rough.
	result := s.measured.Run.Result(variant)
	rows := [][]string{{"In " + name(variant), "ns per " + literal(s.measured.Run.Unit), "Samples", "What it does"}}
	for _, entry := range functions {
		list, about, _ := strings.Cut(entry, ": ")
		names := strings.Split(list, "|")
		ns := 0.0
		for _, stack := range stacks {
			below := stack.Frames[1:]
			if slices.ContainsFunc(below, func(f attribute.Frame) bool { return slices.Contains(names, f.Name) }) ||
				len(below) > 0 && slices.Contains(names, "@"+below[0].Category) {
				ns += stack.Weight
			}
		}
		shown := "-"
		if ns > 0 {
			shown = nanos(ns)
		}
		samples := fmt.Sprintf("%.0f", ns/result.NsPerUnit.Value*float64(result.ProfileSamples))
		rows = append(rows, []string{name(names[0]), shown, samples, about})
	}
	return table("lrrl", rows...), nil
}

// path draws the busiest call path from one function down to another. Each
// frame has the time in and below it, when it is reached that way.
func (s *session) path(variant, from, to string) (string, error) {
	stacks, profiled, err := s.stacks(variant, from)
	if !profiled {
		return noProfile, err
	}
	const separator = "\x00"
	under := map[string]float64{} // by the names on a path
	arrives := map[string]bool{}
	for _, stack := range stacks {
		key := ""
		for _, frame := range stack.Frames {
			key += separator + frame.Name
			under[key] += stack.Weight
			if frame.Name == to {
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

	var rows [][]string
	key, stripped := "", false
	for frames := strings.Split(busiest, separator)[1:]; len(frames) > 0; {
		label, n := foldNameless(frames)
		rows = append(rows, []string{nanos(under[key+separator+frames[0]]), strings.Repeat(" ", len(rows)) + label})
		stripped = stripped || label != frames[0] || strings.HasSuffix(label, "?")
		key, frames = key+separator+strings.Join(frames[:n], separator), frames[n:]
	}
	text := fenced("text", grid([]string{"ns per " + s.measured.Run.Unit, "call path in " + variant}, rows))
	if stripped && !s.toldOfStripping {
		s.toldOfStripping = true
		text += "\n*(This build is stripped, so its static functions have no names, or inferred ones that end in ?. " +
			"With `--pg conda:18` all are named.)*\n"
	}
	return text, nil
}

// foldNameless labels the first n frames: one that has a name, or all those in
// a row that are only offsets into one module, such as postgres+0x4a3f20.
func foldNameless(frames []string) (label string, n int) {
	module, _, nameless := strings.Cut(frames[0], "+0x")
	if !nameless {
		return frames[0], 1
	}
	for n < len(frames) && strings.HasPrefix(frames[n], module+"+0x") {
		n++
	}
	if n == 1 {
		return "(a static function of " + module + ")", n
	}
	return fmt.Sprintf("(%d static functions of %s)", n, module), n
}
