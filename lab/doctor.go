package lab

import (
	"context"
	"io"

	"splab/lab/internal/present/doctor"
)

// DoctorOptions say what Doctor tries. The zero value tries the default
// servers, as far as it can without a download.
type DoctorOptions struct {
	// Servers are written as for --pg. They are downloaded or built if need be.
	Servers []string
	// Perf lets containers have the capabilities that perf needs.
	Perf bool
	// Color allows ANSI colours.
	Color bool
	// Progress, if not nil, is told of each stage, and given the zero value
	// before each write.
	Progress func(Progress)
}

// Doctor tries servers, compilers, languages, samplers and symbols, and writes
// what works and how to fix the rest. It fails when a server that was asked
// for does not work, or when no kind of server can.
func Doctor(ctx context.Context, w io.Writer, opts DoctorOptions) error {
	return doctor.Examine(ctx, w, doctor.Options{
		Servers: opts.Servers, Perf: opts.Perf, Color: opts.Color, Progress: opts.Progress,
	})
}
