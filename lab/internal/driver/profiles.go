package driver

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/pprof/profile"

	"splab/lab/internal/analysis"
	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/fault"
	"splab/lab/internal/input/ingest"
	"splab/lab/internal/present/report"
	"splab/lab/internal/record"
	"splab/lab/internal/record/rundir"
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

// stdinName stands for standard input.
const stdinName = "-"

// view checks the options, before a profile is read.
func (o ProfileOptions) view() (record.View, error) {
	view := record.View{By: record.Split(o.By), Under: o.Under}
	if view.Under != "" {
		view.By = cmp.Or(view.By, record.ByCall)
	}
	if err := oneOf("--by", view.By, record.Splits...); err != nil {
		return view, err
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
	loaded, err := loadProfile(ctx, name, opts)
	if err != nil {
		return err
	}
	if err := attribute.CheckView(view, loaded.Source); err != nil {
		return err
	}
	e := attribute.ExplainBy(loaded.Source, view)
	opts.warn(e.Doubts)
	return report.Explanation(w, opts.Format, e, loaded.Profile, report.Options{Color: opts.Color})
}

// Diff writes how one profile differs from another.
func Diff(ctx context.Context, w io.Writer, baseName, newName string, opts ProfileOptions) error {
	view, err := opts.view()
	if err != nil {
		return err
	}
	if baseName == stdinName && newName == stdinName {
		return fault.Inputf("only one of the two profiles can come from standard input")
	}
	base, err := loadProfile(ctx, baseName, opts)
	if err != nil {
		return err
	}
	new, err := loadProfile(ctx, newName, opts)
	if err != nil {
		return err
	}
	if err := attribute.CheckView(view, base.Source, new.Source); err != nil {
		return err
	}
	var d record.Diff
	if base.saved != nil && new.saved != nil && base.saved.isAlso(new.saved) {
		d = analysis.Gap(base.saved.Run, base.result, new.result, base.Profile, new.Profile, view)
	} else {
		d = attribute.DiffBy(base.Source, new.Source, nil, view)
	}
	opts.warn(d.Doubts)
	return report.Diff(w, opts.Format, d, base.Profile, new.Profile, report.Options{Color: opts.Color})
}

func (o ProfileOptions) warn(doubts record.Doubts) {
	if o.Warn == nil || report.ShowsWarnings(o.Format) {
		return
	}
	for _, d := range doubts.Diagnostics {
		o.Warn(d.String())
	}
}

// loadedProfile is a profile, and the saved run that it is from, if any.
type loadedProfile struct {
	attribute.Source
	saved  *Saved
	result *record.Result
}

// loadProfile reads a file, standard input, or RUN:RESULT.
func loadProfile(ctx context.Context, name string, opts ProfileOptions) (loadedProfile, error) {
	if dir, result, ok := rundir.SplitResult(name); ok {
		return loadResult(dir, result, record.Split(opts.By))
	}
	loaded := loadedProfile{Source: attribute.Source{Name: name}}
	var err error
	if name == stdinName {
		loaded.Name = "standard input"
		if opts.Stdin == nil {
			opts.Stdin = os.Stdin
		}
		in := interruptibleReader(ctx, opts.Stdin)
		defer in.Close() //nolint:errcheck // cannot fail
		loaded.Profile, err = ingest.Read(ctx, in, opts.Event)
	} else {
		loaded.Profile, err = ingest.ReadFile(ctx, name, opts.Event)
	}
	pathErr, ofPath := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil:
		return loaded, nil
	case ctx.Err() != nil:
		return loaded, context.Cause(ctx)
	case !ofPath || pathErr.Path != name:
		return loaded, fault.Inputf("%s: %w", loaded.Name, err)
	case errors.Is(err, fs.ErrNotExist):
		return loaded, fault.Inputf("%s: no such file or saved run; give a profile's file, "+
			"- for standard input, or RUN:RESULT, where RUN is a directory that `splab compare` wrote", name)
	}
	return loaded, fault.Inputf("%s: %w", name, pathErr.Err)
}

// interruptibleReader lets ctx end a read that waits on a terminal or a silent pipe.
func interruptibleReader(ctx context.Context, r io.Reader) io.ReadCloser {
	out, in := io.Pipe()
	stop := context.AfterFunc(ctx, func() { in.CloseWithError(context.Cause(ctx)) })
	go func() {
		_, err := io.Copy(in, r)
		in.CloseWithError(err)
		stop()
	}()
	return out
}

func loadResult(dir, name string, by record.Split) (loadedProfile, error) {
	saved, err := Open(dir)
	if err != nil {
		return loadedProfile{}, err
	}
	result, err := saved.result(name)
	if err != nil {
		return loadedProfile{}, err
	}
	p := &profile.Profile{} // counts need none
	if by != record.ByAllocation || result.Profile != "" {
		p, err = saved.Profile(result)
	}
	source := analysis.SourceOf(saved.Run, result, p)
	source.Name = filepath.Clean(saved.Dir) + ":" + result.Name
	return loadedProfile{Source: source, saved: saved, result: result}, err
}
