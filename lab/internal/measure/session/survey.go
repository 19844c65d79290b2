package session

import (
	"slices"
	"time"

	"splab/lab/internal/record"
)

// A survey runs its passes on parts of a session. A part shares the servers and the data,
// and is never closed.

// The shares of a survey's budget.
const (
	screeningShare  = 0.6
	confirmingShare = 1 - screeningShare
	// explainingShare comes on top, as every profiling pass does.
	explainingShare = 0.15
)

// phase is a timing pass that is one of several.
type phase struct {
	name string
	// before and after are the times of the others.
	before, after time.Duration
}

func (s *Session) share(fraction float64) time.Duration {
	return time.Duration(fraction * float64(s.opts.Budget))
}

func (s *Session) part(keys []record.Key, share float64) *Session {
	part := *s
	part.opts.Budget = s.share(share)
	part.results = slices.DeleteFunc(slices.Clone(s.results), func(r *result) bool {
		return !slices.Contains(keys, r.key)
	})
	return &part
}

// halves are apart, since a layout's luck would otherwise confirm itself. Too few are not split.
func (s *Session) halves() (first, second []int) {
	if len(s.layoutOrder) < fewestLayouts {
		return s.layoutOrder, s.layoutOrder
	}
	half := len(s.layoutOrder) / 2
	return s.layoutOrder[:half], s.layoutOrder[half:]
}

// Screening is the part that times all of a survey's results.
func (s *Session) Screening() *Session {
	part := s.part(s.keys(), screeningShare)
	part.layoutOrder, _ = s.halves()
	part.phase = &phase{name: "screening", after: s.share(confirmingShare)}
	return part
}

// Confirming is the part that times its suspects afresh.
func (s *Session) Confirming(suspects []record.Key) *Session {
	part := s.part(suspects, confirmingShare)
	_, part.layoutOrder = s.halves()
	var workloads []string
	for _, key := range suspects {
		workloads = append(workloads, key.Variant)
	}
	name := "confirming " + record.Some(slices.Compact(workloads), ", ")
	part.phase = &phase{name: name, before: s.share(screeningShare)}
	return part
}

// Explaining is the part that profiles and counts those that changed.
func (s *Session) Explaining(changed []record.Key) *Session {
	part := s.part(changed, explainingShare)
	part.timed = s.opts.Budget
	return part
}
