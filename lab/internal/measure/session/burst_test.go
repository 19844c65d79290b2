package session

import (
	"slices"
	"testing"
	"time"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/server/wire"
)

// Each burst has four executions of one statement, with one untimed statement between two of them.
func TestOnlyTimedRequestsCount(t *testing.T) {
	b := burst{executions: 4, cycle: make(sqlscript.Script, 2), timed: 1, statements: 1}
	for name, c := range map[string]struct {
		laps         []time.Duration
		stolen, want time.Duration
	}{
		"undisturbed":                 {[]time.Duration{10, 500, 10, 500, 10, 500, 10}, 0, 40},
		"a rare cost":                 {[]time.Duration{10, 500, 910, 500, 10, 500, 10}, 0, 940},
		"stolen from an execution":    {[]time.Duration{10, 500, 910, 500, 10, 500, 10}, 900, 40},
		"stolen between executions":   {[]time.Duration{10, 500, 10, 1400, 10, 500, 10}, 900, 40},
		"stolen from both":            {[]time.Duration{10, 500, 110, 1400, 10, 500, 10}, 1000, 40},
		"more stolen than is delayed": {[]time.Duration{10, 800, 20, 800, 10, 800, 10}, 910, 40},
	} {
		got := b.times(wire.Played{Took: stats.Sum(c.laps), Stolen: c.stolen, Laps: c.laps})
		if got.took-got.stolen != c.want || len(got.executions) != 4 {
			t.Errorf("%s: got %+v; want %d in all", name, got, c.want)
		}
	}
	var finished []int
	for requests := range 8 {
		finished = append(finished, b.finished(requests))
	}
	if want := []int{0, 1, 1, 2, 2, 3, 3, 4}; !slices.Equal(finished, want) {
		t.Errorf("finished %v; want %v", finished, want)
	}
}
