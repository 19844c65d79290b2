//go:build slow

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"splab/internal/testenv"
)

// The cache is empty and oddly named, so both runs also want to build the extension at once.
func TestSlowTwoRunsInAnOddEnvironment(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, nil)
	s.tmp = filepath.Join(s.tmp, "größe 'x' "+strings.Repeat("long", 30))
	check(t, os.Mkdir(s.tmp, 0o755))
	s.env = []string{
		"SPLAB_CACHE=" + filepath.Join(s.dir, "my cäche"), "LC_ALL=de_DE.UTF-8", "LANGUAGE=de",
		"TZ=Asia/Kathmandu",
		"PGHOST=" + s.dir, "PGPORT=none", "PGUSER=x", "PGDATABASE=x", "PGDATA=" + s.dir,
		"PGOPTIONS=-c nonsense=1", "PGSERVICE=x",
		"PGSSLMODE=require", "PGCLIENTENCODING=LATIN1", "PGREQUIREAUTH=md5", "PGTARGETSESSIONATTRS=standby",
		"PGCONNECT_TIMEOUT=x",
		"PGCHANNELBINDING=require", "PGTZ=nowhere",
	}
	args := []string{
		"compare", "--pg", "local", "--variant", "sql,spi", "--set", "rows=1000", "--format", "json",
	}
	first := s.start(append(args, "--time", "1h", "--out", "läuft 1")...)
	second := s.start(append(args, "--time", "1h", "--out", "läuft 2")...)
	first.untilSaved("läuft 1")
	second.untilSaved("läuft 2")
	for _, p := range []*process{first, second} {
		p.signal(os.Interrupt)
		p.wait(exitInterrupted, "Another splab was running")
	}
	s.start(append(args, "--time", "500ms", "--out", "läuft 3")...).wait(exitDone, `"category": "allocset"`,
		`"complete": true`)
	s.wantNothingLeft()
}

// One of the two is paused at any moment, and so deaf to all but SIGKILL.
func TestSlowPgbenchEndsWithSplab(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t, map[string]string{"a.sql": "\\sleep 1 ms\nselect 1"})
			p := s.start("compare", "a.sql", "a.sql", "--clients", "2", "--pg", "local", "--time", "1h",
				"--out", "run")
			p.untilSaved("run")
			isPgbench := func(process string) bool { return strings.Contains(process, "pgbench") }
			p.until("a pgbench", func() bool { return slices.ContainsFunc(s.processes(), isPgbench) })
			p.signal(signal)
			p.until("all to go", func() bool { return p.hasEnded() && s.processes() == nil })
			s.wantIncomplete("run")
			if signal == syscall.SIGINT {
				p.wait(exitInterrupted)
				s.wantNothingLeft()
			}
		})
	}
}

func TestSlowOneFailedProfileCostsNoOther(t *testing.T) {
	t.Parallel()
	if testenv.RanAsRootForPerf(t) {
		return
	}
	if !testenv.MayUsePerf() {
		testenv.Missing(t, "the right to use perf")
	}
	for mode, want := range map[string]struct {
		code int
		text string
	}{
		"perf": {exitFailed, "splab: profiling long: perf"},
		"auto": {exitDone, "no profile for long: perf"},
	} {
		s := newSandbox(t, map[string]string{
			"long.sql": "select pg_sleep(0.2)", "a.sql": faultFiles["a.sql"],
		})
		// The real perf, which is killed before long.sql can end.
		s.replacePerf(`tail -n 1 ` + s.dir +
			`/log | grep -q '^profiling long' && exec timeout -s KILL 0.19 $perf "$@"
			exec $perf "$@"`)
		s.startProgram("sh", "-c",
			"splab compare long.sql a.sql --pg local --time 1ms --out run --profile "+mode+
				" >log 2>&1").wait(want.code)
		s.startProgram("cat", "log").wait(exitDone, want.text)
		s.start("explain", "run:a").wait(exitDone, "executor")
		s.wantNothingLeft()
	}
}

func TestSlowBackendsNeverWaitForEachOther(t *testing.T) {
	wantNoWaiting(t, "long.sql long.sql --setup setup.sql --counts",
		"long.sql --setup setup.sql --restore on", "later.sql later.sql", "held.toml")
}
