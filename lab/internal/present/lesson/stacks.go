package lesson

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// stacks returns the parts of a variant's stacks that start at the function
// root, each with its ns per unit as its weight. Frames above root belong to the
// query that called it, which has an executor and a portal of its own.
func (s *session) stacks(variant, root string) (stacks []attribute.Stack, profiled bool, err error) {
	result, err := s.result(variant)
	if err != nil || s.measured.Profiles[variant] == nil {
		return nil, false, err
	}
	for _, stack := range attribute.Scaled(attribute.Stacks(s.measured.Profiles[variant]), result.Ns()) {
		i := slices.IndexFunc(stack.Frames, func(f attribute.Frame) bool { return f.Name == root })
		if i >= 0 {
			stacks = append(stacks, attribute.Stack{Frames: stack.Frames[i:], Weight: stack.Weight})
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
	// Each time is given with its stacks, as one that rests on few is rough.
	result := s.measured.Run.Result(variant)
	scale := scaleOf(*result)
	t := doc.Table{Columns: []doc.Column{
		{Title: "in " + variant},
		doc.NumberColumn(scale.Heading(s.measured.Run.Unit)),
		doc.NumberColumn("stacks"),
		{Title: "what it does"},
	}}
	for _, entry := range functions {
		list, about, _ := strings.Cut(entry, ": ")
		names := strings.Split(list, "|")
		ns := 0.0
		for _, stack := range stacks {
			below := stack.Frames[1:]
			isNamed := func(f attribute.Frame) bool { return slices.Contains(names, f.Name) }
			inCategory := len(below) > 0 && slices.Contains(names, "@"+below[0].Category)
			if inCategory || slices.ContainsFunc(below, isNamed) {
				ns += stack.Weight
			}
		}
		seen := number.Fixed(ns/result.Ns()*float64(result.ProfileSamples), 0)
		cells := []doc.Cell{
			code(names[0]), timeCell(scale, ns), {Text: seen}, doc.ProseCell(inline(about)...),
		}
		t.Rows = append(t.Rows, doc.Row{Cells: cells})
	}
	return s.embed(t), nil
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
		return remark(fmt.Sprintf("No stack of %s has %s below %s. It may have been inlined, "+
			"or too quick to catch.",
			name(variant), name(to), name(from))), nil
	}
	busiest := slices.MaxFunc(slices.Sorted(maps.Keys(arrives)), func(a, b string) int {
		return cmp.Compare(under[a], under[b])
	})

	scale := scaleOf(*s.measured.Run.Result(variant))
	t := doc.Table{Columns: []doc.Column{
		doc.NumberColumn(scale.Heading(s.measured.Run.Unit)), {Title: "call path in " + variant},
	}}
	key := ""
	stripped := false
	for frames := strings.Split(busiest, separator)[1:]; len(frames) > 0; {
		label, n := foldNameless(frames)
		indented := doc.Cell{Text: strings.Repeat(" ", len(t.Rows)) + label}
		t.Rows = append(t.Rows, doc.Row{
			Cells: []doc.Cell{timeCell(scale, under[key+separator+frames[0]]), indented},
		})
		stripped = stripped || label != frames[0] || record.Symbol(label).IsInferred()
		key += separator + strings.Join(frames[:n], separator)
		frames = frames[n:]
	}
	listing, err := preformatted(t)
	text := s.embed(listing)
	if stripped && !s.toldOfStripping {
		s.toldOfStripping = true
		text += remark("This build is stripped, so its static functions have no names, " +
			"or inferred ones that end in ?. With `--pg conda:18` all are named.")
	}
	return text, err
}

// foldNameless labels the first n frames: one that has a name, or all those in
// a row that are only offsets into one module, such as postgres+0x4a3f20.
func foldNameless(frames []string) (label string, n int) {
	moduleOf := func(frame string) string {
		nameless, _ := record.Symbol(frame).Nameless()
		return nameless.Module
	}
	module := moduleOf(frames[0])
	if module == "" {
		return frames[0], 1
	}
	for n < len(frames) && moduleOf(frames[n]) == module {
		n++
	}
	if n == 1 {
		return "(a static function of " + module + ")", n
	}
	return fmt.Sprintf("(%d static functions of %s)", n, module), n
}
