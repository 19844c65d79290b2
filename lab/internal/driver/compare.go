// Package driver joins the stages into splab's commands. It decides only their order,
// and what is saved when one fails. Package lab is its public face.
package driver

import (
	"context"
	"errors"
	"slices"
	"time"

	"splab/lab/experiments"
	"splab/lab/internal/cache"
	"splab/lab/internal/fault"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/measure/session"
	"splab/lab/internal/progress"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
)

// Compare runs an experiment and saves the run. It returns the run, if any rounds
// were timed, even with an error.
func Compare(ctx context.Context, opts Options) (*Saved, error) {
	plan, err := loadPlan(ctx, opts)
	if err != nil {
		return nil, err
	}
	return comparePlan(ctx, plan, opts)
}

func comparePlan(ctx context.Context, plan *experiment.Plan, opts Options) (*Saved, error) {
	builds, leave, err := pinBuilds(ctx, plan, &opts)
	if err != nil {
		return nil, err
	}
	defer leave()
	return runPlan(ctx, plan, builds, opts)
}

// runPlan cleans up and keeps what was measured, whatever happens.
func runPlan(
	ctx context.Context, plan *experiment.Plan, builds []*build.Build, opts Options,
) (*Saved, error) {
	if plan.Survey && !opts.comparesBuilds() {
		opts.news().Notef("With one server, %s only times and profiles each workload. "+
			"To find what a patch slows down, give two --pg.", plan.Name)
	}
	out, err := newRecorder(plan, opts)
	if err != nil {
		return nil, err
	}
	defer out.close()
	var seen record.Observed
	how := opts.session(plan, out.header.Seed)
	how.Progress = out.tell
	s, err := session.Start(ctx, plan, builds, how)
	if err == nil {
		out.noteBuilds(s.Builds())
		seen, err = observe(ctx, s, out, countingFor(plan, opts))
	}
	if err != nil && seen.Timings.Timing.Rounds == 0 {
		for _, srv := range s.Servers() {
			err = cluster.WithExtensionFailures(srv, err)
		}
	}
	closeErr := s.Close() // before saving, as on a full disk this makes room
	saved, err := out.finish(ctx, seen, err)
	return saved, errors.Join(err, closeErr)
}

func loadPlan(ctx context.Context, opts Options) (*experiment.Plan, error) {
	if opts.Shard != "" {
		return nil, fault.Inputf("--shard is for a comparison of several experiments")
	}
	return load(ctx, func() (*experiment.Plan, error) {
		return experiment.Load(experiments.Files, opts.Experiment, opts.Options)
	})
}

// load returns as soon as ctx ends. The reading itself cannot always be
// stopped, as when it waits to open a pipe, so it is left to end by itself.
func load[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var value, none T
	loaded := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		loaded <- err
	}()
	select {
	case err := <-loaded:
		return value, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

// pinBuilds checks the options and pins the builds that they name, and in opts the extensions. Until
// leave is called, `splab clean` keeps off the cache that those are in. leave then trims that cache.
func pinBuilds(ctx context.Context, plan *experiment.Plan, opts *Options) ([]*build.Build, func(), error) {
	specs, err := opts.check(plan)
	if err != nil {
		return nil, nil, err
	}
	presence, err := cache.AnnounceIdle()
	if err != nil {
		return nil, nil, err
	}
	began := time.Now()
	builds, err := build.Pin(ctx, specs, opts.news().Stage)
	if err == nil {
		opts.revisions, err = build.PinExtensions(ctx, opts.Extensions)
	}
	if err != nil {
		presence.Leave()
		return nil, nil, err
	}
	leave := func() {
		presence.Leave()
		if hasSource := slices.ContainsFunc(specs, isSource); hasSource || len(opts.Extensions) > 0 {
			evictBuilds(hasSource, began, opts.Progress)
		}
	}
	return builds, leave, nil
}

// evictBuilds leaves the work to a later run if another splab may be using the cache.
func evictBuilds(hasSource bool, inUseSince time.Time, news progress.Func) {
	_, err := cache.Alone(func() error {
		err := build.EvictExtensions(build.ExtensionBytes, inUseSince)
		if hasSource {
			err = errors.Join(err, build.Evict(build.SourceBytes, inUseSince))
		}
		return err
	})
	if err != nil {
		news.Notef("Old builds could not be removed from the cache: %v", err)
	}
}
