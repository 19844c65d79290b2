package lab

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"splab/lab/internal/analysis"
	"splab/lab/internal/driver"
	"splab/lab/internal/present/report"
)

// Run is a saved comparison. Its whole content is in the "json" format of Report.
type Run struct{ saved *driver.Saved }

// Open reads the run in dir. An empty dir means the newest in ./splab-runs.
func Open(dir string) (*Run, error) {
	saved, err := driver.Open(dir)
	if err != nil {
		return nil, err
	}
	return &Run{saved: saved}, nil
}

// Dir is the run's directory.
func (r *Run) Dir() string { return r.saved.Dir }

// Formats lists the formats of a report.
func Formats() []string { return report.RunFormats() }

// ReportOptions adjust a report. The zero value writes short, plain text.
type ReportOptions struct {
	// Format is one of Formats.
	Format string
	// Full adds all that was measured to the text, email and markdown formats.
	Full bool
	// Color adds ANSI colours to the text format.
	Color bool
	// Advise, if not nil, is told what the email and markdown formats leave out because it is for
	// whoever sends them, such as how to get rid of a warning.
	Advise func(advice string)
}

func (o ReportOptions) about(dir string) report.Options {
	return report.Options{Color: o.Color, Full: o.Full, Dir: dir, Advise: o.Advise}
}

// Report writes the run's report.
func (r *Run) Report(w io.Writer, opts ReportOptions) error {
	return report.Run(w, opts.Format, r.saved.Run, r.saved.Profile, opts.about(r.Dir()))
}

// Results returns the run's results, in the experiment's order.
func (r *Run) Results() []Result {
	var results []Result
	for i := range r.saved.Run.Results {
		results = append(results, newResult(r.saved.Run, i))
	}
	return results
}

// Diagnostics returns all the doubts about the run, which its report heads "Warnings".
func (r *Run) Diagnostics() []Diagnostic { return newDiagnostics(r.saved.Run.Diagnostics) }

// ErrSlower matches, through errors.Is, the error of a Gate that judged all it
// should and found a result too slow.
var ErrSlower = errors.New("--fail-if-slower")

// Gate is --fail-if-slower. limit is a fraction: 0.02 is 2%. It fails with ErrSlower if a ratio's whole
// interval lies more than limit above its baseline, and link layout alone could not explain that.
//
// A pass must mean that everything was judged, so it fails with another error
//   - if the run is incomplete, or a result has no interval or a diagnostic voids its verdict;
//   - if a result's answer or data differs from its baseline's;
//   - if an estimate is above the limit, or an interval reaches more than 0.1 beyond it. With
//     Options.FailIfSlower, such a result is first timed for longer;
//   - if a variant was skipped although it was asked for by name, was the baseline, or should have built.
//
// passedOver names the other skipped variants, and the points of a sweep of sizes or clients, each with
// its reason.
func (r *Run) Gate(limit float64) (passedOver []string, err error) {
	return enforce(analysis.Gate(r.saved.Run, limit), limit)
}

// WorstCase is what a Gate that passes has shown: the most that any interval lets a result be slower than its
// baseline, as a fraction. It is zero if all are faster.
func (r *Run) WorstCase() float64 { return analysis.Gate(r.saved.Run, 0).WorstCase }

func enforce(ruling analysis.Ruling, limit float64) (passedOver []string, err error) {
	switch {
	case ruling.Unjudged != nil, ruling.Undecided != nil && ruling.Slower == nil:
		reasons := slices.Concat(ruling.Unjudged, ruling.Undecided, ruling.Slower)
		err = fmt.Errorf("--fail-if-slower cannot judge this run:\n  %s", strings.Join(reasons, "\n  "))
	case !ruling.Compared:
		err = errors.New("--fail-if-slower had nothing to judge, as no result has a baseline " +
			"that does the same job; run two variants or two servers")
	case ruling.Slower != nil:
		err = fmt.Errorf("%w %.6g%%: %s", ErrSlower, 100*limit, strings.Join(ruling.Slower, "; "))
	}
	return ruling.PassedOver, err
}
