// Package count takes exact counts of what a backend does in one sample, and
// makes caches cold. The counting itself is done inside the backend, by the
// meters of splab_probe.
package count

import (
	"context"
	"fmt"
	"slices"
	"time"

	"splab/lab/internal/measure"
	"splab/lab/internal/server"
)

// Result holds the counts of one variant.
type Result struct {
	// Samples has a few values of each count, each for one whole sample on a
	// backend of its own. A system call that was never made has no entry.
	Samples map[string][]float64
	// Missing gives the reason for each count that could not be had. The key
	// "syscall" stands for all system calls.
	Missing map[string]string
	// Warnings tell of work that the counts leave out.
	Warnings []string
}

// Target is a variant on a server.
type Target struct {
	Name   string // for errors
	Server server.Server
	Open   server.Opener
}

// Times and memory differ from one process to the next, so every repeat has a
// fresh backend. The durations are for each target.
const (
	usualBackends = 3 // unless patience runs out
	patience      = time.Minute
	mostBackends  = 9 // while there is spareTime
	spareTime     = time.Second
)

// Collect counts a sample of each target. Targets whose counts will be
// compared belong in one call, where they take turns, so that a change in the
// machine's speed is not taken for a difference between them.
func Collect(ctx context.Context, targets ...Target) ([]Result, error) {
	return collect(ctx, targets, mostBackends)
}

func collect(ctx context.Context, targets []Target, backends int) ([]Result, error) {
	var tallies, turns []*tally
	for _, target := range targets {
		t := newTally(target)
		tallies, turns = append(tallies, t), append(turns, t)
	}

	began := time.Now()
	for done := 0; done < backends && affordable(done, len(targets), time.Since(began)); done++ {
		for _, t := range turns {
			if err := t.addBackend(ctx); err != nil {
				return nil, fmt.Errorf("counting %s: %w", t.Name, measure.WithLog(t.Server, err))
			}
		}
		slices.Reverse(turns)
	}

	results := make([]Result, len(tallies))
	for i, t := range tallies {
		results[i] = t.result()
	}
	return results, nil
}

// affordable reports whether the targets should have another backend each.
func affordable(done, targets int, spent time.Duration) bool {
	switch each := spent / time.Duration(max(targets, 1)); {
	case done < min(targets, 2): // a comparison needs some spread
		return true
	case done < usualBackends:
		return each < patience
	default:
		return each < spareTime
	}
}
