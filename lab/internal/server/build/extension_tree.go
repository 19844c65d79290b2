package build

import (
	"context"
	"errors"
	"fmt"
	"maps"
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
		s.tree, err = readCommittedExtension(ctx, r.dir, s.commit)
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

func readCommittedExtension(ctx context.Context, dir, commit string) (sourceTree, error) {
	archive, err := runGit(ctx, dir, "archive", "--format=tar", commit)
	if err != nil {
		return nil, fmt.Errorf("git cannot read %s in %s: %w", commit, dir, err)
	}
	return readArchive(archive, isExtensionSource)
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
	if s.commit, _ = resolveRevision(ctx, dir, "HEAD"); s.commit == "" {
		return s, context.Cause(ctx)
	}
	if err := s.compareExtension(ctx, dir); err != nil {
		return s, fmt.Errorf("git cannot compare it with its HEAD: %w", err)
	}
	return s, nil
}

// compareExtension notes how an extension's working tree differs from its commit. The author's
// queries, dumps and notes often lie in the same directory. So a new file makes the tree a modified one
// only if it is of a kind that is built, and a new file that is hidden or large is not put in the diff.
func (s *snapshot) compareExtension(ctx context.Context, dir string) error {
	const largestNewFile = 1 << 20
	committed, err := listCommit(ctx, dir, s.commit)
	if err != nil {
		return err
	}
	ignored, err := runGit(ctx, dir, "ls-files", "-z", "--others", "--ignored", "--exclude-standard",
		"--directory")
	if err != nil {
		return err
	}
	s.ignored = map[string]bool{}
	for name := range strings.SplitSeq(string(ignored), "\x00") {
		_, isCommitted := committed[name]
		s.ignored[path.Clean(name)] = !isCommitted
	}
	changes, err := runGit(ctx, dir, "status", "--porcelain", "--untracked-files=no", "--", ".")
	s.modified = len(changes) > 0
	files := sourceTree{}
	for name, file := range s.tree {
		if _, isCommitted := committed[name]; isCommitted {
			files[name] = file
		} else if s.isSource(name) && !committed.leadsOutside(name) &&
			(isBuiltKind(name) || len(file.data) <= largestNewFile) {
			files[name] = file
			s.modified = s.modified || isBuiltKind(name)
		}
	}
	if err != nil || !s.modified {
		return err
	}
	// A file that the snapshot passed over has not been deleted.
	maps.DeleteFunc(committed, func(name string, entry gitEntry) bool {
		_, taken := files[name]
		return entry.isFile() && !taken && exists(dir, name)
	})
	s.diff, err = diffFromCommit(ctx, dir, committed, files)
	return err
}

// isBuiltKind tells an extension's scripts from other SQL by the version in their names.
func isBuiltKind(name string) bool {
	return isCode(name) || isPlainText(name) && (path.Ext(name) != ".sql" || strings.Contains(name, "--"))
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
