package attribute

import (
	"cmp"
	"maps"
	"slices"

	"github.com/google/pprof/profile"
)

// tally is a profile added up by category, function and caller.
type tally struct {
	all        row
	categories table
	functions  table
	callers    table

	samples int64   // zero when unknown
	squares float64 // sum of each single sample's squared weight

	deep, rooted float64 // weight with any caller, and with a whole stack
	server       bool    // some sample is in PostgreSQL
	skipped      int     // samples with a negative weight
}

// rowKey has a category for categories and callers, and a name for functions
// and callers.
type rowKey struct{ category, name string }

type table map[rowKey]*row

type row struct {
	name       string
	weight     float64
	inferred   float64
	byBackend  map[int64]float64
	byCategory map[string]float64
}

// naming gives the key that merges a function with others, and the name shown.
type naming func(*function) (key, shown string)

func newTally(p *profile.Profile, names naming) *tally {
	t := &tally{categories: table{}, functions: table{}, callers: table{}}
	if p == nil {
		return t
	}
	counts := slices.IndexFunc(p.SampleType, func(v *profile.ValueType) bool { return v.Type == "samples" })
	w := newWalker()
	for _, s := range p.Sample {
		weight := weightOf(s)
		if weight < 0 {
			t.skipped++
		}
		if weight <= 0 {
			continue
		}
		if counts >= 0 && counts < len(s.Value) {
			n := max(s.Value[counts], 1)
			t.samples += max(s.Value[counts], 0)
			t.squares += weight * weight / float64(n)
		}
		var backend int64
		if label := s.NumLabel["backend"]; len(label) > 0 {
			backend = label[0]
		}
		t.add(w.walk(s), backend, weight, names)
	}
	for key := range w.functions {
		t.server = t.server || moduleName(key[1]) == "postgres" || key[0] == "PostgresMain"
	}
	return t
}

func (t *tally) add(stack []frame, backend int64, weight float64, names naming) {
	leaf := stack[len(stack)-1]
	key, shown := names(leaf.function)
	rows := []*row{&t.all, t.categories.row(rowKey{category: leaf.charged}, leaf.charged), t.functions.row(rowKey{name: key}, shown)}
	if f := asker(stack); f != nil {
		key, shown := names(f)
		rows = append(rows, t.callers.row(rowKey{leaf.charged, key}, shown))
	}
	for _, r := range rows {
		if r.byBackend == nil {
			r.byBackend, r.byCategory = map[int64]float64{}, map[string]float64{}
		}
		r.weight += weight
		r.byBackend[backend] += weight
		r.byCategory[leaf.charged] += weight
		if leaf.guessed {
			r.inferred += weight
		}
	}
	if slices.ContainsFunc(stack[:len(stack)-1], func(f frame) bool { return f.name[0] != '[' || f.category == unnamed }) {
		t.deep += weight
	}
	// Kernel time that a clock measured has no stack, rather than a broken one.
	if len(stack) == 1 && leaf.name == "[kernel]" || slices.ContainsFunc(stack, func(f frame) bool { return f.root }) {
		t.rooted += weight
	}
}

// share returns r's part of the profile. A nil row has none.
func (t *tally) share(r *row) float64 {
	if r == nil || t.all.weight == 0 {
		return 0
	}
	return r.weight / t.all.weight
}

func (t *tally) categoryShare(id string) float64 {
	return t.share(t.categories[rowKey{category: id}])
}

func (t table) row(key rowKey, name string) *row {
	r := t[key]
	if r == nil {
		r = &row{name: name}
		t[key] = r
	}
	if len(name) < len(r.name) || len(name) == len(r.name) && name < r.name {
		r.name = name // a fact before a guess, whatever the order of samples
	}
	return r
}

// ranked returns the keys, heaviest row first.
func (t table) ranked() []rowKey {
	return slices.SortedFunc(maps.Keys(t), func(a, b rowKey) int {
		return cmp.Or(cmp.Compare(t[b].weight, t[a].weight), cmp.Compare(a.category, b.category), cmp.Compare(a.name, b.name))
	})
}

// category returns where most of the row's weight went. A support routine can
// be charged to several.
func (r *row) category() string {
	var best string
	for id, weight := range r.byCategory {
		if most := r.byCategory[best]; weight > most || weight == most && id < best {
			best = id
		}
	}
	return best
}
