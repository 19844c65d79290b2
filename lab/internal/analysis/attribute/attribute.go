// Package attribute turns a profile and a time into costs, and two of them into
// differences. It is pure: it reads no file and no clock.
//
// Each stack is given a value for a [Label]: the category that rules.txt charges it
// to, its function, its caller, or anything that the sampler attached to it. A
// [Breakdown] adds the stacks up by one label, on one clock. A row's cost is then
//
//	cost = share of the profile × time measured without the profiler
//
// so the profiler's overhead scales every row alike, and the rows add up to the time.
// The error of a share p, among n equal stacks from k backends, is
//
//	margin² = z² · p̃(1−p̃)/(n+4) + t(k−1)² · (variance between backends beyond that)
//
// with p̃ = (np+2)/(n+4). The time's own error is added in quadrature.
//
// [Diff] compares two profiles row by row. It marks a change only if that is more than
// sampling, the usual scatter between recordings and the machine's drift can explain,
// at a threshold that allows for the number of rows. docs/method.md has the method.
//
// Some rows hold a call's whole time, and so overlap: those of a tree of calls, and the causes
// of a gap. [ExplainBy] and [DiffBy] add such a view, or one by line of C, by allocation,
// or by the line, statement, plan node or wait of the user's SQL.
package attribute

import (
	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// Source is a profile and, when it is known, the unprofiled time of the same work.
type Source struct {
	Name      string
	Profile   *profile.Profile
	NsPerUnit *record.Estimate // wall time; nil when none is known
	Unit      string           // singular, such as "row"
	Units     float64          // in one sample; zero when unknown
	// Requests are per unit, and nil unless allocations were counted.
	Requests []record.Request
}

func (s Source) isTimed() bool { return s.NsPerUnit != nil && s.NsPerUnit.Value > 0 }
