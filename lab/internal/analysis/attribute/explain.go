package attribute

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// Side is a profile and, when it is known, the unprofiled time of the same work.
type Side struct {
	Name      string
	Profile   *profile.Profile
	NsPerUnit *record.Estimate // nil when no time is known
	Unit      string           // singular, such as "row"
}

// maxCallers bounds the callers listed under one cost.
const maxCallers = 20

// Explain splits a profile by category and by function, largest first. The
// shares of each add up to 1, and their times to side.NsPerUnit.
func Explain(side Side) record.Explanation {
	t := newTally(side.Profile, func(f *function) (string, string) { return f.name, f.name })
	n := newNoise(t)
	e := record.Explanation{
		Source: side.Name, Event: event(side.Profile), Samples: t.samples,
		Costs: []record.Cost{}, Functions: []record.Function{}, Warnings: warnings(side.Profile, t),
	}
	if side.NsPerUnit != nil {
		e.Unit, e.NsPerUnit = side.Unit, side.NsPerUnit
	}
	callers := map[string][]record.Caller{}
	for _, key := range t.callers.ranked() {
		if r := t.callers[key]; len(callers[key.category]) < maxCallers {
			callers[key.category] = append(callers[key.category],
				record.Caller{Name: r.name, Share: t.share(r), NsPerUnit: n.cost(r, side.NsPerUnit)})
		}
	}
	for _, key := range t.categories.ranked() {
		r := t.categories[key]
		e.Costs = append(e.Costs, record.Cost{
			Category: key.category, Share: t.share(r), NsPerUnit: n.cost(r, side.NsPerUnit),
			Inferred: r.inferred / t.all.weight, Callers: callers[key.category],
		})
	}
	for _, key := range t.functions.ranked() {
		r := t.functions[key]
		e.Functions = append(e.Functions, record.Function{
			Name: r.name, Category: r.category(), Share: t.share(r), NsPerUnit: n.cost(r, side.NsPerUnit),
		})
	}
	return e
}

// event names what a profile's weights count, or is empty when they are bare numbers.
func event(p *profile.Profile) string {
	if p == nil || len(p.SampleType) == 0 {
		return ""
	}
	switch name := p.SampleType[len(p.SampleType)-1].Type; name {
	case "samples", "share", "weight":
		return ""
	default:
		return name
	}
}

// warnings returns the doubts that a reader of the profile's costs should know of.
func warnings(p *profile.Profile, t *tally) []string {
	const notable = 0.05 // of the profile
	list := []string{}
	if p != nil {
		for _, comment := range p.Comments {
			if text, ok := strings.CutPrefix(comment, "warning: "); ok && !slices.Contains(list, text) {
				list = append(list, text)
			}
		}
	}
	if t.skipped > 0 {
		list = append(list, fmt.Sprintf("%d stacks have a negative weight and were left out: "+
			"the profile is itself a difference, so use the two that it was made from", t.skipped))
	}
	if t.all.weight == 0 {
		return append(list, "the profile has no samples")
	}
	if share := t.categoryShare(unnamed); share >= notable {
		list = append(list, fmt.Sprintf("%.0f%% of the profile is in functions without a name: "+
			"install the debug symbols of the server and the C library, and record again", 100*share))
	}
	if share := t.categoryShare(other); share >= 4*notable {
		list = append(list, fmt.Sprintf("%.0f%% of the profile fits no category, as the rules know only PostgreSQL "+
			"and its libraries: read it by function", 100*share))
	}
	if broken := 1 - t.rooted/t.all.weight - t.categoryShare(waiting); t.server && t.deep > t.all.weight/2 && broken >= notable {
		list = append(list, fmt.Sprintf("%.0f%% of the stacks are broken (they do not reach the backend's main loop), "+
			"so callers may be missing or wrong", 100*broken))
	}
	if t.samples > 0 && t.samples < 200 {
		list = append(list, "the profile has fewer than 200 samples, so its shares are rough: record for longer")
	}
	return list
}
