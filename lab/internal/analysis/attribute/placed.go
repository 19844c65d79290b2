package attribute

import (
	"slices"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// Placed is a stack of a profile, with its place in the SQL.
type Placed struct {
	Place int
	// Share is of the profile's wall time.
	Share float64
	// Wait is the event that it waited for, or is empty. Category is that of its innermost frame.
	Wait, Category string
	// functions are by the names that they have in any build.
	functions []string
}

// IsUnder reports whether the stack has a call of any of those C functions.
func (s Placed) IsUnder(functions ...string) bool {
	return slices.ContainsFunc(s.functions, func(f string) bool { return slices.Contains(functions, f) })
}

// IsBelow is IsUnder, for only the frames below the innermost call of outer.
func (s Placed) IsBelow(outer string, functions ...string) bool {
	for i, f := range slices.Backward(s.functions) {
		if f == outer {
			return Placed{functions: s.functions[i:]}.IsUnder(functions...)
		}
	}
	return false
}

// PlacedStacks gives all those of a profile that have any weight.
func PlacedStacks(p *profile.Profile) (stacks []Placed) {
	e := record.ExecutionOf(p)
	w := newWalker(p)
	column := record.Wall.Column(p)
	var total float64
	for _, s := range p.Sample {
		weight := weightOf(s, column)
		if weight == 0 {
			continue
		}
		frames := w.walk(s)
		placed := Placed{
			Place: e.PlaceOf(s), Share: weight, Wait: waitOf(s, frames),
			Category: frames[len(frames)-1].charged,
		}
		for _, f := range frames {
			placed.functions = append(placed.functions, f.identity)
		}
		stacks = append(stacks, placed)
		total += weight
	}
	for i := range stacks {
		stacks[i].Share /= total
	}
	return stacks
}
