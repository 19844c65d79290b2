package stats

import (
	"maps"
	"math"
	"slices"

	moremath "github.com/aclements/go-moremath/stats"

	"splab/lab/internal/record"
)

// This file weighs the bias of sliced samples. Each turn begins by filling the CPU's
// caches again, so a ratio's bias grows with the number of turns: as 1 / slice.
// All its functions take samples that Shared has paired.

const (
	// leastBias is the log of the change in a ratio that is worth losing sliced samples for.
	leastBias = 0.03
	// biasChance is strict, as the tests are made again after every block.
	biasChance = 0.01
	// sureSliceEffect and sureWholeGap are too large for chance, even in two blocks. Two
	// whole samples may meet the machine at half its speed and at its full speed.
	sureSliceEffect = 0.1
	sureWholeGap    = 0.7
)

// logRatios has each block's median log ratio of a to b, by the block's number.
func logRatios(a, b []record.Sample) map[int]float64 {
	byBlock := map[int][]float64{}
	for i := range a {
		byBlock[a[i].Block] = append(byBlock[a[i].Block], math.Log(float64(a[i].Ns)/float64(b[i].Ns)))
	}
	medians := map[int]float64{}
	for block, logs := range byBlock {
		medians[block] = Median(logs)
	}
	return medians
}

// bySlice splits the blocks' log ratios by their slice. It reports whether there are two lengths.
func bySlice(a, b []record.Sample) (short, long []float64, factor float64, ok bool) {
	slice := map[int]int64{}
	for _, s := range a {
		slice[s.Block] = s.SliceNs
	}
	lengths := slices.Compact(slices.Sorted(maps.Values(slice)))
	if len(lengths) != 2 {
		return nil, nil, 0, false
	}
	ratios := logRatios(a, b)
	for _, block := range slices.Sorted(maps.Keys(ratios)) {
		if slice[block] == lengths[0] {
			short = append(short, ratios[block])
		} else {
			long = append(long, ratios[block])
		}
	}
	return short, long, float64(lengths[1]) / float64(lengths[0]), true
}

// SliceEffect is the ratio with short slices over that with long ones, and whether it is clear and large.
func SliceEffect(a, b []record.Sample) (change float64, clear bool) {
	short, long, _, ok := bySlice(a, b)
	if !ok {
		return 1, false
	}
	effect := moremath.Mean(short) - moremath.Mean(long)
	// The test fails only with too few blocks, or if they agree exactly.
	test, err := moremath.TwoSampleTTest(&moremath.Sample{Xs: short}, &moremath.Sample{Xs: long},
		moremath.LocationDiffers)
	significant := err == nil && test.P < biasChance
	return math.Exp(effect), math.Abs(effect) > sureSliceEffect || significant && math.Abs(effect) > leastBias
}

// AgainstWhole is the sliced ratio over that of the whole samples from the same blocks, and
// whether it is clear and large.
func AgainstWhole(a, b, wholeA, wholeB []record.Sample) (change float64, clear bool) {
	sliced := logRatios(a, b)
	whole := logRatios(wholeA, wholeB)
	var gaps []float64
	for _, block := range slices.Sorted(maps.Keys(sliced)) {
		if check, ok := whole[block]; ok {
			gaps = append(gaps, sliced[block]-check)
		}
	}
	if len(gaps) < 2 {
		return 1, false
	}
	gap := moremath.Mean(gaps)
	test, err := moremath.OneSampleTTest(&moremath.Sample{Xs: gaps}, 0, moremath.LocationDiffers)
	significant := err == nil && test.P < biasChance
	return math.Exp(gap), math.Abs(gap) > sureWholeGap || significant && math.Abs(gap) > leastBias
}

// AllowForSlices widens a ratio's interval for a bias that was too small to be sure of. It
// then also holds one about the ratio that endless slices would give, as wide as the blocks with
// long slices alone allow. With S and L the mean log ratios for short and long slices, and k the
// factor between their lengths, that ratio is
//
//	L − (S − L) / (k − 1)
func AllowForSlices(ratio record.Estimate, a, b []record.Sample) record.Estimate {
	short, long, k, ok := bySlice(a, b)
	if !ok {
		return ratio
	}
	unsliced := moremath.Mean(long) - (moremath.Mean(short)-moremath.Mean(long))/(k-1)
	pooled := moremath.Mean(slices.Concat(short, long))
	centre := math.Log(ratio.Value) + unsliced - pooled
	arm := math.Log(ratio.High/ratio.Low) / 2 * math.Sqrt(float64(len(short)+len(long))/float64(len(long)))
	return record.Estimate{
		Value: ratio.Value,
		Low:   min(ratio.Low, math.Exp(centre-arm)),
		High:  max(ratio.High, math.Exp(centre+arm)),
	}
}
