package lab

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"splab/lab/internal/count"
	"splab/lab/internal/measure"
	"splab/lab/internal/record"
	"splab/lab/internal/stats"
)

// count is the counting pass.
func (c *comparison) count(ctx context.Context) error {
	if !c.opts.Counts && !c.plan.Counts {
		return nil
	}
	run := c.run.record
	counted := map[string]count.Result{}
	var doubts sharedWarnings
	defer func() { c.warn(doubts.merged(len(c.cells))...) }()
	for i, cell := range c.cells {
		c.progress(Progress{Stage: "counting " + cell.Name})
		counts, err := count.Collect(ctx, cell.Server, cell.Opener(run.Seed))
		if err != nil {
			return fmt.Errorf("counting %s: %w", cell.Name, measure.WithLog(cell.Server, err))
		}
		counted[cell.Name] = counts
		doubts.add(cell.Name, counts.Warnings)
		result := &run.Results[i]
		result.Counts, result.CountsMissing = map[string]float64{}, counts.Missing
		for name, repeats := range counts.Samples {
			result.Counts[name] = stats.Median(repeats)
		}
		if len(c.servers) > 1 && result.Baseline != "" { // which came earlier
			result.CountChanges = countChanges(counted[result.Baseline], counts)
		}
	}
	return nil
}

// countChanges compares the counts that both sides could take. A system call
// that only one made counts as zero on the other.
func countChanges(base, next count.Result) map[string]record.CountChange {
	changes := map[string]record.CountChange{}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(base.Samples)), slices.Collect(maps.Keys(next.Samples))) {
		known := func(r count.Result) bool {
			return r.Samples[name] != nil || strings.HasPrefix(name, "syscall.") && r.Missing["syscall"] == ""
		}
		if known(base) && known(next) {
			changes[name] = stats.CompareCounts(base.Samples[name], next.Samples[name])
		}
	}
	return changes
}
