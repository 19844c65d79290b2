package attribute

import (
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// mergedPrefix starts the name of a row that holds several nameless functions.
const mergedPrefix = "unnamed "

// matchedNames names functions so that both sides agree. An address means
// nothing in another build, so there nameless functions merge by their hint.
func matchedNames(alike bool) naming {
	return func(f *function) (string, string) {
		if !alike && f.merged != "" {
			return f.merged, f.merged
		}
		return f.identity, f.portable
	}
}

// namedAlike reports whether a function has the same name in both profiles
// even if it has only an address: they come from the same files, and either
// both or neither had to make do with addresses.
func namedAlike(a, b *profile.Profile) bool {
	if a == nil || b == nil {
		return true
	}
	ids := map[string]string{}
	for _, m := range a.Mapping {
		if m.BuildID != "" {
			ids[moduleName(m.File)] = m.BuildID
		}
	}
	rebuilt := slices.ContainsFunc(b.Mapping, func(m *profile.Mapping) bool {
		id, shared := ids[moduleName(m.File)]
		return shared && m.BuildID != "" && id != m.BuildID
	})
	return !rebuilt && strippedServer(a) == strippedServer(b)
}

func strippedServer(p *profile.Profile) bool {
	return slices.ContainsFunc(p.Function, func(f *profile.Function) bool { return strings.HasPrefix(f.Name, "postgres+0x") })
}

// doubtUnmatched withdraws, and counts, the changes that may be one function
// under two names: the nameless rows, and those that one side lacks while it
// has enough nameless time in their category to hide them.
func doubtUnmatched(changes []record.Change) (doubted int) {
	inBase, inNew := map[string]float64{}, map[string]float64{}
	for _, c := range changes {
		if strings.HasPrefix(c.Name, mergedPrefix) {
			inBase[c.Category] += c.Base
			inNew[c.Category] += c.New
		}
	}
	for i, c := range changes {
		hidden := c.Base == 0 && inBase[c.Category] > c.New/2 || c.New == 0 && inNew[c.Category] > c.Base/2
		if c.Significant && (hidden || strings.HasPrefix(c.Name, mergedPrefix)) {
			changes[i].Significant = false
			doubted++
		}
	}
	return doubted
}
