package analysis

import (
	"math"
	"testing"

	"splab/lab/internal/record"
)

// inTurn gives the results' samples their places in time, one after the other in each round.
func (b *bench) inTurn(keys ...record.Key) {
	for i, key := range keys {
		for round := range b.seen.Timings.Samples[key] {
			b.seen.Timings.Samples[key][round].At = float64(round*len(keys) + i)
		}
	}
}

func TestFiguresAreThoseOfTheCalmMachine(t *testing.T) {
	b := newBench(1, "pg")
	// The machine is slow for more than half of the run, and then slows new more than base.
	base := b.add("base", "pg", steady(1))
	other := b.add("new", "pg", func(round int) float64 {
		if round > 90 {
			return 3.6
		}
		return 3
	})
	b.inTurn(base, other)
	run := b.run()
	got := run.Results[1]
	if math.Abs(run.Results[0].Ns()/1e4-1) > 0.02 || math.Abs(got.Ratio.Value/3-1) > 0.03 {
		t.Errorf("the baseline takes %+v, and the ratio is %+v", run.Results[0].NsPerUnit, got.Ratio)
	}
	if slowed := Slowed(&run.Results[0]); slowed < 0.2 {
		t.Errorf("all its samples are said to take %v more", slowed)
	}
}

func TestWorkThatVariesKeepsItsTypicalTime(t *testing.T) {
	b := newBench(1, "pg")
	varied := b.add("varied", "pg", func(int) float64 { return math.Exp(0.3 * b.rng.NormFloat64()) })
	b.inTurn(varied, b.add("steady", "pg", steady(1)))
	if got := b.run().Results[0].NsPerUnit; got.Low > 1e4 || got.High < 1e4 || got.Value < 0.9e4 {
		t.Errorf("got %+v", got)
	}
}

func TestASlicedTimeIsNoLongerThanAWholeOne(t *testing.T) {
	b := newBench(1, "pg")
	b.seen.Timings.Whole = map[record.Key][]record.Sample{}
	for _, name := range []string{"base", "new"} {
		key := b.add(name, "pg", steady(1))
		for i, sample := range b.seen.Timings.Samples[key] {
			b.seen.Timings.Samples[key][i].SliceNs = 4e6
			b.seen.Timings.Samples[key][i].Ns = 1.2e9
			sample.Ns = 1e9
			b.seen.Timings.Whole[key] = append(b.seen.Timings.Whole[key], sample)
		}
	}
	got := b.run().Results[1]
	if got.TimingMethod != record.Sliced || !agree(got.WholeRatio.Value, 1) || math.Abs(got.Ns()-1e6) > 1 ||
		got.NsPerUnit.High < 1.19e6 {
		t.Errorf("got %s, %+v, with whole samples at %+v", got.TimingMethod, got.NsPerUnit, got.WholeRatio)
	}
}

func TestASlowStretchOfOneResultIsItsOwn(t *testing.T) {
	b := newBench(1, "pg")
	b.inTurn(b.add("alone", "pg", steady(1)))
	if got := b.run().Results[0]; got.Ns() < 1.2e4 || Slowed(&got) != 0 {
		t.Errorf("with 1.6 times as long for over half of the run, got %+v", got.NsPerUnit)
	}
}
