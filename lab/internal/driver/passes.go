package driver

import (
	"context"
	"errors"
	"slices"

	"splab/lab/internal/analysis"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/measure/session"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/record"
)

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
	case opts.uncounted, !opts.Counts && !plan.Counts:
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
	if seen.Setup, seen.Checks, err = s.Prepare(ctx); err != nil {
		return seen, err
	}
	if err := analysis.RequireAnswers(out.analyze(seen), out.rules); err != nil {
		return seen, err
	}
	out.tabulate(seen)
	whole := s
	if out.rules.Survey && out.opts.comparesBuilds() {
		seen, err = timeSurvey(ctx, s, out, seen)
		s = s.Explaining(analysis.Changed(out.analyze(seen)))
	} else {
		seen, err = timeResults(ctx, s, out, seen)
	}
	if err != nil {
		return seen, err
	}
	out.noteScript(whole.Script(ctx)) // only now is it known which results need fresh data
	// A result that cannot be profiled can still be counted.
	var countErr error
	out.tabulate(seen)
	timed := out.analyze(seen)
	needs := session.Needs{Shares: analysis.ProfileShares(timed)}
	if out.opts.settles() && !out.opts.wholeProfiles {
		needs.Stacks = analysis.StacksWanted(timed)
	}
	seen.Profiles, err = s.Profile(ctx, needs)
	if count != countNothing && ctx.Err() == nil {
		out.checkpoint(seen)
		seen.Counts, countErr = s.Count(ctx, count == countMemory)
	}
	return seen, errors.Join(err, countErr, context.Cause(ctx))
}

// timeSurvey screens every result, and then times the suspects afresh.
func timeSurvey(
	ctx context.Context, s *session.Session, out *recorder, seen record.Observed,
) (_ record.Observed, err error) {
	if seen, err = timeResults(ctx, s.Screening(), out, seen); err != nil {
		return seen, err
	}
	suspects := analysis.Suspects(out.analyze(seen))
	if len(suspects) == 0 {
		return seen, nil
	}
	w := watch(out, func(fresh record.Timings) record.Observed {
		sofar := seen
		sofar.Confirmation = fresh
		return sofar
	})
	w.Contrasts = slices.DeleteFunc(w.Contrasts, func(c record.Contrast) bool {
		return !slices.Contains(suspects, c.New)
	})
	seen.Confirmation, err = s.Confirming(suspects).Time(ctx, w)
	out.checkpoint(seen)
	return seen, err
}

// timeResults is the timing pass.
func timeResults(
	ctx context.Context, s *session.Session, out *recorder, seen record.Observed,
) (_ record.Observed, err error) {
	with := func(timings record.Timings) record.Observed {
		sofar := seen
		sofar.Timings = timings
		return sofar
	}
	if seen.Timings, err = s.Time(ctx, watch(out, with)); err != nil {
		return seen, err
	}
	out.checkpoint(seen)
	return seen, nil
}

// watch saves the timing pass as it goes, stops it at its goal, and prolongs it for the gate. with puts its
// timings among what else has been observed.
func watch(out *recorder, with func(record.Timings) record.Observed) timing.Watch {
	asking := func(list func(*record.Run) []record.Key) func(record.Timings) []record.Key {
		return func(timings record.Timings) []record.Key { return list(out.analyze(with(timings))) }
	}
	w := timing.Watch{
		Contrasts:  out.analyze(with(record.Timings{})).Contrasts(),
		Checkpoint: func(timings record.Timings) { out.checkpoint(with(timings)) },
		AfterBlock: func(timings record.Timings) { out.tabulate(with(timings)) },
	}
	undecided := func(*record.Run) []record.Key { return nil }
	if limit := out.opts.FailIfSlower; limit != nil {
		undecided = func(run *record.Run) []record.Key { return analysis.UndecidedByGate(run, *limit) }
		w.Undecided = asking(undecided)
	}
	switch {
	case out.opts.undecided != nil:
		w.Goal = timing.Precision{Imprecise: asking(out.opts.undecided)}
	case out.rules.Precision > 0:
		w.Goal = timing.Precision{Imprecise: asking(func(run *record.Run) []record.Key {
			return analysis.Imprecise(run, out.rules.Precision)
		})}
	case out.opts.settles():
		w.Goal = timing.Settling{Unsettled: asking(func(run *record.Run) []record.Key {
			keys := append(analysis.Unsettled(run), undecided(run)...)
			if out.opts.unsettled != nil {
				keys = append(keys, out.opts.unsettled(run)...)
			}
			return keys
		})}
	}
	return w
}
