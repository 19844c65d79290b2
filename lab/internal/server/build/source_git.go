package build

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"splab/lab/internal/fault"
	"splab/lab/internal/process"
)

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
