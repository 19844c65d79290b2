package lab

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/fault"
	"splab/lab/internal/input/ingest"
	"splab/lab/internal/present/report"
	"splab/lab/internal/record"
)

// Diff writes how the profile next differs from base, by category, function
// and caller. Both are named as for Explain.
func Diff(ctx context.Context, w io.Writer, base, next string, opts ProfileOptions) error {
	if err := opts.check(); err != nil {
		return err
	}
	if base == "-" && next == "-" {
		return fault.Inputf("only one of the two profiles can come from standard input")
	}
	b, err := loadProfile(ctx, base, opts)
	if err != nil {
		return err
	}
	n, err := loadProfile(ctx, next, opts)
	if err != nil {
		return err
	}
	if b.result != nil && n.result != nil && sameDir(b.runDir, n.runDir) {
		b.Name, n.Name = b.result.Name, n.result.Name
	}
	d := attribute.Diff(b.Side, n.Side, pairedRatio(b, n))
	warnOfEvents(&d, ingest.Event(b.Profile), ingest.Event(n.Profile))
	doubtUnlisted(&d)
	opts.warn(d.Warnings)
	return report.Diff(w, opts.Format, d, b.Profile, n.Profile, report.Options{Color: opts.Color})
}

// pairedRatio is next's time over base's, if they were timed in the same rounds.
func pairedRatio(base, next loadedProfile) *record.Estimate {
	b, n := base.result, next.result
	if b == nil || n == nil || !sameDir(base.runDir, next.runDir) {
		return nil
	}
	if n.Baseline == b.Name {
		return n.Ratio
	}
	if !slices.EqualFunc(b.Samples, n.Samples, func(x, y record.Sample) bool {
		return x.Block == y.Block && x.Round == y.Round && x.Ns > 0 && y.Ns > 0
	}) {
		return nil
	}
	return stats.Ratios(stats.Times(n.Samples, n.Units), stats.Times(b.Samples, b.Units)).Estimate()
}

func sameDir(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// warnOfEvents goes by the files' own names for their events, which tell more
// than the profiles' units: cpu-clock:u leaves out the kernel, for one.
func warnOfEvents(d *record.Diff, base, next string) {
	const doubt = "the profiles count different events"
	if base != "" && next != "" && base != next && !slices.ContainsFunc(d.Warnings, func(w string) bool { return strings.HasPrefix(w, doubt) }) {
		d.Warnings = append(d.Warnings, fmt.Sprintf("%s, %s and %s", doubt, base, next))
	}
}

// doubtUnlisted keeps a function that fell below the end of a pasted report
// from passing for one that vanished.
func doubtUnlisted(d *record.Diff) {
	const notable = 0.01 // of the profile
	i := slices.IndexFunc(d.Categories, func(c record.Change) bool { return c.Name == "unlisted" })
	if i < 0 {
		return
	}
	left := d.Categories[i]
	baseCut, nextCut := left.Base > notable*d.Total.Base, left.New > notable*d.Total.New
	if !baseCut && !nextCut {
		return
	}
	d.Warnings = append(d.Warnings, "a report leaves out its last rows, so what shows as 0 on that side may only be unlisted")
	for _, changes := range [][]record.Change{d.Categories, d.Functions, d.Callers} {
		for i, c := range changes {
			if baseCut && c.Base == 0 && c.New <= left.Base || nextCut && c.New == 0 && c.Base <= left.New {
				changes[i].Significant = false
			}
		}
	}
}
