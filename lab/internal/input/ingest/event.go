package ingest

import (
	"fmt"
	"slices"
	"strings"

	"splab/lab/internal/record"

	"github.com/google/pprof/profile"
)

// chooseEvent returns the index of the event to read. Events are never merged,
// as cycles and cache misses cannot be added. With no wish, it takes a clock,
// else cycles, else the first, so that two files of one kind agree.
func chooseEvent(names []string, wish string) (int, error) {
	if wish == "" {
		for _, fits := range []func(string) bool{isClock, isCycles} {
			if i := slices.IndexFunc(names, fits); i >= 0 {
				return i, nil
			}
		}
		return 0, nil
	}
	if i := slices.Index(names, wish); i >= 0 {
		return i, nil
	}
	var matches []int
	for i, name := range names {
		if baseEvent(name) == wish {
			matches = append(matches, i)
		}
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		return 0, fmt.Errorf("--event %s fits several events; give one of %s in full",
			wish, listEvents(names))
	case listEvents(names) == "":
		return 0, fmt.Errorf("it does not name its event, so leave out --event %s", wish)
	}
	return 0, fmt.Errorf("it has no event %q, only %s", wish, listEvents(names))
}

// noteEvent records the choice, and says so when the user did not make it.
func noteEvent(p *profile.Profile, names []string, chosen int, wish string) {
	name := printable(names[chosen])
	if name != "" && record.EventOf(p) == "" {
		record.NoteEvent(p, name)
	}
	if wish == "" && len(names) > 1 {
		if name == "" {
			name = "the unnamed one"
		}
		warnOfSkipping(p, "choose another with --event",
			"the file has %d events (%s), and only %s was read", len(names), listEvents(names), name)
	}
}

func listEvents(names []string) string {
	const most = 12
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" })
	if len(names) > most {
		names = append(names[:most], "...")
	}
	return printable(strings.Join(names, ", "))
}

// baseEvent takes off perf's modifiers, terms and PMU: "cycles:ppp",
// "cycles/period=9/u" and "cpu_core/cycles/" are all "cycles".
func baseEvent(name string) string {
	if first, rest, ok := strings.Cut(name, "/"); ok {
		inner, _, _ := strings.Cut(rest, "/")
		inner, _, _ = strings.Cut(inner, ",")
		name = inner
		if inner == "" || strings.Contains(inner, "=") {
			name = first
		}
	}
	if i := strings.LastIndexByte(name, ':'); i > 0 && strings.Trim(name[i+1:], "ukhIGHpPSDWebR") == "" {
		name = name[:i]
	}
	return name
}

// isClock reports whether an event's periods are nanoseconds of CPU time.
func isClock(name string) bool {
	base := baseEvent(name)
	return base == "cpu-clock" || base == "task-clock"
}

func isCycles(name string) bool {
	base := baseEvent(name)
	return base == "cycles" || base == "cpu-cycles"
}
