package attribute

import (
	"cmp"
	"slices"
	"strings"

	"splab/lab/internal/record"

	"github.com/google/pprof/profile"
)

// Stack is one distinct call path and its weight, in the profile's own unit.
type Stack struct {
	Frames []Frame // root first
	Weight float64
}

// Frame is a function in a Stack, under the name it has in any build.
type Frame struct {
	Name     string
	Category string
}

// SQL is the category of the frames that stand for a statement, a plan node, a function, a line
// or a wait. They take no time of their own, so it is not among Categories.
var SQL = Category{ID: "sql", Colour: "#c9f5fb", Label: "the user's SQL"}

// Stacks merges the wall time of p by call path, and sorts the paths. Each begins with its
// place in the SQL, if p has that.
func Stacks(p *profile.Profile) []Stack { return MatchedStacks(record.Wall, p)[0] }

// WithoutSQL keeps only the frames of C. Paths may then come twice.
func WithoutSQL(stacks []Stack) []Stack {
	for i, s := range stacks {
		for len(s.Frames) > 1 && s.Frames[0].Category == SQL.ID {
			s.Frames = s.Frames[1:]
		}
		stacks[i] = s
	}
	return stacks
}

// sqlFrames has the lines without their functions, which they name.
func sqlFrames(path []record.Place) (frames []Frame) {
	const longest = 200
	for i, place := range path {
		name := place.Title()
		if place.Text != "" {
			name += ": " + place.Text
		}
		if place.Kind != record.InFunction || i+1 == len(path) || path[i+1].Kind != record.InLine {
			frames = append(frames, Frame{record.Abridge(name, longest), SQL.ID})
		}
	}
	return frames
}

// MatchedStacks is Stacks for profiles that will be laid over each other.
// Across builds, nameless functions lose their addresses, as they do in a Diff.
func MatchedStacks(clock record.Clock, profiles ...*profile.Profile) [][]Stack {
	names := newMatcher(profiles...)
	all := make([][]Stack, len(profiles))
	for i, p := range profiles {
		all[i] = stacksNamed(p, clock, names.of)
	}
	return all
}

// Scaled changes the weights of stacks so that they add up to total.
func Scaled(stacks []Stack, total float64) []Stack {
	sum := 0.0
	for _, s := range stacks {
		sum += s.Weight
	}
	for i := range stacks {
		stacks[i].Weight *= total / sum
	}
	return stacks
}

func stacksNamed(p *profile.Profile, clock record.Clock, names naming) []Stack {
	name := func(f *function) string {
		_, shown := names(f)
		return shown
	}
	var stacks []Stack
	var key []byte
	index := map[string]int{}
	e := record.ExecutionOf(p)
	w := newWalker(p)
	column := clock.Column(p)
	for _, s := range p.Sample {
		weight := weightOf(s, column)
		if weight == 0 {
			continue
		}
		frames := sqlFrames(e.Path(e.PlaceOf(s)))
		if wait := s.Label[record.WaitLabel]; len(wait) > 0 {
			frames = append(frames, Frame{"waiting for " + wait[0], SQL.ID})
		}
		for _, f := range w.walk(s) {
			frames = append(frames, Frame{name(f.function), f.charged})
		}
		key = key[:0]
		for _, f := range frames {
			key = append(append(key, f.Name...), 0)
			key = append(append(key, f.Category...), 0)
		}
		i, seen := index[string(key)]
		if !seen {
			i = len(stacks)
			index[string(key)] = i
			stacks = append(stacks, Stack{Frames: frames})
		}
		stacks[i].Weight += weight
	}
	slices.SortFunc(stacks, func(a, b Stack) int {
		return slices.CompareFunc(a.Frames, b.Frames, func(a, b Frame) int {
			return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Category, b.Category))
		})
	})
	return stacks
}
