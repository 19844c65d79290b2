package lab

import (
	"cmp"
	"context"
	"io"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/input/ingest"
	"splab/lab/internal/present/report"
)

// Explain writes one profile by category and function. It needs no server.
//
// profile is RUN:RESULT, a result in the directory of a saved run (the newest when
// RUN is empty); or a file, or "-", that holds pprof, perf.data, perf script
// output, folded stacks, or the text of perf report or perf top.
func Explain(ctx context.Context, w io.Writer, profile string, opts ProfileOptions) error {
	if err := opts.check(); err != nil {
		return err
	}
	loaded, err := loadProfile(ctx, profile, opts)
	if err != nil {
		return err
	}
	e := attribute.Explain(loaded.Side)
	e.Event = cmp.Or(ingest.Event(loaded.Profile), e.Event)
	opts.warn(e.Warnings)
	return report.Explanation(w, opts.Format, e, loaded.Profile, report.Options{Color: opts.Color})
}
