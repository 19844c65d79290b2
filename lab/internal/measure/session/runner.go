package session

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/measure/recipe"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/record"
)

const (
	// longestPlay bounds the requests that are encoded at once, and that share one --timeout.
	longestPlay = 50 * time.Millisecond
	// wakeUp is above the time that a round trip can lose while idle CPUs wake.
	wakeUp = 100 * time.Microsecond
	// coldStart is above the time that a new backend's first execution spends on filling its caches.
	coldStart = 10 * time.Millisecond
)

// ownClient runs a result with splab's own client and clock. It is a method.
type ownClient struct {
	result *result
	pass   *timingPass
	// laps adds up each statement's time in the samples that count.
	laps    []time.Duration
	notCold []record.Diagnostic
	// oldestChecked is the most executions that a backend had run when its work was checked.
	oldestChecked int
	// sliceable is the time of its quickest warm-up execution that only computed, or zero.
	sliceable time.Duration
}

func (c *ownClient) runner(how recipe.Recipe, counts bool) timing.Runner {
	return ownRunner{ownClient: c, how: how, counts: counts}
}

func (c *ownClient) slack() (slack time.Duration) {
	r := c.result
	if r.recipe.Pinned {
		slack = wakeUp * time.Duration(r.Repeat*r.requestsOfSQL())
	}
	if r.recipe.Rehearse {
		slack += coldStart
	}
	return slack
}

func (c *ownClient) checkWork(ctx context.Context) (*record.Unsteady, error) {
	switch r := c.result; {
	case r.recipe.Rehearse:
		return nil, r.checkRehearsals(ctx, uint64(c.pass.opts.Seed))
	case r.recipe.Lifetime > 0: // whose copies were checked before they were dropped
		return nil, nil
	case r.first.Unsteady != nil: // --restore off has kept it from the fresh data that it needs.
		return r.first.Unsteady, nil
	}
	b, err := c.result.openWarm(ctx, c.result.recipe, anyCPU, uint64(c.pass.opts.Seed))
	if err != nil {
		return nil, err
	}
	defer b.Close()
	return b.lessWork(ctx)
}

func (c *ownClient) describe(timed *record.Timed) []record.Diagnostic {
	r := c.result
	for i, lap := range c.laps {
		timed.Statements = append(timed.Statements,
			record.Statement{SQL: r.shownText(r.SQL[i]), Ns: float64(lap)})
	}
	return c.notCold
}

// ownRunner is a timing.Runner.
type ownRunner struct {
	*ownClient
	how recipe.Recipe
	// counts is set if its samples are the result's, and not those of a check.
	counts bool
}

// Open does not yet start a backend that will serve only one execution, as that must follow its warm-up at
// once.
func (o ownRunner) Open(ctx context.Context, seed uint64) (timing.Connection, error) {
	c := &ownConnection{ownRunner: o, seeds: rand.New(rand.NewPCG(seed, 0))}
	if o.how.Lifetime == 1 {
		c.execution = o.result.facts.Execution
		return c, nil
	}
	if err := c.connect(ctx); err != nil {
		return nil, err
	}
	c.execution = c.backend.lastExecution
	c.noteSliceable()
	return c, nil
}

// ownConnection is one backend, or a new one whenever its data is used up.
type ownConnection struct {
	ownRunner
	// backend is nil while there is none.
	backend *backend
	seeds   *rand.Rand
	// execution is the time that one has lately taken, with the untimed steps around it.
	execution time.Duration
	samples   []timing.Measured
	hasFailed bool
}

func (c *ownConnection) connect(ctx context.Context) (err error) {
	if c.backend == nil {
		c.backend, err = c.result.openWarm(ctx, c.how, c.pass.cpu, c.seeds.Uint64())
	}
	return err
}

func (c *ownConnection) Pace() timing.Pace {
	execution := c.execution
	if c.how.Lifetime > 0 { // Each execution also bears its share of a copy of the data.
		execution += c.result.site.CopyTime / time.Duration(max(1, c.how.Lifetime-settledAfter))
	}
	return timing.Pace{
		Execution: execution, Sample: min(c.how.Sample, c.pass.opts.Budget/timing.FewestSamples),
		Sliceable: c.sliceable, TimesEach: c.how.Lifetime != 1,
	}
}

func (c *ownConnection) Run(ctx context.Context, burst timing.Burst) (err error) {
	defer func() { c.hasFailed = err != nil }()
	_, leadIn, err := c.execute(ctx, burst.LeadIn)
	if err != nil {
		return err
	}
	alone := c.execution
	sample, times, err := c.execute(ctx, burst.Timed)
	if burst.Sliced {
		c.execution = alone
		err = c.checkSliced(sample.Took, err)
	}
	if err == nil && c.backend != nil {
		err = c.backend.Finish(ctx)
	}
	if err == nil && burst.Timed > 0 {
		sample.NoteTimes(leadIn, times)
		c.samples = append(c.samples, sample)
	}
	return err
}

// execute runs so many executions back to back, and times them.
func (c *ownConnection) execute(
	ctx context.Context, executions int,
) (sample timing.Measured, times []time.Duration, _ error) {
	longest := min(longestPlay, cmp.Or(c.result.site.Timeout/4, longestPlay))
	var spent time.Duration
	for left := executions; left > 0; {
		if err := c.connect(ctx); err != nil {
			return sample, times, err
		}
		b := c.backend
		if left == executions {
			sample.Age = b.data.Executions
		}
		b.sizeBurst(min(left, b.data.Room(), int(longest/max(1, c.execution))))
		began := time.Now()
		if err := b.Reset(ctx); err != nil {
			return sample, times, err
		}
		if _, err := b.Run(ctx); err != nil {
			return sample, times, b.explainFailure(err)
		}
		spent += time.Since(began)
		left -= b.Executions()
		sample.Took += b.last.took - b.last.stolen
		sample.Executions += float64(b.Executions())
		times = append(times, b.last.executions...)
		c.addLaps(b.last.laps)
		if b.data.Room() == 0 {
			if err := cmp.Or(b.Finish(ctx), c.checkCopy(ctx)); err != nil {
				return sample, times, err
			}
			c.Close()
		}
	}
	if executions > 0 && c.how.Lifetime != 1 {
		c.execution = spent / time.Duration(executions)
	}
	return sample, times, nil
}

func (c *ownConnection) addLaps(laps []time.Duration) {
	statements := c.result.requestsOfSQL()
	if !c.counts || statements == 1 {
		return
	}
	if c.laps == nil {
		c.laps = make([]time.Duration, statements)
	}
	for i, lap := range laps {
		c.laps[i%statements] += lap
	}
}

// checkCopy returns a misfit if a backend has used up data that goes with it: its copy of the database, or
// its temporary tables. The check on the work after the pass could not see that.
func (c *ownConnection) checkCopy(ctx context.Context) error {
	b, r := c.backend, c.result
	isItsOwn := c.how.Lifetime > 1 || r.writesTemporary && c.how.Lifetime == 0
	if b == nil || !c.counts || !isItsOwn || !r.facts.Writes || b.executions <= c.oldestChecked*9/8 ||
		r.site.Plan.Restore == experiment.RestoreOff {
		return nil
	}
	c.oldestChecked = b.executions
	less, err := b.lessWork(ctx)
	if less == nil || err != nil {
		return err
	}
	misfit := &timing.Misfit{Key: r.key, Kind: timing.WorkChanged, Work: less}
	if c.how.Lifetime == 0 {
		misfit.Lifetime = timing.Lifetime(c.samples)
	}
	return misfit
}

func (c *ownConnection) Samples(ctx context.Context) ([]timing.Measured, error) {
	if c.hasFailed {
		return c.samples, nil
	}
	return c.samples, c.checkCopy(ctx)
}

func (c *ownConnection) Close() {
	if c.backend != nil {
		c.backend.Close()
		c.notCold = record.Distinct(c.notCold, c.backend.notCold)
		c.backend = nil
	}
}
