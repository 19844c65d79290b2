package attribute

import (
	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// MainWait finds the event that a profile waits for most, other than its client. It is nil if
// that has under a tenth of the time.
func MainWait(p *profile.Profile) *record.Wait {
	const (
		least        = 0.1
		leastOfEvent = 0.3 // for one place to be named
	)
	e := record.ExecutionOf(p)
	column := record.Wall.Column(p)
	var total float64
	events := map[string]float64{}
	places := map[string]map[int]float64{}
	for _, s := range p.Sample {
		total += weightOf(s, column)
		for _, event := range s.Label[record.WaitLabel] {
			if places[event] == nil {
				places[event] = map[int]float64{}
			}
			events[event] += weightOf(s, column)
			places[event][statementOrLine(e, e.PlaceOf(s))] += weightOf(s, column)
		}
	}
	delete(events, record.ClientWait)
	if len(events) == 0 || len(e.Places) == 0 {
		return nil
	}
	event := heaviestFirst(events)[0]
	if events[event] < least*total {
		return nil
	}
	wait := &record.Wait{Event: event, Share: events[event] / total}
	most := heaviest(places[event])
	if places[event][most] > leastOfEvent*events[event] && event != record.CPUWait {
		wait.Path = e.Path(most)
	}
	return wait
}

// statementOrLine leaves a plan's nodes and a statement's phases.
func statementOrLine(e record.Execution, id int) int {
	for id > 0 && e.Places[id].Kind != record.InStatement && e.Places[id].Kind != record.InLine {
		id = e.Places[id].Parent
	}
	return id
}
