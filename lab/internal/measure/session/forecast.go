package session

import (
	"time"

	"splab/lab/internal/measure/timing"
	"splab/lab/internal/progress"
)

// forecast tells the user how long the timing pass, and the profiling after it, will take.
type forecast struct {
	*Session
	// hasTold is set from the first round on.
	warned, hasTold bool
}

// start goes by the trials. The plain check takes about as long as a block.
func (f *forecast) start() {
	var block time.Duration
	for _, r := range f.results {
		block += r.facts.Execution * time.Duration(1+r.warmUpSamples())
	}
	f.tell(0, max(f.opts.Budget, (timing.FewestBlocks+1)*block))
}

// warmUpSamples is the least that a new backend runs.
func (r *result) warmUpSamples() int {
	if r.recipe.Lifetime == 1 || r.load != nil { // whose time has its warm-up
		return 0
	}
	return max(1, r.Warmup)
}

func (f *forecast) tell(elapsed, left time.Duration) {
	const leastOverrun = 3 * time.Second
	budget := f.opts.Budget
	// What is added once the budget is spent has another reason: it is the gate's overtime.
	if elapsed+left-budget > max(budget/4, leastOverrun) && !f.warned && (elapsed < budget || !f.hasTold) {
		f.warned = true
		allowed := "the budget of " + budget.String()
		if f.phase != nil {
			allowed = "this stage's share of the budget"
		}
		f.opts.Progress.Notef("Timing will take about %s, which is more than %s: "+
			"an interval needs %d samples of each result, each on a freshly warmed backend.",
			(elapsed + left).Round(time.Second), allowed, timing.FewestBlocks)
	}
	f.hasTold = elapsed > 0
	now := phase{name: "timing", after: f.profilingTime(f.results, Needs{})}
	if f.phase != nil {
		now = *f.phase
	}
	left += now.after
	f.opts.Progress.Tell(progress.News{Stage: now.name, Left: left, Total: now.before + elapsed + left})
}
