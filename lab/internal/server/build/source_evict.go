package build

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"splab/lab/internal/cache"
)

// The cache has an entry of this kind for each source build, and one for their build directories.
const (
	sourceKind = "source"
	workKey    = "work"
)

// It has one of this kind for each build of an extension, and one for the logs of those that failed.
const (
	extensionKind = "extension"
	logsKey       = "logs"
)

// ExtensionBytes is as much as the builds of extensions may keep in the cache. Each edit makes one more.
const ExtensionBytes = 1 << 30

// EvictExtensions is Evict for those. It goes by when they were built, which is quickly done again.
func EvictExtensions(limit int64, since time.Time) error {
	entries, err := cache.Entries(extensionKind)
	if err != nil {
		return err
	}
	return cache.Evict(entries, limit, since)
}

// SourceBytes is as much as source builds may keep in the cache.
const SourceBytes = 4 << 30

// keptBuilds bounds their number too. Builds share most of their files, so many would fit in those
// bytes, and every run would wait while the thousands of files in each are added up.
const keptBuilds = 12

// KeptLayouts is how many of a build's layouts outlast the run that linked them.
const KeptLayouts = 48

// Evict removes the source builds and build directories that were used longest ago, until the rest fit
// in limit and keptBuilds. It keeps any that has been used since that time. Call it through cache.Alone.
func Evict(limit int64, since time.Time) error {
	entries, err := cache.Entries(sourceKind)
	if err != nil {
		return err
	}
	var builds, others []string
	used := map[string]time.Time{}
	for _, entry := range entries {
		if filepath.Base(entry) == workKey {
			within, err := os.ReadDir(entry)
			if err != nil {
				return err
			}
			for _, file := range within {
				others = append(others, filepath.Join(entry, file.Name()))
			}
			continue
		}
		info, err := os.Stat(entry)
		if err = errors.Join(err, trimLayouts(entry)); err != nil {
			return err
		}
		builds = append(builds, entry)
		used[entry] = info.ModTime()
	}
	slices.SortFunc(builds, func(a, b string) int { return used[b].Compare(used[a]) })
	kept := min(len(builds), keptBuilds)
	if err := cache.Evict(builds[kept:], 0, since); err != nil {
		return err
	}
	return cache.Evict(append(others, builds[:kept]...), limit, since)
}

func trimLayouts(prefix string) error {
	layouts, _ := os.ReadDir(filepath.Join(prefix, layoutsDir)) // it may have none
	for _, entry := range layouts {
		if layout, _ := strconv.Atoi(entry.Name()); layout > KeptLayouts {
			if err := os.RemoveAll(filepath.Join(prefix, layoutsDir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}
