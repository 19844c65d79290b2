package attribute

import (
	"cmp"
	"slices"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// The parts of a time, or of a gap, that make a row its hotspot.
const (
	// mostOfTime settles it: no coarser level is looked at.
	mostOfTime = 0.5
	leastHot   = 0.25
	// coarser is how many times more a coarser level must explain, as it says less.
	coarser = 1.25
)

// byHotspot is the label of the level that is being looked at.
const byHotspot Label = "hotspot"

// levels are the finest first. A wait by itself is one outside any function or plan, as at a commit.
var levels = []record.Split{record.ByNode, record.ByStatement, record.ByLine, record.ByWait}

// hotspot finds the row that says most about a profile's time.
func (t Tally) hotspot(source Source) *record.Hotspot {
	h, _ := chooseHotspot(source, []*totals{t.totals}, func(key rowKey) float64 {
		return t.share(t.by[byHotspot][key])
	})
	return h
}

// hotspot finds the row of the slower side in which most of a gap arose.
func (c *comparison) hotspot(total record.Change, base, new Source) *record.Hotspot {
	gap := total.Delta.Value
	if gap == 0 || !total.Significant || !HasPlaces(base.Profile) || !HasPlaces(new.Profile) {
		return nil
	}
	slower := new
	sides := []*totals{c.new.totals, c.base.totals}
	if gap < 0 {
		slower = base
		slices.Reverse(sides)
	}
	h, explained := chooseHotspot(slower, sides, func(key rowKey) float64 {
		b := c.base.by[byHotspot][key]
		n := c.new.by[byHotspot][key]
		change := c.compare(b, n, threshold(len(c.base.by[byHotspot])+len(c.new.by[byHotspot])))
		if !change.Significant {
			return 0
		}
		return min(c.arisen(b, n)/gap, change.Delta.Value/gap, 1)
	})
	if h != nil {
		h.GapShare = explained
	}
	return h
}

// chooseHotspot tries each level on the first of sides, which is the source's.
func chooseHotspot(
	source Source, sides []*totals, explains func(rowKey) float64,
) (chosen *record.Hotspot, explained float64) {
	if !HasPlaces(source.Profile) {
		return nil, 0
	}
	var profiles []*profile.Profile
	for _, t := range sides {
		profiles = append(profiles, t.profile)
	}
	rows := newPlaceRows(record.View{}, profiles...)
	rows.innermostOnly = true
	for _, level := range levels {
		rows.view.By = level
		for _, t := range sides {
			rows.group(t, byHotspot)
		}
		least := max(leastHot, coarser*explained)
		for _, key := range sides[0].by[byHotspot].sampled().ranked() {
			part := explains(key)
			if part >= least && part > explained && rows.isTelling(sides[0], key) {
				chosen = rows.hotspot(sides[0], key, source.Units)
				explained = part
			}
		}
		if explained >= mostOfTime {
			break
		}
	}
	return chosen, explained
}

// isTelling is false for a row that the user knows to have all the time: the only timed
// statement, or the node that just calls its function.
func (s *placeRows) isTelling(t *totals, key rowKey) bool {
	e := s.executions[t.profile]
	place := e.Places[heaviest(s.reached[t.profile][key])]
	isOtherStatement := func(other record.Place) bool {
		return other.Kind == record.InStatement && other.Parent == 0 && other.Name != place.Name
	}
	switch {
	case key.name == s.view.By.Rest():
		return false
	case s.view.By == record.ByWait:
		return true
	case place.Kind == record.InStatement && place.Parent != 0:
		return !s.onlyHandsOver(t, key)
	case place.Kind == record.InStatement:
		return slices.ContainsFunc(e.Places, isOtherStatement)
	}
	return place.Kind != record.InNode || place.Name != "Result" && place.Name != "ProjectSet"
}

// onlyHandsOver recognises a query that runs once, and has most of its time outside its plan. That
// is the cost of getting its rows out, as through a cursor, and no change to the query would help.
func (s *placeRows) onlyHandsOver(t *totals, key rowKey) bool {
	e := s.executions[t.profile]
	r := t.by[byHotspot][key]
	var inPlan float64
	for _, sample := range t.profile.Sample {
		id := e.PlaceOf(sample)
		if e.Places[id].Kind == record.InNode && s.reached[t.profile][key][s.owner(e, id)] > 0 {
			inPlan += weightOf(sample, t.clock.Column(t.profile))
		}
	}
	return r.calls <= 1 && inPlan > 0 && inPlan < mostOfTime*r.weight
}

func (s *placeRows) hotspot(t *totals, key rowKey, units float64) *record.Hotspot {
	e := s.executions[t.profile]
	r := t.by[byHotspot][key]
	reached := s.reached[t.profile][key]
	h := &record.Hotspot{By: s.view.By, Share: t.share(r), Path: commonPath(e, reached)}
	if s.view.By == record.ByWait {
		h.Wait = r.name
		return h
	}
	if len(h.Path) == 0 { // as for lines of one text in two functions
		h.Path = []record.Place{e.Places[heaviest(reached)]}
	}
	h.Calls = r.calls / cmp.Or(units, 1)
	statements := map[int]bool{}
	for id := range reached {
		statement := nearest(e, id, record.InStatement)
		if s.view.By == record.ByNode && !statements[statement] {
			statements[statement] = true
			h.Calls += e.Places[statement].Calls / cmp.Or(units, 1)
		}
	}
	waits := map[string]float64{}
	for _, sample := range t.profile.Sample {
		wait := sample.Label[record.WaitLabel]
		if len(wait) > 0 && reached[s.owner(e, e.PlaceOf(sample))] > 0 {
			waits[wait[0]] += weightOf(sample, t.clock.Column(t.profile))
		}
	}
	if most := heaviestFirst(waits); len(most) > 0 && waits[most[0]] >= mostOfTime*r.weight {
		h.Wait = most[0]
	}
	return h
}

// HasPlaces reports whether p can be split by the user's SQL.
func HasPlaces(p *profile.Profile) bool { return len(record.ExecutionOf(p).Places) > 0 }
