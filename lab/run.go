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

// Run is a saved comparison. Its whole content is in the "json" format of Write.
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

// Formats lists the formats that Run.Write takes.
func Formats() []string { return report.RunFormats() }

// Write writes the run's report. color adds ANSI colours to the text format.
func (r *Run) Write(w io.Writer, format string, color bool) error {
	return report.Run(w, format, r.saved.Run, r.saved.Profile, report.Options{Color: color})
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

// Gate is --fail-if-slower. limit is a fraction: 0.02 is 2%. It fails with
// ErrSlower if a ratio's whole interval lies more than limit above its baseline.
//
// A pass must mean that everything was judged, so it fails with another error if
// the run is incomplete, if a result has no interval or a diagnostic voids its verdict,
// or if a variant was skipped although it was asked for by name, was the baseline, or
// should have built. passedOver names the other skipped variants, each with its reason.
func (r *Run) Gate(limit float64) (passedOver []string, err error) {
	return enforce(analysis.Gate(r.saved.Run, limit), limit)
}

func enforce(ruling analysis.Ruling, limit float64) (passedOver []string, err error) {
	switch {
	case ruling.Unjudged != nil:
		reasons := slices.Concat(ruling.Unjudged, ruling.Slower)
		err = fmt.Errorf("--fail-if-slower cannot judge this run:\n  %s", strings.Join(reasons, "\n  "))
	case !ruling.Compared:
		err = errors.New("--fail-if-slower had nothing to judge, as no result has a baseline; " +
			"run two variants or two servers")
	case ruling.Slower != nil:
		err = fmt.Errorf("%w %.6g%%: %s", ErrSlower, 100*limit, strings.Join(ruling.Slower, "; "))
	}
	return ruling.PassedOver, err
}
