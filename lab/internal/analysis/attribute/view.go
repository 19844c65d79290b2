package attribute

import (
	"cmp"
	"math"
	"slices"

	"github.com/google/pprof/profile"

	"splab/lab/internal/fault"
	"splab/lab/internal/record"
)

// splitter is a view that is worked out from stacks. One serves all the profiles that
// are compared, so that their rows have the same keys.
type splitter interface {
	group(t *totals, by Label)
	detail(key rowKey) record.Detail
}

// isKept is true of all rows that add up. weight is a fraction of a profile.
func isKept(s splitter, key rowKey, weight float64) bool {
	tree, isTree := s.(*callTree)
	return !isTree || !tree.isTwig(key, weight)
}

func newSplitter(view record.View, names naming, sides ...noise) splitter {
	var profiles []*profile.Profile
	for _, side := range sides {
		profiles = append(profiles, side.profile)
		side.keepInlined(view.Under)
	}
	if view.By.IsOfSQL() {
		return newPlaceRows(view, profiles...)
	}
	if view.By == record.BySource {
		return newSourceLines(view.Under, profiles)
	}
	return newCallTree(view.Under, names, sides)
}

// below cuts a stack at its outermost call of a function, and is empty without one.
func below(stack []frame, function string) []frame {
	if function == "" {
		return stack
	}
	wanted := identity(undecorated(function))
	first := slices.IndexFunc(stack, func(f frame) bool { return f.identity == wanted })
	if first < 0 {
		return nil
	}
	return stack[first:]
}

// CheckView refuses a view that would have nothing to show of those sources.
func CheckView(view record.View, sources ...Source) error {
	var seen []string
	for _, source := range sources {
		if view.By == record.ByAllocation && source.Requests == nil {
			return fault.Inputf("%s has no counts of allocations; they come only with a run of "+
				"`splab compare --counts` on a server that splab starts", source.Name)
		}
		if view.By == record.ByAllocation && source.Unit != sources[0].Unit {
			return fault.Inputf("%s is counted per %s, and %s per %s; measure both with one --unit",
				sources[0].Name, sources[0].Unit, source.Name, source.Unit)
		}
		if view.By.IsOfSQL() && !HasPlaces(source.Profile) {
			return fault.Inputf("%s has only C stacks; rows by %s come with a run of `splab compare` "+
				"by this release, on a server for which splab can build its probe", source.Name, view.By)
		}
		for _, place := range record.ExecutionOf(source.Profile).Places {
			if view.By.IsOfSQL() && place.Kind == record.InFunction {
				seen = append(append(seen, place.Name), record.Spellings(place.Signature)...)
			}
		}
		w := newWalker(source.Profile)
		w.inlined = true
		for _, l := range source.Profile.Location {
			for _, f := range w.at(l) {
				seen = append(seen, f.identity)
			}
		}
	}
	if view.Under == "" || slices.Contains(seen, view.Under) ||
		slices.Contains(seen, identity(undecorated(view.Under))) {
		return nil
	}
	const mostSuggested = 5
	return fault.Inputf("no stack has %s, which may have been inlined or too quick to catch; %s", view.Under,
		fault.Suggest(view.Under, fault.Nearest(view.Under, seen, mostSuggested)))
}

// doubtView returns the doubts that matter only in that view.
func doubtView(t *totals, view record.View) []record.Diagnostic {
	return slices.Concat(doubtLines(t, view), doubtCalls(t, view))
}

// explain adds a view's rows to the explanation of a tally.
func (t Tally) explain(e *record.Explanation, source Source, view record.View) {
	e.View = view
	if view.By == record.ByAllocation {
		e.Rows = Askers(source.Requests, allocset, t.callers(allocset))
		e.Copies = Askers(source.Requests, memcpy, t.callers(memcpy))
		if len(source.Profile.Sample) == 0 { // it was only counted
			e.Doubts = record.NewDoubts()
		}
		return
	}
	by := Label(view.By)
	s := newSplitter(view, ownNames, t.noise)
	s.group(t.totals, by)
	e.Rows = []record.Row{}
	for _, key := range t.by[by].ranked() {
		if r := t.by[by][key]; isKept(s, key, t.share(r)) {
			e.Rows = append(e.Rows, record.Row{
				Name: r.name, Share: t.share(r), NsPerUnit: t.cost(r, t.time),
				Amount: r.amount(source.Units), Detail: s.detail(key),
			})
		}
	}
	e.Doubts = e.With(doubtView(t.totals, view)...)
}

// diff adds a view's rows to the diff of a comparison.
func (c *comparison) diff(d *record.Diff, base, new Source, names naming, view record.View) {
	d.View = view
	if view.By == record.ByAllocation {
		d.Rows = askerChanges(*d, base.Requests, new.Requests, allocset)
		d.Copies = askerChanges(*d, base.Requests, new.Requests, memcpy)
		if len(base.Profile.Sample) == 0 || len(new.Profile.Sample) == 0 { // one was only counted
			d.Doubts = record.NewDoubts()
		}
		return
	}
	by := Label(view.By)
	s := newSplitter(view, names, c.base, c.new)
	s.group(c.base.totals, by)
	s.group(c.new.totals, by)
	z := threshold(c.testable(by))
	d.Rows = []record.RowChange{}
	for _, key := range c.keys(by) {
		b := c.base.by[by][key]
		n := c.new.by[by][key]
		if !isKept(s, key, max(c.base.share(b), c.new.share(n))) {
			continue
		}
		row := record.RowChange{Change: c.compare(b, n, z), Detail: s.detail(key)}
		row.Name = cmp.Or(n, b).name // a line that has moved goes by its new number
		if b.amount(1) != nil || n.amount(1) != nil {
			row.BaseAmount = cmp.Or(b.amount(base.Units), &record.Amount{})
			row.NewAmount = cmp.Or(n.amount(new.Units), &record.Amount{})
		}
		d.Rows = append(d.Rows, row)
	}
	slices.SortStableFunc(d.Rows, func(a, b record.RowChange) int {
		return cmp.Compare(math.Abs(b.Delta.Value), math.Abs(a.Delta.Value))
	})
	d.BaseListings = listingsOf(base, view)
	d.NewListings = listingsOf(new, view)
	d.Doubts = d.With(slices.Concat(
		named(base, doubtView(c.base.totals, view)), named(new, doubtView(c.new.totals, view)))...)
}
