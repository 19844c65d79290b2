package attribute

import (
	"cmp"
	"slices"
	"strconv"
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
	// seenIn counts the profiles that have a statement, by its SQL on one line.
	seenIn map[string]int
	// lineKeys is nil until rows by line are asked for.
	lineKeys map[*profile.Profile]map[codeID]string
	rows     map[rowKey]*placeRow
	// reached has the weight of each row's stacks, by profile and then by the row's own place.
	reached map[*profile.Profile]map[rowKey]map[int]float64
}

// placeRow is a row as the last profile that has it describes it.
type placeRow struct {
	name string
	// Detail lacks what only placeRows.detail works out, as few of the rows are ever shown.
	record.Detail
	// in is the profile that has the row, and first is the row's first place there.
	in    *profile.Profile
	first int
}

func newPlaceRows(view record.View, profiles ...*profile.Profile) *placeRows {
	s := &placeRows{
		view:       view,
		executions: map[*profile.Profile]record.Execution{},
		seenIn:     map[string]int{},
		rows:       map[rowKey]*placeRow{},
		reached:    map[*profile.Profile]map[rowKey]map[int]float64{},
	}
	for _, p := range profiles {
		s.executions[p] = record.ExecutionOf(p)
	}
	for _, e := range s.executions {
		seen := map[string]bool{}
		for _, place := range e.Places {
			if place.Kind == record.InStatement {
				seen[oneLine(place.Name)] = true
			}
		}
		for statement := range seen {
			s.seenIn[statement]++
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

// shared is a statement if all the profiles have it. One that was rewritten is no part of a key,
// so that its nodes can be matched with those of the other profile.
func (s *placeRows) shared(statement string) string {
	if s.seenIn[statement] < len(s.executions) {
		return ""
	}
	return statement
}

// describe gives the key and the row of each place that has one.
func (s *placeRows) describe(p *profile.Profile) []rowKey {
	e := s.executions[p]
	keys := make([]rowKey, max(len(e.Places), 1))
	keys[0] = rowKey{name: s.view.By.Rest()}
	s.rows[keys[0]] = &placeRow{name: keys[0].name}
	if s.view.By == record.ByLine && s.lineKeys == nil {
		s.lineKeys = matchCode(s.executions)
	}
	shown := kinds[s.view.By]
	statements := make([]string, len(e.Places)) // the innermost at or above each place
	for id, place := range e.Places {
		statement := statements[place.Parent]
		if id == 0 || place.Kind == record.InStatement && s.view.By != record.ByLine {
			statement = oneLine(place.Name)
		}
		statements[id] = statement
		if !slices.Contains(shown, place.Kind) {
			continue
		}
		row := &placeRow{name: place.Title()}
		var key []string
		switch place.Kind {
		case record.InFunction, record.InLine:
			row.Detail = record.Detail{Function: place.Name, Line: place.Number, Text: place.Text}
			key = []string{s.lineKeys[p][codeOf(place)]}
		case record.InNode:
			key = []string{row.name, s.shared(statement)}
			if len(s.executions) == 1 {
				key = append(key, strconv.Itoa(place.Number))
			}
		case record.InStatement:
			row.name = statement
			row.Detail = record.Detail{Statement: statement, Phase: record.Executing}
			key = []string{statement}
		default:
			row.name = strings.TrimSuffix(string(place.Kind)+": "+statement, ": ")
			row.Detail = record.Detail{Statement: statement, Phase: place.Kind}
			key = []string{row.name}
		}
		keys[id] = rowKey{category: string(place.Kind), name: strings.Join(key, "\x00")}
		s.rows[keys[id]] = row
	}
	return keys
}

// isUnder reports whether a place is within the view's function, if that is one of the SQL's.
func (s *placeRows) isUnder(e record.Execution, id int) bool {
	for ; id > 0 && s.view.Under != ""; id = e.Places[id].Parent {
		if e.Places[id].IsFunction(s.view.Under) {
			return true
		}
	}
	return s.view.Under == ""
}

func (s *placeRows) group(t *totals, by Label) {
	e := s.executions[t.profile]
	keys := s.describe(t.profile)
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
		s.rows[key].in = t.profile
		if reached[key] == nil {
			reached[key] = map[int]float64{}
		}
		reached[key][owner] += weight
		if s.view.By == record.ByLine && len(s.executions) == 1 {
			for key := range callingRows(e, keys, id) {
				withCalls[key] += weight
			}
		}
	})
	s.reached[t.profile] = reached
	s.addCalls(t, t.by[by], keys)
	for key, weight := range withCalls {
		s.rows[key].ShareWithCalls = weight / t.all.weight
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

// addCalls also gives a row to what ran and drew no stack.
func (s *placeRows) addCalls(t *totals, rows table, keys []rowKey) {
	e := s.executions[t.profile]
	for id, place := range e.Places {
		if id == 0 || keys[id] == (rowKey{}) || !s.isUnder(e, id) {
			continue
		}
		row := s.rows[keys[id]]
		rows.row(keys[id], row.name).calls += place.Calls
		row.in = t.profile
		row.first = cmp.Or(row.first, id)
	}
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
	for length := 0; length < len(path) && len(weights) > 1; length++ {
		above := map[int]float64{}
		var along float64
		title := e.Places[main].Title()
		for id, weight := range weights {
			if place := e.Places[id]; id > 0 && place.Kind == e.Places[main].Kind && place.Title() == title {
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

// detail adds how a row was reached. One that drew no stack goes by its first place.
func (s *placeRows) detail(key rowKey) record.Detail {
	row := s.rows[key]
	detail := row.Detail
	if row.in == nil {
		return detail
	}
	e := s.executions[row.in]
	main := row.first
	path := e.Path(main)
	if reached := s.reached[row.in][key]; reached != nil {
		main = heaviest(reached)
		path = commonPath(e, reached)
	}
	detail.From = s.from(path)
	// A statement, a node or a wait has a position only if most of its time came from one line.
	isWritten := func(place record.Place) bool { return place.Kind == record.InLine || place.Parent == 0 }
	if s.view.By == record.ByLine && main > 0 || slices.ContainsFunc(path, isWritten) {
		detail.At = e.Places[main].At()
	}
	if s.view.By == record.ByNode && main > 0 {
		detail.Statement = oneLine(e.Places[nearest(e, main, record.InStatement)].Name)
	}
	return detail
}
