package timing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/record"
)

// The machine's speed changes many times within a long sample, so two in a row do not
// meet the same machine. Sliced samples run at once and take turns on the CPU, so they do.
//
// That is the same job only if none waits, has helpers, or gains or loses by what the others
// leave in a cache. slicechecks.go looks for those, and a group that fails a check loses its
// sliced samples. Short turns pair best, but each begins by filling the CPU's caches again.
// So they are for results that use memory alike, where that cost cancels. Others get long
// turns, and short ones in every third block, to show whether the length matters.

const (
	shortSlice = 4 * time.Millisecond
	longSlice  = 40 * time.Millisecond
	// ShortestSliced is the sample below which whole ones pair about as well.
	ShortestSliced = 100 * time.Millisecond
	// shortestUnlike is the same for long slices.
	shortestUnlike = 10 * longSlice
	// likeWholeTimes is the factor within which two single whole samples may differ by chance.
	likeWholeTimes = 1.8
)

// Slicer is a Timer whose backend can take turns.
type Slicer interface {
	Timer
	// WarmUp is the last of the whole samples that warmed it.
	WarmUp() Usage
	// Slice takes a sample that runs only within the window. Several are called at once.
	// An error that may come only of that wraps ErrBeside.
	Slice(ctx context.Context, window Window) (Usage, error)
}

// ErrBeside marks the error of a statement, such as a deadlock. If that was not for running
// beside another, it will come again in a whole sample.
var ErrBeside = errors.New("failed beside the others")

// Window is a part of every period of the clock.
type Window struct{ Period, Offset, Length time.Duration }

// Usage is what a sample used within its windows.
type Usage struct {
	CPU, Waited time.Duration
	Parallel    bool
	// PagesUsed were asked of the buffer managers, and PagesRead came into shared buffers.
	PagesUsed, PagesRead int64
	// PeakBytes is the most memory that the backend has had, shared memory included.
	PeakBytes int64
}

// Time is the sample's.
func (u Usage) Time() time.Duration { return u.CPU + u.Waited }

// slicing is a group's state.
type slicing struct {
	decided, sliced bool
	// alike is set while nothing has shown its results to use memory differently.
	alike bool
	// slice is the shortest turn in this block. The others count the blocks so far.
	slice                   time.Duration
	shortBlocks, longBlocks int
	// spoiled counts the rounds that were dropped.
	spoiled int
}

func (s *slicing) nextSlice() {
	if s.alike || s.longBlocks > 2*s.shortBlocks {
		s.slice = shortSlice
		s.shortBlocks++
	} else {
		s.slice = longSlice
		s.longBlocks++
	}
}

// errSpoiled ends a block in which slicing has failed, as its backends may have too.
var errSpoiled = errors.New("the samples cannot be sliced")

// chooseSlices readies the groups of a block whose backends are warm.
func (p *pass) chooseSlices(b *block) {
	for _, g := range p.groups {
		if b.timers[g.base] == nil {
			continue
		}
		if !g.decided {
			p.decideSlicing(b, g)
		}
		if !g.sliced {
			continue
		}
		g.nextSlice()
		for _, r := range g.members() {
			if slicer, present := b.timers[r].(Slicer); present {
				p.timings.Whole[r.key] = append(p.timings.Whole[r.key], record.Sample{
					Block:  b.number,
					Round:  g.shortBlocks + g.longBlocks,
					Ns:     slicer.WarmUp().Time().Nanoseconds(),
					Layout: b.layout,
				})
			}
		}
	}
}

// decideSlicing takes all of a group or none, so that each ratio is of like with like.
func (p *pass) decideSlicing(b *block, g *group) {
	g.decided = true
	var objections []string
	var warmUps []Usage
	for _, r := range g.members() {
		objection := p.bench.Unsliceable(r.key)
		if objection == "" {
			slicer, ok := b.timers[r].(Slicer)
			if !ok || slicer.WarmUp().Time() < ShortestSliced {
				return
			}
			warmUps = append(warmUps, slicer.WarmUp())
			objection = slicer.WarmUp().objection()
		}
		if objection != "" {
			objections = append(objections, r.key.String()+" "+objection)
		}
	}
	if len(g.others) == 0 {
		return
	}
	if objections != nil {
		p.fallBack(g, objections[0])
		return
	}
	g.alike = !slices.ContainsFunc(warmUps, func(u Usage) bool { return !u.isLike(warmUps[0]) })
	short := slices.ContainsFunc(warmUps, func(u Usage) bool { return u.Time() < shortestUnlike })
	g.sliced = g.alike || !short
}

// fallBack has a group timed whole from the start.
func (p *pass) fallBack(g *group, reason string) {
	g.sliced = false
	for _, r := range g.members() {
		r.blocks = 0
		r.precise = false
		delete(p.timings.Samples, r.key)
		delete(p.timings.Whole, r.key)
		p.timings.NotSliced[r.key] = reason
	}
	blocks := map[int]bool{}
	rounds := map[int]bool{}
	for _, samples := range p.timings.Samples {
		for _, s := range samples {
			blocks[s.Block] = true
			rounds[s.Round] = true
		}
	}
	p.timings.Timing.Blocks = len(blocks)
	p.timings.Timing.Rounds = len(rounds)
}

// spoil notes a round that is dropped. A rare one is the machine's doing, and not worth all the others.
func (p *pass) spoil(g *group, reason string) {
	const keptForEach = 4
	g.spoiled++
	if keptForEach*g.spoiled > len(p.timings.Samples[g.base.key]) {
		p.fallBack(g, reason)
	}
}

// takeSliced takes one sample of each of some of a group, all at once.
func (p *pass) takeSliced(ctx context.Context, b *block, together []*result) ([]time.Duration, error) {
	windows := p.windows(b, together)
	used := make([]Usage, len(together))
	errs := make([]error, len(together))
	began := p.elapsed()
	var running sync.WaitGroup
	for i, r := range together {
		running.Go(func() { used[i], errs[i] = b.timers[r].(Slicer).Slice(ctx, windows[i]) })
	}
	running.Wait()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	for i, err := range errs {
		if err != nil && !errors.Is(err, ErrBeside) {
			return nil, fmt.Errorf("%s: %w", together[i].key, err)
		}
	}
	p.last = nil
	times := make([]time.Duration, len(together))
	for i, r := range together {
		share := windows[i].Length.Seconds() / windows[i].Period.Seconds()
		r.sampling.add(time.Duration(share * float64(p.elapsed()-began)))
		times[i] = used[i].Time()
		if objection := sliceObjection(b.timers[r].(Slicer).WarmUp(), used[i], errs[i]); objection != "" {
			p.spoil(r.group, r.key.String()+" "+objection)
			return nil, errSpoiled
		}
	}
	return times, nil
}

// windows are in random order, and as long as the samples are, so that all end together.
func (p *pass) windows(b *block, together []*result) []Window {
	times := make([]float64, len(together))
	g := together[0].group
	for i, r := range together {
		times[i] = p.expectedRatio(b, r)
	}
	quickest := slices.Min(times)
	windows := make([]Window, len(together))
	var period time.Duration
	for _, i := range p.rng.Perm(len(together)) {
		length := time.Duration(float64(g.slice) * times[i] / quickest).Round(time.Microsecond)
		windows[i] = Window{Offset: period, Length: length}
		period += length
	}
	for i := range windows {
		windows[i].Period = period
	}
	return windows
}

// expectedRatio is a result's time over its baseline's, as far as that is known.
func (p *pass) expectedRatio(b *block, r *result) float64 {
	base := r.group.base
	if own, bases := stats.Shared(p.timings.Samples[r.key], p.timings.Samples[base.key]); len(own) > 0 {
		return medianRatio(own, bases)
	}
	whole := func(r *result) float64 { return b.timers[r].(Slicer).WarmUp().Time().Seconds() }
	ratio := whole(r) / whole(base)
	if max(ratio, 1/ratio) < likeWholeTimes {
		return 1
	}
	return ratio
}

// medianRatio is a rough ratio, from samples that stats.Shared has paired.
func medianRatio(own, bases []record.Sample) float64 {
	ratios := make([]float64, len(own))
	for i := range own {
		ratios[i] = float64(own[i].Ns) / float64(bases[i].Ns)
	}
	return stats.Median(ratios)
}
