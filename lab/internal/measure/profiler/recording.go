package profiler

import (
	"errors"
	"fmt"
	"slices"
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

	// tree is nil without the probe. Its calls are those of so many followed executions.
	tree     *placeTree
	followed int
	waits    map[uint32]string // by event
	// ofClients says that each run is all the backends of one pgbench, and that followed counts transactions.
	ofClients bool
}

func newRecording(j *job, period time.Duration) *recording {
	r := &recording{locations: newLocations(), period: period}
	if j.hasProbe {
		r.tree = newPlaceTree()
		r.waits = map[uint32]string{unseenWait: record.UnnamedWait}
	}
	return r
}

// run is one sample of the variant.
type run struct {
	took     time.Duration // by the client's clock
	requests int
	// executions is zero for a run of pgbench.
	executions int

	hits []hit
	// waiting and kernel are the time that is known to be so but has no stack.
	// kernel is a difference that can come out below zero; only its sum counts.
	waiting, kernel time.Duration
	preempted       time.Duration
	// forClient is that part of waiting. asleep has the glances at the rest, and awake the others.
	forClient     time.Duration
	asleep, awake []hit

	usage   usage
	workers workerRuns
}

func (r *run) allHits() []hit { return slices.Concat(r.hits, r.asleep, r.workers.hits) }

func (r *run) add(x run) {
	r.took += x.took
	r.hits = append(r.hits, x.hits...)
	r.waiting += x.waiting
	r.kernel += x.kernel
	r.forClient += x.forClient
	r.asleep = append(r.asleep, x.asleep...)
	r.awake = append(r.awake, x.awake...)
	r.usage.CPU += x.usage.CPU
	r.workers.add(x.workers)
}

// hit is a stack, leaf first, that was seen for a number of periods.
type hit struct {
	stack   []*profile.Location
	periods int64
	place   int    // in the recording's tree
	wait    uint32 // the wait event, which matters only if the stack ends in waiting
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

// median of a figure over runs; the lower one, if there are two.
func median[T ~int64](runs []run, of func(run) T) T {
	values := make([]T, len(runs))
	for i, x := range runs {
		values[i] = of(x)
	}
	lower, _ := stats.Middle(values)
	return lower
}

var errNoSamples = errors.New("the recording has no samples")

// profile adds the runs up. Its shares will be multiplied by the mean time, so like that it counts every
// run, however slow, and leaves out preemption.
func (r *recording) profile(sampler Mode) (*profile.Profile, error) {
	// Its own workers may preempt a backend, which is part of the sample's time.
	own := func(x run) time.Duration {
		if x.workers.cpu > 0 {
			return x.took
		}
		return x.took - x.preempted
	}
	var total run
	for i, runs := range r.backends {
		var sum run
		for _, x := range runs {
			total.took += x.took
			total.preempted += x.took - own(x)
			total.requests += max(x.requests-1, 0)
			total.hits = append(total.hits, x.hits...)
			total.waiting += x.waiting
			total.usage.CPU += x.usage.CPU
			x.waiting += r.roundTrip
			x.forClient += r.roundTrip
			sum.add(x)
		}
		r.addBackend(i, sum)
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
	if r.requestsWereDelayed(total) {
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
	return p, nil
}

// requestsWereDelayed reports whether slow round trips make up a tenth of all the runs. The round trips
// are timed beforehand and briefly, so one stall can raise their mean. The runs must show the delay too.
func (r *recording) requestsWereDelayed(total run) bool {
	requests := time.Duration(total.requests)
	expected := requests * r.meanTrip
	seen := total.took - total.usage.CPU - requests*r.roundTrip
	return r.meanTrip > 4*r.roundTrip && min(expected, seen) > total.took/10
}

// addExecution comes once the profile's functions have names.
func (r *recording) addExecution() {
	if r.tree == nil {
		return
	}
	r.tree.settle(r.Profile)
	for _, function := range r.tree.nameFunctions() {
		record.NoteFunctionText(r.Profile, function)
	}
	e := record.Execution{Places: r.tree.places, Workers: r.tree.workers, JIT: r.tree.jit}
	for i := range e.Places {
		e.Places[i].Calls /= float64(r.followed)
	}
	all := slices.Concat(r.backends...)
	e.TempBytes = float64(median(all, func(x run) int64 {
		return x.usage.TempBytes / int64(max(1,
			x.executions))
	}))
	for _, runs := range r.backends {
		if median(runs, func(x run) time.Duration { return x.workers.cpu }) > 0 && !r.ofClients {
			cpu := median(runs, func(x run) time.Duration {
				return (x.usage.CPU + x.workers.cpu) / time.Duration(x.executions)
			})
			e.SampleCPU = append(e.SampleCPU, float64(cpu))
		}
	}
	record.NoteExecution(r.Profile, e)
	if r.tree.noLines != "" {
		r.warn(record.NoPlaces, "lines of PL/pgSQL may be missing, as "+r.tree.noLines, "")
	}
	if r.tree.full {
		r.warn(record.NoPlaces, "the SQL has more statements, lines and plan nodes than the probe can "+
			"keep apart, so the last to come share one row", "")
	}
}
