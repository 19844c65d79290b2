package attribute

import (
	"cmp"
	"strings"

	"github.com/google/pprof/profile"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

// Label is what stacks are grouped by. The three below are worked out from the
// frames. Any other is the key of a pprof label that the sampler put on the stacks.
type Label string

// The labels that every profile has.
const (
	ByCategory Label = "category"
	// ByFunction is the function that was itself running.
	ByFunction Label = "function"
	// ByCaller is the nearest function outside the category, kept apart for each
	// category. A stack that has none is in no row.
	ByCaller Label = "caller"
)

// unlabelled names the row of the stacks that lack a sampler's label.
const unlabelled = "[none]"

// of gives the row that a stack belongs in, and that row's name.
func (l Label) of(s *profile.Sample, stack []frame, names naming) (key rowKey, shown string, ok bool) {
	leaf := stack[len(stack)-1]
	switch l {
	case ByCategory:
		return rowKey{category: leaf.charged}, leaf.charged, true
	case ByFunction:
		key.name, shown = names(leaf.function)
		return key, shown, true
	case ByCaller:
		caller := callerOf(stack)
		if caller == nil {
			return key, "", false
		}
		key.category = leaf.charged
		key.name, shown = names(caller)
		return key, shown, true
	}
	shown = cmp.Or(strings.Join(s.Label[string(l)], " > "), unlabelled)
	return rowKey{name: shown}, shown, true
}

// Breakdown is the rows of a profile by one label, largest first.
type Breakdown []Row

// Row is the stacks that have one value of a label.
type Row struct {
	Name string
	// Category is where most of the row's time went.
	Category string
	// Share is a fraction of the profile, and Inferred the part of that whose category is a guess.
	Share, Inferred float64
	// NsPerUnit is nil when no time is known.
	NsPerUnit *record.Estimate
}

// Tally is a profile that has been added up by some labels, on one clock.
type Tally struct {
	noise
	time *record.Estimate // per unit, on that clock
}

// NewTally reads each of the source's stacks once.
//
// Wall time is what was measured. CPU time is that multiplied by the profile's ratio of
// CPU time to wall time, which is below 1 for a backend that waits, and can be above 1
// with several processes.
func NewTally(source Source, clock record.Clock, labels ...Label) Tally {
	t := Tally{noise: newNoise(newTotals(source.Profile, clock, ownNames, labels)), time: source.NsPerUnit}
	if t.time != nil && t.wall > 0 {
		onClock := stats.Scale(*t.time, t.all.weight/t.wall)
		t.time = &onClock
	}
	return t
}

// Breakdown gives the rows by one of the tally's labels.
func (t Tally) Breakdown(by Label) Breakdown {
	var rows Breakdown
	for _, key := range t.by[by].ranked() {
		r := t.by[by][key]
		rows = append(rows, Row{
			Name:      r.name,
			Category:  r.category(),
			Share:     t.share(r),
			Inferred:  r.inferred / t.all.weight,
			NsPerUnit: t.cost(r, t.time),
		})
	}
	return rows
}
