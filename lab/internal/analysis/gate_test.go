package analysis

import (
	"strings"
	"testing"

	"splab/lab/internal/record"
)

func TestGate(t *testing.T) {
	type change = func(*record.Run)
	skipping := func(skip record.Skipped) change {
		skip.Variant = "c"
		skip.Server = "new"
		skip.Reason = "the reason"
		return func(r *record.Run) { r.Skipped = append(r.Skipped, skip) }
	}
	slow := func(r *record.Run) { r.Results[1].Ratio.Low = 1.021 }
	twoBuilds := func(r *record.Run) { r.Servers = make([]record.Server, 2) }
	const slower = "b is 2.1% to 10.0% slower than a"
	for name, c := range map[string]struct {
		changes                      []change
		slower, unjudged, passedOver string
	}{
		"the interval reaches the limit": {},
		"slower":                         {changes: []change{slow}, slower: slower},
		"no language": {
			changes:    []change{skipping(record.Skipped{Cause: record.NotInstalled})},
			passedOver: "c: the reason",
		},
		"too old": {
			changes:    []change{skipping(record.Skipped{Cause: record.Unsupported})},
			passedOver: "c: the reason",
		},
		"named": {
			changes:  []change{skipping(record.Skipped{Cause: record.NotInstalled, Named: true})},
			unjudged: "c was asked for by name, and skipped: the reason",
		},
		"the baseline": {
			changes:  []change{skipping(record.Skipped{Cause: record.NotInstalled, StandIn: "a"})},
			unjudged: "c is the baseline, and was skipped: the reason",
		},
		"no language on the first build": {
			changes: []change{twoBuilds, skipping(record.Skipped{
				Cause: record.NotInstalled, StandIn: "c@z",
			})},
			passedOver: "c@new: the reason",
		},
		"a failed build, and another slower": {
			changes:  []change{slow, twoBuilds, skipping(record.Skipped{Cause: record.BuildFailed})},
			slower:   slower,
			unjudged: "c@new was lost to a failed build: the reason",
		},
		"failed extension": {
			changes:  []change{skipping(record.Skipped{Cause: record.CreateFailed})},
			unjudged: "c could not run: the reason",
		},
		"saved without a cause": {
			changes: []change{skipping(record.Skipped{})}, unjudged: "c could not run: the reason",
		},
		"no ratio": {
			changes:  []change{func(r *record.Run) { r.Results[1].Ratio = nil }},
			unjudged: "b has no interval",
		},
		"incomplete": {
			changes:  []change{func(r *record.Run) { r.Complete = false }},
			unjudged: "the run is incomplete: crashed",
		},
	} {
		took := &record.Estimate{Value: 10, Low: 9, High: 11}
		run := &record.Run{Complete: true, Error: "crashed", Results: []record.Result{
			{Name: "a", NsPerUnit: took},
			{
				Name:      "b",
				NsPerUnit: took,
				Baseline:  "a",
				Ratio:     &record.Estimate{Value: 1.05, Low: 1.019, High: 1.1},
			},
		}}
		for _, change := range c.changes {
			change(run)
		}
		r := Gate(run, 0.02)
		got := [...]string{
			strings.Join(r.Slower, "|"), strings.Join(r.Unjudged, "|"), strings.Join(r.PassedOver, "|"),
		}
		if got != [...]string{c.slower, c.unjudged, c.passedOver} || !r.Compared {
			t.Errorf("%s: got %+v", name, r)
		}
	}
}

func TestGateKnowsWhenNothingWasCompared(t *testing.T) {
	b := newBench(1, "local")
	b.add("alone", "local", steady(1))
	if r := Gate(b.run(), 0); r.Compared || r.Unjudged != nil {
		t.Errorf("got %+v", r)
	}
}
