package driver

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/google/pprof/profile"

	"splab/lab/internal/analysis"
	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/fault"
	"splab/lab/internal/input/ingest"
	"splab/lab/internal/record"
	"splab/lab/internal/record/rundir"
)

// stdinName stands for standard input.
const stdinName = "-"

// loadedProfile is a profile, and the saved run that it is from, if any.
type loadedProfile struct {
	attribute.Source
	saved  *Saved
	result *record.Result
}

// profileLoader reads each text once, as two of its tables may be wanted and it may be a pipe.
type profileLoader struct {
	opts ProfileOptions
	read map[string]ingest.Contents // by path
}

func newProfileLoader(opts ProfileOptions) *profileLoader {
	return &profileLoader{opts: opts, read: map[string]ingest.Contents{}}
}

// load reads RUN:RESULT, or a file or standard input, which may be followed by #N.
func (l *profileLoader) load(ctx context.Context, name string) (loadedProfile, error) {
	if dir, result, ok := rundir.SplitResult(name); ok {
		return loadResult(dir, result, record.Split(l.opts.By))
	}
	return l.loadFile(ctx, parseFileName(name))
}

// loadBoth reads the two sides of a diff. Without a second name, both are in the first.
func (l *profileLoader) loadBoth(
	ctx context.Context, baseName, nextName string,
) (base, next loadedProfile, err error) {
	switch {
	case nextName == "":
		return l.loadPair(ctx, baseName)
	case baseName == stdinName && nextName == stdinName:
		return base, next, fault.Inputf("only one of the two profiles can come from standard input; " +
			"to compare two tables in it, give - once")
	}
	if base, err = l.load(ctx, baseName); err != nil {
		return base, next, err
	}
	next, err = l.load(ctx, nextName)
	return base, next, err
}

// loadPair reads both profiles of a text, and fails if it has another number.
func (l *profileLoader) loadPair(ctx context.Context, name string) (base, next loadedProfile, err error) {
	const giveTwo = "give two profiles, BASE and NEW, or one text that has two tables"
	file := parseFileName(name)
	if _, _, ok := rundir.SplitResult(name); ok || file.suffix != "" {
		return base, next, fault.Inputf("%s is one profile; %s", name, giveTwo)
	}
	contents, err := l.contents(ctx, file)
	switch {
	case err != nil:
		return base, next, err
	case contents.Len() == 1:
		return base, next, fault.Inputf("%s has 1 profile; %s", file, giveTwo)
	case contents.Len() > 2:
		return base, next, fault.Inputf("%s has %d profiles; choose two, as in splab diff %s",
			file, contents.Len(), file.firstTwo())
	}
	if base, err = l.loadFile(ctx, fileName{path: name, suffix: "#1", table: 1}); err != nil {
		return base, next, err
	}
	next, err = l.loadFile(ctx, fileName{path: name, suffix: "#2", table: 2})
	return base, next, err
}

func (l *profileLoader) loadFile(ctx context.Context, file fileName) (loadedProfile, error) {
	loaded := loadedProfile{Source: attribute.Source{Name: file.String() + file.suffix}}
	contents, err := l.contents(ctx, file)
	if err != nil {
		return loaded, err
	}
	if file.suffix == "" {
		loaded.Profile, err = contents.Default()
	} else {
		loaded.Profile, err = contents.Nth(file.table)
	}
	if err != nil {
		return loaded, fault.Inputf("%s: %w", loaded.Name, err)
	}
	return loaded, nil
}

func (l *profileLoader) contents(ctx context.Context, file fileName) (ingest.Contents, error) {
	contents, ok := l.read[file.path]
	if ok {
		return contents, nil
	}
	var err error
	if file.path == stdinName {
		stdin := l.opts.Stdin
		if stdin == nil {
			stdin = os.Stdin
		}
		in := interruptibleReader(ctx, stdin)
		defer in.Close() //nolint:errcheck // cannot fail
		contents, err = ingest.Read(ctx, in, l.opts.Event)
	} else {
		contents, err = ingest.ReadFile(ctx, file.path, l.opts.Event)
	}
	pathErr, ofPath := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil:
		l.read[file.path] = contents
		return contents, nil
	case ctx.Err() != nil:
		return contents, context.Cause(ctx)
	case !ofPath || pathErr.Path != file.path:
		return contents, fault.Inputf("%s: %w", file, err)
	case errors.Is(err, fs.ErrNotExist):
		return contents, fault.Inputf("%s: no such file or saved run; give a profile's file, "+
			"- for standard input, or RUN:RESULT, where RUN is a directory that `splab compare` wrote", file)
	}
	return contents, fault.Inputf("%s: %w", file, pathErr.Err)
}

// fileName is FILE or FILE#N.
type fileName struct {
	path   string
	suffix string // "#N", or empty
	table  int    // N
}

var tableSuffix = regexp.MustCompile(`^(.+)(#(\d{1,9}))$`)

// parseFileName prefers a file that has the whole name.
func parseFileName(name string) fileName {
	m := tableSuffix.FindStringSubmatch(name)
	if _, err := os.Stat(name); m == nil || err == nil {
		return fileName{path: name}
	}
	table, _ := strconv.Atoi(m[3]) // the pattern allows no failure
	return fileName{path: m[1], suffix: m[2], table: table}
}

// String names the file without its table.
func (f fileName) String() string {
	if f.path == stdinName {
		return "standard input"
	}
	return f.path
}

// firstTwo is the arguments that choose the file's first two tables.
func (f fileName) firstTwo() string {
	if f.path == stdinName {
		return "-- -#1 -#2"
	}
	return f.path + "#1 " + f.path + "#2"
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
