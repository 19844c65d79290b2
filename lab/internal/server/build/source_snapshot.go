package build

import (
	"context"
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
}

// snapshots reads each revision once, so that a baseline and a patched build
// which both say "master" start from the same commit.
type snapshots map[revision]snapshot

// of returns r's snapshot. scratch is a directory for its own files.
func (taken snapshots) of(ctx context.Context, r revision, scratch string) (snapshot, error) {
	if s, ok := taken[r]; ok {
		return s, nil
	}
	var s snapshot
	var err error
	if r.rev == "" {
		s, err = taken.ofWorkingTree(ctx, r.dir, scratch)
	} else if s.commit, err = resolveRevision(ctx, r.dir, r.rev); err == nil {
		s.tree, err = readCommit(ctx, r.dir, s.commit, isBuilt)
	}
	if err != nil {
		return s, err
	}
	if err := s.tree.check(); err != nil {
		return s, fault.Inputf("%s %w", strings.TrimSuffix(r.dir+"@"+r.rev, "@"), err)
	}
	taken[r] = s
	return s, nil
}

func (taken snapshots) ofWorkingTree(ctx context.Context, dir, scratch string) (snapshot, error) {
	tree, err := readWorkingTree(ctx, dir, scratch)
	if err != nil {
		return snapshot{}, err
	}
	// A tarball has no HEAD, or that of some other project's repository around it.
	head, err := taken.of(ctx, revision{dir, "HEAD"}, scratch)
	if err != nil {
		return snapshot{tree: tree}, context.Cause(ctx)
	}
	return snapshot{tree: tree, commit: head.commit, modified: !tree.equal(head.tree)}, nil
}
