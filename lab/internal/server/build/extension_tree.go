package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"splab/lab/internal/textfile"
)

// makefiles are in the order in which make looks for them.
var makefiles = []string{"GNUmakefile", "makefile", "Makefile"}

// An extension's directory is often where its author keeps dumps and profiles too.
const (
	largestExtensionFile = 32 << 20
	largestExtension     = 512 << 20
)

// readExtension takes a snapshot of an extension's directory.
func readExtension(ctx context.Context, r revision) (s snapshot, err error) {
	if r.rev == "" {
		s, err = readWorkingExtension(ctx, r.dir)
	} else if s.commit, err = resolveRevision(ctx, r.dir, r.rev); err == nil {
		s.tree, err = readCommit(ctx, r.dir, s.commit, isExtensionSource)
	}
	if err != nil {
		return s, err
	}
	if !slices.ContainsFunc(makefiles, func(name string) bool { return s.tree[name].data != nil }) {
		return s, errNoMakefile
	}
	for name, file := range s.tree {
		if !isPlainText(name) {
			continue
		}
		// One in an encoding of its own is left as it is.
		if text, err := textfile.Decode(file.data); err == nil {
			plain := newSourceFile([]byte(text), 0)
			plain.modified = file.modified
			s.tree[name] = plain
		}
	}
	return s, nil
}

var errNoMakefile = errors.New("it has no Makefile; splab builds extensions with PGXS, " +
	"and `splab new NAME --extension` writes one to start from")

// isPlainText is for files whose readers take a carriage return or a byte order mark for part of a word.
func isPlainText(name string) bool {
	kind := path.Ext(strings.TrimSuffix(name, ".in"))
	return slices.Contains(makefiles, path.Base(name)) ||
		slices.Contains([]string{".mk", ".control", ".sql"}, kind)
}

// isExtensionSource leaves out objects, which make would take for up to date on any server.
func isExtensionSource(name string) bool {
	return !slices.Contains([]string{".o", ".bc", ".so", ".dylib"}, path.Ext(name))
}

func readWorkingExtension(ctx context.Context, dir string) (snapshot, error) {
	if !slices.ContainsFunc(makefiles, func(name string) bool { return exists(dir, name) }) {
		return snapshot{}, errNoMakefile // before it is read, as it could be any directory
	}
	reader := treeReader{top: dir, tree: sourceTree{}}
	if err := reader.read(ctx, ".", nil); err != nil {
		return snapshot{}, err
	}
	s := snapshot{tree: reader.tree}
	// Without git, or outside a repository, there is no commit to name.
	if tracked, err := runGit(ctx, dir, "ls-files"); err != nil || len(tracked) == 0 {
		return s, context.Cause(ctx)
	}
	s.commit, _ = resolveRevision(ctx, dir, "HEAD")
	changes, _ := runGit(ctx, dir, "status", "--porcelain", "--untracked-files=no", "--", ".")
	s.modified = s.commit != "" && len(changes) > 0
	return s, context.Cause(ctx)
}

// treeReader copies a directory, and follows its links.
type treeReader struct {
	top   string
	tree  sourceTree
	bytes int64
}

// read takes the directories that it is within, so as not to follow a link in a circle.
func (r *treeReader) read(ctx context.Context, name string, within []os.FileInfo) error {
	file := filepath.Join(r.top, name)
	info, err := os.Stat(file)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil: // a link that leads nowhere, such as an editor's lock
		return nil //nolint:nilerr // make says so if it matters
	case info.IsDir():
		if slices.ContainsFunc(within, func(outer os.FileInfo) bool { return os.SameFile(outer, info) }) {
			return nil
		}
		return r.readDir(ctx, name, append(within, info))
	case info.Size() > largestExtensionFile || !isExtensionSource(name):
		return nil
	}
	if r.bytes += info.Size(); r.bytes > largestExtension {
		return fmt.Errorf("it holds over %d MB; move what the build does not need, "+
			"or name a commit with @HEAD", largestExtension>>20)
	}
	return r.tree.load(r.top, name)
}

func (r *treeReader) readDir(ctx context.Context, name string, within []os.FileInfo) error {
	dir := filepath.Join(r.top, name)
	// Saved runs would change the cache's key each time, and a cluster holds no sources.
	hasRuns := exists(dir, "run.json") || path.Base(name) == "splab-runs"
	if name != "." && (hasRuns || exists(dir, "PG_VERSION")) {
		return nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Name() == ".git" || entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		if err := r.read(ctx, path.Join(name, entry.Name()), within); err != nil {
			return err
		}
	}
	return nil
}
