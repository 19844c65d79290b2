package diagnose

import (
	"slices"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/record"
)

// evidence is all that was measured of one result. A place is known by its index.
type evidence struct {
	record.Execution
	record.Inspection
	stacks taken
	// below has each place's share of the time, with that of all the places below it.
	below    []float64
	children [][]int
}

func newEvidence(x record.Execution, inspection record.Inspection, stacks []attribute.Placed) *evidence {
	e := &evidence{
		Execution: x, Inspection: inspection, stacks: stacks,
		below: make([]float64, len(x.Places)), children: make([][]int, len(x.Places)),
	}
	for _, s := range stacks {
		e.below[s.Place] += s.Share
	}
	for id := len(x.Places) - 1; id > 0; id-- {
		parent := x.Places[id].Parent
		e.below[parent] += e.below[id]
		e.children[parent] = append(e.children[parent], id)
	}
	return e
}

// costly gives the places of a kind that have enough time below them for a diagnosis, the outermost first.
func (e *evidence) costly(kind record.PlaceKind) (ids []int) {
	for id, place := range e.Places {
		if place.Kind == kind && e.below[id] >= LeastShare {
			ids = append(ids, id)
		}
	}
	return ids
}

// nearest is the innermost place of those kinds at or above a place, or 0.
func (e *evidence) nearest(id int, kinds ...record.PlaceKind) int {
	for id > 0 && !slices.Contains(kinds, e.Places[id].Kind) {
		id = e.Places[id].Parent
	}
	return id
}

func (e *evidence) parent(id int) record.Place { return e.Places[e.Places[id].Parent] }

func (e *evidence) childrenOf(id int, kinds ...record.PlaceKind) []int {
	return slices.DeleteFunc(slices.Clone(e.children[id]), func(child int) bool {
		return !slices.Contains(kinds, e.Places[child].Kind)
	})
}

// callsOf adds up the calls of a place's children of one kind, such as the plannings of a statement.
func (e *evidence) callsOf(id int, kind record.PlaceKind) (calls float64) {
	for _, child := range e.childrenOf(id, kind) {
		calls += e.Places[child].Calls
	}
	return calls
}

// within takes the stacks at or below a place.
func (e *evidence) within(top int) func(attribute.Placed) bool {
	return func(s attribute.Placed) bool {
		id := s.Place
		for id > top { // A parent comes before its children.
			id = e.Places[id].Parent
		}
		return id == top
	}
}

// only takes the stacks at a place, and not those below it.
func only(id int) func(attribute.Placed) bool {
	return func(s attribute.Placed) bool { return s.Place == id }
}

// under takes the stacks that have a call of any of those C functions.
func under(functions ...string) func(attribute.Placed) bool {
	return func(s attribute.Placed) bool { return s.IsUnder(functions...) }
}

func anyOf(tests []func(attribute.Placed) bool) func(attribute.Placed) bool {
	return func(s attribute.Placed) bool {
		return slices.ContainsFunc(tests, func(takes func(attribute.Placed) bool) bool { return takes(s) })
	}
}

// fixed explains stacks by a verdict that does not depend on them.
func fixed(v verdict) func(taken) verdict { return func(taken) verdict { return v } }

// taken are some stacks, such as those of one suspicion.
type taken []attribute.Placed

func (t taken) that(are func(attribute.Placed) bool) taken {
	return slices.DeleteFunc(slices.Clone(t), func(s attribute.Placed) bool { return !are(s) })
}

func (t taken) share() float64 { return t.shareOf(func(attribute.Placed) bool { return true }) }

func (t taken) shareOf(is func(attribute.Placed) bool) (share float64) {
	for _, s := range t {
		if is(s) {
			share += s.Share
		}
	}
	return share
}

// mostly reports whether a test holds for over half of their time.
func (t taken) mostly(is func(attribute.Placed) bool) bool { return t.shareOf(is) > t.share()/2 }

// heaviest gives each stack's place to an owner, and returns the owner that has the most time. It also
// counts the other owners that have a notable part. The first place is no owner, unless it is the only one.
func (t taken) heaviest(owner func(place int) int) (main, others int) {
	const notable = 0.05
	shares := map[int]float64{}
	for _, s := range t {
		shares[owner(s.Place)] += s.Share
	}
	delete(shares, 0)
	for id, share := range shares {
		if share > shares[main] || share == shares[main] && id < main {
			main = id
		}
	}
	all := t.share()
	for id, share := range shares {
		if id != main && share >= notable*all {
			others++
		}
	}
	return main, others
}

// ownerOf gives a place to the nearest of those kinds.
func (e *evidence) ownerOf(kinds ...record.PlaceKind) func(int) int {
	return func(id int) int { return e.nearest(id, kinds...) }
}
