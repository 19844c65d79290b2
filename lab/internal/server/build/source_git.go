package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"splab/lab/internal/fault"
	"splab/lab/internal/process"
)

// notSource adds to PostgreSQL's own .gitignore files: what editors and patch
// leave behind, and the worst of a build's output, should those files be gone.
var notSource = []string{
	"*~", ".*.sw?", ".#*", `\#*#`, "*.orig", "*.rej", "tags", "TAGS", "cscope.*", ".DS_Store",
	"*.o", "*.a", "*.so", "*.so.*", "*.dylib", ".deps/", "objfiles.txt", "*-stamp", "stamp-*",
	"/src/Makefile.global", "/src/Makefile.port", "/src/include/pg_config.h", "/src/include/pg_config_ext.h",
}

// runGit runs git in dir and returns its output. It takes no lock, fetches no
// object, and ignores the repository that a hook's environment names.
func runGit(ctx context.Context, dir string, args ...string) ([]byte, error) {
	return feedGit(ctx, dir, nil, args...)
}

// feedGit is runGit with a standard input.
func feedGit(ctx context.Context, dir string, input []byte, args ...string) ([]byte, error) {
	cmd := process.Command(ctx, "git",
		append([]string{"-c", "core.autocrlf=false", "-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir = dir
	cmd.Stdin = bytes.NewReader(input)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GIT_") && !strings.HasPrefix(v, "GIT_CONFIG") &&
			!strings.HasPrefix(v, "GIT_EXEC_PATH=")
	})
	cmd.Env = append(cmd.Env, "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none",
		"LC_ALL=C")
	return process.Output(ctx, cmd)
}

// resolveRevision returns the commit that rev names in the repository that dir is in.
func resolveRevision(ctx context.Context, dir, rev string) (string, error) {
	commit, err := runGit(ctx, dir, "rev-parse", "--verify", "--end-of-options", rev+"^{commit}")
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil && strings.Contains(err.Error(), "not a git repository"):
		return "", fault.Inputf("%s is not a git repository, so it has no revision %s; "+
			"leave out @%[2]s to build its files as they are", dir, rev)
	case err != nil:
		return "", fault.Inputf("git finds no revision %q in %s:\n%s",
			rev, dir, process.LastLines(err.Error(), 8))
	}
	return strings.TrimSpace(string(commit)), nil
}

// readCommit reads those of dir's files in a commit that keep accepts.
func readCommit(ctx context.Context, dir, commit string, keep func(name string) bool) (sourceTree, error) {
	archive, err := runGit(ctx, dir, "archive", "--format=tar", commit)
	if err != nil {
		return nil, fmt.Errorf("git cannot read %s in %s: %w", commit, dir, err)
	}
	return readArchive(archive, keep)
}

// readWorkingTree reads dir as it is, less the output of any build made there.
// PostgreSQL's .gitignore files name that output, and tarballs have them too,
// so an empty repository in scratch can list the sources of any tree.
func readWorkingTree(ctx context.Context, dir, scratch string) (sourceTree, error) {
	repository, err := emptyRepository(ctx, scratch)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(repository) //nolint:errcheck // `splab clean` takes what is left
	args := []string{"--git-dir", filepath.Join(repository, ".git"), "--work-tree", dir,
		"ls-files", "-z", "--others", "--exclude-per-directory=.gitignore"}
	for _, pattern := range notSource {
		args = append(args, "--exclude="+pattern)
	}
	names, err := runGit(ctx, dir, append(append(args, "--"), builtPaths...)...)
	if err != nil {
		return nil, fmt.Errorf("cannot list the files of %s: %w", dir, err)
	}
	// A tracked file is source even if a pattern says otherwise. Should git refuse
	// the repository, the tree is read like any other.
	if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
		tracked, _ := runGit(ctx, dir, "ls-files", "-z", "--cached")
		names = append(names, tracked...)
	}
	tree := sourceTree{}
	for name := range strings.SplitSeq(string(names), "\x00") {
		if _, done := tree[name]; !done && isBuilt(name) {
			if err := tree.load(dir, name); err != nil {
				return nil, err
			}
		}
	}
	return tree, context.Cause(ctx)
}

// emptyRepository makes one in a new directory of parent, which the caller removes.
func emptyRepository(ctx context.Context, parent string) (string, error) {
	dir, err := os.MkdirTemp(parent, "git-")
	if err != nil {
		return "", err
	}
	if _, err := runGit(ctx, dir, "init", "--quiet", "--template="); err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return dir, nil
}
