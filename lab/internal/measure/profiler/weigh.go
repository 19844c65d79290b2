package profiler

import (
	"cmp"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// part is a stack and the time that one process spent in it.
type part struct {
	hit
	time     time.Duration
	inWorker bool
}

// addBackend weighs the sum of one backend's runs.
//
// With workers there is no one process whose time is the sample's. So each stack's wall time is
// its part of the time of all processes, running or waiting, and the parts add up to what the
// client waited for. CPU time is each process's own clock's, as ticks are lost to preemption
// when the processes outnumber the CPUs.
func (r *recording) addBackend(backend int, sum run) {
	parts := slices.Concat(r.parts(sum.hits, false), r.waitingParts(sum), r.kernelParts(sum))
	toWall := 1.0
	if sum.workers.cpu > 0 || r.ofClients {
		r.fitToClock(parts, sum.usage.CPU)
	}
	if sum.workers.cpu > 0 {
		workers := r.parts(sum.workers.hits, true)
		unsampled := r.fitToClock(workers, sum.workers.cpu-sum.workers.startUp)
		startUps := spread(sum.workers.startUps, sum.workers.startUp+unsampled, true)
		parts = slices.Concat(parts, workers, startUps)
		toWall = float64(sum.took) / float64(timeOf(parts))
	}
	for _, p := range parts {
		if p.time > 0 {
			r.Profile.Sample = append(r.Profile.Sample, r.sample(backend, p, toWall))
		}
	}
}

// sample counts time that a clock measured as the stacks that it would have drawn.
func (r *recording) sample(backend int, p part, toWall float64) *profile.Sample {
	seen := int64(p.time.Round(r.period) / r.period)
	s := &profile.Sample{
		Location: p.stack,
		Value:    record.Weigh(p.stack, seen, int64(p.time)),
		Label:    map[string][]string{},
		NumLabel: map[string][]int64{record.BackendLabel: {int64(backend + 1)}},
	}
	s.Value[len(s.Value)-1] = int64(float64(p.time) * toWall)
	if r.tree == nil {
		return s
	}
	s.NumLabel[record.PlaceLabel] = []int64{int64(p.place)}
	if p.inWorker {
		s.Label[record.ProcessLabel] = []string{record.Worker}
	}
	switch {
	case !r.isWaiting(p):
	case p.wait == 0 && p.place == rootPlace: // the client has the CPU, before the backend could sleep
		s.Label[record.WaitLabel] = []string{record.ClientWait}
	default:
		s.Label[record.WaitLabel] = []string{cmp.Or(r.waits[p.wait], record.UnnamedWait)}
	}
	return s
}

func (r *recording) isWaiting(p part) bool { return p.stack[0] == r.waiting() }

func (r *recording) parts(hits []hit, inWorker bool) []part {
	parts := make([]part, len(hits))
	for i, h := range hits {
		parts[i] = part{h, time.Duration(h.periods) * r.period, inWorker}
	}
	return parts
}

func timeOf(parts []part) (sum time.Duration) {
	for _, p := range parts {
		sum += p.time
	}
	return sum
}

// fitToClock makes the running parts add up to cpu. It returns cpu if there are none.
func (r *recording) fitToClock(parts []part, cpu time.Duration) time.Duration {
	sampled := timeOf(slices.DeleteFunc(slices.Clone(parts), r.isWaiting))
	if sampled == 0 {
		return cpu
	}
	for i, p := range parts {
		if !r.isWaiting(p) {
			parts[i].time = time.Duration(float64(p.time) * float64(cpu) / float64(sampled))
		}
	}
	return 0
}

// spread shares a time out among hits of one stack, by their periods.
func spread(hits []hit, total time.Duration, inWorker bool) []part {
	type where struct {
		place int
		wait  uint32
	}
	var parts []part
	var periods int64
	index := map[where]int{}
	for _, h := range hits {
		at := where{h.place, h.wait}
		if _, known := index[at]; !known {
			index[at] = len(parts)
			none := hit{stack: h.stack, place: h.place, wait: h.wait}
			parts = append(parts, part{hit: none, inWorker: inWorker})
		}
		parts[index[at]].periods += h.periods
		periods += h.periods
	}
	for i, p := range parts {
		parts[i].time = time.Duration(float64(total) * float64(p.periods) / float64(periods))
	}
	return parts
}

// waitingParts has the waiting that has no stack. Glances say where it was, and for what.
func (r *recording) waitingParts(sum run) []part {
	stack := []*profile.Location{r.waiting()}
	if len(sum.asleep) == 0 {
		sum.asleep = []hit{{stack: stack, periods: 1, wait: unseenWait}}
	}
	return append(spread(sum.asleep, sum.waiting-sum.forClient, false),
		part{hit: hit{stack: stack}, time: sum.forClient})
}

// unseenWait is no event of the server's. It is for sleeps that no glance fell in.
const unseenWait = ^uint32(0)

// kernelParts has the time in the kernel that perf was not allowed to sample. A place's
// part is the time that glances found it awake for, less the time that drew samples.
func (r *recording) kernelParts(sum run) []part {
	stack := []*profile.Location{r.kernel("")}
	awake := time.Duration(len(sum.hits))*r.period + sum.kernel
	unsampled := map[int]time.Duration{}
	parts := spread(sum.awake, awake, false)
	for _, p := range parts {
		unsampled[p.place] += p.time
	}
	for _, h := range sum.hits {
		unsampled[h.place] -= r.period
	}
	var hits []hit
	for _, p := range parts {
		if unsampled[p.place] > 0 {
			hits = append(hits, hit{stack: stack, periods: int64(unsampled[p.place]), place: p.place})
		}
	}
	if hits == nil {
		hits = []hit{{stack: stack, periods: 1}}
	}
	return spread(hits, max(sum.kernel, 0), false)
}
