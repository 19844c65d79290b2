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

// Stacks merges the wall time of p by call path, and sorts the paths.
func Stacks(p *profile.Profile) []Stack { return MatchedStacks(record.Wall, p)[0] }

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
	w := newWalker(p)
	column := clock.Column(p)
	for _, s := range p.Sample {
		weight := weightOf(s, column)
		if weight == 0 {
			continue
		}
		path := w.walk(s)
		key = key[:0]
		for _, f := range path {
			key = append(append(key, name(f.function)...), 0)
			key = append(append(key, f.charged...), 0)
		}
		i, seen := index[string(key)]
		if !seen {
			i = len(stacks)
			index[string(key)] = i
			frames := make([]Frame, len(path))
			for j, f := range path {
				frames[j] = Frame{name(f.function), f.charged}
			}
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
