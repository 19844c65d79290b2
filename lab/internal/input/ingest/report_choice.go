package ingest

import (
	"fmt"
	"slices"

	"github.com/google/pprof/profile"
)

// report is the tables of a text, before one is chosen.
type report struct {
	tables []*table
	wish   string // the event that was asked for, if any
	in     *lines // has been read to its end
}

// choose reads the first table that has the event, or of perf top's screens the last.
func (r *report) choose() (*profile.Profile, error) {
	var events []string
	for _, t := range r.tables {
		for _, name := range t.events {
			if !slices.Contains(events, name) {
				events = append(events, name)
			}
		}
		if len(events) > maxEvents {
			return nil, errEvents
		}
	}
	chosen, err := chooseEvent(events, r.wish)
	if err != nil {
		return nil, err
	}
	fitting := slices.DeleteFunc(slices.Clone(r.tables), func(t *table) bool {
		return !slices.Contains(t.events, events[chosen])
	})
	t := fitting[0]
	if t.refreshed {
		t = fitting[len(fitting)-1]
	}
	p, err := r.read(t, events)
	// With a table for each event, --event is the way to choose.
	if len(r.tables) == 1 || len(fitting) == 1 && !slices.Contains(events, "") {
		return p, err
	}
	fix := fmt.Sprintf("choose one with FILE#1 to FILE#%d", len(r.tables))
	if err != nil {
		return nil, fmt.Errorf("%w; or, as the text has %d profiles, %s", err, len(r.tables), fix)
	}
	if len(r.tables) == 2 {
		fix += ", or compare them with splab diff FILE"
	}
	layout := ""
	if r.tables[0].rows[0].line == r.tables[len(r.tables)-1].rows[0].line {
		layout = " side by side"
	}
	warnOfSkipping(p, fix, "the text has %d profiles%s, and only #%d, on %s, was read",
		len(r.tables), layout, slices.Index(r.tables, t)+1, t.place())
	return p, nil
}

// read gives a table's figures for the event that is chosen from events, which t must have.
func (r *report) read(t *table, events []string) (*profile.Profile, error) {
	chosen, err := chooseEvent(events, r.wish)
	if err != nil {
		return nil, err
	}
	p, err := t.profile(slices.Index(t.events, events[chosen]))
	if err != nil {
		return nil, err
	}
	noteEvent(p, events, chosen, r.wish)
	r.in.warnOfSkipped(p)
	return p, nil
}
