package analysis

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"splab/lab/internal/record"
)

func TestContrasts(t *testing.T) {
	type key = record.Key
	for name, c := range map[string]struct {
		keys  []key
		axis  record.Axis
		swept []string
		want  string
	}{
		"the baseline need not be first": {
			keys: []key{{Variant: "a"}, {Variant: "base"}, {Variant: "b"}},
			want: "[{base a} {base b}]",
		},
		"the first stands in": {keys: []key{{Variant: "a"}, {Variant: "b"}}, want: "[{a b}]"},
		"alone":               {keys: []key{{Variant: "base"}}, want: "[]"},
		"each point has its own": {
			keys: []key{
				{Variant: "base", Point: "n=1"}, {Variant: "a", Point: "n=1"},
				{Variant: "base", Point: "n=2"}, {Variant: "a", Point: "n=2"},
			},
			want: "[{base,n=1 a,n=1} {base,n=2 a,n=2}]",
		},
		"points against the first": {
			keys: []key{
				{Variant: "a", Point: "n=3"}, {Variant: "a", Point: "n=1"}, {Variant: "a", Point: "n=2"},
			},
			axis: record.Points, swept: []string{"n"},
			want: "[{a,n=3 a,n=1} {a,n=3 a,n=2}]",
		},
		"a grid along its first parameter": {
			keys: []key{
				{Variant: "a", Point: "j=x,y,n=1"}, {Variant: "a", Point: "j=x,y,n=2"},
				{Variant: "a", Point: "j=z,n=1"}, {Variant: "a", Point: "j=z,n=2"},
			},
			axis: record.Points, swept: []string{"j", "n"},
			want: "[{a,j=x,y,n=1 a,j=z,n=1} {a,j=x,y,n=2 a,j=z,n=2}]",
		},
		"across builds, each variant against itself": {
			keys: []key{
				{Variant: "base", Build: "x"}, {Variant: "base", Build: "y"}, {Variant: "base", Build: "z"},
				{Variant: "a", Build: "y"}, {Variant: "a", Build: "z"},
				{Variant: "b", Build: "z"},
			},
			axis: record.Builds,
			want: "[{base@x base@y} {base@x base@z} {a@y a@z}]",
		},
	} {
		grouping := record.Grouping{Axis: c.axis, Swept: c.swept}
		if got := fmt.Sprint(grouping.Contrasts(c.keys, "base")); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestContrastsAreSaved(t *testing.T) {
	b := newBench(1, "old", "new")
	want := []record.Contrast{
		{Base: b.add("a", "old", steady(1), "1,2"), New: b.add("a", "new", steady(2), "1,2")},
	}
	b.header.Format = record.Format
	b.header.Experiment = "x"
	var saved bytes.Buffer
	if err := b.run().Encode(&saved); err != nil {
		t.Fatal(err)
	}
	run, err := record.Decode(saved.Bytes())
	if err != nil || !slices.Equal(run.Contrasts(), want) || want[0].Axis() != record.Builds {
		t.Errorf("got %v, %v; want %v", run.Contrasts(), err, want)
	}
}

func TestOnlyARealStandInIsNamed(t *testing.T) {
	for _, c := range []struct {
		builds, runsOn []string
		want           string
	}{
		{[]string{"x", "y"}, []string{"y"}, ""},
		{[]string{"x", "y", "z"}, []string{"y", "z"}, "v@y"},
	} {
		b := newBench(1, c.builds...)
		b.seen.Setup.Skipped = []record.Skipped{{Variant: "v", Server: "x"}}
		for _, build := range c.runsOn {
			b.add("v", build, steady(1))
		}
		run := b.run()
		if run.Skipped[0].StandIn != c.want || (len(Find(run).Alerts) == 0) != (c.want == "") {
			t.Errorf("on %v the stand-in is %q, with %q", c.builds, run.Skipped[0].StandIn, run.Warnings)
		}
	}
}
