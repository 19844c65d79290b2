package analysis

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"splab/lab/internal/record"
)

// lucky is a shape whose blocks differ by chance, so widely that any miss would be a verdict.
func (b *bench) lucky(factor float64) func(int) float64 {
	lucks := make([]float64, blocks)
	for i := range lucks {
		lucks[i] = math.Exp(0.05 * b.rng.NormFloat64())
	}
	return func(round int) float64 { return factor * lucks[round*blocks/rounds] }
}

func TestNoWinnerAmongFiftyAlike(t *testing.T) {
	const runs = 20
	var withWinner, withheld int
	for seed := range uint64(runs) {
		b := newBench(seed, "pg")
		for i := range 50 {
			b.add(fmt.Sprint("q", i), "pg", b.lucky(1))
		}
		b.add("slow", "pg", b.lucky(1.2))
		run := b.run()
		if slices.ContainsFunc(run.Results[:50], func(r record.Result) bool { return r.Verdict.IsChange() }) {
			withWinner++
		}
		if strings.Contains(strings.Join(codes(run), " "), "many_results:q") {
			withheld++
			for i := range run.Results[:50] {
				if back, _ := Pair(run, &run.Results[i], &run.Results[0]); i > 0 && back.Verdict.IsChange() &&
					!run.Results[i].Verdict.IsChange() {
					t.Errorf("seed %d: turned round, %s is %s", seed, run.Results[i].Name, back.Verdict)
				}
			}
		}
		if verdict := run.Result("slow").Verdict; verdict != record.Slower {
			t.Errorf("seed %d: a real 20%% is %s", seed, verdict)
		}
	}
	if withWinner > 2 || withheld < runs/3 {
		t.Errorf("of %d runs, %d named a winner and %d withheld one", runs, withWinner, withheld)
	}
}

func TestLayoutIsBlamedOnlyWhereItWasFixed(t *testing.T) {
	packaged := func(id string) record.Server {
		return record.Server{Kind: record.Conda, BuildID: id, ModulesDigest: id}
	}
	built := func(id string, layouts int) record.Server {
		return record.Server{Kind: record.Source, BuildID: id, Layouts: layouts}
	}
	for _, c := range []struct {
		base, new record.Server
		ratio     float64
		blamed    bool
	}{
		{packaged("a"), packaged("b"), 1.03, true},
		{packaged("a"), packaged("b"), 0.97, true},
		{packaged("a"), packaged("b"), 1.3, false},
		{packaged("a"), packaged("b"), 1, false},
		{packaged("a"), packaged("a"), 1.03, false},
		{packaged("a"), built("b", 20), 1.03, true},
		{built("a", 1), built("a", 1), 1.03, true},
		{built("a", 20), built("b", 20), 1.03, false},
	} {
		b := newBench(1, "base", "new")
		c.base.Name = "base"
		c.new.Name = "new"
		b.seen.Setup.Servers = []record.Server{c.base, c.new}
		b.add("q", "base", steady(1))
		b.add("q", "new", steady(c.ratio))
		blamed := slices.ContainsFunc(Find(b.run()).Alerts, func(d record.Diagnostic) bool {
			return d.Code == record.CodeLayout
		})
		if blamed != c.blamed {
			t.Errorf("%+v: blamed is %v", c, blamed)
		}
	}
}

// Four layouts, of which one is slow, say little however often each is run.
func TestALayoutCountsOnce(t *testing.T) {
	b := newBench(1, "base", "new")
	b.add("q", "base", steady(1))
	b.add("q", "new", func(round int) float64 { return []float64{1, 1.03, 1.03, 1.09}[round/5%4] })
	if verdict := b.run().Results[1].Verdict; verdict != record.Slower {
		t.Fatalf("as 40 independent blocks they are %s, so the test shows nothing", verdict)
	}
	for _, timed := range b.seen.Timings.Of {
		samples := timed.Samples
		for i := range samples {
			samples[i].Layout = 1 + samples[i].Block%4
		}
	}
	run := b.run()
	if got := run.Results[1]; got.Verdict != record.Unclear || len(Blocks(&got)) != 4 ||
		!strings.Contains(said(run.Diagnostics), "only 4 link layouts") {
		t.Errorf("got %s at %+v, and: %s", got.Verdict, got.Ratio, said(run.Diagnostics))
	}
}
