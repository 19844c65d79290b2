package lab

import (
	"context"
	"io"

	"splab/lab/internal/driver"
	"splab/lab/internal/present/report"
)

// Search says where Bisect looks.
type Search struct {
	Range string // GOOD..BAD, the older commit first
	// Source is a clone of PostgreSQL. If it is empty, the commits are those of the one
	// among Options.Extensions that names no revision.
	Source string
	// Threshold is the least change to search for, as a fraction: 0.05 is 5%.
	Threshold float64
}

// Bisection is what Bisect came to.
type Bisection struct {
	// Commit is the hash of the one to blame. It is empty if none was found.
	Commit string
	// Outcome is "found", or else why not, such as "gradual". docs/patches.md lists them.
	Outcome string
	// Run compares the last suspect with its parent, or else the two ends.
	Run *Run
}

// Bisect finds the commit that made an experiment slower, or faster. It writes nothing in the
// repository. If it fails or ctx ends, a call with the same arguments goes on where it stopped.
func Bisect(ctx context.Context, search Search, opts Options) (*Bisection, error) {
	saved, err := driver.Bisect(ctx, driver.Search(search), forDriver(opts))
	if saved == nil {
		return nil, err
	}
	b := &Bisection{Outcome: string(saved.Run.Bisection.Outcome), Run: &Run{saved: saved}}
	if commit := saved.Run.Bisection.Commit; commit != nil {
		b.Commit = *commit
	}
	return b, err
}

// Report writes the run's report, which begins with the outcome and the steps. In the "json"
// format those are at the top, and the run is within.
func (b *Bisection) Report(w io.Writer, opts ReportOptions) error {
	if opts.Format == "json" {
		return report.BisectionJSON(w, b.Run.saved.Run)
	}
	return b.Run.Report(w, opts)
}
