//go:build slow

package lab

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"splab/lab/internal/labtest"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
)

// pgbench and the loading of a session's libraries changed in 13, 14 and 15.
func TestSlowContentionOnOtherVersions(t *testing.T) {
	for _, major := range []int{12, 14, 18} {
		t.Run(fmt.Sprint(major), func(t *testing.T) { testContention(t, fmt.Sprint("conda:", major)) })
	}
}

// Each of the scripts fails if what it is given is wrong.
func TestSlowPgbenchGetsTheSession(t *testing.T) {
	const check = "select 1 / (current_setting('search_path') = 'a, \"b c\", public' and " +
		"current_setting('work_mem') = '5MB')::int"
	run, err := comparePgbench(t, Options{
		Experiment: []string{"pgbench:select-only", "script.sql", "plain.sql"},
		Setup:      []string{"pgbench:2", "setup.sql"},
		Set:        []string{"given=7"},
		Settings:   []string{"work_mem=5MB"},
		Clients:    []int{3},
		Profile:    "off",
	}, map[string]string{
		"setup.sql": "set search_path = a, \"b c\", public;\nselect 5 as found \\gset\n" +
			"alter database shop set work_mem = '9MB';",
		"script.sql": check + ";\n\\if not (:scale = 2 and :given = 7 and :found = 5)\nwrong;\n\\endif",
		"plain.sql": "prepare p as " + check + " where length(':scale') = 6;\n" +
			"\\timing\nexecute p; select :given",
	})
	must(t, err)
	if plain := run.Result("plain"); plain.Answer != "7" || plain.Transactions == 0 ||
		run.Result("script").Ratio == nil {
		t.Errorf("got %+v", plain)
	}
}

func TestSlowClientsHaveTheirNumbersAndOneSeed(t *testing.T) {
	// A client's first transaction of each start notes the numbers that it has.
	const script = `\if :fresh
		\set fresh 0
		\set n random(1, 1000000000)
		copy (select :client_id, :n, :default_seed) to program 'cat >>%s/%s';
		\endif
		select 1;`
	dir, err := os.MkdirTemp("/tmp", "seeds-") // t.TempDir is shut to the server's user
	must(t, err)
	defer os.RemoveAll(dir) //nolint:errcheck // it is only left behind
	must(t, os.Chmod(dir, 0o777))
	_, err = comparePgbench(t, Options{
		Experiment: []string{"a.sql", "b.sql"}, Set: []string{"fresh=1"}, Clients: []int{3}, Profile: "off",
		AllowOutsideWrites: true,
	}, map[string]string{"a.sql": fmt.Sprintf(script, dir, "a"), "b.sql": fmt.Sprintf(script, dir, "b")})
	must(t, err)
	// The first start of each script with all three clients is pinned, and follows two with a single client.
	firstStart := func(name string) []string {
		text, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err)
		return slices.Sorted(slices.Values(strings.Split(string(text), "\n")[2:5]))
	}
	a := firstStart("a")
	first, last := strings.Fields(a[0]), strings.Fields(a[2])
	if b := firstStart("b"); !slices.Equal(a, b) || first[0] != "0" || last[0] != "2" ||
		first[1] == last[1] ||
		first[2] != last[2] {
		t.Errorf("a's clients drew %q, and b's %q", a, b)
	}
}

func TestSlowColdStartIsNotTimed(t *testing.T) {
	const script = "\\if :fresh\n\\set fresh 0\nselect pg_sleep(%v);\n\\endif\n\\sleep 2 ms\nselect 1;"
	run, err := comparePgbench(t, Options{
		Experiment: []string{"warm.sql", "cold.sql"}, Set: []string{"fresh=1"}, Profile: "off",
	}, map[string]string{"warm.sql": fmt.Sprintf(script, 0), "cold.sql": fmt.Sprintf(script, 0.4)})
	must(t, err)
	if cold := run.Result("cold"); cold.Ns() < 2e6 || cold.Ratio.Value > 2 || cold.Latency.P99 > 200e6 {
		t.Errorf("got %v ns, a ratio of %v and %+v", cold.Ns(), cold.Ratio, cold.Latency)
	}
}

// A paused client that holds the lock would stop the other variant for good.
func TestSlowPausedClientsHoldNoLocks(t *testing.T) {
	// The lock is free only within a statement, so a client holds it wherever the pause finds it.
	const script = "select pg_advisory_unlock_all(), pg_advisory_lock(1);\n\\sleep 1 ms"
	run, err := comparePgbench(t, Options{Experiment: []string{"a.sql", "b.sql"}, Profile: "off"},
		map[string]string{"a.sql": script, "b.sql": script})
	must(t, err)
	for _, result := range run.Results {
		if result.Pgbench.Paused {
			t.Errorf("%s was paused: %+v", result.Name, result.Pgbench)
		}
		// Every transaction sleeps for 1 ms. A sample that waited for the lock throughout would show the
		// time of at least 20 transactions.
		var times []int64
		for _, sample := range result.Samples {
			times = append(times, sample.Ns)
		}
		if len(times) < timing.FewestBlocks || slices.Min(times) < 1e6 ||
			slices.Max(times) > 10*slices.Min(times) {
			t.Errorf("the samples of %s took %v ns", result.Name, times)
		}
	}
}

func TestSlowDeadlocksLead(t *testing.T) {
	const script = "\\set a %s\nbegin;\nupdate t set n = n + 1 where id = :a;\n\\sleep 2 ms\n" +
		"update t set n = n + 1 where id = 3 - :a;\ncommit;"
	run, err := comparePgbench(t, Options{
		Experiment: []string{"ordered.sql", "naive.sql"}, Setup: []string{"setup.sql"}, Clients: []int{2},
		Settings: []string{"deadlock_timeout=50ms"}, Profile: "off",
	}, map[string]string{
		"setup.sql":   "create table t as select generate_series(1, 2) id, 0 n",
		"ordered.sql": fmt.Sprintf(script, "1"),
		"naive.sql":   fmt.Sprintf(script, "random(1, 2)"),
	})
	must(t, err)
	naive := run.Result("naive")
	if naive.Failures.Deadlock == 0 || naive.FailedAt != "naive.sql:5" || naive.Ratio.Value < 1.5 ||
		run.Result("ordered").Failures.Total() > 0 || run.Diagnostics[0].Code != record.TransactionsFailed {
		t.Errorf("got a ratio of %v, %+v and %v", naive.Ratio, naive.Load, run.Warnings)
	}
}

func TestSlowQueueThatRunsDryHasNoVerdict(t *testing.T) {
	const pop = "delete from q where id = (select min(id) from q)"
	run, err := comparePgbench(t, Options{
		Experiment: []string{"a.sql", "b.sql"}, Setup: []string{"setup.sql"}, Pgbench: true, Profile: "off",
		Settings: []string{"synchronous_commit=off"}, // A slow disk would make the queue outlast the run.
	}, map[string]string{
		"setup.sql": "create table q as select generate_series(1, 100) id",
		"a.sql":     pop,
		"b.sql":     pop + "; select",
	})
	must(t, err)
	if !hasDiagnostic(run, record.WorkVanished) || !run.VoidsPair("a", "b") {
		t.Errorf("the warnings are %q", run.Warnings)
	}
}

func TestSlowAbortedClientKeepsTheRounds(t *testing.T) {
	// It fails at pgbench's 14th start in one database, which no trial reaches.
	const script = "\\if :fresh\n\\set fresh 0\nselect 1 / (14 - nextval('starts'));\n\\endif\n\\sleep 1 ms"
	run, err := comparePgbench(t, Options{
		Experiment: []string{"a.sql"}, Setup: []string{"setup.sql"}, Set: []string{"fresh=1"},
		Time: time.Hour,
	}, map[string]string{"setup.sql": "create sequence starts", "a.sql": script})
	if err == nil || !strings.Contains(err.Error(), "a.sql:3: pgbench failed: ERROR:  division by zero") {
		t.Fatalf("got %v", err)
	}
	if run == nil || run.Complete || run.Results[0].TPS == 0 || run.Results[0].Latency == nil {
		t.Errorf("the run is %+v", run)
	}
}

func TestSlowPgbenchOnRunningServer(t *testing.T) {
	srv := labtest.Server(t, "local")
	writeFiles(t,
		map[string]string{"a.sql": "select 1 / (current_setting('work_mem') = '5MB')::int, :client_id"})
	opts := Options{
		Experiment: []string{"pgbench:select-only", "a.sql"},
		Servers:    []string{srv.Address("postgres", nil)},
		Settings:   []string{"work_mem=5MB"},
		Clients:    []int{2},
		Time:       time.Millisecond,
	}
	run, err := Compare(t.Context(), opts)
	must(t, err)
	if got := run.Results()[1]; got.Clients != 2 || got.TPS <= 0 || got.Ratio.Value <= 0 {
		t.Errorf("got %+v", got)
	}
	t.Setenv("PATH", t.TempDir())
	if _, err := Compare(t.Context(), opts); !errors.Is(err, cluster.ErrNoClient) ||
		!strings.Contains(err.Error(), "pgbench") {
		t.Errorf("without pgbench: %v", err)
	}
	left, err := labtest.Connect(t, srv, "postgres").Value(t.Context(),
		"select count(*) from pg_database where datname like 'splab%'")
	if err != nil || left != "0" {
		t.Errorf("%s databases are left; %v", left, err)
	}
}

func hasDiagnostic(run *record.Run, code record.Code) bool {
	return slices.ContainsFunc(run.Diagnostics, func(d record.Diagnostic) bool { return d.Code == code })
}

func TestSlowScriptThatNeverSucceedsHasNoRate(t *testing.T) {
	run, err := comparePgbench(t, Options{Experiment: []string{"a.sql"}, Pgbench: true},
		map[string]string{"a.sql": "select 1;\ndo $$ begin raise serialization_failure; end $$"})
	if run != nil || err == nil || !strings.Contains(err.Error(), "a.sql:2: every transaction failed") {
		t.Errorf("got %v", err)
	}
}
