package main

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"splab/internal/testenv"
)

var lockFiles = map[string]string{
	"setup.sql": "create table stock as select generate_series(1, 1000) id, 0 qty",
	"bump.sql":  "begin;\n\\timing on\nupdate stock set qty = qty + 1;\n\\timing off\nrollback;",
	// A busy machine can make a writer seem to need new copies of its data. Its profile then has only a
	// few executions, so each must last long enough to be seen.
	"long.sql": "begin;\n\\timing on\nupdate stock set qty = qty + 1;\n" +
		testenv.BusySQL(20*time.Millisecond) + ";\n\\timing off\nrollback;",
	// The locks of these outlast their transactions.
	"takes.sql": "select count(*) from pg_advisory_lock(1), generate_series(1, 1000)",
	// Only a backend's third execution takes this one, so no trial shows it.
	"later.sql": `select case when n = 3 then pg_advisory_lock(1) end
		from (select length(set_config('my' || '.runs',
			concat(current_setting('my.runs', true), 'x'), false))) r (n)`,
	"holds.sql": `select pg_advisory_lock(-1), pg_advisory_lock_shared(-2, 3);`,
	"held.toml": `session = "\\i holds.sql"
		[[variant]]
		name = "a"
		sql = """select 1 / (count(*) = 2)::int from pg_locks
			where locktype = 'advisory' and pid = pg_backend_pid()"""
		[[variant]]
		name = "b"
		sql = """select 1 / (pg_advisory_unlock(-1) and pg_advisory_unlock_shared(-2, 3))::int
			from pg_sleep(0.001)"""`,
	"open.toml": `variant = [{name = "a", reset = "begin", sql = "select 1", check = "select 1; commit"}]`,
	"late.sql": "begin;\n\\timing on\nset transaction isolation level serializable;\n" +
		"\\timing off\ncommit;",
	"prepared.sql": "create table stock (); begin; lock table stock; prepare transaction 'left'",
	"read.sql":     "table stock",
}

func TestBackendsNeverWaitForEachOther(t *testing.T) {
	wantNoWaiting(t, "long.sql --setup setup.sql --profile self", "takes.sql takes.sql")
}

func wantNoWaiting(t *testing.T, commands ...string) {
	for _, args := range commands {
		t.Run(args, func(t *testing.T) {
			t.Parallel()
			command := "compare " + args + " --pg local --time 100ms --timeout 20s --format json"
			newSandbox(t, lockFiles).start(strings.Fields(command)...).wait(exitDone, `"profile_samples"`)
		})
	}
}

func TestEverySampleMustEndItsTransaction(t *testing.T) {
	t.Parallel()
	newSandbox(t, lockFiles).start("compare", "open.toml", "--pg", "local").wait(exitUsage,
		"a leaves a transaction open")
}

func TestOneFailedCountCostsNoOther(t *testing.T) {
	t.Parallel()
	// late.sql can be timed, but fails after the query that starts a count.
	s := newSandbox(t, lockFiles)
	s.start(strings.Fields("compare late.sql takes.sql --pg local --time 1ms --profile off --counts "+
		"--out run")...).
		wait(exitFailed, "counting late: late.sql:3:", `put this before \timing`)
	s.start("report", "run", "--format", "json").wait(exitDone, `"executor_starts": 1`)
}

func TestTimeoutSaysWhatWasAwaited(t *testing.T) {
	t.Parallel()
	newSandbox(t, lockFiles).start("compare", "read.sql", "--setup", "prepared.sql", "--pg", "local",
		"--setting", "max_prepared_transactions=1", "--timeout", "2s").
		wait(exitFailed,
			"read.sql:1: still running after 2s, waiting for Lock:relation (AccessShareLock on stock), "+
				"behind a prepared transaction")
}

func TestClosedPipeLeavesNothing(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, faultFiles)
	s.startProgram("bash", "-o", "pipefail", "-c",
		"splab compare a.sql --pg local --time 1h 2>&1 | head -n 1").wait(exitBrokenPipe)
	s.wantNothingLeft()
}

// pids lists those of the sandbox's processes whose command line has text.
func (s *sandbox) pids(text string) []int {
	s.t.Helper()
	var pids []int
	for _, process := range s.processes() {
		if strings.Contains(process, text) {
			pid, err := strconv.Atoi(strings.Split(process, "/")[2])
			check(s.t, err)
			pids = append(pids, pid)
		}
	}
	return pids
}

func TestKilledSupervisorLeavesNoServer(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, faultFiles)
	p := s.start("compare", "a.sql", "--pg", "local", "--time", "1h", "--out", "run")
	p.untilSaved("run")
	shells := s.pids("splab-server")
	if len(shells) != 2 {
		t.Fatalf("want the supervisor and its watcher among %q", s.processes())
	}
	// The watcher is the younger, and goes first, or it would stop the server itself.
	check(t, syscall.Kill(slices.Max(shells), syscall.SIGKILL))
	check(t, syscall.Kill(slices.Min(shells), syscall.SIGKILL))
	p.wait(exitFailed, "watches over the server was killed")
	s.wantNothingLeft()
	s.wantIncomplete("run")
}

func TestStoppedPostmasterTimesOut(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, faultFiles)
	p := s.start("compare", "a.sql", "--pg", "local", "--time", "1h", "--timeout", "2s", "--out", "run")
	p.untilSaved("run")
	lock, _ := filepath.Glob(filepath.Join(s.tmp, "*", "data", "postmaster.pid"))
	text, err := os.ReadFile(lock[0])
	check(t, err)
	postmaster, err := strconv.Atoi(strings.Fields(string(text))[0])
	check(t, err)
	check(t, syscall.Kill(postmaster, syscall.SIGSTOP))
	p.wait(exitFailed, "has not answered a new connection", "--timeout")
	s.wantNothingLeft()
	s.wantIncomplete("run")
}

func TestLoadingHearsSignals(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, nil)
	pipe := filepath.Join(s.dir, "waits.sql")
	check(t, syscall.Mkfifo(pipe, 0o600))
	p := s.start("compare", "waits.sql")
	writer, err := os.OpenFile(pipe, os.O_WRONLY, 0) // which returns once splab is reading
	check(t, err)
	p.signal(syscall.SIGTERM)
	p.wait(exitInterrupted, "interrupted")
	check(t, writer.Close())
}
