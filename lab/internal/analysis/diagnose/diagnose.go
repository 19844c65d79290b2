// Package diagnose finds known reasons for slowness in the user's code, from a profile and its inspection.
//
//	diagnose.go   the table of rules, and how they share the time
//	evidence.go   the measured facts, as the rules ask for them
//	words.go      places and numbers in a diagnosis's text
//	scans.go      rules about one scan of a table
//	indexes.go    why no index did the work of a scan's filter
//	plans.go      rules about the rest of a plan
//	functions.go  rules about functions and their lines
//	statements.go rules about statements within functions
//	server.go     rules about waits, triggers and large values
//	memory.go     memory that piles up, which is measured apart from the profile
//
// A rule suspects some of a profile's stacks. Each stack goes to the first suspicion that takes it and has
// a notable share of the time, so no time is in two diagnoses.
package diagnose

import (
	"cmp"
	"slices"

	"github.com/google/pprof/profile"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/record"
)

type rule struct {
	code    record.DiagnosisCode
	suspect func(*evidence) []suspicion
}

// rules are in the order in which they take stacks. A reason comes before the slowness that follows from it,
// and work within a function comes before the cost of calling that function.
var rules = []rule{
	{"notify_queue", notifyQueue},
	{"commit_wait", commitWait},
	{"lock_wait", lockWait},
	{"jit_compiling", jitCompiling},
	{"detoasting", detoasting},
	{"low_estimate", lowEstimate},
	{"subplan_per_row", subplanPerRow},
	{"invariant_per_row", invariantPerRow},
	{"dead_rows", deadRows},
	{"rows_discarded", rowsDiscarded},
	{"sort_for_limit", sortForLimit},
	{"spill", spill},
	{"exception_block", exceptionBlock},
	{"foreign_key", foreignKey},
	{"replanning", replanning},
	{"select_into", selectInto},
	{"repeated_copying", repeatedCopying},
	{"not_inlined", notInlined},
	{"trigger", trigger},
	{"fetch_per_row", fetchPerRow},
	{"query_per_row", queryPerRow},
	{"function_per_row", functionPerRow},
}

// Codes lists those of all the rules.
func Codes() (codes []record.DiagnosisCode) {
	for _, r := range rules {
		codes = append(codes, r.code)
	}
	return codes
}

// suspicion is a diagnosis whose share is not yet known.
type suspicion struct {
	takes func(attribute.Placed) bool
	// explain is given the stacks that it has taken.
	explain func(taken) verdict
}

// verdict is what a rule says of the stacks that it has taken.
type verdict struct {
	// place is where the user must look.
	place     int
	text, fix string
	inC       bool
}

const (
	// LeastShare of a result's time makes a suspicion a diagnosis.
	LeastShare = 0.1
	// often is the number of runs in one execution from which something runs "for each row".
	often = 50
)

// Find gives the diagnoses of a profile that has places, largest first.
func Find(p *profile.Profile, inspection record.Inspection) (found []record.Diagnosis) {
	return newEvidence(record.ExecutionOf(p), inspection, attribute.PlacedStacks(p)).diagnoses()
}

func (e *evidence) diagnoses() (found []record.Diagnosis) {
	left := e.stacks
	for _, r := range rules {
		for _, s := range r.suspect(e) {
			own := left.that(s.takes)
			if own.share() < LeastShare {
				continue
			}
			left = slices.DeleteFunc(slices.Clone(left), s.takes)
			v := s.explain(own)
			found = append(found, record.Diagnosis{
				Code: r.code, At: e.Places[v.place].At(), Share: min(1, own.share()),
				Text: v.text, Fix: v.fix, InC: v.inC,
			})
		}
	}
	slices.SortStableFunc(found, func(a, b record.Diagnosis) int { return cmp.Compare(b.Share, a.Share) })
	return found
}
