package stats

import (
	"math"
	"slices"

	moremath "github.com/aclements/go-moremath/stats"

	"splab/lab/internal/record"
)

const (
	// fewestToWeigh is the number of blocks below which one or two steady blocks can
	// carry most of the weight, and the interval then opens wide.
	fewestToWeigh = 15
	// leastScatter keeps the scales positive when all blocks agree exactly.
	leastScatter = 1e-6
	// slowdownWeight is how many times a slowdown counts in a round's scale, where the log
	// ratio of slowed rounds is surely fullSensitivity or more from that of the others.
	slowdownWeight  = 3
	fullSensitivity = 0.02
	// resolution is how closely a log ratio is solved for.
	resolution = 1e-7
)

// round is one round's log ratio, and the scale of its likely error.
type round struct{ logRatio, scale float64 }

// Ratio estimates a's time over b's, from times that were taken in the same
// rounds. It is nil with fewer than two blocks. Ratio(b, a) is its reciprocal.
//
// A shared machine is steady for a while and then jumps, and a round that straddles
// a jump says little. So this is an M-estimate with a smooth Huber loss, in which a
// round weighs more the steadier the times around it are. For a round with log ratio
// r and scale σ (see scaledRounds), and a candidate log ratio μ:
//
//	ψ(μ) = (r − μ) / (σ · √((r − μ)² + σ²/4))
//
// A block's score is the sum of ψ over its rounds. With n blocks,
//
//	T(μ) = mean(scores) / (sd(scores) / √n)
//
// The estimate is the μ at which T is 0, and the interval runs between those at which
// it is ±t(n−1). So it counts blocks, not rounds, as independent.
//
// With fewer than fewestToWeigh blocks it is Blocks.Estimate of the rounds' ratios.
func Ratio(a, b Blocks) *record.Estimate {
	if len(a) < fewestToWeigh {
		return a.over(b).Estimate()
	}
	blocks := scaledRounds(a, b)
	lowest := math.Inf(1)
	highest := math.Inf(-1)
	for _, r := range slices.Concat(blocks...) {
		lowest = min(lowest, r.logRatio)
		highest = max(highest, r.logRatio)
	}
	t := TQuantile(len(blocks) - 1)
	centre := solve(blocks, 0, lowest, highest)
	return fromLogs(centre, solve(blocks, t, lowest, centre), solve(blocks, -t, centre, highest))
}

// solve finds, by bisection, the μ between low and high at which T comes to t.
// T falls as μ rises.
func solve(blocks [][]round, t, low, high float64) float64 {
	scores := make([]float64, len(blocks))
	for high-low > resolution {
		middle := (low + high) / 2
		for i, block := range blocks {
			scores[i] = score(block, middle)
		}
		if moremath.Mean(scores) > t*moremath.StdDev(scores)/math.Sqrt(float64(len(scores))) {
			low = middle
		} else {
			high = middle
		}
	}
	return (low + high) / 2
}

// score is the sum of ψ over a block.
func score(block []round, logRatio float64) float64 {
	var total float64
	for _, r := range block {
		residual := r.logRatio - logRatio
		total += residual / (r.scale * math.Sqrt(residual*residual+r.scale*r.scale/4))
	}
	return total
}

// scaledRounds gives each round its σ: how much the times moved around it, plus the
// median absolute deviation of the blocks' median log ratios. Neither depends on the
// size of the ratio, so no ratio is favoured.
//
// A busy machine slows unlike work unequally, so that the ratio has two values, and a mix
// of them changes from run to run. As far as the samples show that, σ also grows with the
// slowdown around a round, and the estimate is that for the machine at its full speed.
func scaledRounds(a, b Blocks) [][]round {
	ratios := a.over(b)
	scatter := max(medianDeviation(ratios.logMedians()), leastScatter)
	slowed := slowdowns(a, b)
	weight := slowdownWeight * min(1, sensitivity(ratios, slowed)/fullSensitivity)
	blocks := make([][]round, len(ratios))
	movements := []float64{0}
	for i, block := range ratios {
		for j, ratio := range block {
			scale := scatter
			if len(block) > 1 {
				moved := movement(a[i], b[i], j)
				movements = append(movements, moved)
				scale += moved + weight*slowed[i][j]
			}
			blocks[i] = append(blocks[i], round{logRatio: math.Log(ratio), scale: scale})
		}
	}
	usualMovement := Median(movements)
	for _, block := range blocks {
		if len(block) == 1 { // it has no neighbour to tell by
			block[0].scale += usualMovement
		}
	}
	return blocks
}

// movement is the mean absolute difference between the log times of round j of a
// block and those of the rounds next to it, over both sides.
func movement(a, b []float64, j int) float64 {
	var differences []float64
	for _, k := range []int{j - 1, j + 1} {
		if k >= 0 && k < len(a) {
			differences = append(differences, math.Abs(math.Log(a[j]/a[k])), math.Abs(math.Log(b[j]/b[k])))
		}
	}
	return moremath.Mean(differences)
}

func medianDeviation(values []float64) float64 {
	centre := Median(values)
	deviations := make([]float64, len(values))
	for i, value := range values {
		deviations[i] = math.Abs(value - centre)
	}
	return Median(deviations)
}
