// Package driver joins the stages into splab's commands. It decides only their order,
// and what is saved when one fails. Package lab is its public face.
package driver

import (
	"context"
	"errors"
	"slices"
	"time"

	"splab/lab/experiments"
	"splab/lab/internal/analysis"
	"splab/lab/internal/cache"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/measure/session"
	"splab/lab/internal/measure/timing"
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
	builds, leave, err := pinBuilds(ctx, plan, opts)
	if err != nil {
		return nil, err
	}
	defer leave()
	if opts.revisions, err = build.PinExtensions(ctx, opts.Extensions); err != nil {
		return nil, err
	}
	return runPlan(ctx, plan, builds, opts)
}

// runPlan cleans up and keeps what was measured, whatever happens.
func runPlan(
	ctx context.Context, plan *experiment.Plan, builds []*build.Build, opts Options,
) (*Saved, error) {
	out, err := newRecorder(plan, opts)
	if err != nil {
		return nil, err
	}
	defer out.close()
	var seen record.Observed
	s, err := session.Start(ctx, plan, builds, opts.session(plan, out.header.Seed))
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

// counting is how much the counting pass takes.
type counting int

const (
	countNothing counting = iota
	countMemory
	countAll
)

// countingFor spares an experiment that asks only about memory the other meters, which take longer.
func countingFor(plan *experiment.Plan, opts Options) counting {
	isOther := func(c record.Count) bool { return !c.IsOfMemory() }
	switch {
	case !opts.Counts && !plan.Counts:
		return countNothing
	case opts.Counts || len(plan.ShowCounts) == 0 || slices.ContainsFunc(plan.ShowCounts, isOther):
		return countAll
	}
	return countMemory
}

// observe runs the passes. It returns what they saw even with an error.
func observe(
	ctx context.Context, s *session.Session, out *recorder, count counting,
) (seen record.Observed, err error) {
	if seen.Setup, seen.Before, err = s.Prepare(ctx); err != nil {
		return seen, err
	}
	if err := analysis.RequireAnswers(out.analyze(seen).Keys(), out.rules, seen.Before); err != nil {
		return seen, err
	}
	if seen, err = timeSteadily(ctx, s, out, seen); err != nil {
		return seen, err
	}
	// A result that cannot be profiled can still be counted.
	var countErr error
	seen.Profiles, err = s.Profile(ctx, analysis.ProfileNeeds(out.analyze(seen)))
	out.checkpoint(seen)
	if count != countNothing && ctx.Err() == nil {
		seen.Counts, countErr = s.Count(ctx, count == countMemory)
	}
	return seen, errors.Join(err, countErr, context.Cause(ctx))
}

// timeSteadily times, and does so again with fresh data if the work has changed by the end.
func timeSteadily(
	ctx context.Context, s *session.Session, out *recorder, seen record.Observed,
) (_ record.Observed, err error) {
	for again := true; again && err == nil; {
		seen.After = nil
		if seen.Timings, err = s.Time(ctx, watch(out, seen)); err != nil {
			break
		}
		out.checkpoint(seen)
		if !worthRechecking(seen.Timings.Timing) {
			break
		}
		if seen.After, err = s.Check(ctx); err == nil {
			again, err = s.Restore(ctx, seen.After)
		}
	}
	return seen, err
}

// watch saves the timing pass as it goes, and stops it once it is precise enough.
func watch(out *recorder, seen record.Observed) timing.Watch {
	with := func(timings record.Timings) record.Observed {
		seen.Timings = timings
		return seen
	}
	w := timing.Watch{
		Contrasts:  out.analyze(with(record.Timings{})).Contrasts(),
		Checkpoint: func(timings record.Timings) { out.checkpoint(with(timings)) },
	}
	if out.rules.Precision > 0 {
		w.Imprecise = func(timings record.Timings) []record.Key {
			return analysis.Imprecise(out.analyze(with(timings)), out.rules.Precision)
		}
	}
	return w
}

// worthRechecking is false for long samples, as a check takes one more round.
func worthRechecking(t record.Timing) bool {
	const longestRound = 2 // seconds
	return t.Seconds/float64(t.Rounds) <= longestRound
}

// loadPlan returns as soon as ctx ends. The loading itself cannot always be
// stopped, as when it waits to open a pipe, so it is left to end by itself.
func loadPlan(ctx context.Context, opts Options) (*experiment.Plan, error) {
	var plan *experiment.Plan
	loaded := make(chan error, 1)
	go func() {
		var err error
		plan, err = experiment.Load(experiments.Files, opts.Experiment, opts.Choices)
		loaded <- err
	}()
	select {
	case err := <-loaded:
		return plan, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// pinBuilds checks the options and pins the builds that they name. Until leave is
// called, `splab clean` keeps off the cache that those are in. leave then trims that cache.
func pinBuilds(ctx context.Context, plan *experiment.Plan, opts Options) ([]*build.Build, func(), error) {
	specs, err := opts.check(plan)
	if err != nil {
		return nil, nil, err
	}
	presence, err := cache.AnnounceIdle()
	if err != nil {
		return nil, nil, err
	}
	began := time.Now()
	builds, err := build.Pin(ctx, specs, opts.Progress.Stage)
	if err != nil {
		presence.Leave()
		return nil, nil, err
	}
	leave := func() {
		presence.Leave()
		if slices.ContainsFunc(specs, isSource) || len(opts.Extensions) > 0 {
			evictBuilds(began, opts.Progress)
		}
	}
	return builds, leave, nil
}

// evictBuilds leaves the work to a later run if another splab may be using the cache.
func evictBuilds(inUseSince time.Time, news progress.Func) {
	_, err := cache.Alone(func() error {
		return errors.Join(build.Evict(build.SourceBytes, inUseSince),
			build.EvictExtensions(build.ExtensionBytes, inUseSince))
	})
	if err != nil {
		news.Notef("Old builds could not be removed from the cache: %v", err)
	}
}
