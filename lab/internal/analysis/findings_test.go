package analysis

import (
	"fmt"
	"math"
	"testing"
)

func TestFindingsBetweenVariants(t *testing.T) {
	b := newBench(1, "local")
	b.add("base", "local", steady(1))
	b.add("twin", "local", steady(1))
	b.add("erratic", "local", func(round int) float64 { return math.Pow(1.3, float64(round/5%3-1)) })
	for _, factor := range []float64{0.2, 0.9, 2, 3, 5} {
		b.add(fmt.Sprint("x", factor), "local", steady(factor))
	}
	for focus, want := range map[string]string{"": "x5 x0.2", "x2": "x2 x5 x0.2"} {
		b.header.Focus = focus
		f := Find(b.run())
		if names(f.Changes) != want || f.Focus != f.Changes[0] || f.BestWin.Name != "x0.2" {
			t.Errorf("with the focus %q, told of %s; want %s", focus, names(f.Changes), want)
		}
		if names(f.Same) != "twin" || names(f.Unclear) != "erratic" || f.Ladder[0].Name != "x5" {
			t.Errorf("same: %s; unclear: %s; ladder: %s", names(f.Same), names(f.Unclear), names(f.Ladder))
		}
	}
}

func TestAcrossBuildsTheWorstRegressionLeads(t *testing.T) {
	b := newBench(1, "old", "new")
	b.header.Focus = "b"
	for i, factor := range []float64{1, 1.05, 0.5, 1.1, 0.9} {
		variant := string(rune('a' + i))
		b.add(variant, "old", steady(1))
		b.add(variant, "new", steady(factor))
	}
	const changes = "d@new b@new c@new e@new"
	if f := Find(b.run()); names(f.Compared) != changes+" a@new" || names(f.Changes) != changes {
		t.Errorf("ranked %s, and told of %s", names(f.Compared), names(f.Changes))
	}
}

func TestFindingsOfASweep(t *testing.T) {
	b := newBench(1, "local")
	for _, p := range []struct {
		batch  string
		factor float64
	}{{"100", 1}, {"9", 1.01}, {"1", 4}} {
		b.add("flat", "local", steady(1), p.batch)
		b.add("steep", "local", steady(p.factor), p.batch)
	}
	f := Find(b.run())
	if got := names(f.Ladder[:3]); got != "flat,batch=1 flat,batch=9 flat,batch=100" {
		t.Errorf("the ladder begins %s", got)
	}
	steep := f.Series[0]
	flat := f.Series[1]
	if !steep.Clear || steep.Worst.Name != "steep,batch=1" || len(steep.NearBest) != 1 ||
		steep.Spread.Low > 4 || steep.Spread.High < 4 {
		t.Errorf("got %+v", steep)
	}
	if flat.Clear || flat.Key.String() != "flat" {
		t.Errorf("got %+v", flat)
	}
}
