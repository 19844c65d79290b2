package stats

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"splab/lab/internal/record"
)

func wantEstimate(t *testing.T, what string, got *record.Estimate, want record.Estimate) {
	t.Helper()
	const tolerance = 1e-6
	if math.Abs(got.Value-want.Value) > tolerance || math.Abs(got.Low-want.Low) > tolerance ||
		math.Abs(got.High-want.High) > tolerance {
		t.Errorf("%s: got %+v, want %+v", what, *got, want)
	}
}

// samplesOf has one block for each list of times, and one execution in each sample.
func samplesOf(blocks ...[]int64) (samples []record.Sample) {
	for block, times := range blocks {
		for _, ns := range times {
			samples = append(samples, record.Sample{Block: block, Round: len(samples), Ns: ns})
		}
	}
	return samples
}

func TestRatioOfThreeBlocks(t *testing.T) {
	// The blocks have 1/6, 2/6 and 3/6 of the one total, and 2/6 each of the other. t(2) is 4.30265273.
	factor := math.Exp(4.30265273 * math.Hypot(math.Sqrt(1.5*2/36), loneRoundError/3))
	got := Ratio(samplesOf([]int64{10}, []int64{20}, []int64{30}),
		samplesOf([]int64{5}, []int64{5}, []int64{5}))
	wantEstimate(t, "three blocks", got, record.Estimate{Value: 4, Low: 4 / factor, High: 4 * factor})
}

func TestAMeanCountsEveryExecution(t *testing.T) {
	samples := samplesOf([]int64{10, 1000}, []int64{10, 1000})
	samples[0].Executions = 99
	samples[2].Executions = 99
	if got := Mean(samples); math.Abs(got.Value-19.9) > 1e-9 {
		t.Errorf("one execution of 1,000 ns among 99 of 10 gives %+v", got)
	}
	if got := Mean(samples[:2]); got != nil {
		t.Errorf("one block gave an interval: %+v", got)
	}
}

func TestThreeRoundsEarnNoSmallVerdict(t *testing.T) {
	base := samplesOf([]int64{100}, []int64{100}, []int64{100})
	if got := Ratio(samplesOf([]int64{103}, []int64{103}, []int64{103}),
		base); Judge(*got) != record.Unclear {
		t.Errorf("got %+v", got)
	}
}

func TestRatioIsOfSharedRoundsAndTurnsRound(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	noisy := func(blocks int) []record.Sample {
		times := make([][]int64, blocks)
		for i := range times {
			times[i] = []int64{1000 + rng.Int64N(500), 1000 + rng.Int64N(500)}
		}
		return samplesOf(times...)
	}
	for blocks := 2; blocks < 40; blocks++ {
		a, b := noisy(blocks), noisy(blocks+3)
		wantEstimate(t, "turned round", Ratio(b, a), Ratio(a, b).Reciprocal())
		wantEstimate(t, "without the rounds that one lacks", Ratio(a, b[:len(a)]), *Ratio(a, b))
	}
}

func TestRecentreHoldsBothIntervals(t *testing.T) {
	own := record.Estimate{Value: 100, Low: 90, High: 120}
	for value, want := range map[float64]record.Estimate{
		100: own,
		110: {Value: 110, Low: 90, High: 132},
		50:  {Value: 50, Low: 45, High: 120},
	} {
		got := Recentre(own, value)
		wantEstimate(t, fmt.Sprint("at ", value), &got, want)
	}
}
