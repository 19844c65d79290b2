package record

import "cmp"

// Estimate is a value with its 95% interval.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// Reciprocal turns a ratio round.
func (e Estimate) Reciprocal() Estimate {
	return Estimate{Value: 1 / e.Value, Low: 1 / e.High, High: 1 / e.Low}
}

// Verdict says how a result compares with its baseline.
type Verdict string

// The verdicts. docs/method.md gives the rule.
const (
	Slower  Verdict = "slower"
	Faster  Verdict = "faster"
	Same    Verdict = "same"
	Unclear Verdict = "unclear"
	// More and Fewer stand for Slower and Faster when counts are compared.
	More  Verdict = "more"
	Fewer Verdict = "fewer"
)

// IsChange reports whether the verdict is that the two sides clearly differ.
func (v Verdict) IsChange() bool { return v == Slower || v == Faster || v == More || v == Fewer }

// Result is one variant on one build at one point of a sweep.
type Result struct {
	// Name is its Key as a string.
	Name        string            `json:"name"`
	Variant     string            `json:"variant"`
	Server      string            `json:"server"`
	Params      map[string]string `json:"params"`
	Description string            `json:"description,omitempty"`
	// Preparation is the beginning of the variant's own set-up, and Settings are those
	// that scripts had set when its timed part began.
	Preparation string            `json:"preparation,omitempty"`
	Settings    map[string]string `json:"settings,omitempty"`
	// Session runs on each connection, and Reset and After around each execution. Each is only the
	// beginning.
	Session string  `json:"session,omitempty"`
	Reset   string  `json:"reset,omitempty"`
	SQL     string  `json:"sql"`
	After   string  `json:"after,omitempty"`
	Units   float64 `json:"units"` // work per execution
	Answer  string  `json:"answer"`
	// Sending is nil if SQL was sent once in an execution, as it is, with the simple protocol.
	Sending *Sending `json:"sending,omitempty"`
	// Rate, when set, names units per second ("tps"), to be shown beside the time.
	Rate string `json:"rate,omitempty"`

	// NsPerUnit is the mean time. It is nil in a run that ended before two blocks had samples,
	// which is the least that gives an interval. With a baseline, it is the
	// baseline's time multiplied by Ratio.
	NsPerUnit *Estimate `json:"ns_per_unit,omitempty"`
	// AnyTime is set if its figures may have decided when its timing ended. Its intervals are then the wider
	// ones that are valid at any time.
	AnyTime bool `json:"any_time,omitempty"`
	// Executions counts those that were timed, in its samples and in its plain checks.
	Executions int64 `json:"executions,omitempty"`
	// FirstNsPerUnit is the time of the very first execution: on a new backend, on the set-up's data.
	FirstNsPerUnit float64 `json:"first_ns_per_unit,omitempty"`
	// PlainNsPerUnit is the time in the plain check: on one connection, back to back and unpinned.
	PlainNsPerUnit *Estimate `json:"plain_ns_per_unit,omitempty"`
	// CPUNsPerUnit is the CPU time of the backend and its parallel workers. It needs a profile.
	CPUNsPerUnit *Estimate `json:"cpu_ns_per_unit,omitempty"`
	// Load is nil unless pgbench ran it.
	*Load
	// Baseline names another result. A baseline has no Baseline, Ratio or Verdict.
	Baseline string    `json:"baseline,omitempty"`
	Ratio    *Estimate `json:"ratio,omitempty"`
	Verdict  Verdict   `json:"verdict,omitempty"`
	// Agreement is nil for a baseline, and if answers may differ.
	Agreement *Agreement `json:"agreement,omitempty"`
	// ScreeningRatio is set on a suspect of a survey. Its samples and all its other figures
	// are from the fresh samples that followed.
	ScreeningRatio *Estimate `json:"screening_ratio,omitempty"`
	// Published is someone else's figure, in any unit proportional to time.
	// PublishedRatio is that over the baseline variant's. Zero means none.
	Published      float64 `json:"published,omitempty"`
	PublishedRatio float64 `json:"published_ratio,omitempty"`

	// TimingMethod is empty in the oldest runs, where all were Whole.
	TimingMethod TimingMethod `json:"timing_method,omitempty"`
	// Unpinned says why the result was timed without pinning or pausing, if splab found the need for that.
	// It is a clause that can follow "as".
	Unpinned string `json:"unpinned,omitempty"`
	// WholeRatio, NotSliced and Primed are only in saved runs whose samples were single executions.
	WholeRatio *Estimate `json:"whole_ratio,omitempty"`
	NotSliced  string    `json:"not_sliced,omitempty"`
	Primed     *Primed   `json:"primed,omitempty"`
	// Rationed is set if it was left out of some rounds so that quicker results had more of them.
	Rationed bool `json:"rationed,omitempty"`

	// Statements split the time of one execution, if that has several.
	Statements []Statement `json:"statements,omitempty"`
	// Restore is set if its data was renewed during the timing pass.
	Restore *Restore `json:"restore,omitempty"`

	// Costs add up to NsPerUnit, largest first. Empty without a profile.
	Costs []Cost `json:"costs,omitempty"`
	// Functions are the hottest, by time spent in the function itself.
	Functions []Function `json:"functions,omitempty"`
	// Lines are the costliest of the user's extensions, each with what it calls.
	Lines []Row `json:"lines,omitempty"`
	// Listings are those of the costliest functions in PL/pgSQL, and in the C of the user's extensions.
	Listings []Listing `json:"listings,omitempty"`
	// Plan is nil if no statement has one.
	Plan *Plan `json:"plan,omitempty"`
	// InSQL has the costliest rows by each of SQLSplits, and Hotspot the one that says most.
	InSQL   map[Split][]Row `json:"in_sql,omitempty"`
	Hotspot *Hotspot        `json:"hotspot,omitempty"`
	// Diagnoses are the known reasons for its time, largest first.
	Diagnoses []Diagnosis `json:"diagnoses,omitempty"`
	// Gap splits the difference from the baseline, when both have a profile. If either
	// has parallel workers, it is the difference in CPU time.
	Gap *Diff `json:"gap,omitempty"`
	// Profile is a slash-separated path inside the run's directory.
	Profile        string `json:"profile,omitempty"`
	Sampler        string `json:"sampler,omitempty"` // "perf" or "self"
	ProfileSamples int64  `json:"profile_samples,omitempty"`

	// Counts are per execution. One that could not be had is absent here and has
	// its reason in CountsMissing, where EverySyscall stands for all system calls.
	Counts        map[Count]float64 `json:"counts,omitempty"`
	CountsMissing map[Count]string  `json:"counts_missing,omitempty"`
	// Requests split one execution's allocations and copies by who asked, the most calls first.
	Requests []Request `json:"requests,omitempty"`
	// CountChanges compares counts per unit with the baseline's, across servers.
	CountChanges map[Count]CountChange `json:"count_changes,omitempty"`

	Samples []Sample `json:"samples"`
}

// Sending has those keys of a variant that say how its SQL is sent.
type Sending struct {
	Protocol string `json:"protocol"`
	Repeat   int    `json:"repeat"`
	Copies   int    `json:"copies,omitempty"`
	// Random has the least and the greatest value of each parameter that is drawn.
	Random map[string][2]int64 `json:"random,omitempty"`
}

// TimingMethod is how a result's samples were taken.
type TimingMethod string

// The methods of timing.
const (
	// Whole samples run from start to end, with nothing else running.
	Whole TimingMethod = "whole"
	// Sliced samples share one CPU with those of the results that they are compared with.
	Sliced TimingMethod = "sliced"
)

// Statement is one of those that a result times.
type Statement struct {
	SQL string  `json:"sql"`
	Ns  float64 `json:"ns"`
}

// Restore is how a result got fresh data.
type Restore struct {
	// Reason follows the result's name in a sentence. It is empty if the result would
	// have done without, and was restored for another's sake or by the user's choice.
	Reason string `json:"reason,omitempty"`
	// Every is the number of executions that one copy of the data served. Zero stands for 1.
	Every int `json:"every,omitempty"`
	// Ns is the untimed work for each copy.
	Ns int64 `json:"ns"`
}

// Primed has a sample's times just after another result's, and just after its own.
type Primed struct {
	AfterOthersNs int64 `json:"after_others_ns"`
	AloneNs       int64 `json:"alone_ns"`
}

// Sample is one timed burst of executions. Results share Block and Round numbers, and
// Round counts on from one block to the next. A result need not be in every round.
type Sample struct {
	Block int     `json:"block"`
	Round int     `json:"round"`
	At    float64 `json:"at"` // seconds since the timing pass began
	Ns    int64   `json:"ns"` // the mean of its executions, not per unit
	// Executions has a fraction for each of pgbench's transactions that is only partly in the sample.
	// Zero stands for 1.
	Executions float64 `json:"executions,omitempty"`
	// Layout is the link layout that the block ran in, from 1. It is 0 for builds as linked.
	Layout int `json:"layout,omitempty"`
	// SliceNs is only in saved runs whose samples were single executions. It is the shortest slice.
	SliceNs int64 `json:"slice_ns,omitempty"`
}

// Count is the number of the sample's executions.
func (s Sample) Count() float64 { return cmp.Or(s.Executions, 1) }

// Ns is the time per unit, or zero if there is none.
func (r *Result) Ns() float64 {
	if r.NsPerUnit == nil {
		return 0
	}
	return r.NsPerUnit.Value
}
