// Package counter takes exact counts of what a backend does in one sample, and
// makes caches cold. The counting itself is done inside the backend, by the
// meters of splab_probe.
package counter

import (
	"context"
	"fmt"
	"slices"
	"time"

	"splab/lab/internal/measure/session"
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

	needed := min(len(targets), 2) // a comparison needs some spread
	began := time.Now()
	for done := range backends {
		optional := done >= needed
		if optional && !affordable(done, time.Since(began)/time.Duration(max(len(targets), 1))) {
			break
		}
		for _, t := range turns {
			if err := t.addBackend(ctx, optional); err != nil {
				return nil, fmt.Errorf("counting %s: %w", t.Name, session.WithLog(t.Server, err))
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

// affordable reports whether a target that has had done backends, and spent
// that long on them, should have another.
func affordable(done int, spent time.Duration) bool {
	return spent < spareTime || done < usualBackends && spent < patience
}
