package stats

import (
	"math"
	"slices"

	moremath "github.com/aclements/go-moremath/stats"

	"splab/lab/internal/record"
)

// fewestToWeigh is the number of blocks below which one or two steady blocks can
// carry most of the weight, and the interval then opens wide.
const fewestToWeigh = 15

// pair is one round's log ratio, and how far it is likely to be off.
type pair struct{ logRatio, doubt float64 }

// Ratio estimates a's time over b's, from times that were taken in the same
// rounds. It is nil with fewer than two blocks.
//
// A shared machine is steady for a while and then jumps, and a round that
// straddles a jump says little. So each round pulls on the estimate with a
// bounded force, which is the stronger the steadier the times around it. The
// interval holds the ratios at which the blocks' total pulls pass a t test for
// a mean of zero, so it counts blocks, not rounds, as independent.
func Ratio(a, b Blocks) *record.Estimate {
	ratios := Ratios(a, b)
	if len(ratios) < fewestToWeigh {
		return ratios.Estimate()
	}
	blocks := pairs(a, b, ratios)
	lowest, highest := math.Inf(1), math.Inf(-1)
	for _, p := range slices.Concat(blocks...) {
		lowest, highest = min(lowest, p.logRatio), max(highest, p.logRatio)
	}
	pulls := make([]float64, len(blocks))
	// solve finds where the t statistic, which falls as the ratio rises, comes to t.
	solve := func(low, high, t float64) float64 {
		for high-low > 1e-7 {
			middle := (low + high) / 2
			for i, block := range blocks {
				pulls[i] = pull(block, middle)
			}
			if moremath.Mean(pulls) > t*moremath.StdDev(pulls)/math.Sqrt(float64(len(pulls))) {
				low = middle
			} else {
				high = middle
			}
		}
		return (low + high) / 2
	}
	centre, t := solve(lowest, highest, 0), tQuantile(len(blocks)-1)
	return &record.Estimate{Value: math.Exp(centre), Low: math.Exp(solve(lowest, centre, t)), High: math.Exp(solve(centre, highest, -t))}
}

// pull is the force of a block's rounds on an estimate. Each grows with its
// distance up to about half its doubt and then levels off, as in a smooth Huber loss.
func pull(block []pair, estimate float64) (total float64) {
	for _, p := range block {
		distance := p.logRatio - estimate
		total += distance / math.Sqrt(distance*distance+p.doubt*p.doubt/4) / p.doubt
	}
	return total
}

// pairs gives each round a doubt: how much each side's time moved from the
// rounds before and after it, plus how much whole blocks scatter. Neither
// depends on the size of the ratio, so no ratio is favoured.
func pairs(a, b, ratios Blocks) [][]pair {
	medians := ratios.logMedians()
	centre := Median(medians)
	for i := range medians {
		medians[i] = math.Abs(medians[i] - centre)
	}
	scatter := max(Median(medians), 1e-6)

	blocks := make([][]pair, len(ratios))
	known := []float64{0}
	for i, block := range ratios {
		for j, ratio := range block {
			var moved, sides float64
			for _, k := range []int{j - 1, j + 1} {
				if k >= 0 && k < len(block) {
					moved += math.Abs(math.Log(a[i][j]/a[i][k])) + math.Abs(math.Log(b[i][j]/b[i][k]))
					sides += 2
				}
			}
			if sides > 0 {
				moved /= sides
				known = append(known, moved)
			}
			blocks[i] = append(blocks[i], pair{math.Log(ratio), moved + scatter})
		}
	}
	typical := Median(known)
	for _, block := range blocks {
		if len(block) == 1 { // it has no neighbour to tell by
			block[0].doubt += typical
		}
	}
	return blocks
}
