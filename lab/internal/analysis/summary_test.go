package analysis

import (
	"fmt"
	"math"
	"testing"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

func TestTimesGapsAndRatiosAgree(t *testing.T) {
	for seed := range uint64(20) {
		b := newBench(seed, "local")
		b.rules.Baseline = "base"
		// Bursts that strike one side pull its own time away from the paired one.
		bursts := func(int) float64 { return 1.04 * (1 + math.Floor(1.3*b.rng.Float64())) }
		for _, variant := range []string{"a", "base", "b"} {
			b.profile(b.add(variant, "local", bursts), map[string]int64{"palloc": 700, "ExecAgg": 300})
		}
		run := b.run()
		for _, c := range run.Contrasts() {
			base, result := run.Sides(c)
			var costs, changes float64
			for _, cost := range result.Costs {
				costs += cost.NsPerUnit.Value
			}
			for _, change := range result.Gap.Categories {
				changes += change.Delta.Value
			}
			gap := result.Ns() - base.Ns()
			if !agree(result.Ns()/base.Ns(), result.Ratio.Value) ||
				!agree(result.Gap.Total.Delta.Value, gap) ||
				!agree(costs, result.Ns()) || !agree(changes, gap) {
				t.Errorf("seed %d: %v and %v ns, with the ratio %v, costs of %v, and gaps of %v and %v",
					seed, base.Ns(), result.Ns(), result.Ratio.Value, costs, result.Gap.Total.Delta.Value,
					changes)
			}
			own := scaled(stats.Mean(result.Samples), 1/result.Units)
			if result.NsPerUnit.Low > own.Low || result.NsPerUnit.High < own.High {
				t.Errorf("seed %d: %+v is tighter than its own samples allow, %+v",
					seed, *result.NsPerUnit, *own)
			}
		}
		for _, base := range run.Results {
			for _, result := range run.Results {
				paired, ok := Pair(run, &base, &result)
				if !ok || !agree(paired.Ratio.Value, result.Ns()/base.Ns()) {
					t.Errorf("seed %d: %s over %s is %+v", seed, result.Name, base.Name, paired)
				}
			}
		}
	}
}

// A run that was saved without diagnostics estimated each time apart from its ratio.
func TestAGapLiesBetweenTheSavedTimes(t *testing.T) {
	b := newBench(1, "local")
	for _, variant := range []string{"a", "b"} {
		b.profile(b.add(variant, "local", steady(1)), map[string]int64{"palloc": 1000})
	}
	run := b.run()
	run.Results[1].NsPerUnit.Value *= 1.05
	for _, pair := range [][2]int{{0, 1}, {1, 0}} {
		base := &run.Results[pair[0]]
		result := &run.Results[pair[1]]
		p := b.seen.Profiles.Of[run.KeyOf(base)].Profile
		if total := Gap(
			run,
			base,
			result,
			p,
			p,
			record.View{},
		).Total; !agree(
			total.Delta.Value,
			result.Ns()-base.Ns(),
		) {
			t.Errorf("from %v to %v ns is %+v", base.Ns(), result.Ns(), total)
		}
	}
}

func TestPlantedRatiosGetTheirVerdicts(t *testing.T) {
	b := newBench(1, "local")
	want := map[string]record.Verdict{}
	b.add("base", "local", steady(1))
	for factor, verdict := range map[float64]record.Verdict{
		0.5: record.Faster, 1: record.Same, 1.05: record.Slower,
	} {
		want[b.add(fmt.Sprint(factor), "local", steady(factor)).String()] = verdict
	}
	for _, result := range b.run().Results {
		if result.Verdict != want[result.Name] {
			t.Errorf("%s is %q, with %+v", result.Name, result.Verdict, result.Ratio)
		}
	}
}

func TestOneBlockGivesNoFigures(t *testing.T) {
	b := newBench(1, "local")
	for _, variant := range []string{"a", "b"} {
		key := b.add(variant, "local", steady(1))
		b.edit(key, func(timed *record.Timed) { timed.Samples = timed.Samples[:5] })
	}
	b.seen.Timings.Timing.StoppedBy = ""
	got := b.run().Results[1]
	if got.NsPerUnit != nil || got.Ratio != nil || got.Verdict != "" || got.Baseline != "a" {
		t.Errorf("got %+v", got)
	}
}

func TestCountsAreComparedAcrossBuilds(t *testing.T) {
	b := newBench(1, "old", "new")
	type repeats = map[record.Count][]float64
	b.seen.Counts = record.Counts{
		b.add("a", "old", steady(1)): {Repeats: repeats{"buffer_hits": {8, 8, 8}, "syscall.lseek": {3, 3}}},
		b.add("a", "new", steady(1)): {Repeats: repeats{"buffer_hits": {2, 2, 2}, "cycles": {5}}},
	}
	b.header.ShowCounts = []record.Count{"buffer_hits"}
	run := b.run()
	changes := run.Results[1].CountChanges
	if len(changes) != 2 || changes["buffer_hits"].Ratio.Value != 0.25 ||
		changes["syscall.lseek"].Verdict != record.Fewer {
		t.Errorf("got %+v", changes)
	}
	if !Find(run).CountIsNews {
		t.Error("a count that fell to a quarter, at the same time, is not the news")
	}
}

func TestFitBatches(t *testing.T) {
	at := func(batch, ns float64) Batched {
		return Batched{Batch: batch, Time: record.Estimate{Value: ns, Low: ns - 1, High: ns + 1}}
	}
	row, fetch := FitBatches([]Batched{at(1, 190), at(2, 130), at(10, 82)})
	if !agree(row.Value, 70) || !agree(fetch.Value, 120) || row.Low > 69 || fetch.High < 122 {
		t.Errorf("row %+v, fetch %+v", row, fetch)
	}
}
