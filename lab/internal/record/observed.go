package record

import (
	"time"

	"github.com/google/pprof/profile"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Observed is the values that the passes have returned. That of a pass which has
// not run is zero.
type Observed struct {
	Setup   Setup
	Checks  Checks
	Timings Timings
	// Confirmation has fresh samples of the suspects that a survey's Timings gave.
	Confirmation Timings
	Profiles     Profiles
	Counts       Counts
	// Diagnostics are those that belong to no pass.
	Diagnostics []Diagnostic
}

// Setup is what is known once the servers are up and the data is loaded.
type Setup struct {
	Servers []Server
	// Results say what is to be measured, and have no figures yet.
	Results     []Result
	Skipped     []Skipped
	Diagnostics []Diagnostic
}

// Checks has a Check for each result.
type Checks map[Key]Check

// Check is what a result's untimed executions showed.
type Check struct {
	// Answer shows the last set of rows that it returned. It is empty for a pgbench script, of which only
	// Work, WALInMemory and Script are known.
	Answer string
	// Agreement is that with its baseline. It is nil if the two were not to be compared.
	Agreement *Agreement
	Plan      Plan
	// First is the time of the very first execution.
	First time.Duration
	// Repeat is how many times an execution sends its SQL.
	Repeat int
	// Identical is set if an execution sends the very same SQL several times.
	Identical bool
	// WALInMemory is set if the timed part wrote WAL, and no disk is behind that.
	WALInMemory bool

	// Work is that of its first execution. It is nil for a result that writes nothing.
	Work *Work
	// Unsteady is nil if its executions can go on without fresh data.
	Unsteady *Unsteady
	// Uncommitted is set if the timed part ends within a transaction, and Deferred is
	// the time of the triggers that then wait for the commit.
	Uncommitted bool
	Deferred    time.Duration

	// Settings are those that its scripts have set when the timed part begins, and
	// Overridden names those among them that the experiment gives another value.
	Settings   map[string]string
	Overridden []string

	// FromSQL and Marked are as in the plan's variant. Preparing indexes the timed
	// statements that look like preparation, or like tidying up.
	FromSQL, Marked bool
	Preparing       []int

	// Script has what pgbench sends, if that runs the result.
	Script []ScriptStatement
}

// Work is what the server counted in one execution, at any depth.
type Work struct {
	// Rows were inserted, updated or deleted in tables, and CatalogRows in the catalogs.
	Rows, CatalogRows int64
	// Inserted is that part of Rows.
	Inserted int64
	// Blocks of tables and indexes were asked for.
	Blocks int64
}

// RowsWritten is for one execution.
func (c Check) RowsWritten() int64 {
	if c.Work == nil {
		return 0
	}
	return c.Work.Rows
}

// RowCount words a number of rows.
func RowCount(n int64) string { return CountOf(n, "row") }

// CountOf reads "1 deadlock" or "1,200 deadlocks".
func CountOf(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Number(n) + " " + noun + "s"
}

// Number reads "1,200".
func Number(n int64) string { return message.NewPrinter(language.English).Sprint(n) }

// Unsteady is how one execution changes what the next ones do.
type Unsteady struct {
	// How follows the result's name in a sentence.
	How string
	// Vanishes is set if later ones have much less to do.
	Vanishes bool
}

// Profiles are those of the results that could be profiled.
type Profiles struct {
	Of map[Key]Profiled
	// Diagnostics say why any other could not.
	Diagnostics []Diagnostic
}

// Profiled is one result's profile, and the sampler that took it: "perf" or "self".
type Profiled struct {
	Profile *profile.Profile
	Sampler string
	// Inspection is empty if the result could not be inspected.
	Inspection Inspection
	Memory     MemoryGrowth
}

// Counts has the counts of each result that was counted.
type Counts map[Key]Counted

// Counted is the counts of one result.
type Counted struct {
	// Repeats has a few values of each count, each for one whole sample on a
	// backend of its own. A system call that was never made has no entry.
	Repeats map[Count][]float64
	// Missing gives the reason for each count that could not be had.
	Missing map[Count]string
	// Allocations and Copies have the innermost frames that asked, on a backend whose counts are
	// typical. Each stack's values are its calls and its bytes. They are nil if those are missing.
	Allocations, Copies *profile.Profile
	// Diagnostics tell of work that the counts leave out.
	Diagnostics []Diagnostic
}
