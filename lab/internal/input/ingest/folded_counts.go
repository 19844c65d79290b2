package ingest

import (
	"cmp"
	"errors"

	"github.com/google/pprof/profile"
)

// Folded stacks do not say what they count, and stackcollapse-perf.pl adds up
// periods. Taken for samples, those would make all noise look significant.
const (
	// mostSamples is over three hours of one CPU at perf's default rate, but
	// only a twentieth of a second in nanoseconds or cycles.
	mostSamples = 50_000_000
	// When leastStacks counts share a factor of leastPeriod, it is no accident.
	leastPeriod = 1000
	leastStacks = 8
)

func (r *foldedReader) profile() (*profile.Profile, error) {
	p, err := r.weigh()
	if err == nil && r.wakers {
		warnOfSkipping(p, "", "the frames after %q, which show who ended each wait, were left out",
			wakerDelimiter)
	}
	return p, err
}

// weigh decides what the counts are.
func (r *foldedReader) weigh() (*profile.Profile, error) {
	var total float64
	for _, count := range r.counts {
		total += count
	}
	scale := 1.0
	if r.fractional {
		scale = 1e6
	}
	switch {
	case total*scale < 1:
		return nil, errors.New("its stacks have no weight: every count is 0")
	case total*scale >= 1<<63:
		return nil, errOverflow
	}
	var factor int64
	for i, count := range r.counts {
		weight := int64(count*scale + 0.5)
		r.tally.rows[i].samples = weight
		r.tally.rows[i].weight = weight
		factor = gcd(factor, weight)
	}
	weight := &profile.ValueType{Type: cmp.Or(r.unit, "weight"), Unit: "count"}
	switch {
	case r.isOffCPU():
		p := r.tally.profile(false, &profile.ValueType{Type: offCPUType, Unit: "count"})
		markWaiting(p)
		warnOfGuess(p, "", "its stacks end in the kernel's scheduler, so the counts were taken for time "+
			"off the CPU")
		return p, nil
	case r.fractional:
		weight.Unit = "micro"
		return r.tally.profile(false, weight), nil
	case r.unit != "":
		return r.tally.profile(false, weight), nil
	case factor >= leastPeriod && len(r.counts) >= leastStacks && total/float64(factor) < mostSamples:
		for i := range r.tally.rows {
			r.tally.rows[i].samples /= factor
		}
		p := r.tally.profile(true, weight)
		warnOfGuess(p, "", "every count is a multiple of %d, which was taken for the period of one sample",
			factor)
		return p, nil
	case total >= mostSamples:
		p := r.tally.profile(false, weight)
		warnOfGuess(p, "the perf script output would tell changes from noise",
			"the counts are too large to be samples, and were taken for periods")
		return p, nil
	}
	return r.tally.profile(true, nil), nil
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
