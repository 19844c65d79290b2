package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/fault"
	"splab/lab/internal/input/ingest"
	"splab/lab/internal/present/report"
	"splab/lab/internal/record"
)

// ProfileOptions adjust Explain and Diff. The zero value writes plain text.
type ProfileOptions struct {
	// Format is one of ProfileFormats.
	Format string
	// Event chooses among the events of a file that has several, such as "cycles".
	Event string
	// Color allows ANSI colours.
	Color bool
	// Stdin is read for the profile named "-". Nil means os.Stdin.
	Stdin io.Reader
	// Warn, if not nil, is told of each doubt when the format has no place for them.
	Warn func(warning string)
}

// ProfileFormats lists the formats of Explain and Diff.
func ProfileFormats() []string { return slices.Clone(report.ProfileFormats) }

func (o ProfileOptions) check() error {
	if o.Format != "" && !slices.Contains(report.ProfileFormats, o.Format) {
		return fault.Inputf("unknown format %q; %s", o.Format, fault.Suggest(o.Format, report.ProfileFormats))
	}
	return nil
}

func (o ProfileOptions) warn(warnings []string) {
	if o.Warn != nil && slices.Contains([]string{"csv", "pprof", "folded"}, o.Format) {
		for _, warning := range warnings {
			o.Warn(warning)
		}
	}
}

// loadedProfile is a profile, and the saved run that it is from, if any.
type loadedProfile struct {
	attribute.Side
	runDir string
	result *record.Result
}

// loadProfile reads a file, "-", or RUN:RESULT.
func loadProfile(ctx context.Context, name string, opts ProfileOptions) (loadedProfile, error) {
	if dir, result, ok := splitRunResult(name); ok {
		loaded, err := loadResult(dir, result)
		return loaded, fault.Input(err)
	}
	loaded := loadedProfile{Side: attribute.Side{Name: name}}
	var err error
	if name == "-" {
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
	var pathErr *fs.PathError
	switch {
	case err == nil:
		return loaded, nil
	case ctx.Err() != nil:
		return loaded, context.Cause(ctx)
	case !errors.As(err, &pathErr) || pathErr.Path != name:
		return loaded, fault.Inputf("%s: %w", loaded.Name, err)
	case errors.Is(err, fs.ErrNotExist):
		return loaded, fault.Inputf("%s: no such file or saved run; give a profile's file, - for standard input, "+
			"or RUN:RESULT, where RUN is a directory that `splab compare` wrote", name)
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

// splitRunResult tries every colon, as directories and results can both have them.
// A file of that very name comes first. An empty dir is the newest run.
func splitRunResult(name string) (dir, result string, ok bool) {
	for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], ':') {
		if dir = name[:end]; filepath.Base(dir) == record.FileName {
			dir = filepath.Dir(dir)
		}
		if _, err := os.Stat(filepath.Join(dir, record.FileName)); err == nil {
			return dir, strings.TrimPrefix(name[end:], ":"), name != "-"
		}
		if _, err := os.Stat(name[:end]); err == nil && end == len(name) {
			return "", "", false
		}
	}
	result, ok = strings.CutPrefix(name, ":")
	return "", result, ok
}

func loadResult(dir, name string) (loadedProfile, error) {
	saved, err := Open(dir)
	if err != nil {
		return loadedProfile{}, err
	}
	dir, run := saved.dir, saved.record
	var names []string
	for _, result := range run.Results {
		names = append(names, result.Name)
	}
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	result := run.Result(name)
	switch {
	case len(names) == 0:
		return loadedProfile{}, fmt.Errorf("the run %s has no results", dir)
	case name == "":
		return loadedProfile{}, fmt.Errorf("%s is a whole run; name one result, as in %[1]s:%s (choose from %s)", dir, names[0], strings.Join(names, ", "))
	case result == nil:
		return loadedProfile{}, fmt.Errorf("the run %s has no result %q; %s", dir, name, fault.Suggest(name, names))
	}
	p, err := record.LoadProfile(dir, result)
	side := attribute.Side{Name: filepath.Clean(dir) + ":" + name, Profile: p, NsPerUnit: result.NsPerUnit, Unit: run.Unit}
	return loadedProfile{side, dir, result}, err
}
