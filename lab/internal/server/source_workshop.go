package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// workshop is a directory in the cache where trees that configure alike are built
// in turn. Each reuses the objects of the one before, which makes a patch quick
// to build, and fair: it differs from its baseline in no path, flag or object
// that the patch did not touch.
type workshop struct {
	dir   string
	log   string
	name  string // the user's name for the tree
	tools buildTools
	opts  Options

	killed bool // make was ended before it could remove half-written files
}

func (w *workshop) path(parts ...string) string {
	return filepath.Join(w.dir, filepath.Join(parts...))
}

func (w *workshop) has(name string) bool {
	_, err := os.Stat(w.path(name))
	return err == nil
}

// build installs tree in the empty directory prefix.
func (w *workshop) build(ctx context.Context, tree sourceTree, prefix string) error {
	lock := flock.New(w.dir + ".lock")
	if free, err := lock.TryLock(); err != nil {
		return err
	} else if !free {
		w.opts.status(w.name + " waits for another build")
		if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	defer func() { _ = lock.Unlock() }()

	// A build that fails or is interrupted can be taken up again. After a crash,
	// any file may be half written and yet look new.
	if w.has("busy") {
		if err := os.RemoveAll(w.dir); err != nil {
			return err
		}
	}
	if err := (sourceFile{}).write(w.path("busy")); err != nil {
		return err
	}
	if err := w.sync(tree); err != nil {
		return err
	}
	err := w.compile(ctx)
	if !w.killed {
		err = errors.Join(err, os.Remove(w.path("busy")))
	}
	if err != nil {
		return err
	}
	// PostgreSQL finds its files relative to its programs, so a copy works.
	return os.CopyFS(prefix, os.DirFS(w.path("pgsql")))
}

func (w *workshop) compile(ctx context.Context) error {
	log, err := os.Create(w.log)
	if err != nil {
		return err
	}
	defer log.Close() //nolint:errcheck // a failed write has already failed the build
	if !w.has("configured") {
		w.opts.status("configuring " + w.name + " (the first build of a tree takes some minutes)")
		args := append(append([]string{"./configure"}, w.tools.configure...), "--prefix="+w.path("pgsql"))
		if err := w.run(ctx, log, "sh", args...); err != nil {
			return err
		}
		if err := os.WriteFile(w.path("configured"), nil, 0o644); err != nil {
			return err
		}
	}
	w.opts.status("building " + w.name)
	out := io.MultiWriter(log, &compileCounter{w: w, told: time.Now()})
	if err := w.make(ctx, out, "all"); err != nil {
		return err
	}
	// Not sooner, as on macOS the programs of earlier builds name the libpq here.
	if err := os.RemoveAll(w.path("pgsql")); err != nil {
		return err
	}
	return w.make(ctx, out, "install")
}

// make reaches a goal for the server, and then for contrib.
func (w *workshop) make(ctx context.Context, out io.Writer, goal string) error {
	for _, dir := range []string{".", "contrib"} {
		// With this rpath, each copy of the installation loads its own libpq.
		err := w.run(ctx, out, "make", "-j"+strconv.Itoa(runtime.NumCPU()), "rpathdir=$$ORIGIN/../lib", "-C", dir, goal)
		if err != nil {
			return err
		}
	}
	return nil
}

// run runs one step of the build. out must lead to the log.
func (w *workshop) run(ctx context.Context, out io.Writer, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = w.path("tree"), w.tools.env
	// Through a pipe, so that the build ends at its next line if splab is killed.
	piped := struct{ io.Writer }{out}
	cmd.Stdout, cmd.Stderr = piped, piped
	ownGroup(cmd)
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
		w.killed = true
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		log, _ := os.ReadFile(w.log)
		return fmt.Errorf("%s does not build (%w):\n%s\nThe full log is %s", w.name, err, firstErrors(string(log)), w.log)
	}
	return nil
}

// compileCounter reads make's output, and tells how far the build has come.
type compileCounter struct {
	w     *workshop
	line  []byte // the part of a line that has come so far
	files int
	told  time.Time
}

func (c *compileCounter) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if c.line = append(c.line, piece...); piece[len(piece)-1] == '\n' {
			if isCompilation(c.line) {
				c.files++
			}
			c.line = c.line[:0]
		}
	}
	if time.Since(c.told) > 10*time.Second {
		c.told = time.Now()
		c.w.opts.status(fmt.Sprintf("building %s: %d files compiled", c.w.name, c.files))
	}
	return len(p), nil
}
