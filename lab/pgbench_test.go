package lab

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"splab/lab/internal/labtest"
	"splab/lab/internal/record"
)

// comparePgbench runs for the shortest time, on the local server unless opts names one.
func comparePgbench(t *testing.T, opts Options, files map[string]string) (*record.Run, error) {
	if opts.Servers == nil {
		opts.Servers = []string{"local"}
	}
	labtest.Need(t, opts.Servers[0])
	writeFiles(t, files)
	opts.Time = max(opts.Time, time.Millisecond)
	run, err := Compare(t.Context(), opts)
	if run == nil {
		return nil, err
	}
	return run.saved.Run, err
}

// Each client holds the lock for a sleep of 5 ms, so at 4 clients each waits for three others.
var contention = map[string]string{
	"setup.sql": `create table hot as select 1 as n;
		create function hold() returns void language plpgsql as $$
		begin
			update hot set n = n + 1;
			perform pg_sleep(0.005);
		end $$`,
	"hold.sql": "\\set unused random(1, 2)\n-- a comment\nselect hold();",
}

// scripts/test-on-19.sh runs this where the local server is 19.
func TestContentionOnLocal(t *testing.T) { testContention(t, "local") }

func testContention(t *testing.T, server string) {
	run, err := comparePgbench(t, Options{
		Experiment: []string{"hold.sql"}, Setup: []string{"setup.sql"}, Clients: []int{4},
		Servers: []string{server},
	}, contention)
	must(t, err)
	got := run.Results[0]
	if got.Clients != 4 || got.TPS <= 0 || got.TPS > 200 || got.Latency.P50 < 5e6 ||
		got.Latency.P99 < got.Latency.P95 {
		t.Errorf("got %+v and %+v", got.Load, got.Latency)
	}
	wait := got.Wait
	if wait == nil || !strings.HasPrefix(wait.Event, "Lock:") ||
		!slices.Equal(wait.At, []string{"hold.sql:3"}) ||
		!slices.Equal(record.Callers(wait.Path), []string{"hold line 3"}) {
		t.Errorf("the wait is %+v", wait)
	}
	var locked float64
	for _, row := range got.InSQL[record.ByWait] {
		if strings.HasPrefix(row.Name, "Lock:") {
			locked += row.Share
		}
	}
	if locked < 0.5 || locked > 0.85 {
		t.Errorf("three of four clients wait for the lock, but the waits are %+v", got.InSQL[record.ByWait])
	}
}

// The failing command is the seventh, after each kind that pgbench counts in a way of its own.
func TestPgbenchLines(t *testing.T) {
	const script = "\\set a 1 + \\\n :given\n/* alone */\n\\if :a = 3\n;\n" +
		"select 1 \\; select 0 as b\n\\gset\n" +
		"\\endif\n\n-- now\nselect :a\n / :b;\nselect 1;"
	opts := Options{Experiment: []string{"a.sql"}, Set: []string{"given=2"}}
	_, err := comparePgbench(t, opts, map[string]string{"a.sql": script})
	if err == nil || errors.Is(err, ErrInput) ||
		!strings.Contains(err.Error(), "a.sql:11: pgbench failed: ERROR:  division") {
		t.Errorf("got %v", err)
	}
}
