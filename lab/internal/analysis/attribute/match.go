package attribute

import (
	"slices"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// naming gives the key that merges a function with others, and the name shown.
type naming func(*function) (key, shown string)

// ownNames is for a profile that is looked at alone.
func ownNames(f *function) (key, shown string) { return f.name, f.name }

// matcher names functions so that several profiles agree. An address means nothing
// in another build, so there nameless functions merge by their hint.
type matcher struct {
	unlike map[string]bool // the modules in which addresses cannot be matched
	merged map[string]bool // the names that it has given to such merged functions
}

func newMatcher(profiles ...*profile.Profile) matcher {
	m := matcher{unlike: map[string]bool{}, merged: map[string]bool{}}
	for _, p := range profiles {
		m.noteUnlike(profiles[0], p)
	}
	return m
}

// of is a naming.
func (m matcher) of(f *function) (key, shown string) {
	if f.merged == "" || !m.unlike[f.module] {
		return f.identity, f.portable
	}
	m.merged[f.merged] = true
	return f.merged, f.merged
}

// noteUnlike finds the modules whose functions may have other names in the two profiles, if they
// have only an address: the files differ, or only one had to make do with addresses.
func (m matcher) noteUnlike(a, b *profile.Profile) {
	ids := map[string]string{}
	for _, mapping := range a.Mapping {
		if mapping.BuildID != "" {
			ids[moduleName(mapping.File)] = mapping.BuildID
		}
	}
	for _, mapping := range b.Mapping {
		module := moduleName(mapping.File)
		if id, shared := ids[module]; shared && mapping.BuildID != "" && id != mapping.BuildID {
			m.unlike[module] = true
		}
	}
	if strippedServer(a) != strippedServer(b) {
		m.unlike[serverModule] = true
	}
}

// SameBuild reports whether two profiles are known to be of one server, with no module rebuilt.
func SameBuild(a, b *profile.Profile) bool {
	shared := func(m *profile.Mapping) bool {
		same := func(other *profile.Mapping) bool { return other.BuildID == m.BuildID }
		return m.BuildID != "" && moduleName(m.File) == serverModule && slices.ContainsFunc(b.Mapping, same)
	}
	return slices.ContainsFunc(a.Mapping, shared) && len(newMatcher(a, b).unlike) == 0
}

func strippedServer(p *profile.Profile) bool {
	return slices.ContainsFunc(p.Function, func(f *profile.Function) bool {
		nameless, ok := record.Symbol(f.Name).Nameless()
		return ok && nameless.Module == serverModule
	})
}

// doubtUnmatched withdraws the changes that may be one function under two names,
// and says so if there were any.
func (m matcher) doubtUnmatched(d record.Diff) []record.Diagnostic {
	if m.withdraw(d.Functions)+m.withdraw(d.Callers) == 0 {
		return nil
	}
	return []record.Diagnostic{{
		Code: record.Unmatched,
		Text: "the builds differ and one is stripped, so its unnamed functions cannot be matched, " +
			"and only their categories are tested",
		Fix: "install debug symbols to compare them",
	}}
}

// withdraw takes the significance from the merged rows, and from those that one side
// lacks while it has enough nameless time in their category to hide them.
func (m matcher) withdraw(changes []record.Change) (withdrawn int) {
	inBase := map[string]float64{}
	inNew := map[string]float64{}
	for _, c := range changes {
		if m.merged[c.Name] {
			inBase[c.Category] += c.Base
			inNew[c.Category] += c.New
		}
	}
	for i, c := range changes {
		hidden := c.Base == 0 && inBase[c.Category] > c.New/2 || c.New == 0 && inNew[c.Category] > c.Base/2
		if c.Significant && (hidden || m.merged[c.Name]) {
			changes[i].Significant = false
			withdrawn++
		}
	}
	return withdrawn
}

// notableUnlisted is the share that a pasted report must leave out for that to matter.
const notableUnlisted = 0.01

// doubtUnlisted keeps a function that fell below the end of a pasted report
// from passing for one that vanished.
func doubtUnlisted(d record.Diff) []record.Diagnostic {
	at := slices.IndexFunc(d.Categories, func(c record.Change) bool { return c.Name == Unlisted })
	if at < 0 {
		return nil
	}
	left := d.Categories[at]
	baseCut := left.Base > notableUnlisted*d.Total.Base
	newCut := left.New > notableUnlisted*d.Total.New
	if !baseCut && !newCut {
		return nil
	}
	for _, changes := range [][]record.Change{d.Categories, d.Functions, d.Callers} {
		for i, c := range changes {
			if baseCut && c.Base == 0 && c.New <= left.Base || newCut && c.New == 0 && c.Base <= left.New {
				changes[i].Significant = false
			}
		}
	}
	return []record.Diagnostic{{
		Code: record.Unmatched,
		Text: "a report leaves out its last rows, so what shows as 0 on that side may only be unlisted",
	}}
}
