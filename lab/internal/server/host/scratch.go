package host

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
)

const (
	fallbackTemp  = "/tmp"
	scratchPrefix = "splab-"
	// scratchLock marks a directory as splab's, and is locked while its maker lives.
	scratchLock = "splab-cluster.lock"
)

// scratch is a private temporary directory.
type scratch struct {
	path string
	lock *flock.Flock
}

func newScratch(parent string, owner *account) (*scratch, error) {
	path, err := os.MkdirTemp(parent, scratchPrefix)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make a directory for the cluster: %w; "+
			"set TMPDIR to a directory that you can write", err)
	}
	// The lock takes its name only once it is held, or Reap could come between.
	s := &scratch{path, flock.New(filepath.Join(path, "new.lock"))}
	err = s.lock.Lock()
	if err == nil {
		err = os.Rename(s.lock.Path(), filepath.Join(path, scratchLock))
	}
	if err == nil && owner != nil {
		err = os.Chown(path, owner.uid, owner.gid)
	}
	if err != nil {
		return nil, errors.Join(err, s.remove())
	}
	return s, nil
}

func (s *scratch) remove() error {
	// The lock goes last, so that a half-removed directory is still known as splab's.
	entries, _ := os.ReadDir(s.path)
	for _, entry := range entries {
		if entry.Name() == scratchLock {
			continue
		}
		if err := os.RemoveAll(filepath.Join(s.path, entry.Name())); err != nil {
			return errors.Join(err, s.lock.Unlock())
		}
	}
	return errors.Join(os.RemoveAll(s.path), s.lock.Unlock())
}

// Reap removes the clusters that this user's killed splab processes left, and
// returns their paths. Their servers have already stopped by themselves.
func Reap() []string {
	var removed []string
	for _, parent := range slices.Compact(append([]string{filepath.Clean(os.TempDir())}, usualParents()...)) {
		entries, _ := os.ReadDir(parent)
		for _, entry := range entries {
			if !entry.IsDir() || !strings.HasPrefix(entry.Name(), scratchPrefix) {
				continue
			}
			path := filepath.Join(parent, entry.Name())
			marker := filepath.Join(path, scratchLock)
			info, err := os.Lstat(marker)
			if err != nil || !info.Mode().IsRegular() ||
				int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
				continue
			}
			s := &scratch{path, flock.New(marker, flock.SetFlag(os.O_RDONLY))}
			if free, err := s.lock.TryLock(); err == nil && free && s.remove() == nil {
				removed = append(removed, path)
			}
		}
	}
	return removed
}
