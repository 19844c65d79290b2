package timing

import (
	"context"
	"fmt"
	"slices"
	"time"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

// Runner opens connections that run one result in one way. splab's own client is one, and pgbench another.
type Runner interface {
	// Open returns a connection that is warm. Whoever opens one must Close it.
	Open(ctx context.Context, seed uint64) (Connection, error)
}

// Connection takes the samples of one block. It holds no lock between them. Sliced bursts of different
// connections run at the same time.
type Connection interface {
	Pace() Pace
	// Run takes one sample. A burst without timed executions gives none, and only warms the connection.
	Run(ctx context.Context, burst Burst) error
	// Samples gives those that were taken, even after Run has failed. No Run may follow it.
	Samples(ctx context.Context) ([]Measured, error)
	Close()
}

// Pace is what a connection knows so far of how to size its samples.
type Pace struct {
	// Execution is the time that one takes, with any untimed scripts around it.
	Execution time.Duration
	// Sample is the length that suits a sample.
	Sample time.Duration
	// Sliceable is the time of an execution that only computes. It is zero if a burst must not be sliced.
	Sliceable time.Duration
	// TimesEach is set if a sample may have any number of executions, and gives the time of each.
	TimesEach bool
}

// Burst is executions that run back to back.
type Burst struct {
	// LeadIn come first and are not timed. They fill the CPU's caches after another result's turn.
	LeadIn, Timed int
	// Sliced is set if other results' bursts share the CPU with this one.
	Sliced bool
}

// Measured is one sample. It is zero if the sample came before the connection was warm.
type Measured struct {
	// Took is the time of all its Executions.
	Took       time.Duration
	Executions float64
	// Typical is the median time of those, which no rare cost moves.
	Typical time.Duration
	// Ordinary is their mean time without the outliers, or zero if only Typical is known.
	Ordinary time.Duration
	// Age counts the executions that its data had served before it.
	Age int
	// Refill is the time that its burst lost to cold caches, or nil if that is not known.
	Refill *time.Duration
}

// NoteTimes takes the times of a burst's executions. An outlier takes over twice the typical time, which a
// spell in which the machine is slow seldom explains.
func (m *Measured) NoteTimes(leadIn, times []time.Duration) {
	if burst := slices.Concat(leadIn, times); len(burst) > 1 {
		m.Refill = new(refillTime(burst))
	}
	m.Typical = stats.Median(times)
	var total, count time.Duration
	for _, took := range times {
		if took <= 2*m.Typical {
			total += took
			count++
		}
	}
	m.Ordinary = total / max(1, count)
}

// Job is what the pass needs to time one result.
type Job struct {
	Key record.Key
	// Refined takes the samples that count. Plain checks them, and uses none of the means of removing noise.
	Refined, Plain Runner
	// Slack is how much longer an execution may take under Plain, as idle CPUs must wake for it.
	Slack time.Duration
	// InStep gives the result as many executions as the others of its group.
	InStep bool
	// Units is the work of an execution, if that is not 1.
	Units float64
	// Lifetime is the number of executions after which Refined takes a new copy of the data, or zero.
	Lifetime int
	// Steady is the user's word that the result has no rare cost, and puts no work off.
	Steady bool
	// Fresh is like Refined, but on a new copy of the data. It is nil unless the result writes, and may
	// yet be given new copies.
	Fresh Runner
	// CheckWork says how the result's work differs from that in its trial. It is nil for a reader.
	CheckWork func(ctx context.Context) (*record.Unsteady, error)
}

// Misfit is a finding that the way in which a result is timed changes its job. A Runner may return
// one as an error.
type Misfit struct {
	Key  record.Key
	Kind MisfitKind
	// Factor is the plain time over the refined one, or the time on used data over that on fresh data.
	Factor float64
	// Lifetime is the number of executions for which the data served before its time changed, or zero if
	// no sample shows that.
	Lifetime int
	// Work is set for WorkChanged.
	Work *record.Unsteady
	// Cause is the error that showed the misfit, if one did.
	Cause error
}

// MisfitKind says which check has failed.
type MisfitKind string

// The kinds of misfit. Each follows a result's name in a sentence.
const (
	PlainDisagrees MisfitKind = "takes another time in a plain run"
	SlowsWithUse   MisfitKind = "slows down as its data is used"
	WorkChanged    MisfitKind = "no longer does the same work"
	PausedWithLock MisfitKind = "holds a lock while it is paused"
	CannotRehearse MisfitKind = "cannot be rolled back"
	CannotSlice    MisfitKind = "does other work when it shares the CPU"
)

func (m *Misfit) Error() string {
	if m.Cause != nil {
		return m.Cause.Error()
	}
	return fmt.Sprintf("%s %s", m.Key, m.Kind)
}

func (m *Misfit) Unwrap() error { return m.Cause }
