package main

import (
	"fmt"
	"math"
	"os"
)

// gated is a run, or a summary of several.
type gated interface {
	Gate(limit float64) (passedOver []string, err error)
	WorstCase() float64
}

// applyGate is --fail-if-slower. It does nothing if the limit is nil.
func applyGate(limit *float64, runs gated) error {
	if limit == nil {
		return nil
	}
	passedOver, err := runs.Gate(*limit)
	for _, skipped := range passedOver {
		fmt.Fprintln(os.Stderr, "--fail-if-slower does not count", skipped)
	}
	if err == nil {
		shown := "no result is slower"
		if worst := runs.WorstCase(); worst > 0 {
			shown = fmt.Sprintf("no result is more than %.1f%% slower", math.Ceil(1000*worst)/10)
		}
		fmt.Fprintf(os.Stderr, "--fail-if-slower %.6g%% passed: %s\n", 100**limit, shown)
	}
	return err
}
