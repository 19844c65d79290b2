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

// blocksOf makes so many blocks of so many rounds.
func blocksOf(blocks, rounds int, value func(block, round int) float64) Blocks {
	all := make(Blocks, blocks)
	for i := range all {
		for j := range rounds {
			all[i] = append(all[i], value(i, j))
		}
	}
	return all
}

func one(int, int) float64 { return 1 }

func TestRatioOfThreeBlocks(t *testing.T) {
	// The machine's speed cancels, and leaves ratios of 1, 2 and 4. Their logarithms have
	// the mean log 2 and the standard deviation log 2, and t(2) is 4.30265273.
	factor := math.Pow(2, 4.30265273/math.Sqrt(3))
	got := Ratio(Blocks{{10}, {60}, {28}}, Blocks{{10}, {30}, {7}})
	wantEstimate(t, "three blocks", got, record.Estimate{Value: 2, Low: 2 / factor, High: 2 * factor})
}

func TestRatioOfTenBlocksIsTrimmed(t *testing.T) {
	// Of the log ratios, -9, 0, 0.7 and 9 are cut, and the rest have the mean 0.35.
	// Winsorised, the ten have squared deviations that add up to 0.425. t(5) is 2.570582.
	logs := []float64{0.3, 9, 0.1, 0.6, 0, 0.2, 0.7, 0.5, -9, 0.4}
	half := 2.570582 * math.Sqrt(0.425/(6*5))
	got := Ratio(blocksOf(10, 1, func(i, _ int) float64 { return math.Exp(logs[i]) }), blocksOf(10, 1, one))
	want := record.Estimate{Value: math.Exp(0.35), Low: math.Exp(0.35 - half), High: math.Exp(0.35 + half)}
	wantEstimate(t, "ten blocks", got, want)
}

// The figures here were worked out from the formula in Ratio's comment by another
// program, in another language, with Newton's method in place of bisection.
func TestRatioOfManyBlocks(t *testing.T) {
	// Every σ is 0.02, and T(μ) is √15 (ψ₊ + ψ₋) / (ψ₊ − ψ₋).
	alternating := blocksOf(16, 1, func(i, _ int) float64 {
		return 2 * math.Exp(0.02*math.Pow(-1, float64(i)))
	})
	wantEstimate(t, "two values", Ratio(alternating, blocksOf(16, 1, one)),
		record.Estimate{Value: 2, Low: 1.9661244, High: 2.0344593})

	a := blocksOf(15, 3, func(i, j int) float64 { return float64(150 + (7*i+3*j)%11) })
	b := blocksOf(15, 3, func(i, j int) float64 { return float64(100 + (5*i+j)%7) })
	a[4][1] = 400
	wantEstimate(t, "uneven rounds", Ratio(a, b), record.Estimate{
		Value: 1.5073954, Low: 1.4910170, High: 1.5215063,
	})
}

func TestRatioDoesNotDependOnOrderOrUnit(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	noisy := func(int, int) float64 { return math.Exp(0.2 * rng.NormFloat64()) }
	for blocks := 2; blocks < 40; blocks++ {
		rounds := 1 + rng.IntN(5)
		a := blocksOf(blocks, rounds, noisy)
		b := blocksOf(blocks, rounds, noisy)
		r := *Ratio(a, b)
		wantEstimate(t, "turned round", Ratio(b, a), record.Estimate{
			Value: 1 / r.Value, Low: 1 / r.High, High: 1 / r.Low,
		})
		halved := blocksOf(blocks, rounds, func(i, j int) float64 { return a[i][j] / 2 })
		wantEstimate(t, "halved", Ratio(halved, b), Scale(r, 0.5))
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
