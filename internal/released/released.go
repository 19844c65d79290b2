// Package released holds splab to what its releases have offered.
//
// offered.txt has a line for each command, flag, exit code, key, function and Go name that
// the manual, the help or the Go example shows. The package that owns a kind of line describes
// what it offers now, in a test. Lines are added at each release. A line changes only
// together with an upgrade step in CHANGELOG.md.
package released

import (
	_ "embed"
	"slices"
	"strings"
	"testing"
)

//go:embed offered.txt
var offered string

// Check fails unless now has every released line of that kind, less the kind's name.
func Check(t *testing.T, kind string, now []string) {
	t.Helper()
	checked := 0
	for line := range strings.Lines(offered) {
		if promise, ok := strings.CutPrefix(strings.TrimSpace(line), kind+" "); ok {
			checked++
			if !slices.Contains(now, promise) {
				t.Errorf("a release offered the %s %s, which is gone or has changed", kind, promise)
			}
		}
	}
	if checked == 0 {
		t.Errorf("offered.txt has no line of the kind %s", kind)
	}
}
