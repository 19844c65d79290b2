package build

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"splab/lab/internal/fault"
	"splab/lab/internal/record"
)

// History is the commits of a PostgreSQL source tree or of an extension. It is read with git's
// plumbing, which writes nothing and takes no notice of a bisection that the user has begun.
type History struct {
	Dir string
	// Identity changes if the same commits would be built in another way.
	Identity string
	// paths are those that a build reads. A commit that changes none of them is never a suspect.
	paths []string
}

// SourceHistory is that of the source tree in dir.
func SourceHistory(ctx context.Context, dir string) (History, error) {
	top, err := filepath.Abs(withHome(dir))
	if err != nil || !exists(top, ".") {
		return History{}, fault.Inputf("--source: there is no directory %q; give a clone of PostgreSQL", dir)
	}
	tools, err := findBuildTools(ctx)
	return History{Dir: top, Identity: tools.identity, paths: builtPaths}, err
}

// ExtensionHistory is that of an --extension argument, and reports whether that names a revision.
func ExtensionHistory(argument string) (h History, pinned bool, err error) {
	spec, err := parseExtension(argument)
	return History{Dir: spec.dir, paths: []string{"."}}, spec.rev != "", err
}

// Commit finds the one that rev names.
func (h History) Commit(ctx context.Context, rev string) (record.Commit, error) {
	if _, err := runGit(ctx, h.Dir, "rev-parse", "--git-dir"); err != nil && ctx.Err() == nil {
		return record.Commit{}, fault.Inputf("git cannot read the history of %s: %v", h.Dir, err)
	}
	hash, err := resolveRevision(ctx, h.Dir, rev)
	if err != nil {
		return record.Commit{}, err
	}
	commits, err := h.list(ctx, "--max-count=1", hash, "--")
	if err != nil {
		return record.Commit{}, err
	}
	return commits[0], nil
}

// MergeBase is the newest commit that both have.
func (h History) MergeBase(ctx context.Context, a, b record.Commit) (record.Commit, error) {
	hash, err := runGit(ctx, h.Dir, "merge-base", a.Hash, b.Hash)
	if err != nil && ctx.Err() == nil {
		return record.Commit{}, fault.Inputf("%s and %s have no history in common; "+
			"if the clone is shallow, run `git fetch --unshallow`", a.Short(), b.Short())
	}
	return h.Commit(ctx, strings.TrimSpace(string(hash)))
}

// Between lists the commits that bad has and none of good has, each before its parents.
func (h History) Between(ctx context.Context, good []string, bad string) ([]record.Commit, error) {
	return h.list(ctx, h.ranged("--topo-order", good, bad)...)
}

// Distance counts the commits that one of a and b has, and the other has not.
func (h History) Distance(ctx context.Context, a, b record.Commit) (int, error) {
	commits, err := h.list(ctx, append([]string{a.Hash + "..." + b.Hash, "--"}, h.paths...)...)
	return len(commits), err
}

// Halving lists the commits that Between does, first those that git would choose to split them.
func (h History) Halving(ctx context.Context, good []string, bad string) ([]record.Commit, error) {
	return h.list(ctx, h.ranged("--bisect-all", good, bad)...)
}

// Before is the commit that those follow on bad's own branch.
func (h History) Before(ctx context.Context, good []string, bad string) (record.Commit, error) {
	own, err := h.list(ctx, h.ranged("--first-parent", good, bad)...)
	if err != nil {
		return record.Commit{}, err
	}
	if len(own) > 0 {
		bad = own[len(own)-1].Hash
	}
	return h.Commit(ctx, bad+"^")
}

func (h History) ranged(order string, good []string, bad string) []string {
	args := append([]string{order, bad, "--not"}, good...)
	return append(append(args, "--"), h.paths...)
}

func (h History) list(ctx context.Context, args ...string) ([]record.Commit, error) {
	out, err := runGit(ctx, h.Dir, append([]string{"rev-list", "--format=%x00%H %s"}, args...)...)
	if err != nil {
		return nil, fmt.Errorf("git cannot list the commits of %s: %w", h.Dir, err)
	}
	var commits []record.Commit
	for line := range strings.SplitSeq(string(out), "\n") {
		if ours, ok := strings.CutPrefix(line, "\x00"); ok { // git heads each with a line of its own
			hash, subject, _ := strings.Cut(ours, " ")
			commits = append(commits, record.Commit{Hash: hash, Subject: subject})
		}
	}
	return commits, nil
}
