package timing

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// A machine's speed can change by half from one long execution to the next, so that taking turns no longer
// makes a fair pair. Such executions are sliced: they start together on one CPU, which the kernel gives to
// each in turn for a few milliseconds. Each one's time in the queue is taken out, like any stolen time.
const (
	shortestSliced = 100 * time.Millisecond
	// mostUnlike bounds the ratio of sliced results. Beyond it, most of the slower one would run alone.
	mostUnlike = 1.5
)

// atOnce is the number of a round's members that run at the same time: all of them, or one.
func (t *turn) atOnce(members []*result) int {
	var times []time.Duration
	for _, r := range members {
		times = append(times, t.paces[r].Sliceable)
	}
	least, most := slices.Min(times), slices.Max(times)
	if least < shortestSliced || float64(most) > mostUnlike*float64(least) {
		return 1
	}
	return len(members)
}

// runTogether takes a sample of each member, of so many times the usual size.
func (t *turn) runTogether(ctx context.Context, members []*result, factor float64) error {
	if r := members[0]; len(members) == 1 {
		return naming(r, t.connections[r].Run(ctx, t.burst(r, factor)))
	}
	burst := Burst{Timed: 1, Sliced: true}
	var running errgroup.Group
	for _, r := range members {
		r.timed.Sliced = true
		running.Go(func() error { return naming(r, t.connections[r].Run(ctx, burst)) })
	}
	return running.Wait()
}
