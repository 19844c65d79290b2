package lab

import (
	"context"
	"io"

	"splab/lab/internal/driver"
	"splab/lab/internal/present/report"
)

// Summary is several runs, judged as one. That of a single experiment or run is the same as its Run.
type Summary struct{ several *driver.Several }

func newSummary(several *driver.Several, err error) (*Summary, error) {
	if several == nil {
		return nil, err
	}
	return &Summary{several: several}, err
}

// CompareAll is Compare for one experiment or several, which then share their builds. It goes on
// after one that fails, and returns the runs that there are with the error.
func CompareAll(ctx context.Context, opts Options) (*Summary, error) {
	return newSummary(driver.CompareAll(ctx, forDriver(opts)))
}

// OpenAll joins saved runs. Each of dirs is a run, or holds runs at any depth.
// Without any, it takes the newest in ./splab-runs.
func OpenAll(dirs ...string) (*Summary, error) { return newSummary(driver.OpenAll(dirs)) }

// Dir holds the runs. It is empty if OpenAll was given several.
func (s *Summary) Dir() string { return s.several.Dir }

// Runs have the verdicts of the summary, which must stand out among the results of all.
func (s *Summary) Runs() []*Run {
	var runs []*Run
	for i, saved := range s.several.Runs {
		if joined := s.several.Summary; joined != nil {
			saved = &driver.Saved{Dir: saved.Dir, Run: joined.Members[i].Run}
		}
		runs = append(runs, &Run{saved: saved})
	}
	return runs
}

// Report is as for a Run.
func (s *Summary) Report(w io.Writer, opts ReportOptions) error {
	if s.several.Summary == nil {
		return s.Runs()[0].Report(w, opts)
	}
	return report.Summary(w, opts.Format, *s.several.Summary, opts.about(s.Dir()))
}

// Gate is that of every run at once. It also fails if an experiment or a shard that
// belongs with them has no run.
func (s *Summary) Gate(limit float64) (passedOver []string, err error) {
	if s.several.Summary == nil {
		return s.Runs()[0].Gate(limit)
	}
	return enforce(s.several.Summary.Gate(limit), limit)
}

// WorstCase is the largest of the runs'.
func (s *Summary) WorstCase() (worst float64) {
	for _, run := range s.Runs() {
		worst = max(worst, run.WorstCase())
	}
	return worst
}
