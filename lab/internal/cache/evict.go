package cache

import (
	"os"
	"slices"
	"time"
)

// Touch notes that a directory is in use, for Evict.
func Touch(dir string) {
	now := time.Now()
	_ = os.Chtimes(dir, now, now) // a cache that cannot be written is not evicted either
}

// Evict keeps those of paths that were touched last, as long as they fit in limit, and all that
// have been touched since that time. It removes the rest. Call it through Alone, unless the
// paths are a Shelf's.
func Evict(paths []string, limit int64, since time.Time) error {
	touched := map[string]time.Time{}
	for _, path := range paths {
		info, err := os.Lstat(path)
		if err != nil {
			return err
		}
		touched[path] = info.ModTime()
	}
	var total int64
	seen := map[uint64]bool{}
	latestFirst := func(a, b string) int { return touched[b].Compare(touched[a]) }
	for _, path := range slices.SortedFunc(slices.Values(paths), latestFirst) {
		total += size(path, seen)
		if total <= limit || !touched[path].Before(since) {
			continue
		}
		if _, err := os.Stat(path + lockSuffix); err != nil {
			// Only an entry has a mark of being whole, so half of anything else must not keep its name.
			if err := os.Rename(path, path+".evicted"); err != nil {
				return err
			}
			path += ".evicted"
		}
		if err := remove(path); err != nil {
			return err
		}
	}
	return nil
}
