//go:build slow

package lab

import (
	"strings"
	"testing"

	"splab/lab/internal/labtest"
)

func TestSlowScriptsOfOtherKindsOfRun(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		opts  Options
		want  string
		times int
	}{
		"a sweep of an experiment file": {
			Options{
				Experiment: []string{"norm"}, Variants: []string{"sql", "plpgsql"},
				Set: []string{"rows=10,20"},
			},
			"Time: ", 12,
		},
		"pgbench": {
			Options{
				Experiment: []string{"mine.sql"}, Setup: []string{"pgbench:1"}, Clients: []int{2},
				Set: []string{"who=it's"},
			},
			"number of clients: 2", 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script := scriptOf(t, map[string]string{"mine.sql": "\\set id random(1, 100000 * :scale)\n" +
				"select 1 / count(*), $$:who$$ from pgbench_accounts where aid = :id;"}, c.opts)
			out, err := withPsql(t, labtest.Server(t, "local"), script)
			if err != nil || strings.Count(out, c.want) != c.times ||
				strings.Contains(strings.ToLower(out), "error") {
				t.Errorf("%v:\n%s\nfrom:\n%s", err, out, script)
			}
		})
	}
}
