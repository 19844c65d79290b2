package analysis

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

func TestAssertionBuildsShowInProfiles(t *testing.T) {
	for _, c := range []struct {
		name   string
		stacks map[string]int64
		want   string // empty for no warning
	}{
		{
			name: "checks count once, with what they call",
			stacks: map[string]int64{
				"main;MemoryContextCheck;AllocSetCheck": 200, "main;wipe_mem.part.0;memset": 100, "main": 700,
			},
			want: "30% of the profile is in checks that a release build lacks (AllocSetCheck, wipe_mem)",
		},
		{name: "too little to matter", stacks: map[string]int64{"main;sentinel_ok": 1, "main": 999}},
		{
			name:   "release build",
			stacks: map[string]int64{"CheckForBufferLeaks": 50, "ExecCheck": 50, "AllocSetCheckFreeList": 50},
		},
		{name: "no stacks"},
	} {
		b := record.NewProfileBuilder()
		p := b.Profile
		p.SampleType = []*profile.ValueType{{Type: record.StacksType}}
		for stack, count := range c.stacks {
			s := &profile.Sample{Value: []int64{count}}
			for _, name := range slices.Backward(strings.Split(stack, ";")) {
				s.Location = append(s.Location, b.Location(record.Site{Name: name}))
			}
			p.Sample = append(p.Sample, s)
		}
		WarnOfAssertions(p)
		WarnOfAssertions(p) // as when an export is read again
		got := record.DiagnosticsOf(p)
		if len(got) != min(len(c.want), 1) || len(got) == 1 && !strings.Contains(got[0].Text, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
