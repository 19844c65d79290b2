package driver

import (
	"cmp"
	"context"
	"io"
	"slices"

	"splab/lab/internal/analysis"
	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/fault"
	"splab/lab/internal/present/report"
	"splab/lab/internal/record"
)

// ProfileOptions are those of lab.ProfileOptions, which explains them.
type ProfileOptions struct {
	Format string
	Event  string
	By     string
	Under  string
	Color  bool
	Stdin  io.Reader
	Warn   func(warning string)
}

// usualSplits are the values of --by that ask for the report which is given without it.
var usualSplits = []record.Split{"category", "function"}

// view checks the options, before a profile is read.
func (o ProfileOptions) view() (record.View, error) {
	view := record.View{By: record.Split(o.By), Under: o.Under}
	if err := oneOf("--by", view.By, slices.Concat(usualSplits, record.Splits)...); err != nil {
		return view, err
	}
	if view.Under != "" {
		view.By = cmp.Or(view.By, record.ByCall)
	}
	if slices.Contains(usualSplits, view.By) {
		if view.Under != "" {
			return view, fault.Inputf("--by %s splits the whole profile; for what is under %s, use --by call",
				view.By, view.Under)
		}
		view.By = ""
	}
	if view.By == record.ByAllocation && view.Under != "" {
		return view, fault.Inputf("allocations are counted by who asked, and not by whole stack, " +
			"so --under does not go with --by allocation")
	}
	return view, report.CheckProfileFormat(o.Format, view)
}

// Explain writes one profile by category and function, or in another view.
func Explain(ctx context.Context, w io.Writer, name string, opts ProfileOptions) error {
	view, err := opts.view()
	if err != nil {
		return err
	}
	loaded, err := newProfileLoader(opts).load(ctx, name)
	if err != nil {
		return err
	}
	if err := attribute.CheckView(view, loaded.Source); err != nil {
		return err
	}
	inherited := loaded.doubts()
	e := attribute.ExplainBy(loaded.Source, view)
	e.Doubts = e.With(inherited...)
	opts.warn(e.Doubts)
	return report.Explanation(w, opts.Format, e, loaded.Profile, opts.report())
}

// Diff writes how one profile differs from another. Without newName, both are in baseName.
func Diff(ctx context.Context, w io.Writer, baseName, newName string, opts ProfileOptions) error {
	view, err := opts.view()
	if err != nil {
		return err
	}
	base, new, err := newProfileLoader(opts).loadBoth(ctx, baseName, newName)
	if err != nil {
		return err
	}
	if err := attribute.CheckView(view, base.Source, new.Source); err != nil {
		return err
	}
	inherited := slices.Concat(base.doubts(), new.doubts())
	var d record.Diff
	if base.saved != nil && new.saved != nil && base.saved.isAlso(new.saved) {
		d = analysis.Gap(base.saved.Run, base.result, new.result, base.Profile, new.Profile, view)
	} else {
		d = attribute.DiffBy(base.Source, new.Source, nil, view)
	}
	d.Doubts = d.With(inherited...)
	opts.warn(d.Doubts)
	return report.Diff(w, opts.Format, d, base.Profile, new.Profile, opts.report())
}

// doubts are those of a profile's run. One without a run can only be looked at, which notes them in it.
func (p loadedProfile) doubts() []record.Diagnostic {
	if p.saved == nil {
		analysis.WarnOfAssertions(p.Profile)
		return nil
	}
	return analysis.DoubtsAbout(p.saved.Run, p.result)
}

func (o ProfileOptions) report() report.Options {
	return report.Options{Color: o.Color, Advise: o.Warn}
}

func (o ProfileOptions) warn(doubts record.Doubts) {
	if o.Warn == nil || report.ShowsWarnings(o.Format) {
		return
	}
	for _, d := range doubts.Diagnostics {
		o.Warn(d.String())
	}
}
