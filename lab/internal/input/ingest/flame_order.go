package ingest

import (
	"maps"
	"slices"
)

// Nothing marks a graph that was drawn with --reverse, which has the leaves next to the root.
// Only its stacks can show it.

// outermost begin a stack, and use no time of their own. The first two are names of the process.
var outermost = []string{"postgres", "postmaster", "_start", "__libc_start_main", "start_thread"}

// callOrder has functions in the order in which they first come in any stack.
var callOrder = slices.Concat(outermost, []string{
	"main", "PostmasterMain", "ServerLoop", "PostgresMain", "exec_simple_query", "PortalRun",
	"entry_SYSCALL_64_after_hwframe", "do_syscall_64",
})

// direction says which way round a graph's stacks are.
type direction int

const (
	fromCaller direction = iota
	fromLeaf
	perhapsFromLeaf
)

func (t flameTree) direction() direction {
	var forwards, backwards float64
	firsts := map[string]float64{}
	lasts := map[string]float64{}
	for _, node := range t[1:] {
		if node.self == 0 {
			continue
		}
		path := node.path()
		firsts[path[0]] += node.self
		lasts[node.name] += node.self
		if order := orderOf(path); order > 0 {
			forwards += node.self
		} else if order < 0 {
			backwards += node.self
		}
	}
	const (
		// leastEvidence is the share of the stacks that must show their order.
		leastEvidence = 0.05
		// Stacks fan out from few callers to many leaves. A graph is in doubt when its
		// commonest end has notableFanIn more of the whole than its commonest start.
		notableFanIn = 0.2
	)
	total := t[0].count
	switch {
	case backwards-forwards >= leastEvidence*total:
		return fromLeaf
	case forwards-backwards < leastEvidence*total && largest(lasts)-largest(firsts) >= notableFanIn*total:
		return perhapsFromLeaf
	}
	return fromCaller
}

// orderOf is positive for a path that goes from caller to leaf, negative for the reverse, and
// zero when its names do not tell.
func orderOf(path []string) int {
	var ranks []int
	for _, name := range path {
		if rank := slices.Index(callOrder, foldedFrame(name).name); rank >= 0 {
			ranks = append(ranks, rank)
		}
	}
	switch {
	case len(ranks) > 1:
		return ranks[len(ranks)-1] - ranks[0]
	case slices.Contains(outermost, foldedFrame(path[0]).name):
		return 1
	case slices.Contains(outermost, foldedFrame(path[len(path)-1]).name):
		return -1
	}
	return 0
}

func largest(counts map[string]float64) float64 {
	return slices.Max(append(slices.Collect(maps.Values(counts)), 0))
}
