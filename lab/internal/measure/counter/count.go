// Package counter takes exact counts of what a backend does in one sample, and
// makes caches cold. The counting itself is done inside the backend, by the
// meters of splab_probe.
package counter

import (
	"context"
	"fmt"
	"slices"
	"time"

	"splab/lab/internal/measure"
	"splab/lab/internal/measure/symbol"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
)

// Result is what to count.
type Result struct {
	Key    record.Key
	Server cluster.Server
	Open   measure.Opener
	// Symbols names the callers. Results on one server can share it, or leave it nil.
	Symbols *symbol.Resolver
}

// Times and memory differ from one process to the next, so every repeat has a
// fresh backend. The durations are for each result.
const (
	usualBackends = 3 // unless patience runs out
	patience      = time.Minute
	mostBackends  = 9 // while there is spareTime
	spareTime     = time.Second
)

// Collect counts a sample of each result. Those whose counts will be compared
// belong in one call, where they take turns, so that a change in the machine's
// speed is not taken for a difference between them.
func Collect(ctx context.Context, results ...Result) (record.Counts, error) {
	return collect(ctx, results, meters, mostBackends)
}

// CollectMemory is Collect for allocations and copies alone. Those hardly differ from one backend
// to the next, so it takes only as many as a comparison needs.
func CollectMemory(ctx context.Context, results ...Result) (record.Counts, error) {
	return collect(ctx, results, []meter{memoryMeter}, min(len(results), 2))
}

func collect(ctx context.Context, results []Result, meters []meter, backends int) (record.Counts, error) {
	var tallies, turns []*tally
	for _, result := range results {
		t := newTally(result, meters)
		tallies = append(tallies, t)
		turns = append(turns, t)
	}

	needed := min(len(results), 2) // a comparison needs some spread
	began := time.Now()
	for done := range backends {
		optional := done >= needed
		if optional && !affordable(done, time.Since(began)/time.Duration(max(len(results), 1))) {
			break
		}
		for _, t := range turns {
			if err := t.addBackend(ctx, optional); err != nil {
				return nil, fmt.Errorf("counting %s: %w", t.Key, cluster.WithLog(t.Server, err))
			}
		}
		slices.Reverse(turns)
	}

	counts := record.Counts{}
	for _, t := range tallies {
		counted, err := t.counted(ctx)
		if err != nil {
			return nil, err
		}
		counts[t.Key] = counted
	}
	return counts, nil
}

// affordable reports whether a result that has had done backends, and spent
// that long on them, should have another.
func affordable(done int, spent time.Duration) bool {
	return spent < spareTime || done < usualBackends && spent < patience
}
