package analysis

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

// newBuildsBench has a variant w0, w1... for each factor, by which it is slower on the build "new".
func newBuildsBench(seed uint64, factors ...float64) *bench {
	b := newBench(seed, "old", "new")
	for i, factor := range factors {
		b.add(fmt.Sprint("w", i), "old", steady(1))
		b.add(fmt.Sprint("w", i), "new", steady(factor))
	}
	return b
}

func (b *bench) asSurvey() *bench {
	b.header.Survey = true
	b.rules.Survey = true
	return b
}

// confirm gives the suspects the samples that they have in another bench.
func (b *bench) confirm(fresh *bench) (suspects []record.Key) {
	suspects = Suspects(b.run())
	b.seen.Confirmation = record.Timings{
		Timing: fresh.seen.Timings.Timing, Of: map[record.Key]record.Timed{},
	}
	for _, key := range suspects {
		b.seen.Confirmation.Of[key] = fresh.seen.Timings.Of[key]
	}
	return suspects
}

func TestASurveyJudgesOnlyByFreshSamples(t *testing.T) {
	b := newBuildsBench(1, 1.2, 1.1, 1.1, 0.8, 1, 1.1).asSurvey()
	if changes := Find(b.run()).Changes; len(changes) > 0 {
		t.Errorf("the screening alone gave verdicts to %s", names(changes))
	}
	// w1 was lucky, w2 turns round, w4 is no suspect, and w5 may be negligible.
	suspects := b.confirm(newBuildsBench(2, 1.1, 1, 0.9, 0.8, 1.5, 1.012))
	if len(suspects) != 10 || slices.Contains(record.Names(suspects...), "w4@new") {
		t.Errorf("the suspects are %v", suspects)
	}
	run := b.run()
	if got := names(Find(run).Changes); got != "w0@new w3@new" {
		t.Errorf("the changes are %s", got)
	}
	if got := strings.Join(record.Names(Changed(run)...), " "); got != "w0@old w0@new w3@old w3@new" {
		t.Errorf("%s would be profiled", got)
	}
	first := run.Result("w0@new")
	if first.Ratio.High > 1.11 || first.ScreeningRatio.Low < 1.19 || first.Samples[0].Round != rounds ||
		len(first.Samples) != rounds || run.Timing.Rounds != 2*rounds {
		t.Errorf("got %+v after %+v, from %+v on", first.Ratio, first.ScreeningRatio, first.Samples[0])
	}
	if slight := run.Result("w5@new").Ratio; stats.Judge(*slight) != record.Slower {
		t.Errorf("w5 would have no verdict outside a survey either: %+v", slight)
	}
	if run.Result("w4@new").ScreeningRatio != nil {
		t.Error("w4 passes for confirmed")
	}
}

func TestASurveysVariantsAreNotComparedWithEachOther(t *testing.T) {
	alone := newBench(1, "local").asSurvey()
	alone.add("a", "local", steady(1))
	alone.add("b", "local", steady(2))
	if contrasts := alone.run().Contrasts(); contrasts != nil {
		t.Errorf("one server has the contrasts %v", contrasts)
	}
	b := newBuildsBench(1, 1, 1).asSurvey()
	b.disagree(record.Key{Variant: "w0", Build: "new"}, otherAnswer)
	if got := codes(b.run()); !slices.Equal(got, []string{"answers_differ:w0@old,w0@new"}) {
		t.Errorf("got %v", got)
	}
}

func TestOnlyAScreeningThatWouldMissMuchIsNoisy(t *testing.T) {
	for swing, want := range map[float64]bool{1.12: false, 2: true} {
		b := newBench(1, "old", "new").asSurvey()
		b.add("w", "old", steady(1))
		b.add("w", "new", func(round int) float64 { return []float64{swing, 1 / swing}[round/5%2] })
		run := b.run()
		margin := stats.Margin(*run.Result("w@new").Ratio)
		if slices.Contains(codes(run), "noisy:w@new") != want || margin <= noisyMargin {
			t.Errorf("a margin of %.3f gives %v", margin, codes(run))
		}
	}
}
