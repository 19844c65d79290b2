package attribute

import (
	"cmp"
	"slices"
	"strings"

	"splab/lab/internal/record"

	"github.com/google/pprof/profile"
)

// totals is a profile's weights, added up by some labels.
type totals struct {
	profile *profile.Profile
	clock   record.Clock
	walker  *walker

	all  row
	by   map[Label]table
	wall float64 // the whole weight by the wall clock, whichever clock the rest is by

	stacks  int64   // how many were seen; zero when unknown
	squares float64 // sum of each single stack's squared weight

	deep, rooted float64 // weight with any caller, and with a whole stack
	endsAtJIT    float64 // weight whose stack is whole up to code that JIT compiled
	server       bool    // some stack is in PostgreSQL
}

// rowKey has a category for categories and callers, and a name for all but categories.
type rowKey struct{ category, name string }

type table map[rowKey]*row

type row struct {
	name       string
	weight     float64
	inferred   float64
	byBackend  map[int64]float64
	byCategory map[string]float64
	// calledBy is the weight by the function's own caller. Only the callers of waits have it.
	calledBy map[string]float64
	// calls are those of one sample, and zero if they are not counted.
	calls float64
}

// amount is per unit, or nil. r may be nil too.
func (r *row) amount(units float64) *record.Amount {
	if r == nil || r.calls <= 0 {
		return nil
	}
	return &record.Amount{Calls: r.calls / cmp.Or(units, 1)}
}

// serverModule is the file name of PostgreSQL's program.
const serverModule = "postgres"

func newTotals(p *profile.Profile, clock record.Clock, names naming, labels []Label) *totals {
	t := &totals{profile: p, clock: clock, walker: newWalker(p), by: map[Label]table{}}
	for _, label := range labels {
		t.by[label] = table{}
	}
	counts := record.Column(p, record.StacksType)
	wall := record.Wall.Column(p)
	column := clock.Column(p)
	w := t.walker
	for _, s := range p.Sample {
		t.wall += weightOf(s, wall)
		weight := weightOf(s, column)
		if weight == 0 {
			continue
		}
		if counts >= 0 {
			seen := weightOf(s, counts)
			t.stacks += int64(seen)
			t.squares += weight * weight / max(seen, 1)
		}
		t.add(s, w.walk(s), weight, names)
	}
	for key := range w.functions {
		t.server = t.server || moduleName(key.path) == serverModule || key.name == "PostgresMain"
	}
	return t
}

// weightOf is one of a sample's values. One that is negative counts for nothing.
func weightOf(s *profile.Sample, column int) float64 {
	if column < 0 {
		return 0
	}
	return float64(max(s.Value[column], 0))
}

func backendOf(s *profile.Sample) int64 {
	if label := s.NumLabel[record.BackendLabel]; len(label) > 0 {
		return label[0]
	}
	return 0
}

// grouping puts a stack of some weight into any number of rows, by calling add for each.
type grouping func(s *profile.Sample, stack []frame, weight float64, add func(key rowKey, shown string))

// group adds the stacks up in one more way. With inlined, each inlined call is a frame.
func (t *totals) group(by Label, inlined bool, rowsOf grouping) {
	rows := table{}
	t.by[by] = rows
	t.eachStack(inlined, func(s *profile.Sample, stack []frame, weight float64) {
		backend := backendOf(s)
		rowsOf(s, stack, weight, func(key rowKey, shown string) {
			rows.row(key, shown).add(stack[len(stack)-1], backend, weight)
		})
	})
}

// keepInlined makes a function a frame of its own in later groups, even where it was inlined.
func (t *totals) keepInlined(function string) {
	if function != "" {
		t.walker = newWalker(t.profile)
		t.walker.kept = identity(undecorated(function))
	}
}

// eachStack visits the stacks that have any weight. With inlined, each inlined call is a frame.
func (t *totals) eachStack(inlined bool, visit func(s *profile.Sample, stack []frame, weight float64)) {
	column := t.clock.Column(t.profile)
	w := t.walker
	if inlined && !w.inlined {
		w = newWalker(t.profile)
		w.inlined = true
	}
	for _, s := range t.profile.Sample {
		if weight := weightOf(s, column); weight > 0 {
			visit(s, w.walk(s), weight)
		}
	}
}

func (t *totals) add(s *profile.Sample, stack []frame, weight float64, names naming) {
	backend := backendOf(s)
	leaf := stack[len(stack)-1]
	t.all.add(leaf, backend, weight)
	for label, rows := range t.by {
		if key, shown, ok := label.of(s, stack, names); ok {
			r := rows.row(key, shown)
			r.add(leaf, backend, weight)
			if label == ByCaller && leaf.charged == waiting {
				r.addCalledBy(stack[:callerIndex(stack)], weight, names)
			}
		}
	}
	isCode := func(f frame) bool { return f.name[0] != '[' || f.category == unnamed }
	if slices.ContainsFunc(stack[:len(stack)-1], isCode) {
		t.deep += weight
	}
	// Time that a clock measured has no stack, rather than a broken one.
	clocked := len(stack) == 1 && (leaf.name == record.Kernel || leaf.name == record.WorkerStart)
	if clocked || slices.ContainsFunc(stack, func(f frame) bool { return f.root }) {
		t.rooted += weight
	} else if slices.ContainsFunc(stack, func(f frame) bool { return f.name == record.Generated }) {
		t.endsAtJIT += weight
	}
}

// addCalledBy takes the frames above the row's function.
func (r *row) addCalledBy(above []frame, weight float64, names naming) {
	i := innermost(above, func(f frame) bool { return f.category != support })
	if i < 0 || !mayBeCause(above[i]) {
		return
	}
	if r.calledBy == nil {
		r.calledBy = map[string]float64{}
	}
	_, shown := names(above[i].function)
	r.calledBy[shown] += weight
}

// mainCaller is the function that called the row's own for most of its weight, or is empty.
func (r *row) mainCaller() string {
	if callers := heaviestFirst(r.calledBy); len(callers) > 0 && r.calledBy[callers[0]] > r.weight/2 {
		return callers[0]
	}
	return ""
}

func (r *row) add(leaf frame, backend int64, weight float64) {
	if r.byBackend == nil {
		r.byBackend = map[int64]float64{}
		r.byCategory = map[string]float64{}
	}
	r.weight += weight
	r.byBackend[backend] += weight
	r.byCategory[leaf.charged] += weight
	if leaf.guessed {
		r.inferred += weight
	}
}

// share returns r's part of the profile. A nil row has none.
func (t *totals) share(r *row) float64 {
	if r == nil || t.all.weight == 0 {
		return 0
	}
	return r.weight / t.all.weight
}

func (t *totals) categoryShare(id string) float64 {
	return t.share(t.by[ByCategory][rowKey{category: id}])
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

// sampled keeps the rows that have stacks.
func (t table) sampled() table {
	kept := table{}
	for key, r := range t {
		if r.weight > 0 {
			kept[key] = r
		}
	}
	return kept
}

// ranked returns the keys, heaviest row first.
func (t table) ranked() []rowKey {
	type entry struct {
		rowKey
		weight, calls float64
	}
	entries := make([]entry, 0, len(t))
	for key, r := range t {
		entries = append(entries, entry{key, r.weight, r.calls})
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if order := cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(b.calls, a.calls)); order != 0 {
			return order
		}
		return cmp.Or(strings.Compare(a.category, b.category), strings.Compare(a.name, b.name))
	})
	keys := make([]rowKey, len(entries))
	for i, e := range entries {
		keys[i] = e.rowKey
	}
	return keys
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
