package build

import (
	"os"
	"path/filepath"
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

// SourceBytes is as much as source builds may keep in the cache: a dozen or more with their layouts.
const SourceBytes = 4 << 30

// KeptLayouts is how many of a build's layouts outlast the run that linked them.
const KeptLayouts = 48

// Evict removes the source builds and build directories that were used longest ago, until the rest
// fit in limit. It keeps any that has been used since that time. Call it through cache.Alone.
func Evict(limit int64, since time.Time) error {
	entries, err := cache.Entries(sourceKind)
	if err != nil {
		return err
	}
	var dirs []string
	for _, entry := range entries {
		if filepath.Base(entry) != workKey {
			if err := trimLayouts(entry); err != nil {
				return err
			}
			dirs = append(dirs, entry)
			continue
		}
		within, err := os.ReadDir(entry)
		if err != nil {
			return err
		}
		for _, file := range within {
			dirs = append(dirs, filepath.Join(entry, file.Name()))
		}
	}
	return cache.Evict(dirs, limit, since)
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
