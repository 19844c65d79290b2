package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"splab/internal/testenv"
)

var faultFiles = map[string]string{
	"a.sql":       "select count(*) from generate_series(1, 20000)",
	"forever.sql": "do $$ begin loop end loop; end $$",
	"calls.sql":   "create sequence calls",
	"crash.sql":   later("copy (select) to program 'kill -SEGV $PPID'; perform pg_sleep(9)"),
	"hang.sql":    later("loop end loop"),
	"fill.sql": later("create unlogged table big as select repeat('x', 1000) " +
		"from generate_series(1, 1e6)"),
}

// later goes wrong on the fourth backend that runs it on the same data, when some rounds are done.
func later(wrong string) string {
	return `do $$ begin if to_regclass('pg_temp.seen') is null then
		create temporary table seen ();
		if nextval('calls') = 4 then ` + wrong + `; end if;
	end if; end $$`
}

// stages holds, for each stage, arguments that make a run stay in it.
var stages = map[string][]string{
	"starting":         {"a.sql", "--time", "1h"},
	"preparing data":   {"a.sql", "--setup", "forever.sql"},
	"checking answers": {"forever.sql"},
	"timing":           {"a.sql", "--time", "1h"},
	"profiling":        {"norm", "--set", "rows=1000", "--time", "200ms"},
	"counting":         {"norm", "--set", "rows=1000", "--time", "200ms", "--profile", "off", "--counts"},
}

// interruptIn signals a run in that stage, and returns how long it took to end.
func interruptIn(t testing.TB, stage string, signal os.Signal) time.Duration {
	s := newSandbox(t, faultFiles)
	p := s.start(append([]string{"compare", "--pg", "local", "--out", "run"}, stages[stage]...)...)
	p.untilPrinted(stage)
	measured := stage == "timing" || stage == "profiling" || stage == "counting"
	if measured {
		p.untilSaved("run")
	}
	time.Sleep(50 * time.Millisecond)
	signalled := time.Now()
	p.signal(signal)
	p.wait(exitInterrupted, "interrupted")
	took := time.Since(signalled)
	s.wantNothingLeft()
	if measured {
		s.wantIncomplete("run")
	} else if _, err := os.Stat(filepath.Join(s.dir, "run")); err == nil && stage != "starting" {
		t.Error("a run without rounds was kept")
	}
	return took
}

func TestInterrupt(t *testing.T) {
	for stage := range stages {
		t.Run(stage, func(t *testing.T) {
			t.Parallel()
			signal := syscall.SIGINT
			if stage == "timing" || stage == "preparing data" {
				signal = syscall.SIGTERM
			}
			interruptIn(t, stage, signal)
		})
	}
}

func BenchmarkInterrupt(b *testing.B) {
	var longest time.Duration
	for stage := range stages {
		longest = max(longest, interruptIn(b, stage, syscall.SIGINT))
	}
	b.ReportMetric(longest.Seconds(), "longest-s")
}

func TestKilledSplabTakesItsServer(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, faultFiles)
	p := s.start("compare", "a.sql", "--pg", "local", "--time", "1h", "--out", "run")
	p.untilSaved("run")
	if s.processes() == nil {
		t.Fatal("the server's processes are not seen, so their end would not be")
	}
	check(t, p.cmd.Process.Kill())
	p.until("the server to go", func() bool { return p.hasEnded() && s.processes() == nil })
	s.wantIncomplete("run")
	s.start("compare", "a.sql", "--pg", "local", "--time", "1ms", "--profile", "off").wait(exitDone)
	s.wantNothingLeft()
}

func TestBackendFaults(t *testing.T) {
	for file, texts := range map[string][]string{
		"crash.sql": {"crash.sql:1: lost the connection", "terminated by signal 11"},
		"hang.sql":  {"hang.sql:1: still running after 3s", "--timeout"},
	} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t, faultFiles)
			s.start("compare", "a.sql", file, "--setup", "calls.sql", "--pg", "local", "--timeout", "3s",
				"--allow-outside-writes", "--time", "1h", "--out", "run").wait(exitFailed, texts...)
			s.wantNothingLeft()
			s.wantIncomplete("run")
		})
	}
}

// smallDisk mounts a file system of that size on dir.
func smallDisk(t *testing.T, dir, size string) {
	check(t, os.MkdirAll(dir, 0o755))
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "mode=755,size="+size); err != nil {
		testenv.Missing(t, "the right to mount a small file system: "+err.Error())
	}
	t.Cleanup(func() { check(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	if testenv.RanAsRoot(t) {
		return
	}
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		s := newSandbox(t, faultFiles)
		smallDisk(t, s.tmp, "120m")
		s.start("compare", "fill.sql", "--setup", "calls.sql", "--pg", "local", "--time", "1h",
			"--out", "run").wait(exitFailed, "SQLSTATE 53100", "Check free disk space")
		s.wantNothingLeft()
		s.wantIncomplete("run")
	})
	t.Run("run", func(t *testing.T) {
		t.Parallel()
		s := newSandbox(t, faultFiles)
		smallDisk(t, filepath.Join(s.dir, "small"), "8k")
		s.start("compare", "a.sql", "--pg", "local", "--time", "300ms", "--profile", "off", "--out",
			"small/run").
			wait(exitFailed, "no space left on device", "instead")
		spare, _ := filepath.Glob(filepath.Join(s.tmp, "splab-run-*"))
		if len(spare) != 1 {
			t.Fatalf("spare directories: %v", spare)
		}
		s.start("report", spare[0], "--format", "json").wait(exitDone, `"complete": true`)
	})
}

func TestPasswordLeavesTheProcessList(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, faultFiles)
	// splab waits at this pipe while its command line is looked at.
	check(t, syscall.Mkfifo(filepath.Join(s.dir, "waits.sql"), 0o600))
	p := s.start("compare", "waits.sql", "--pg", "postgres://me:s3cret@/db?host="+s.dir)
	p.until("a clean command line", func() bool {
		line, _ := os.ReadFile("/proc/" + strconv.Itoa(p.cmd.Process.Pid) + "/cmdline")
		return strings.Contains(string(line), "postgres://me@/db") &&
			!strings.Contains(string(line), "s3cret")
	})
	check(t, os.WriteFile(filepath.Join(s.dir, "waits.sql"), []byte("select 1"), 0o600))
	p.wait(exitFailed, "postgres://me@/db")
	if strings.Contains(p.output.String(), "s3cret") {
		t.Errorf("the password was printed:\n%s", p.output)
	}
}
