package analysis

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"splab/lab/internal/record"
)

func around(value, margin float64) record.Estimate {
	return record.Estimate{Value: value, Low: value / (1 + margin), High: value * (1 + margin)}
}

func TestFollow(t *testing.T) {
	for _, c := range []struct {
		factors []float64
		variant string
		also    []string
		outcome record.Outcome
	}{
		{factors: []float64{0.5, 1.1, 1.2, 1}, variant: "w2", also: []string{"w1", "w0"}},
		{factors: []float64{1.03, 0.9}, variant: "w1"},
		{factors: []float64{1.03, 1}, outcome: record.EndsAlike},
	} {
		b := record.Bisection{Threshold: 0.05}
		Follow(&b, newBuildsBench(1, c.factors...).run())
		if b.Variant != c.variant || b.Outcome != c.outcome || !slices.Equal(b.AlsoChanged, c.also) {
			t.Errorf("%v: got %+v", c.factors, b)
		}
	}
	wide := newBuildsBench(1, 1).run()
	wide.Results[1].Ratio = new(around(1.045, 0.03))
	wide.Results[1].Verdict = record.Slower
	b := record.Bisection{Threshold: 0.05}
	if Follow(&b, wide); b.Outcome != record.EndsUnclear {
		t.Errorf("a wide interval gives %+v", b)
	}
}

func TestABisectionsRunsEndWhenTheyAreTightBesideTheChange(t *testing.T) {
	for _, c := range []struct {
		ends, ratio *record.Estimate
		isLoose     bool
	}{
		{nil, new(around(1.25, 0.01)), false},
		{nil, new(around(1.06, 0.01)), true},
		{nil, new(around(1, 0.02)), false},
		{nil, new(around(1.04, 0.02)), true},
		{nil, nil, true},
		{new(around(1.25, 0.01)), new(around(1, 0.01)), false},
		{new(around(0.94, 0.005)), new(around(1, 0.01)), true},
	} {
		run := newBuildsBench(1, 1).run()
		run.Results[1].Ratio = c.ratio
		if got := TooLoose(run, &record.Bisection{Threshold: 0.05, Ends: c.ends}); (got != nil) != c.isLoose {
			t.Errorf("%+v with the ends at %+v: got %v", c.ratio, c.ends, got)
		}
	}
}

func TestSidesAreAlikeForSlowerAndFaster(t *testing.T) {
	for _, ends := range []float64{1.2, 1 / 1.2} {
		for _, c := range []struct {
			way  float64
			side record.Side
			sure bool
		}{
			{-0.5, record.GoodSide, true}, {0, record.GoodSide, true}, {0.45, record.GoodSide, false},
			{0.55, record.BadSide, false}, {1, record.BadSide, true}, {3, record.BadSide, true},
		} {
			side, sure := SideOf(around(math.Pow(ends, c.way), 0.02), around(ends, 0.01))
			if side != c.side || sure != c.sure {
				t.Errorf("%.2f of the way to %.2f is %s, sure: %t", c.way, ends, side, sure)
			}
		}
	}
}

func TestConclude(t *testing.T) {
	const tight, wide = 0.01, 0.2
	for _, c := range []struct {
		name string
		// before and after are the last steps on each side. The ends differ by 1.4.
		before, after, own float64
		stepMargin         float64
		endsMargin         float64
		suspects           int
		want               record.Outcome
	}{
		{"all of it", 1, 1.4, 1.4, tight, tight, 1, record.Found},
		{"most of it", 1.08, 1.4, 1.3, tight, tight, 1, record.Found},
		{"perhaps all of it", 1, 1.22, 1.22, tight, wide, 1, record.Found},
		{"behind a broken commit", 1, 1.4, 1.4, tight, tight, 2, record.AmongSkipped},
		{"an eighth", 1.16, 1.2, 1.04, tight, tight, 1, record.Divided},
		{"an eighth, where the steps saw a quarter", 1.12, 1.23, 1.04, tight, tight, 1, record.Divided},
		{"an eighth, where the steps saw a half", 1.08, 1.28, 1.04, tight, tight, 1, record.Unconfirmed},
		{"a half", 1, 1.19, 1.19, tight, tight, 1, record.Divided},
		{"a little of what is hardly known", 1, 1.2, 1.03, tight, 0.38, 1, record.Unconfirmed},
		{"nothing, where the steps saw a jump", 1.03, 1.4, 1, tight, tight, 1, record.Unconfirmed},
		{"nothing, after a step that could not tell", 1.03, 1.2, 1, wide, tight, 1, record.Unconfirmed},
		{"the other way", 1, 1.4, 0.7, tight, tight, 1, record.Unconfirmed},
	} {
		b := record.Bisection{
			Ends: new(around(1.4, c.endsMargin)),
			Steps: []record.Step{
				{Side: record.GoodSide, Ratio: new(around(c.before, tight))},
				{Side: record.BadSide, Ratio: new(around(c.after, c.stepMargin))},
			},
			Suspects: make([]record.Commit, c.suspects),
		}
		b.Ranges = Ranges(&b, record.Commit{Hash: "base"})
		b.Compared = c.suspects
		last := newBuildsBench(1, c.own).run()
		Conclude(&b, last)
		if b.Outcome != c.want || (b.Commit != nil) != (c.want == record.Found) {
			t.Errorf("%s: got %s", c.name, b.Outcome)
		}
		if last.Bisection = &b; c.endsMargin == tight && Gate(last, 0.3).Slower == nil {
			t.Errorf("%s: the ends pass the gate", c.name)
		}
	}
}

func TestOnlySmallRangesAreGradual(t *testing.T) {
	for name, c := range map[string]struct {
		steps   []float64 // each one's part of the way, in the order of the search
		own     float64
		want    record.Outcome
		largest string
	}{
		"two jumps": {[]float64{0, 0.55, 0}, 0.55, record.Divided, "2..1 1..bad"},
		"a slope, as far as can be told": {
			[]float64{0.45, 0.75, 0.53}, 0.08, record.Divided, "good..0 1..bad 2..1",
		},
		"shown to be a slope": {
			[]float64{0.2, 0.79, 0.39, 0.57}, 0.18, record.Gradual, "3..1 1..bad good..0 0..2 2..3",
		},
	} {
		const ends = 10
		b := record.Bisection{
			Good: record.Commit{Hash: "good"}, Bad: record.Commit{Hash: "bad"}, Ends: new(around(ends, 0.01)),
		}
		for i, part := range c.steps {
			step := record.Step{Commit: record.Commit{Hash: strconv.Itoa(i)}}
			step.Ratio = new(around(math.Pow(ends, part), 0.01))
			if step.Side, _ = SideOf(*step.Ratio, *b.Ends); step.Side == record.BadSide {
				b.Suspects = []record.Commit{step.Commit}
			}
			b.Steps = append(b.Steps, step, record.Step{Side: record.NoSide})
		}
		b.Ranges = Ranges(&b, b.Good)
		Conclude(&b, newBuildsBench(1, math.Pow(ends, c.own)).run())
		var largest []string
		for _, r := range LargestRanges(&b) {
			largest = append(largest, r.From.Hash+".."+r.To.Hash)
		}
		if got := strings.Join(largest, " "); b.Outcome != c.want || got != c.largest {
			t.Errorf("%s: %s, in %s", name, b.Outcome, got)
		}
	}
}
