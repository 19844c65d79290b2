package stats

import (
	"cmp"
	"math"

	moremath "github.com/aclements/go-moremath/stats"

	"splab/lab/internal/record"
)

// Block is the samples of one result that share a backend, or a link layout.
type Block struct {
	// Ns is the mean time of an execution.
	Ns      float64
	Samples int
}

// Blocks groups samples so that the groups are independent.
func Blocks(samples []record.Sample) []Block {
	return asBlocks(GroupBy(samples, func(s record.Sample) int { return cmp.Or(-s.Layout, s.Block) }))
}

// BlocksInOrder keeps the blocks of one layout apart, for following a time through the run.
func BlocksInOrder(samples []record.Sample) []Block {
	return asBlocks(GroupBy(samples, func(s record.Sample) int { return s.Block }))
}

func asBlocks(groups [][]record.Sample) []Block {
	blocks := make([]Block, len(groups))
	for i, group := range groups {
		blocks[i] = Block{Ns: MeanNs(group), Samples: len(group)}
	}
	return blocks
}

// MeanNs is the total time of some samples over the number of their executions.
func MeanNs(samples []record.Sample) float64 {
	var total float64
	for _, s := range samples {
		total += float64(max(1, s.Ns)) * s.Count()
	}
	return total / Executions(samples)
}

// Executions counts those of some samples.
func Executions(samples []record.Sample) (executions float64) {
	for _, s := range samples {
		executions += s.Count()
	}
	return executions
}

// MedianNs is the time of an execution in the median sample.
func MedianNs(samples []record.Sample) float64 {
	times := make([]float64, len(samples))
	for i, s := range samples {
		times[i] = float64(max(1, s.Ns))
	}
	return Median(times)
}

// Mean estimates the mean time of an execution, in nanoseconds. It is nil with fewer than two blocks.
func Mean(samples []record.Sample) *record.Estimate {
	blocks := Blocks(samples)
	ones := make([]Block, len(blocks))
	for i, block := range blocks {
		ones[i] = Block{Ns: 1, Samples: block.Samples}
	}
	return ratioOfBlocks(blocks, ones)
}

// Ratio estimates the mean time of a's executions over that of b's, from the rounds that both were in.
// It is nil if those are from fewer than two blocks. Ratio(b, a) is its reciprocal.
func Ratio(a, b []record.Sample) *record.Estimate {
	a, b = Shared(a, b)
	return ratioOfBlocks(Blocks(a), Blocks(b))
}

// loneRoundError keeps a few rounds that agree by chance from passing for precision. It is the least
// relative error of a single round's ratio, and soon falls below the error that the blocks show.
const loneRoundError = 0.03

// ratioOfBlocks is the ratio estimator of survey sampling. With Aᵢ and Bᵢ the two mean times of block i,
// each multiplied by the block's number of rounds, and with n blocks of m rounds in all:
//
//	ratio = ΣA / ΣB
//	error² = n/(n−1) · Σ(Aᵢ/ΣA − Bᵢ/ΣB)² + (loneRoundError / m)²
//	interval = ratio · exp(±t(n−1) · error)
func ratioOfBlocks(a, b []Block) *record.Estimate {
	n := len(a)
	if n < 2 {
		return nil
	}
	var totalA, totalB, rounds, squares float64
	for i := range a {
		totalA += a[i].weighted()
		totalB += b[i].weighted()
		rounds += float64(a[i].Samples)
	}
	for i := range a {
		squares += math.Pow(a[i].weighted()/totalA-b[i].weighted()/totalB, 2)
	}
	half := TQuantile(n-1) * math.Hypot(math.Sqrt(squares*float64(n)/float64(n-1)), loneRoundError/rounds)
	centre := math.Log(totalA / totalB)
	return fromLogs(centre, centre-half, centre+half)
}

func (b Block) weighted() float64 { return b.Ns * float64(b.Samples) }

// MeanLike estimates the mean of some samples that each have a backend of their own, and are too few to
// show their scatter. It takes them to scatter as the blocks of others do, and is nil without two of those.
func MeanLike(samples, others []record.Sample) *record.Estimate {
	var logs []float64
	for _, block := range BlocksInOrder(others) {
		logs = append(logs, math.Log(block.Ns))
	}
	if len(logs) < 2 || len(samples) == 0 {
		return nil
	}
	centre := math.Log(MeanNs(samples))
	half := TQuantile(len(logs)-1) * moremath.StdDev(logs) / math.Sqrt(float64(len(samples)))
	return fromLogs(centre, centre-half, centre+half)
}

// SurelyBeyond reports whether the 95% interval of the values' mean lies wholly outside ±limit.
func SurelyBeyond(values []float64, limit float64) bool {
	if len(values) < 2 {
		return false
	}
	half := TQuantile(len(values)-1) * moremath.StdDev(values) / math.Sqrt(float64(len(values)))
	return math.Abs(moremath.Mean(values))-half > limit
}
