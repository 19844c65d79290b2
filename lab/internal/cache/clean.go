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

// Entries lists the directories of a kind's entries, whole or half built.
func Entries(kind string) ([]string, error) {
	locks, err := lockFiles(kind)
	var dirs []string
	for _, lock := range locks {
		if dir, ok := entryOf(lock); ok {
			dirs = append(dirs, dir)
		}
	}
	return dirs, err
}

// lockFiles takes a pattern of kinds.
func lockFiles(kinds string) ([]string, error) {
	root, err := Dir()
	if err != nil {
		return nil, err
	}
	locks, err := fs.Glob(os.DirFS(root), kinds+"/?*"+lockSuffix)
	for i, lock := range locks {
		locks[i] = filepath.Join(root, lock)
	}
	return locks, err
}

func entryOf(lock string) (dir string, exists bool) {
	dir = strings.TrimSuffix(lock, lockSuffix)
	info, err := os.Lstat(dir)
	return dir, err == nil && info.IsDir() && filepath.Clean(dir) == dir
}

// remove takes an entry's mark first, so that a half-removed one is not taken as whole.
func remove(dir string) error {
	_ = os.Remove(filepath.Join(dir, doneFile))
	return os.RemoveAll(dir)
}

// Clean removes every entry, whole or half built, and no other file. Call it
// through Alone.
func Clean() ([]Removed, error) {
	locks, err := lockFiles("*")
	if err != nil {
		return nil, err
	}
	var removed []Removed
	seen := map[uint64]bool{}
	for _, lock := range locks {
		if dir, ok := entryOf(lock); ok {
			bytes := size(dir, seen)
			if err := remove(dir); err != nil {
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
