package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"splab/lab/experiments"
	"splab/lab/internal/cache"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/machine"
	"splab/lab/internal/measure/session"
	"splab/lab/internal/record"
	"splab/lab/internal/server"
)

// Compare runs an experiment, saves the run, and leaves nothing running.
//
// When it fails or ctx ends after some rounds were timed, it returns both the
// error and the run so far, which is saved and marked incomplete. A sampler that
// opts.Profile names and that does not work is such a failure.
func Compare(ctx context.Context, opts Options) (*Run, error) {
	if len(opts.Experiment) == 0 {
		opts.Experiment = []string{defaultExperiment}
	}
	plan, err := loadPlan(ctx, opts)
	if err != nil {
		return nil, err
	}
	c, err := newComparison(plan, opts)
	if err != nil {
		return nil, err
	}
	return c.execute(ctx)
}

// loadPlan returns as soon as ctx ends. The loading itself cannot always be
// stopped, as when it waits to open a pipe, so it is left to end by itself.
func loadPlan(ctx context.Context, opts Options) (*experiment.Plan, error) {
	var plan *experiment.Plan
	loaded := make(chan error, 1)
	go func() {
		var err error
		plan, err = experiment.Load(experiments.Files, opts.Experiment, opts.choices())
		loaded <- err
	}()
	select {
	case err := <-loaded:
		return plan, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// comparison is one run in the making.
type comparison struct {
	opts Options
	plan *experiment.Plan
	run  *Run
	// specs is empty until a server is chosen, if the options name none.
	specs   []server.Spec
	servers []server.Server
	// cells and trials are in the order of run.record.Results.
	cells    []*session.Cell
	trials   []session.Trial
	presence *cache.Presence
	// failures are those that the passes went on after. They fail the run at its end.
	failures []error
	// inputsIn is the directory in which saveInputs has succeeded.
	inputsIn string
	// lastly, if set, runs after the passes, while the servers are still up.
	lastly func(ctx context.Context) error
}

func newComparison(plan *experiment.Plan, opts Options) (*comparison, error) {
	specs, err := opts.check()
	if err != nil {
		return nil, err
	}
	for name := range plan.Settings {
		if err := server.CheckSetting(name); err != nil {
			return nil, err
		}
	}
	c := &comparison{opts: opts, plan: plan, specs: specs, run: &Run{record: &record.Run{
		Format: record.Format, Experiment: plan.Name, Unit: plan.Unit, Title: plan.Title, Notes: plan.Notes,
		PublishedBy: plan.PublishedBy, Focus: plan.Focus, Swept: plan.Swept, ShowCounts: plan.ShowCounts,
		Splab: Version(), Started: time.Now().UTC().Truncate(time.Millisecond), Machine: machine.Describe(),
		Seed:    cmp.Or(opts.Seed, 1+rand.Int64N(1<<31)),
		Timing:  record.Timing{Cache: cmp.Or(opts.Cache, "warm")},
		Results: []record.Result{}, Skipped: []record.Skipped{}, Warnings: []string{},
	}}}
	c.warn(plan.Warnings...)
	return c, nil
}

// execute runs the stages, and whatever happens, cleans up and keeps what was measured.
func (c *comparison) execute(ctx context.Context) (*Run, error) {
	directory, err := claimDir(c.opts.Out, c.run.record)
	if err != nil {
		return nil, err
	}
	c.run.dir = directory.path
	if c.presence, err = cache.Announce(); err == nil {
		defer c.presence.Leave()
		err = c.stages(ctx)
		err = errors.Join(append(c.failures, err)...)
	}
	if ctx.Err() != nil && err != nil {
		err = context.Cause(ctx) // whatever else failed, it failed of that
	}
	if len(c.servers) > 0 {
		c.progress(Progress{Stage: "cleaning up"})
	}
	closeErr := c.closeServers() // first, as on a full disk this makes room
	if c.run.record.Timing.Rounds == 0 {
		directory.release()
		if ctx.Err() == nil {
			err = c.withBuildFailures(err)
		}
		return nil, errors.Join(err, closeErr)
	}
	c.run.record.Complete, c.run.record.Error = err == nil, ""
	if errors.Is(err, context.Canceled) {
		c.run.record.Error = "interrupted"
	} else if err != nil {
		c.run.record.Error = err.Error()
	}
	return c.run, errors.Join(err, closeErr, c.save())
}

func (c *comparison) stages(ctx context.Context) error {
	for _, stage := range []func(context.Context) error{
		c.startServers, c.prepare, c.checkAnswers, c.time, c.profile, c.count, c.lastly,
	} {
		if stage == nil {
			continue
		}
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) progress(p Progress) {
	if c.opts.Progress != nil {
		c.opts.Progress(p)
	}
}

func (c *comparison) notef(format string, args ...any) {
	c.progress(Progress{Note: fmt.Sprintf(format, args...)})
}

// warn adds warnings to the run, each once.
func (c *comparison) warn(warnings ...string) {
	for _, warning := range warnings {
		if warning != "" && !slices.Contains(c.run.record.Warnings, warning) {
			c.run.record.Warnings = append(c.run.record.Warnings, warning)
		}
	}
}
