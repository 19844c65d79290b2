package profiler

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/record"
)

// placeTree merges the places of all the processes of a recording. Its calls are totals.
type placeTree struct {
	places []record.Place
	ids    map[placeKey]int
	// multiExec leads from a node to its child that has no hook of its own.
	multiExec map[int]int
	// sources has the source of each function's place, and lines the statements in each of those sources.
	sources map[int]string
	lines   map[string]map[int]string

	jit, definer, full bool
	noLines            string
	workers            int
}

// placeKey has no calls. The source tells DO blocks apart, and the versions of a replaced function.
type placeKey struct {
	record.Place
	source string
}

func newPlaceTree() *placeTree {
	return &placeTree{
		places: []record.Place{{}}, ids: map[placeKey]int{}, multiExec: map[int]int{},
		sources: map[int]string{}, lines: map[string]map[int]string{},
	}
}

func (t *placeTree) find(key placeKey) int {
	if _, known := t.ids[key]; !known {
		t.ids[key] = len(t.places)
		if key.Kind == record.InFunction {
			t.sources[len(t.places)] = key.source
		}
		t.places = append(t.places, key.Place)
	}
	return t.ids[key]
}

// The places that every process has.
const (
	rootPlace  = 0
	sparePlace = 1 // for all that found no room
)

// process finds one process's places in the tree. Those that no sample used, as the
// variant's reset makes, are never asked for. A nil process has only the root.
type process struct {
	*report
	tree *placeTree
	ids  map[int]int
}

// add merges a process whose root is that place of the tree.
func (t *placeTree) add(r *report, root int) *process {
	p := &process{report: r, tree: t, ids: map[int]int{rootPlace: root}}
	t.jit = t.jit || r.JIT
	t.definer = t.definer || r.Definer
	t.noLines = cmp.Or(t.noLines, r.NoLines)

	// A line can hold several statements, and then has the calls of the one with most.
	type line struct{ function, id int }
	most := map[line]float64{}
	ran := map[int]bool{rootPlace: true}
	for i, place := range r.Places {
		// A cursor's statement has its calls where it was opened, and its nodes where it is fetched from.
		above := r.Places[place.Parent]
		wasFetched := above.Kind == record.InStatement && above.Parent != rootPlace && ran[above.Parent]
		ran[i] = ran[i] || place.Calls > 0 || place.Kind == record.InNode && (ran[place.Parent] || wasFetched)
		if !ran[i] || place.Kind == record.InLine && place.Number == 0 {
			continue
		}
		id := p.id(i)
		if id == root || i == sparePlace {
			continue
		}
		if place.Kind == record.InLine {
			at := line{place.Parent, id}
			t.places[id].Calls += max(place.Calls-most[at], 0)
			most[at] = max(most[at], place.Calls)
		} else {
			t.places[id].Calls += place.Calls
		}
		if place.MultiExec > sparePlace {
			t.multiExec[id] = p.id(place.MultiExec)
		}
	}
	return p
}

// id gives the tree's place for one of the process's own.
func (p *process) id(own int) int {
	if p == nil || own < 0 || own >= len(p.Places) {
		return rootPlace
	}
	if _, known := p.ids[own]; !known {
		p.ids[own] = p.merge(own)
	}
	return p.ids[own]
}

func (p *process) merge(own int) int {
	if own == sparePlace {
		p.tree.full = true
		return p.tree.find(placeKey{Place: record.Place{Kind: record.InStatement, Name: "[too many places]"}})
	}
	reported := p.Places[own]
	above := p.Places[reported.Parent]
	key := placeKey{Place: reported.Place}
	key.Calls = 0
	switch {
	case p.isInGate(own):
		return rootPlace
	case key.Kind == record.InLine && key.Number == 0: // one that PL/pgSQL has added
		return p.id(reported.Parent)
	case key.Kind == record.InLine:
		key.Name = cmp.Or(above.Name, record.DoBlock)
		key.Text = p.tree.lineOf(above.Source, key.Number)
	case key.Kind == record.InFunction:
		key.Name = cmp.Or(key.Name, record.DoBlock)
		key.Signature = temporarySchema.ReplaceAllString(key.Signature, "pg_temp.")
		key.source = reported.Source
	case key.Kind == record.InStatement && key.Name == "": // BEGIN ATOMIC keeps no text
		key.Name = "[body of " + cmp.Or(above.Name, "a function") + "]"
	}
	key.Parent = p.id(reported.Parent)
	return p.tree.find(key)
}

// isInGate recognises the statement that closes the window, and what is below it.
func (p *process) isInGate(own int) bool {
	for p.Places[own].Parent != rootPlace {
		own = p.Places[own].Parent
	}
	return strings.Contains(p.Places[own].Name, stopPlaces)
}

// temporarySchema has another number in each backend.
var temporarySchema = regexp.MustCompile(`\bpg_temp_\d+\.`)

// lineOf gives the statements that begin on a line of a function's source. It counts from 1.
func (t *placeTree) lineOf(source string, number int) string {
	const longest = 4000
	if t.lines[source] == nil {
		t.lines[source] = sqlscript.PLpgSQLLines(source)
	}
	line := t.lines[source][number]
	return strings.ToValidUTF8(line[:min(len(line), longest)], "")
}

// parsing gives the place for time in the parser, which only the stack shows. That is with
// the statement, if only one was parsed from there. A DO block also parses its expressions
// at each run, and those count only on a line that has no statement.
func (t *placeTree) parsing(from int) int {
	var below []int
	own := from
	for id, place := range t.places {
		switch {
		case place.Kind != record.InParsing || place.Calls == 0:
		case place.Parent == from:
			own = id
		case t.places[place.Parent].Parent == from && t.places[place.Parent].Kind == record.InStatement:
			below = append(below, id)
		}
	}
	neverRan := func(id int) bool { return t.places[t.places[id].Parent].Calls == 0 }
	if ran := slices.DeleteFunc(slices.Clone(below), neverRan); len(ran) > 0 {
		below = ran
	}
	switch len(below) {
	case 0:
		return own
	case 1:
		return below[0]
	}
	several := t.find(placeKey{Place: record.Place{
		Kind: record.InStatement, Parent: from, Name: "[several statements]",
	}})
	return t.find(placeKey{Place: record.Place{Kind: record.InParsing, Parent: several}})
}

// compiling gives the place for time in the JIT compiler. That runs in whichever node first
// needs an expression, for the whole of its statement.
func (t *placeTree) compiling(from int) int {
	for t.places[from].Kind == record.InNode {
		from = t.places[from].Parent
	}
	return t.find(placeKey{Place: record.Place{Kind: record.InCompiling, Parent: from}})
}
