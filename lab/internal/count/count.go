// Package count takes exact counts of what a backend does in one sample, and
// makes caches cold. The counting itself is done inside the backend, by the
// meters of splab_probe.
package count

import (
	"context"
	"fmt"
	"time"

	"splab/lab/internal/server"
)

// Result holds the counts of one variant.
type Result struct {
	// Samples has a few repeats of each count, each for one whole sample.
	// A system call that was never made has no entry.
	Samples map[string][]float64
	// Missing gives the reason for each count that could not be had. The key
	// "syscall" stands for all system calls.
	Missing map[string]string
	// Warnings tell of work that the counts leave out.
	Warnings []string
}

// A meter is a set of counts that can be taken from the same sample.
type meter struct {
	name   string
	counts []string
	// A sample that takes longer than patience is not repeated.
	patience time.Duration
}

// meters are in the order in which they must run: "work" leaves hooks in the
// backend, whose instructions "cpu" would count, and "syscall" forks it, after
// which "work" would count copy-on-write faults.
var meters = []meter{
	{"cpu", []string{"instructions", "cycles"}, 10 * time.Second},
	{"work", []string{
		"peak_rss_bytes", "page_faults", "major_page_faults", "buffer_hits", "buffer_reads",
		"wal_bytes", "wal_records", "statements_parsed", "statements_planned", "executor_starts",
		"executor_runs", "transactions", "subtransactions", "planning_ns", "execution_ns",
	}, 10 * time.Second},
	// Tracing is slow, and the same work makes the same calls.
	{"syscall", []string{"syscall"}, time.Second},
}

const (
	// Times and memory differ from one process to the next, so quick samples
	// are repeated on up to maxBackends, for as long as spareTime lasts.
	maxBackends = 3
	spareTime   = time.Second
	// repeats is how many samples a meter takes on each backend.
	repeats = 3
)

// Collect counts samples of a variant on fresh backends of srv.
func Collect(ctx context.Context, srv server.Server, open server.Opener) (Result, error) {
	return collect(ctx, srv, open, maxBackends)
}

func collect(ctx context.Context, srv server.Server, open server.Opener, backends int) (Result, error) {
	result := Result{Samples: map[string][]float64{}, Missing: map[string]string{}}
	if reason := whyNotCountable(srv); reason != "" {
		for _, m := range meters {
			for _, name := range m.counts {
				result.Missing[name] = reason
			}
		}
		return result, nil
	}

	taken := map[string][]reading{}
	began := time.Now()
	for n := 0; n < backends && time.Since(began) < spareTime; n++ {
		if err := countOnBackend(ctx, open, taken); err != nil {
			return Result{}, err
		}
	}
	for _, m := range meters {
		result.add(taken[m.name])
	}
	return result, nil
}

func whyNotCountable(srv server.Server) string {
	if srv.Host() == nil {
		return "splab only times a server that it did not start; use --pg local, conda:N or docker:N"
	}
	if err := srv.Extension(); err != nil {
		return "counting needs splab's extension: " + err.Error()
	}
	return ""
}

// countOnBackend adds readings from one fresh backend to taken, by meter.
func countOnBackend(ctx context.Context, open server.Opener, taken map[string][]reading) error {
	subject, err := open(ctx)
	if err != nil {
		return err
	}
	defer subject.Close()

	for _, m := range meters {
		readings, err := m.take(ctx, subject)
		if err != nil {
			return fmt.Errorf("counting: %w", err)
		}
		taken[m.name] = append(taken[m.name], readings...)
	}
	return nil
}
