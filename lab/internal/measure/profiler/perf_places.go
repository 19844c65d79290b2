package profiler

import (
	"cmp"
	"slices"
	"time"

	"github.com/google/pprof/profile"
)

// This file gives perf's samples and sleeps their places in the SQL.

// placeOf reads the mark that the probe keeps in the stack, which is exact. A stack that
// has none, as when it ends too soon, takes the nearest glance. Each place then still gets its share
// of the time, but not surely with its own stacks.
func (r *eventReader) placeOf(e event, stack []*profile.Location) int {
	p := r.process
	if p == nil {
		return rootPlace
	}
	for _, l := range stack {
		// A return address has been stepped back by one.
		if own := l.Address + 1 - p.Marks; p.Marks != 0 && own < uint64(len(p.Places)) {
			return p.id(int(own))
		}
	}
	// A deferred trigger runs at the commit, outside any statement's hook.
	inFunction := slices.ContainsFunc(stack, func(l *profile.Location) bool {
		return inProbe(l) || inModule(l, "plpgsql.")
	})
	if p.Marks != 0 && isWhole(e.stack) && !inFunction || len(p.Glances) == 0 {
		return rootPlace
	}
	nearest := min(r.glanceAt(e.at-r.period/2), len(p.Glances)-1)
	return p.id(p.Glances[nearest].Place)
}

// glanceAt is the index of the first at that time or later.
func (r *eventReader) glanceAt(at time.Duration) int {
	i, _ := slices.BinarySearchFunc(r.process.Glances, at, func(g glance, at time.Duration) int {
		return cmp.Compare(g.At, at)
	})
	return i
}

// readGlances sorts a run's glances by what perf saw the backend do at the time.
func (r *eventReader) readGlances(into *run, events []event) {
	if r.process == nil {
		return
	}
	end := events[len(events)-1].at
	begin := max(events[0].at, end-into.took)
	waiting := []*profile.Location{r.waiting()}
	state := switchedIn
	for _, g := range r.process.Glances[r.glanceAt(begin):r.glanceAt(end)] {
		for ; len(events) > 0 && events[0].at <= g.At; events = events[1:] {
			state = events[0].kind
		}
		place := r.process.id(g.Place)
		switch state {
		case slept:
			into.asleep = append(into.asleep, hit{stack: waiting, periods: 1, place: place, wait: g.Wait})
		case preempted:
		default:
			into.awake = append(into.awake, hit{periods: 1, place: place})
		}
	}
}
