package profiler

import (
	"errors"
	"fmt"
	"time"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"

	"github.com/google/pprof/profile"
)

// handover is the longest that the client is believed to need between a reply
// and its next request. Any longer, and some other process had the CPU.
const handover = 100 * time.Microsecond

// recording is what a method saw.
type recording struct {
	*locations
	period   time.Duration
	backends [][]run
	// roundTrip is the first request's way there and the last reply's way back,
	// which are part of each run's time but not of what a sampler sees.
	roundTrip time.Duration
	meanTrip  time.Duration // the same, with the machine's delays
}

// run is one sample of the variant.
type run struct {
	took     time.Duration // by the client's clock
	requests int

	hits []hit
	// waiting and kernel are the time that is known to be so but has no stack.
	// kernel is a difference that can come out below zero; only its sum counts.
	waiting, kernel time.Duration
	preempted       time.Duration
}

// hit is a stack, leaf first, that was seen for a number of periods.
type hit struct {
	stack   []*profile.Location
	periods int64
}

// handovers is the most time that the client can have had the CPU for between
// requests. When the two share a CPU, the client preempts the backend before
// it can sleep, and that is waiting all the same.
func (r *run) handovers() time.Duration {
	return time.Duration(max(r.requests-1, 0)) * handover
}

func (r *recording) warn(code record.Code, text, fix string) {
	record.Warn(r.Profile, record.Diagnostic{Code: code, Text: text, Fix: fix})
}

// median of a duration over runs; the lower one, if there are two.
func median(runs []run, of func(run) time.Duration) time.Duration {
	values := make([]time.Duration, len(runs))
	for i, x := range runs {
		values[i] = of(x)
	}
	lower, _ := stats.Middle(values)
	return lower
}

var errNoSamples = errors.New("the recording has no samples")

// profile adds the runs up. Its shares will be multiplied by a median time, so
// it stands for a typical run: preemption is left out, and so is a run that
// stalled, as one wait for a checkpoint could outweigh many runs' work.
func (r *recording) profile(sampler Mode) (*profile.Profile, error) {
	own := func(x run) time.Duration { return x.took - x.preempted }
	var total run
	for i, runs := range r.backends {
		stalled := 2*median(runs, own) + 2*r.period
		var sum run
		for _, x := range runs {
			total.took += x.took
			total.preempted += x.preempted
			total.requests += max(x.requests-1, 0)
			if own(x) > stalled {
				continue
			}
			for _, h := range x.hits {
				r.add(i, h.stack, time.Duration(h.periods)*r.period)
			}
			total.hits = append(total.hits, x.hits...)
			total.waiting += x.waiting
			sum.waiting += x.waiting + r.roundTrip
			sum.kernel += x.kernel
		}
		r.add(i, []*profile.Location{r.waiting()}, sum.waiting)
		r.add(i, []*profile.Location{r.kernel("")}, sum.kernel)
	}
	// perf has nothing to sample in a backend that only sleeps.
	if len(total.hits) == 0 && total.waiting <= total.took/2 {
		return nil, fmt.Errorf("%w, after %v of running the variant",
			errNoSamples, total.took.Round(time.Microsecond))
	}
	const quiet = "shares are truer on a quiet machine"
	if total.preempted > total.took/4 {
		r.warn(record.BusyMachine, "other processes had the backend's CPU for over a quarter of the "+
			"recording, and that time is left out", quiet)
	}
	if r.meanTrip > 4*r.roundTrip && time.Duration(total.requests)*r.meanTrip > total.took/10 {
		r.warn(record.BusyMachine, "the machine was slow to pass requests between splab and the backend, "+
			"and waiting includes that delay", quiet)
	}

	p := r.Profile
	p.SampleType = record.BothClocks()
	p.PeriodType = &profile.ValueType{Type: record.WallType, Unit: "nanoseconds"}
	p.Period = int64(r.period)
	p.TimeNanos = time.Now().UnixNano()
	p.DurationNanos = int64(total.took)
	record.NoteSampler(p, string(sampler))
	return p.Compact(), nil
}

// add counts time that a clock measured as the samples that it would have drawn.
func (r *recording) add(backend int, stack []*profile.Location, weight time.Duration) {
	if weight > 0 {
		r.Profile.Sample = append(r.Profile.Sample, &profile.Sample{
			Location: stack,
			Value:    record.Weigh(stack, int64(weight.Round(r.period)/r.period), int64(weight)),
			NumLabel: map[string][]int64{record.BackendLabel: {int64(backend + 1)}},
		})
	}
}
