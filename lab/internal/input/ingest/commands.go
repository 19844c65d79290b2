package ingest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
)

// commands adds up weight by the command that was running. A recording of the
// whole machine has the idle task and the client in it, and their time would
// otherwise pass for the server's.
type commands map[string]*float64

func (c commands) add(name []byte, weight int64) {
	const most = 1 << 12 // enough to tell that there are several
	sum := c[string(name)]
	if sum == nil {
		if len(name) == 0 || len(name) > 64 || len(c) == most {
			return
		}
		sum = new(float64)
		c[string(name)] = sum
	}
	*sum += float64(weight)
}

// warnOfSeveral speaks up when others than the main command have over 5%.
func (c commands) warnOfSeveral(p *profile.Profile) {
	names := slices.SortedFunc(maps.Keys(c), func(a, b string) int {
		return cmp.Or(cmp.Compare(*c[b], *c[a]), cmp.Compare(a, b))
	})
	var total float64
	for _, name := range names {
		total += *c[name]
	}
	const nearlyAll = 0.95
	if total == 0 || *c[names[0]] >= nearlyAll*total {
		return
	}
	var parts []string
	for _, name := range names[:min(len(names), 3)] {
		parts = append(parts, fmt.Sprintf("%s %.0f%%", printable(name), 100**c[name]/total))
	}
	warnOfGuess(p, "perf's --comms option keeps only one",
		"the samples are of %d commands taken together (%s)", len(names), strings.Join(parts, ", "))
}
