package lab

import (
	"context"
	"errors"
	"io"

	"splab/lab/internal/cache"
	"splab/lab/internal/present/doctor"
	"splab/lab/internal/server"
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
	examine := doctor.Options{Perf: opts.Perf, Status: func(step string) {
		if opts.Progress != nil {
			opts.Progress(Progress{Stage: step})
		}
	}}
	for _, text := range opts.Servers {
		spec, err := server.Parse(text)
		if err != nil {
			return err
		}
		examine.Servers = append(examine.Servers, spec)
	}
	presence, err := cache.Announce()
	if err != nil {
		return err
	}
	defer presence.Leave()

	var writeErr error
	gap := ""
	err = doctor.Examine(ctx, examine, func(section doctor.Section) {
		examine.Status("")
		if writeErr == nil {
			_, writeErr = io.WriteString(w, gap+section.Text(opts.Color))
		}
		gap = "\n"
	})
	return errors.Join(err, writeErr)
}
