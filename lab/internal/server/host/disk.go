package host

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"splab/lab/internal/cache"
	"splab/lab/internal/record"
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

// newClusterScratch makes a cluster's directory: under TMPDIR if that is set, else
// under the first of parents that is on a disk, else under /tmp.
func newClusterScratch(ctx context.Context, parents []string, owner *account) (*scratch, error) {
	if chosen := os.Getenv("TMPDIR"); chosen != "" && owner.canEnter(chosen) {
		return newScratch(chosen, owner)
	}
	for _, parent := range parents {
		if !owner.canEnter(parent) || InMemory(localFileSystem(ctx, parent)) {
			continue
		}
		if s, err := newScratch(parent, owner); err == nil {
			return s, nil
		}
	}
	return newScratch(fallbackTemp, owner)
}

// canEnter reports whether a server that runs as a can use dir. A nil account is splab's own.
func (a *account) canEnter(dir string) bool { return a == nil || cache.OpenToAll(dir) }

// Diagnostics says so if the cluster is not where the user asked. That is no
// error, as a private TMPDIR is often the system's choice for root.
func (h *Local) Diagnostics() []record.Diagnostic {
	chosen := os.Getenv("TMPDIR")
	if chosen == "" || h.user.canEnter(chosen) {
		return nil
	}
	return []record.Diagnostic{{
		Code: record.ClosedTMPDIR,
		Text: fmt.Sprintf("The cluster is under %s, as the server runs as %s and TMPDIR (%s) is not open "+
			"to all users",
			filepath.Dir(h.data.path), h.user.name, chosen),
		Fix: "to measure that disk, choose a directory on it that all can enter",
	}}
}

// FileSystemFlag makes GNU df print a heading, then the type of a file system.
const FileSystemFlag = "--output=fstype"

// ReadFileSystem runs a df that has FileSystemFlag. It returns "" if that fails.
func ReadFileSystem(df *exec.Cmd) string {
	out, _ := df.Output()
	_, name, _ := strings.Cut(string(out), "\n")
	return strings.TrimSpace(name)
}
