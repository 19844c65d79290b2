package record

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Diagnostic is a doubt about results. Reports list them under "Warnings".
// Programs go by Code, as the wording may change.
type Diagnostic struct {
	Code Code `json:"code"`
	// Results names those in doubt. It is empty when the doubt is about the whole
	// run, a server or a profile.
	Results []string `json:"results"`
	// Text says what is wrong, and can be read alone.
	Text string `json:"text"`
	// Fix says what to do, as a clause that can follow a semicolon. It may be empty.
	Fix string `json:"fix"`
	// Voids makes every verdict that involves one of Results unclear.
	Voids bool `json:"voids_verdict,omitempty"`
	// TextWithRows is Text with examples from the user's data, for their own terminal. It may be empty.
	TextWithRows string `json:"text_with_rows,omitempty"`
	// QuotesRows is only in saved runs whose Text itself quotes the results' answers.
	QuotesRows bool `json:"quotes_rows,omitempty"`
}

// WithRows is the diagnostic as the user may see it.
func (d Diagnostic) WithRows() Diagnostic {
	d.Text = cmp.Or(d.TextWithRows, d.Text)
	return d
}

// WithoutRows is the diagnostic as others may see it.
func (d Diagnostic) WithoutRows() Diagnostic {
	d.TextWithRows = ""
	if !d.QuotesRows {
		return d
	}
	d.QuotesRows = false
	var about string
	if len(d.Results) > 0 {
		about = " of " + strings.Join(d.Results, " and ")
	}
	if strings.HasPrefix(d.Text, quotedAnswers) {
		d.Text = "The answers" + about + " differ, so they may not do the same job."
	} else {
		d.Text = "The answer" + about + " changed during the run"
	}
	return d
}

// quotedAnswers begins the text of a saved diagnostic that quotes two answers.
const quotedAnswers = "The answers differ,"

// String gives the text and the fix as one warning.
func (d Diagnostic) String() string {
	if d.Fix == "" {
		return d.Text
	}
	return d.Text + "; " + d.Fix + "."
}

// Code is a kind of diagnostic. Codes are saved, so none is ever renamed.
// docs/reports.md explains each.
type Code string

// The codes about the input.
const (
	UnknownParameter Code = "unknown_parameter"
	IdlePatch        Code = "idle_patch"
	SkippedBaseline  Code = "skipped_baseline"
	LeftOut          Code = "left_out"
	NotVacuumed      Code = "not_vacuumed"
	OtherLocale      Code = "other_locale"
	IdleSetting      Code = "idle_setting"
	IdleIgnore       Code = "idle_ignore"
	PreparationTimed Code = "preparation_timed"
	StatementsSummed Code = "statements_summed"
)

// The codes about servers and the machine.
const (
	Assertions      Code = "assertions"
	NotOptimised    Code = "not_optimised"
	SameBinary      Code = "same_binary"
	UnlikeServers   Code = "unlike_servers"
	ExtensionFailed Code = "extension_failed"
	Emulated        Code = "emulated"
	IncompleteImage Code = "incomplete_image"
	ClosedTMPDIR    Code = "closed_tmpdir"
	WALInMemory     Code = "wal_in_memory"
	AnotherRun      Code = "another_run"
	CodeLayout      Code = "code_layout"
	NoLayouts       Code = "no_layouts"
	UnlikeRuns      Code = "unlike_runs"
)

// The codes about the work that was timed.
const (
	AnswersDiffer Code = "answers_differ"
	DataDiffers   Code = "data_differs"
	PlansDiffer   Code = "plans_differ"
	WorkChanged   Code = "work_changed"
	WorkVanished  Code = "work_vanished"
	NotCold       Code = "not_cold"
	PartlyCounted Code = "partly_counted"

	WritesDiffer      Code = "writes_differ"
	CommitNotTimed    Code = "commit_not_timed"
	SharedDataWritten Code = "shared_data_written"
	SettingOverridden Code = "setting_overridden"
	PlanUnsettled     Code = "plan_unsettled"
)

// The codes about timings.
const (
	Noisy           Code = "noisy"
	PrecisionMissed Code = "precision_missed"
	PlainDiffers    Code = "plain_differs"
	Drift           Code = "drift"
	ManyResults     Code = "many_results"
)

// The codes about what pgbench ran.
const (
	TransactionsFailed Code = "transactions_failed"
	TooManyClients     Code = "too_many_clients"
	PgbenchBusy        Code = "pgbench_busy"
	UnlikePgbench      Code = "unlike_pgbench"
)

// The codes about one profile.
const (
	NoProfile      Code = "no_profile"
	ParallelPlan   Code = "parallel_plan"
	FewStacks      Code = "few_stacks"
	LostStacks     Code = "lost_stacks"
	BrokenStacks   Code = "broken_stacks"
	NoSymbols      Code = "no_symbols"
	NoLines        Code = "no_lines"
	NoPlaces       Code = "no_places"
	Uncategorised  Code = "uncategorised"
	BusyMachine    Code = "busy_machine"
	SleepsCut      Code = "sleeps_cut"
	SkippedInput   Code = "skipped_input"
	AmbiguousInput Code = "ambiguous_input"
)

// The codes about two profiles.
const (
	UnlikeProfiles Code = "unlike_profiles"
	OnlyShares     Code = "only_shares"
	Untested       Code = "untested"
	CommonMove     Code = "common_move"
	Unmatched      Code = "unmatched"
)

// Unclassified is the code of a warning that was saved as a bare sentence.
const Unclassified Code = "unclassified"

// Doubts is the part of a run, an explanation or a diff that holds its diagnostics.
type Doubts struct {
	// Warnings has each diagnostic as a sentence, for programs that know only this key.
	Warnings    []string     `json:"warnings"`
	Diagnostics []Diagnostic `json:"diagnostics"`
}

// Distinct keeps each diagnostic once, in order, with all the results that it was raised for.
func Distinct(lists ...[]Diagnostic) []Diagnostic {
	distinct := []Diagnostic{} // JSON's null is no list
	places := map[string]int{}
	for _, d := range slices.Concat(lists...) {
		results := d.Results
		if _, known := places[d.String()]; !known {
			places[d.String()] = len(distinct)
			d.Results = []string{}
			distinct = append(distinct, d)
		}
		kept := &distinct[places[d.String()]]
		for _, name := range results {
			if !slices.Contains(kept.Results, name) {
				kept.Results = append(kept.Results, name)
			}
		}
	}
	return distinct
}

// NewDoubts holds the distinct diagnostics.
func NewDoubts(diagnostics ...Diagnostic) Doubts {
	doubts := Doubts{Warnings: []string{}, Diagnostics: Distinct(diagnostics)}
	for _, d := range doubts.Diagnostics {
		doubts.Warnings = append(doubts.Warnings, d.String())
	}
	return doubts
}

// With returns the doubts and some more.
func (d Doubts) With(more ...Diagnostic) Doubts {
	return NewDoubts(slices.Concat(d.Diagnostics, more)...)
}

// IsAbout reports whether the diagnostic bears on the comparison of two results. That a result does not do
// its baseline's job says nothing of the others that have the same baseline.
func (d Diagnostic) IsAbout(base, new string) bool {
	if d.Code == AnswersDiffer || d.Code == DataDiffers {
		return slices.Contains(d.Results, base) && slices.Contains(d.Results, new)
	}
	return slices.Contains(d.Results, base) || slices.Contains(d.Results, new)
}

// VoidsPair reports whether a diagnostic voids the verdict on two results.
func (d Doubts) VoidsPair(base, new string) bool {
	return slices.ContainsFunc(d.Diagnostics,
		func(d Diagnostic) bool { return d.Voids && d.IsAbout(base, new) })
}

// Voided reports whether result has lost its verdict, by a doubt about itself or its baseline.
func (d Doubts) Voided(result *Result) bool {
	return result.Baseline != "" && d.VoidsPair(result.Baseline, result.Name)
}

// Names gives the names of results, for Diagnostic.Results.
func Names(keys ...Key) []string {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = key.String()
	}
	return names
}

// Some joins the first few of a diagnostic's instances, and counts the rest.
func Some(instances []string, separator string) string {
	const mostShown = 3
	shown := strings.Join(instances[:min(len(instances), mostShown)], separator)
	if more := len(instances) - mostShown; more > 0 {
		shown += fmt.Sprintf("%sand %d more", separator, more)
	}
	return shown
}
