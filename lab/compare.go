package lab

import (
	"context"

	"splab/lab/internal/driver"
	"splab/lab/options"
)

// Options are those of `splab compare`, which package options lists. The zero value runs the norm experiment
// on the first server that works.
type Options = options.Options

func forDriver(opts Options) driver.Options {
	if len(opts.Experiment) == 0 {
		opts.Experiment = []string{"norm"}
	}
	return driver.Options{Options: opts}
}

// Compare runs an experiment, saves the run, and leaves nothing running.
//
// When it fails or ctx ends after some rounds were timed, it returns both the
// error and the run so far, which is saved and marked incomplete. A sampler that
// opts.Profile names and that does not work is such a failure.
func Compare(ctx context.Context, opts Options) (*Run, error) {
	saved, err := driver.Compare(ctx, forDriver(opts))
	if saved == nil {
		return nil, err
	}
	return &Run{saved: saved}, err
}
