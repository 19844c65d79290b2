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
		fmt.Fprintf(os.Stderr, "--fail-if-slower %.6g%% passed: no result is more than %.1f%% slower\n",
			100**limit, math.Ceil(1000*runs.WorstCase())/10)
	}
	return err
}
