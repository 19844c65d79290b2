package server

import (
	"context"
	"os"
	"os/exec"
	"strings"

	"splab/lab/internal/cache"
)

// InMemory reports whether a file system of that type has no disk behind it, so
// that a flush costs nothing.
func InMemory(fileSystem string) bool { return fileSystem == "tmpfs" || fileSystem == "ramfs" }

// usualParents are where a cluster may go when the user has not chosen, best
// first. Debian 13 and Fedora keep /tmp in memory.
func usualParents() []string {
	parents := []string{fallbackTemp, "/var/tmp"}
	if dir, err := cache.Dir(); err == nil {
		parents = append(parents, dir)
	}
	return parents
}

// newClusterScratch makes a cluster's folder: under TMPDIR if that is set, else
// under the first of parents that is on a disk, else under /tmp.
func newClusterScratch(ctx context.Context, parents []string, owner *account) (*scratch, error) {
	reachable := func(parent string) bool { return owner == nil || cache.OpenToAll(parent) }
	if chosen := os.Getenv("TMPDIR"); chosen != "" && reachable(chosen) {
		return newScratch(chosen, owner)
	}
	for _, parent := range parents {
		if !reachable(parent) || InMemory(localFileSystem(ctx, parent)) {
			continue
		}
		if s, err := newScratch(parent, owner); err == nil {
			return s, nil
		}
	}
	return newScratch(fallbackTemp, owner)
}

// fileSystemFlag makes GNU df print a heading, then the type of a file system.
const fileSystemFlag = "--output=fstype"

// readFileSystem runs a df that has fileSystemFlag. It returns "" if that fails.
func readFileSystem(df *exec.Cmd) string {
	out, _ := df.Output()
	_, name, _ := strings.Cut(string(out), "\n")
	return strings.TrimSpace(name)
}
