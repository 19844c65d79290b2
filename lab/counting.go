package lab

import (
	"context"
	"maps"
	"slices"
	"strings"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/measure/counter"
	"splab/lab/internal/record"
)

// count is the counting pass.
func (c *comparison) count(ctx context.Context) error {
	if !c.opts.Counts && !c.plan.Counts {
		return nil
	}
	run := c.run.record
	var doubts sharedWarnings
	defer func() { c.warn(doubts.merged(len(c.cells))...) }()
	for _, group := range c.countedTogether() {
		var targets []counter.Target
		for _, i := range group {
			cell := c.cells[i]
			targets = append(targets, counter.Target{Name: cell.Name, Server: cell.Server, Open: cell.Opener(run.Seed)})
		}
		c.progress(Progress{Stage: "counting " + c.cells[group[0]].Variant + c.cells[group[0]].Point})
		counted, err := counter.Collect(ctx, targets...)
		if err != nil {
			if err := c.countFailed(ctx, targets, err); err != nil {
				return err
			}
			continue
		}
		for n, counts := range counted {
			result := &run.Results[group[n]]
			doubts.add(result.Name, counts.Warnings)
			result.Counts, result.CountsMissing = map[string]float64{}, counts.Missing
			for name, repeats := range counts.Samples {
				result.Counts[name] = stats.Median(repeats)
			}
			if n > 0 {
				result.CountChanges = countChanges(counted[0], counts)
			}
		}
	}
	return nil
}

// countFailed lets the pass go on to the other variants. The run still fails in the end.
func (c *comparison) countFailed(ctx context.Context, targets []counter.Target, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	c.failures = append(c.failures, err)
	// A server may have crashed, or a backend may still be running, with its locks.
	for _, target := range targets {
		if err := target.Server.Restart(ctx); err != nil {
			return err
		}
	}
	return nil
}

// countedTogether groups the results, by index, whose counts are compared: a
// baseline first, then the same variant on the other servers.
func (c *comparison) countedTogether() [][]int {
	var groups [][]int
	groupOf := map[string]int{}
	for i, result := range c.run.record.Results {
		if g, ok := groupOf[result.Baseline]; ok && len(c.servers) > 1 {
			groups[g] = append(groups[g], i)
			continue
		}
		groupOf[result.Name] = len(groups)
		groups = append(groups, []int{i})
	}
	return groups
}

// countChanges compares the counts that both sides could take. A system call
// that only one made counts as zero on the other.
func countChanges(base, next counter.Result) map[string]record.CountChange {
	changes := map[string]record.CountChange{}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(base.Samples)), slices.Collect(maps.Keys(next.Samples))) {
		known := func(r counter.Result) bool {
			return r.Samples[name] != nil || strings.HasPrefix(name, "syscall.") && r.Missing["syscall"] == ""
		}
		if known(base) && known(next) {
			changes[name] = stats.CompareCounts(base.Samples[name], next.Samples[name])
		}
	}
	return changes
}
