package build

import (
	"context"
	"fmt"
	"maps"
	"path"
	"strings"

	"splab/lab/internal/fault"
)

// revision is a directory at a git revision, or as it is now if rev is empty.
type revision struct{ dir, rev string }

// snapshot is a revision's files at one moment.
type snapshot struct {
	tree sourceTree
	// commit is empty for a tree that git does not know. For a working tree it is
	// HEAD, and modified says whether the files differ from it.
	commit   string
	modified bool
	// diff turns the commit into a working tree that is modified.
	diff []byte
	// ignored has the files and directories in an extension's working tree that git ignores.
	ignored map[string]bool
}

// isSource is false for a file that is hidden or that git ignores, such as a build's output.
func (s snapshot) isSource(name string) bool {
	for ; name != path.Dir(name); name = path.Dir(name) {
		if s.ignored[name] || strings.HasPrefix(path.Base(name), ".") {
			return false
		}
	}
	return true
}

// snapshots reads each revision once, so that a baseline and a patched build
// which both say "master" start from the same commit.
type snapshots struct {
	ofRevision map[revision]snapshot
	checkouts  map[string]*checkout // by directory
}

func newSnapshots() snapshots { return snapshots{map[revision]snapshot{}, map[string]*checkout{}} }

// of returns r's snapshot. scratch is a directory for its own files.
func (taken snapshots) of(ctx context.Context, r revision, scratch string) (snapshot, error) {
	if s, ok := taken.ofRevision[r]; ok {
		return s, nil
	}
	if taken.checkouts[r.dir] == nil {
		taken.checkouts[r.dir] = &checkout{dir: r.dir, onDisk: sourceTree{}}
	}
	var s snapshot
	var err error
	if r.rev == "" {
		s, err = taken.ofWorkingTree(ctx, r.dir, scratch)
	} else if s.commit, err = resolveRevision(ctx, r.dir, r.rev); err == nil {
		if s.tree, err = taken.checkouts[r.dir].commit(ctx, s.commit); err != nil {
			err = fmt.Errorf("git cannot read %s in %s: %w", s.commit, r.dir, err)
		}
	}
	if err != nil {
		return s, err
	}
	if err := s.tree.check(); err != nil {
		return s, fault.Inputf("%s %w", strings.TrimSuffix(r.dir+"@"+r.rev, "@"), err)
	}
	taken.ofRevision[r] = s
	return s, nil
}

func (taken snapshots) ofWorkingTree(ctx context.Context, dir, scratch string) (snapshot, error) {
	tree, err := taken.checkouts[dir].workingTree(ctx, scratch)
	if err != nil {
		return snapshot{}, err
	}
	// A tarball has no HEAD, or that of some other project's repository around it.
	head, err := taken.of(ctx, revision{dir, "HEAD"}, scratch)
	if err != nil {
		return snapshot{tree: tree}, context.Cause(ctx)
	}
	s := snapshot{tree: tree, commit: head.commit, modified: !tree.equal(head.tree)}
	if !s.modified {
		return s, nil
	}
	committed, err := listCommit(ctx, dir, s.commit)
	if err == nil {
		isSame := func(name string) bool { return tree[name].sum == head.tree[name].sum }
		changed := maps.Clone(tree)
		maps.DeleteFunc(changed, func(name string, _ sourceFile) bool { return isSame(name) })
		maps.DeleteFunc(committed, func(name string, entry gitEntry) bool {
			return !isBuilt(name) || entry.isFile() && isSame(name)
		})
		s.diff, err = diffFromCommit(ctx, dir, committed, changed)
	}
	if err != nil {
		return s, fmt.Errorf("git cannot compare %s with its HEAD: %w", dir, err)
	}
	return s, nil
}
