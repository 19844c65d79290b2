package attribute

import (
	"cmp"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
)

// Stack is one distinct call path and the weight of its samples, in the unit
// of the profile's last sample type.
type Stack struct {
	Frames []Frame // root first
	Weight float64
}

// Frame is a function in a Stack, under the name it has in any build.
type Frame struct {
	Name     string
	Category string
}

// Stacks merges the samples of p by call path, and sorts them by it.
func Stacks(p *profile.Profile) []Stack { return stacksNamed(p, true) }

// MatchedStacks is Stacks for profiles that will be laid over each other.
// Across builds, nameless functions lose their addresses, as they do in a Diff.
func MatchedStacks(profiles ...*profile.Profile) [][]Stack {
	alike := !slices.ContainsFunc(profiles, func(p *profile.Profile) bool { return !namedAlike(profiles[0], p) })
	all := make([][]Stack, len(profiles))
	for i, p := range profiles {
		all[i] = stacksNamed(p, alike)
	}
	return all
}

func stacksNamed(p *profile.Profile, alike bool) []Stack {
	name := func(f *function) string {
		_, shown := matchedNames(alike)(f)
		return shown
	}
	if p == nil {
		return nil
	}
	var stacks []Stack
	var key []byte
	index := map[string]int{}
	w := newWalker()
	for _, s := range p.Sample {
		weight := weightOf(s)
		if weight <= 0 {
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

func weightOf(s *profile.Sample) float64 {
	if len(s.Value) == 0 {
		return 0
	}
	return float64(s.Value[len(s.Value)-1])
}
