package stats

import (
	"math"
	"math/rand/v2"
	"testing"
)

// The hardest user looks after every block, and stops as soon as the interval leaves the truth out.
func TestIntervalsAtAnyTimeSurviveEveryLook(t *testing.T) {
	const runs, mostBlocks = 4000, 100
	var ordinary, atAnyTime [mostBlocks + 1]float64
	for n := FewestToSettle; n <= mostBlocks; n++ {
		ordinary[n] = TQuantile(n - 1)
		atAnyTime[n] = math.Log(AtAnyTime(fromLogs(0, -ordinary[n], ordinary[n]), n).High)
	}
	misled := func(quantiles [mostBlocks + 1]float64) (count int) {
		rng := rand.New(rand.NewPCG(1, 2))
		for range runs {
			var sum, squares float64
			for n := 1; n <= mostBlocks; n++ {
				x := rng.NormFloat64()
				sum, squares = sum+x, squares+x*x
				mean := sum / float64(n)
				standardError := math.Sqrt((squares - sum*mean) / float64(n*(n-1)))
				if n >= FewestToSettle && math.Abs(mean) > quantiles[n]*standardError {
					count++
					break
				}
			}
		}
		return count
	}
	if got := misled(atAnyTime); got > runs/20 || got < runs/100 {
		t.Errorf("%d of %d runs were misled, want 1 to 5%%", got, runs)
	}
	if got := misled(ordinary); got < runs/5 {
		t.Errorf("the ordinary interval misled only %d of %d runs, so this tests nothing", got, runs)
	}
}
