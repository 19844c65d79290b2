package attribute

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// placeRows splits profiles by line, statement, node or wait. A stack goes to the innermost
// place of that kind, so a row has all the time below it that no other row has.
type placeRows struct {
	view record.View
	// innermostOnly leaves out a stack that is further in, as in a function that a node calls.
	innermostOnly bool

	executions map[*profile.Profile]record.Execution
	// seenIn counts the profiles that have a statement or a function.
	seenIn map[record.Place]int
	rows   map[rowKey]*placeRow
	// reached has the weight of each row's stacks, by profile and then by the row's own place.
	reached map[*profile.Profile]map[rowKey]map[int]float64
}

type placeRow struct {
	name string
	record.Detail
}

func newPlaceRows(view record.View, profiles ...*profile.Profile) *placeRows {
	s := &placeRows{
		view:       view,
		executions: map[*profile.Profile]record.Execution{},
		seenIn:     map[record.Place]int{},
		rows:       map[rowKey]*placeRow{},
		reached:    map[*profile.Profile]map[rowKey]map[int]float64{},
	}
	for _, p := range profiles {
		s.executions[p] = record.ExecutionOf(p)
	}
	for _, e := range s.executions {
		seen := map[record.Place]bool{}
		for _, place := range e.Places {
			seen[record.Place{Kind: place.Kind, Name: oneLine(place.Name)}] = true
		}
		for place := range seen {
			s.seenIn[place]++
		}
	}
	return s
}

func oneLine(sql string) string { return strings.Join(strings.Fields(sql), " ") }

// kinds are those of the places that have a row.
var kinds = map[record.Split][]record.PlaceKind{
	record.ByLine:      {record.InLine, record.InFunction},
	record.ByStatement: {record.InStatement, record.InPlanning, record.InParsing, record.InCompiling},
	record.ByNode:      {record.InNode},
}

// nearest is the innermost place of those kinds at or above id, or 0.
func nearest(e record.Execution, id int, of ...record.PlaceKind) int {
	for id > 0 && !slices.Contains(of, e.Places[id].Kind) {
		id = e.Places[id].Parent
	}
	return id
}

// owner is the place whose row has a stack at id, or 0.
func (s *placeRows) owner(e record.Execution, id int) int {
	owner := nearest(e, id, kinds[s.view.By]...)
	if !s.innermostOnly || s.view.By == record.ByLine {
		return owner
	}
	if s.view.By == record.ByStatement {
		id = nearest(e, id, slices.Concat(kinds[record.ByStatement], kinds[record.ByLine])...)
	}
	if owner != id {
		return 0
	}
	return owner
}

// shared is a name if all the profiles have it. What only one has, such as a statement that was
// rewritten, is no part of a key, so that its nodes or lines can be matched with the other's.
func (s *placeRows) shared(kind record.PlaceKind, name string) string {
	if s.seenIn[record.Place{Kind: kind, Name: name}] < len(s.executions) {
		return ""
	}
	return name
}

// describe gives the key and the row of each place that has one.
func (s *placeRows) describe(e record.Execution) []rowKey {
	keys := make([]rowKey, max(len(e.Places), 1))
	keys[0] = rowKey{name: s.view.By.Rest()}
	s.rows[keys[0]] = &placeRow{name: keys[0].name}
	numbers := map[record.Place][]int{} // of the lines of a function that have one text
	for _, place := range e.Places {
		text := record.Place{Name: place.Name, Text: place.Text}
		if place.Kind == record.InLine && !slices.Contains(numbers[text], place.Number) {
			numbers[text] = append(numbers[text], place.Number)
			slices.Sort(numbers[text])
		}
	}
	for id, place := range e.Places {
		if !slices.Contains(kinds[s.view.By], place.Kind) {
			continue
		}
		row := &placeRow{name: place.Title()}
		statement := oneLine(e.Places[nearest(e, id, record.InStatement)].Name)
		var key []string
		switch place.Kind {
		case record.InFunction:
			row.Function = place.Name
			key = []string{place.Name}
		case record.InLine: // is known by its text, as its number may differ in another profile
			row.Detail = record.Detail{Function: place.Name, Line: place.Number, Text: place.Text}
			nth := slices.Index(numbers[record.Place{Name: place.Name, Text: place.Text}], place.Number)
			key = []string{s.shared(record.InFunction, place.Name), place.Text, fmt.Sprint(nth)}
		case record.InNode:
			key = []string{row.name, s.shared(record.InStatement, statement)}
			if len(s.executions) == 1 {
				key = append(key, fmt.Sprint(place.Number))
			}
		case record.InStatement:
			row = &placeRow{statement, record.Detail{Statement: statement, Phase: record.Executing}}
			key = []string{statement}
		default:
			name := strings.TrimSuffix(string(place.Kind)+": "+statement, ": ")
			row = &placeRow{name, record.Detail{Statement: statement, Phase: place.Kind}}
			key = []string{name}
		}
		keys[id] = rowKey{category: string(place.Kind), name: strings.Join(key, "\x00")}
		s.rows[keys[id]] = row
	}
	return keys
}

// isUnder reports whether a place is within the view's function, if that is one of the SQL's.
func (s *placeRows) isUnder(e record.Execution, id int) bool {
	for ; id > 0 && s.view.Under != ""; id = e.Places[id].Parent {
		if e.Places[id].Kind == record.InFunction && e.Places[id].Name == s.view.Under {
			return true
		}
	}
	return s.view.Under == ""
}

func (s *placeRows) group(t *totals, by Label) {
	e := s.executions[t.profile]
	keys := s.describe(e)
	reached := map[rowKey]map[int]float64{}
	withCalls := map[rowKey]float64{}
	t.group(by, false, func(sample *profile.Sample, stack []frame, weight float64, add func(rowKey, string)) {
		id := e.PlaceOf(sample)
		if !s.isUnder(e, id) && len(below(stack, s.view.Under)) == 0 {
			return
		}
		owner := s.owner(e, id)
		key := keys[owner]
		if wait := waitOf(sample, stack); s.view.By == record.ByWait && wait != "" {
			owner = id
			key = rowKey{name: wait}
			s.rows[key] = &placeRow{name: wait}
		}
		add(key, s.rows[key].name)
		if reached[key] == nil {
			reached[key] = map[int]float64{}
		}
		reached[key][owner] += weight
		if s.view.By == record.ByLine {
			for key := range callingRows(e, keys, id) {
				withCalls[key] += weight
			}
		}
	})
	s.reached[t.profile] = reached
	first := s.addCalls(t.by[by], e, keys)
	for key := range t.by[by] {
		if len(reached[key]) == 0 {
			reached[key] = map[int]float64{first[key]: 1}
		}
		s.rows[key].From = s.from(commonPath(e, reached[key]))
		if main := heaviest(reached[key]); s.view.By == record.ByNode && main > 0 {
			s.rows[key].Statement = oneLine(e.Places[nearest(e, main, record.InStatement)].Name)
		}
		if len(s.executions) == 1 && t.all.weight > 0 {
			s.rows[key].ShareWithCalls = withCalls[key] / t.all.weight
		}
	}
}

// waitOf is empty for a stack that was running.
func waitOf(sample *profile.Sample, stack []frame) string {
	if stack[len(stack)-1].charged != waiting {
		return ""
	}
	return cmp.Or(strings.Join(sample.Label[record.WaitLabel], " "), record.UnnamedWait)
}

// callingRows are those at or above a place, each once.
func callingRows(e record.Execution, keys []rowKey, id int) map[rowKey]bool {
	found := map[rowKey]bool{}
	for ; id > 0; id = e.Places[id].Parent {
		if keys[id] != (rowKey{}) {
			found[keys[id]] = true
		}
	}
	return found
}

// addCalls also gives a row to what ran and drew no stack. It returns each row's first place.
func (s *placeRows) addCalls(rows table, e record.Execution, keys []rowKey) map[rowKey]int {
	first := map[rowKey]int{}
	for id, place := range e.Places {
		if id == 0 || keys[id] == (rowKey{}) || !s.isUnder(e, id) {
			continue
		}
		rows.row(keys[id], s.rows[keys[id]].name).calls += place.Calls
		first[keys[id]] = cmp.Or(first[keys[id]], id)
	}
	return first
}

// heaviest is 0 for no places.
func heaviest(weights map[int]float64) (best int) {
	for id, weight := range weights {
		if most := weights[best]; weight > most || weight == most && id < best {
			best = id
		}
	}
	return best
}

// commonPath is as much of the way to the heaviest of some places as most of their weight took.
// One caller must not be named for the time of several.
func commonPath(e record.Execution, weights map[int]float64) []record.Place {
	const most = 0.8
	var all float64
	for _, weight := range weights {
		all += weight
	}
	main := heaviest(weights)
	path := e.Path(main)
	for length := range len(path) {
		above := map[int]float64{}
		var along float64
		for id, weight := range weights {
			if place := e.Places[id]; id > 0 && place.Kind == e.Places[main].Kind &&
				place.Title() == e.Places[main].Title() {
				above[place.Parent] += weight
				along += weight
			}
		}
		if along < most*all {
			return path[len(path)-length:]
		}
		weights = above
		main = e.Places[main].Parent
	}
	return path
}

// from names the lines, and the functions without lines, that lead to a place.
func (s *placeRows) from(path []record.Place) []string {
	if s.view.By == record.ByLine {
		path = path[:nearestInPath(path, record.InFunction)]
	}
	return record.Callers(path)
}

// nearestInPath is the index of the last place of that kind, or 0.
func nearestInPath(path []record.Place, kind record.PlaceKind) int {
	for i, place := range slices.Backward(path) {
		if place.Kind == kind {
			return i
		}
	}
	return 0
}

func (s *placeRows) detail(key rowKey) record.Detail { return s.rows[key].Detail }
