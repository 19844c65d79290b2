package session

import (
	"context"
	"slices"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/measure/dataset"
	"splab/lab/internal/measure/outcome"
	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// This file compares each result's outcome with its baseline's, once all the trials are done.

// comparesOutcomes is false if outcomes may differ, as those of a sweep's points may, or if no result can
// have a baseline.
func (s *Session) comparesOutcomes() bool {
	return s.plan.Answers != experiment.MayDiffer &&
		(len(s.servers) > 1 || !s.plan.Survey && len(s.plan.VariantNames()) > 1)
}

// compareOutcomes gives each result's first check its answer and its agreement.
func (s *Session) compareOutcomes(ctx context.Context) error {
	sides := map[record.Key]*outcome.Result{}
	for _, r := range s.results {
		if r.outcome == nil {
			continue
		}
		if err := r.addAnswers(ctx, r.outcome, s.opts.Seed, outcome.Request{}); err != nil {
			return err
		}
		r.first.Answer = r.outcome.Summary()
		sides[r.key] = s.side(r)
	}
	if !s.comparesOutcomes() {
		return nil
	}
	comparer := &outcome.Comparer{
		Tolerance: s.plan.Tolerance, Ignore: s.plan.Ignore, Patience: s.opts.Budget,
		Scratch: func(ctx context.Context) (*wire.Conn, error) {
			name, err := s.sites[0].Create(ctx, record.Locale{}) // dropUnneeded drops it
			if err != nil {
				return nil, err
			}
			return s.sites[0].Server.Connect(ctx, name)
		},
	}
	defer comparer.Close()
	for _, c := range s.grouping().Contrasts(s.keys(), s.plan.Baseline) {
		base, r := s.result(c.Base), s.result(c.New)
		if sides[c.Base] == nil || sides[c.New] == nil {
			r.first.Agreement = &record.Agreement{}
			r.first.Agreement.Omit(record.PgbenchScript)
			continue
		}
		agreement, err := comparer.Compare(ctx, sides[c.Base], sides[c.New], comparesData(base, r))
		if err == nil && agreement.Differences != nil && base.data != r.data {
			agreement, err = s.compareFromSameRows(ctx, comparer, base, r, agreement)
		}
		if err != nil {
			return err
		}
		if writesOtherAmount(base, r) {
			agreement.Omit(record.OtherUnits)
		}
		r.first.Agreement = agreement
	}
	return nil
}

// comparesData is false if the user's own check takes the place of that, or if the data must differ.
func comparesData(base, r *result) bool {
	return len(base.Check)+len(r.Check) == 0 && !writesOtherAmount(base, r)
}

// writesOtherAmount reports whether there is data to compare, and one side does more work in an execution.
func writesOtherAmount(base, r *result) bool {
	return base.Units != r.Units && len(base.outcome.Tables)+len(r.outcome.Tables) > 0
}

func (s *Session) side(r *result) *outcome.Result {
	again := func(ctx context.Context, request outcome.Request) (*outcome.Outcome, error) {
		return r.takeOutcome(ctx, s.opts.Seed, request)
	}
	return &outcome.Result{Key: r.key, First: r.outcome, Again: again}
}

// compareFromSameRows follows the finding that two results differ whose set-ups have run apart. If those
// have not made the same rows, it compares the results again with the baseline's rows on both sides.
func (s *Session) compareFromSameRows(
	ctx context.Context, comparer *outcome.Comparer, base, r *result, found *record.Agreement,
) (_ *record.Agreement, err error) {
	sameScript := base.site != r.site
	var unlike []outcome.SetupTable
	err = onBoth(ctx, base, r, func(inBase, inNew *wire.Conn) (err error) {
		unlike, err = outcome.UnlikeTables(ctx, inBase, inNew, func(table string) bool {
			return sameScript || s.isWrittenByEarlierPart(table, base, r)
		})
		return err
	})
	twin := *r
	if sameScript { // Its variables may have values from the data.
		twin.Scripts = base.Scripts
	}
	written := func(r *result) string { return slices.Concat(r.Reset, r.SQL, r.Check).String() }
	if wire.IsRefusal(err) || err == nil && unlike == nil && written(&twin) == written(r) {
		return found, nil
	} else if err != nil {
		return nil, err
	}
	copied, err := r.site.LeaseCopy(ctx, r.data, "", 1)
	if err != nil {
		return nil, err
	}
	defer copied.End()
	twin.data = copied.Database
	err = onBoth(ctx, base, &twin, func(from, to *wire.Conn) error {
		return outcome.CopyTables(ctx, from, to, unlike)
	})
	if err == nil {
		twin.outcome, err = twin.takeOutcome(ctx, s.opts.Seed, outcome.Request{})
	}
	agreement, reason := &record.Agreement{}, record.SetupsVary
	switch {
	case err == nil:
		agreement, err = comparer.Compare(ctx, s.side(base), s.side(&twin), comparesData(base, r))
	case wire.IsRefusal(err):
		reason, err = record.UnlikeSetups, nil
		agreement.Omit(reason) // It may have no table to name, if only a variable differs.
	}
	if err != nil {
		return nil, err
	}
	for _, table := range unlike {
		agreement.Omit(reason, table.Name)
	}
	return agreement, nil
}

// isWrittenByEarlierPart reports whether one of two results may begin with what a timed part has written to a
// table. Each timed part of a file comes after the earlier ones, as in psql.
func (s *Session) isWrittenByEarlierPart(table string, base, r *result) bool {
	isTimed := func(step *experiment.Step) bool { return step.IsTimed }
	writes := func(member *result) bool {
		return member.outcome != nil && member.outcome.Tables[table] != nil
	}
	return slices.ContainsFunc(slices.Concat(base.Setup, r.Setup), isTimed) &&
		slices.ContainsFunc(s.groupOf(r), writes)
}

// idleIgnores finds the values of --ignore that left nothing out, which may be misspelt.
func (s *Session) idleIgnores() []record.Diagnostic {
	var outcomes []*outcome.Outcome
	for _, r := range s.results {
		if r.outcome != nil {
			outcomes = append(outcomes, r.outcome)
		}
	}
	unused := outcome.Ignore(s.plan.Ignore).Unused(outcomes)
	if len(unused) == 0 || !s.comparesOutcomes() {
		return nil
	}
	return []record.Diagnostic{{
		Code: record.IdleIgnore,
		Text: "--ignore names what no answer and no written table has: " + record.Some(unused, ", "),
		Fix:  "check the spelling, and give a column of an answer without a table",
	}}
}

// onBoth connects to the data of two results.
func onBoth(ctx context.Context, a, b *result, work func(inA, inB *wire.Conn) error) error {
	_, err := dataset.On(ctx, a.site.Store, a.data.Name, func(inA *wire.Conn) (struct{}, error) {
		return dataset.On(ctx, b.site.Store, b.data.Name, func(inB *wire.Conn) (struct{}, error) {
			return struct{}{}, work(inA, inB)
		})
	})
	return err
}
