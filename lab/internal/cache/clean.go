package cache

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// WorkDir returns a directory for work in progress, which its users share as they
// see fit, and which Clean removes like an entry.
func WorkDir(kind, key string) (string, error) {
	root, err := Dir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, kind, key)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", unwritable(err)
	}
	return dir, unwritable(os.WriteFile(dir+lockSuffix, nil, 0o600))
}

// Removed is an entry that Clean removed.
type Removed struct {
	Path  string
	Bytes int64
}

// Clean removes every entry, whole or half built, and no other file. Call it
// through Alone.
func Clean() ([]Removed, error) {
	root, err := Dir()
	if err != nil {
		return nil, err
	}
	locks, err := fs.Glob(os.DirFS(root), "*/?*"+lockSuffix)
	if err != nil {
		return nil, err
	}
	var removed []Removed
	seen := map[uint64]bool{}
	for _, lock := range locks {
		lock = filepath.Join(root, lock)
		dir := strings.TrimSuffix(lock, lockSuffix)
		if info, err := os.Lstat(dir); err == nil && info.IsDir() && filepath.Clean(dir) == dir {
			bytes := size(dir, seen)
			// The mark goes first, so that a half-removed entry is not taken as whole.
			_ = os.Remove(filepath.Join(dir, doneFile))
			if err := os.RemoveAll(dir); err != nil {
				return removed, err
			}
			removed = append(removed, Removed{dir, bytes})
		}
		if err := os.Remove(lock); err != nil {
			return removed, err
		}
		_ = os.Remove(filepath.Dir(lock)) // fails unless it is empty
	}
	return removed, nil
}

// size adds up the files under dir whose inodes are not yet seen, since conda
// links one file into several entries.
func size(dir string, seen map[uint64]bool) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			if inode := info.Sys().(*syscall.Stat_t).Ino; !seen[inode] {
				seen[inode] = true
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}
