package story

import (
	"slices"
	"time"

	"splab/lab/internal/present/doc"
)

// minuteLayout is how a report gives a time of day, which must be in UTC.
const minuteLayout = "2006-01-02 15:04 UTC"

// withCacheNote ends a section with the age of the oldest data that the runs took from the cache, if they
// took any. A set-up may depend on the clock or the outside world in a way that splab cannot see.
func (s Style) withCacheNote(section doc.Section, runs ...*run) doc.Section {
	var loaded []time.Time
	for _, r := range runs {
		for _, server := range r.Servers {
			if !server.CachedSince.IsZero() {
				loaded = append(loaded, server.CachedSince)
			}
		}
	}
	if loaded != nil {
		oldest := slices.MinFunc(loaded, time.Time.Compare).UTC().Format(minuteLayout)
		advice := s.unlessSent("; --reload loads it again")
		section.Blocks = append(section.Blocks,
			doc.Note("The data is from splab's cache, as loaded at "+oldest+advice+"."))
	}
	return section
}
