package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"splab/lab/internal/process"

	"github.com/gofrs/flock"
)

var errCompile = errors.New("does not build")

// Failed reports whether an error is that of a source tree or an extension that does not compile.
func Failed(err error) bool {
	_, ofExtension := errors.AsType[*ExtensionError](err)
	return ofExtension || errors.Is(err, errCompile) || errors.Is(err, errNoMakefile)
}

// buildDir is a directory in the cache where trees that configure alike are built
// in turn. Each reuses the objects of the one before, which makes a patch quick
// to build, and fair: it differs from its baseline in no path, flag or object
// that the patch did not touch.
type buildDir struct {
	dir    string
	log    string
	name   string // the user's name for the tree
	tools  buildTools
	status Status

	killed bool // make was ended before it could remove half-written files
}

func (d *buildDir) path(parts ...string) string {
	return filepath.Join(d.dir, filepath.Join(parts...))
}

func (d *buildDir) has(name string) bool {
	_, err := os.Stat(d.path(name))
	return err == nil
}

// build installs tree in the empty directory prefix.
func (d *buildDir) build(ctx context.Context, tree sourceTree, prefix string) error {
	lock := flock.New(d.dir + ".lock")
	if free, err := lock.TryLock(); err != nil {
		return err
	} else if !free {
		d.status(d.name + " waits for another build")
		if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	defer func() { _ = lock.Unlock() }()

	// A build that fails or is interrupted can be taken up again. After a crash,
	// any file may be half written and yet look new.
	if d.has("busy") {
		if err := os.RemoveAll(d.dir); err != nil {
			return err
		}
	}
	if err := (sourceFile{}).write(d.path("busy")); err != nil {
		return err
	}
	edited, err := d.sync(tree)
	if err != nil {
		return err
	}
	err = d.compile(ctx, tree, edited)
	if !d.killed {
		err = errors.Join(err, os.Remove(d.path("busy")))
	}
	if err != nil {
		return err
	}
	// PostgreSQL finds its files relative to its programs, so a copy works.
	return hardLink(d.path(stageDir), prefix, func(name string) bool { return name != stageFile })
}

// compile brings the stage up to date. edited has the sources that have changed since make last ran.
func (d *buildDir) compile(ctx context.Context, tree sourceTree, edited []string) error {
	log, err := os.Create(d.log)
	if err != nil {
		return err
	}
	defer log.Close() //nolint:errcheck // a failed write has already failed the build
	if !d.has("configured") {
		d.status("configuring " + d.name + " (the first build of a tree takes some minutes)")
		args := append(append([]string{"./configure"}, d.tools.configure...), "--prefix="+d.path(stageDir))
		if err := d.run(ctx, log, "sh", args...); err != nil {
			return err
		}
		if err := os.WriteFile(d.path("configured"), nil, 0o644); err != nil {
			return err
		}
	}
	// PostgreSQL's makefiles all include this file. A tree that has its own keeps it.
	if custom := "tree/src/Makefile.custom"; !d.has(custom) {
		if err := os.WriteFile(d.path(custom), []byte(noVersionControl), 0o644); err != nil {
			return err
		}
	}
	d.status("building " + d.name)
	out := io.MultiWriter(log, &compileCounter{dir: d, told: time.Now()})
	if !slices.ContainsFunc(edited, func(name string) bool { return filepath.Ext(name) != ".c" }) {
		if err := d.make(ctx, out, "all"); err != nil {
			return err
		}
		if isDone, err := d.restage(); isDone || err != nil {
			return err
		}
	}
	if err := d.forgetLinks(tree); err != nil {
		return err
	}
	if err := d.make(ctx, out, "all"); err != nil {
		return err
	}
	return d.stage(ctx, out)
}

// noVersionControl cancels make's own rules for RCS and SCCS. Trying them for every
// source and header is a third of the time that make takes to find nothing to do.
const noVersionControl = "%:: %,v\n%:: RCS/%,v\n%:: RCS/%\n%:: s.%\n%:: SCCS/s.%\n"

// make reaches a goal for the server, and then for contrib.
func (d *buildDir) make(ctx context.Context, out io.Writer, goal string) error {
	for _, dir := range []string{".", "contrib"} {
		// With this rpath, each copy of the installation loads its own libpq.
		err := d.run(ctx, out, "make", "-j"+strconv.Itoa(runtime.NumCPU()), "rpathdir=$$ORIGIN/../lib", "-C",
			dir, goal)
		if err != nil {
			return err
		}
	}
	return nil
}

// run runs one step of the build. out must lead to the log.
func (d *buildDir) run(ctx context.Context, out io.Writer, program string, args ...string) error {
	cmd := process.Command(ctx, program, args...)
	cmd.Dir = d.path("tree")
	cmd.Env = d.tools.env
	// Through a pipe, so that the build ends at its next line if splab is killed.
	piped := struct{ io.Writer }{out}
	cmd.Stdout = piped
	cmd.Stderr = piped
	// Asked to stop, make removes the files that it was in the middle of.
	var asked time.Time
	cmd.Cancel = func() error {
		asked = time.Now()
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM)
	}
	cmd.WaitDelay = 2 * time.Second
	err := cmd.Run()
	switch {
	case !asked.IsZero() && time.Since(asked) >= cmd.WaitDelay,
		asked.IsZero() && cmd.ProcessState != nil && !cmd.ProcessState.Exited():
		d.killed = true
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		log, _ := os.ReadFile(d.log)
		return fmt.Errorf("%s %w (%w):\n%s\nThe full log is %s",
			d.name, errCompile, err, firstErrors(string(log)), d.log)
	}
	return nil
}

// compileCounter reads make's output, and tells how far the build has come.
type compileCounter struct {
	dir   *buildDir
	line  []byte // the part of a line that has come so far
	files int
	told  time.Time
}

func (c *compileCounter) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		c.line = append(c.line, piece...)
		if piece[len(piece)-1] == '\n' {
			if isCompilation(c.line) {
				c.files++
			}
			c.line = c.line[:0]
		}
	}
	if time.Since(c.told) > 10*time.Second {
		c.told = time.Now()
		c.dir.status(fmt.Sprintf("building %s: %d files compiled", c.dir.name, c.files))
	}
	return len(p), nil
}
