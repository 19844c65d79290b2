package profiler

import (
	"testing"
	"time"
)

func TestOnlyADelayInTheRunsIsWarnedOf(t *testing.T) {
	const us = time.Microsecond
	for _, c := range []struct {
		name                string
		meanTrip, execution time.Duration
		want                bool
	}{
		{"a quiet machine", 10 * us, 190 * us, false},
		{"one stall while the round trips were timed", 50 * us, 190 * us, false},
		{"slow round trips throughout", 50 * us, 230 * us, true},
		{"a variant that sleeps", 10 * us, 900 * us, false},
	} {
		r := recording{roundTrip: 8 * us, meanTrip: c.meanTrip}
		total := run{requests: 1000, took: 1000 * c.execution, usage: usage{CPU: 1000 * 180 * us}}
		if got := r.requestsWereDelayed(total); got != c.want {
			t.Errorf("%s: got %t", c.name, got)
		}
	}
}
