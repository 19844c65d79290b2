package lab

import (
	"io"
	"path/filepath"
	"slices"

	"github.com/google/pprof/profile"

	"splab/lab/internal/fault"
	"splab/lab/internal/present/report"
	"splab/lab/internal/record"
)

// Run is a saved comparison. Its whole content is in the "json" format of Write.
type Run struct {
	dir    string
	record *record.Run
}

// Open reads the run in dir. An empty dir means the newest in ./splab-runs.
func Open(dir string) (*Run, error) {
	var err error
	if dir == "" {
		if dir, err = newestRun(); err != nil {
			return nil, err
		}
	}
	if filepath.Base(dir) == record.FileName {
		dir = filepath.Dir(dir)
	}
	run, err := record.Load(dir)
	if err != nil {
		return nil, fault.Input(err)
	}
	return &Run{dir, run}, nil
}

// Dir is the run's directory.
func (r *Run) Dir() string { return r.dir }

// Formats lists the formats that Run.Write takes.
func Formats() []string { return slices.Clone(report.RunFormats) }

// Write writes the run's report. color adds ANSI colours to the text format.
func (r *Run) Write(w io.Writer, format string, color bool) error {
	return report.Run(w, format, r.record, r.profile, report.Options{Color: color})
}

func (r *Run) profile(name string) (*profile.Profile, error) {
	result := r.record.Result(name)
	if result == nil {
		var names []string
		for _, result := range r.record.Results {
			names = append(names, result.Name)
		}
		return nil, fault.Inputf("%s has no result %q; %s", r.dir, name, fault.Suggest(name, names))
	}
	p, err := record.LoadProfile(r.dir, result)
	return p, fault.Input(err)
}

// Estimate is a value with its 95% interval.
type Estimate struct{ Value, Low, High float64 }

// Result is the timing of one variant, on one server, at one sweep point.
// What a result lacks, as a baseline lacks a ratio, is zero.
type Result struct {
	Name      string
	NsPerUnit Estimate
	Baseline  string
	Ratio     Estimate // to the baseline
	Verdict   string   // "slower", "faster", "same" or "unclear"
}

// Results returns the run's timings.
func (r *Run) Results() []Result {
	estimate := func(e *record.Estimate) Estimate {
		if e == nil {
			return Estimate{}
		}
		return Estimate(*e)
	}
	var results []Result
	for _, result := range r.record.Results {
		results = append(results, Result{result.Name, estimate(result.NsPerUnit), result.Baseline, estimate(result.Ratio), string(result.Verdict)})
	}
	return results
}
