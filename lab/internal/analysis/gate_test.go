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
	twoBuilds := func(r *record.Run) { r.Servers = make([]record.Server, 2) }
	ratio := func(low, value, high float64) change {
		return func(r *record.Run) {
			r.Results[1].Ratio = &record.Estimate{Low: low, Value: value, High: high}
		}
	}
	asLinked := func(r *record.Run) {
		r.Servers = []record.Server{{Name: "x", Version: "17"}, {Name: "y", Version: "18"}}
		r.Results[0].Server, r.Results[1].Server = "x", "y"
	}
	slow := ratio(1.021, 1.05, 1.1)
	const slower = "b is 2.1% to 10.0% slower than a"
	for name, c := range map[string]struct {
		changes                                 []change
		slower, undecided, unjudged, passedOver string
	}{
		"the interval reaches the limit": {},
		"slower":                         {changes: []change{slow}, slower: slower},
		"the estimate is above the limit": {
			changes: []change{ratio(1.019, 1.05, 1.1)},
			undecided: "b may be up to 10.0% slower than a " +
				"(+5.0%, 95% interval +1.9% to +10.0%); raise --time",
		},
		"the interval reaches too far": {
			changes: []change{ratio(0.8, 0.99, 1.121)},
			undecided: "b may be up to 12.1% slower than a " +
				"(-1.0%, 95% interval -20.0% to +12.1%); raise --time",
		},
		"link layout could explain it": {
			changes: []change{slow, asLinked},
			undecided: slower + ", which link layout alone could explain; " +
				"compare builds whose layouts splab varies",
		},
		"link layout could not": {
			changes: []change{ratio(1.09, 1.1, 1.11), asLinked}, slower: "b is 9.0% to 11.0% slower than a",
		},
		"other data": {
			changes: []change{func(r *record.Run) {
				r.Diagnostics = []record.Diagnostic{{Code: record.DataDiffers, Results: []string{"a", "b"}}}
			}},
			unjudged: "b does not leave the same data as a; if that is meant, measure with --answers any",
		},
		"rows that could not be compared": {
			changes: []change{func(r *record.Run) {
				r.Results[1].Agreement = &record.Agreement{}
				r.Results[1].Agreement.Omit(record.Unrepeatable, "t")
			}},
			unjudged: "b may not do the same job as a, as not all their rows could be compared; " +
				"measure with --check, --ignore or --answers any",
		},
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
				Ratio:     &record.Estimate{Value: 1.019, Low: 0.93, High: 1.119},
			},
		}}
		for _, change := range c.changes {
			change(run)
		}
		r := Gate(run, 0.02)
		got := [...]string{
			strings.Join(r.Slower, "|"), strings.Join(r.Undecided, "|"),
			strings.Join(r.Unjudged, "|"), strings.Join(r.PassedOver, "|"),
		}
		if got != [...]string{c.slower, c.undecided, c.unjudged, c.passedOver} || !r.Compared {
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
