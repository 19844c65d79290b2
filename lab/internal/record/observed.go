package record

import (
	"time"

	"github.com/google/pprof/profile"
)

// Observed is the values that the passes have returned. That of a pass which has
// not run is zero.
type Observed struct {
	Setup Setup
	// Before and After are the checks on either side of the timing pass.
	Before, After Checks
	Timings       Timings
	Profiles      Profiles
	Counts        Counts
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

// Check is what one untimed execution of a result showed.
type Check struct {
	Answer *Answer
	Plan   Plan
	// RoundTrip is the time of an empty request, which every request includes.
	RoundTrip time.Duration
	// Statements is how many one execution has, and Repeat how many executions make a sample.
	Statements, Repeat int
	// WALInMemory is set if the timed part wrote WAL, and no disk is behind that.
	WALInMemory bool
	// StoppedWriting is set if it changed rows in an earlier check, and now none in many attempts.
	StoppedWriting bool
}

// Timings are the finished rounds of the timing pass.
type Timings struct {
	Timing      Timing
	Samples     map[Key][]Sample
	Diagnostics []Diagnostic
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
	// Diagnostics tell of work that the counts leave out.
	Diagnostics []Diagnostic
}
