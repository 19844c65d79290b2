package profiler

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"splab/internal/testenv"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/host"
	"splab/lab/internal/server/wire"

	"github.com/google/pprof/profile"
)

// beforeRemoval is a host that shows a test each file which the sampler is about to remove.
type beforeRemoval struct {
	host.Host
	look func(file string)
}

func (h beforeRemoval) Observer(ctx context.Context, name string, args ...string) *exec.Cmd {
	if name == "rm" {
		h.look(args[len(args)-1])
	}
	return h.Host.Observer(ctx, name, args...)
}

func testPerfReport(t *testing.T, b *bench) {
	b.exec(t, "create table report as select g::float8 as x from generate_series(1, 100000) g")
	s := b.sampler(t, "perf")
	var report []byte
	s.host = beforeRemoval{s.host, func(file string) {
		var err error
		report, err = b.Host().Observer(t.Context(), "perf", "report", "-i", file, "--stdio", "--no-children",
			"--no-inline",
			"--call-graph", "none", "--sort", "symbol", "--dsos", "postgres", "--percentage",
			"relative").Output()
		must(t, err)
	}}
	// Without a budget each backend has one run, so the profile leaves out no run that perf report has.
	p := mustRecord(t, s, b.opener(testenv.RepeatSQL("spi_norm('report', 'x', (i / i)::int)", 200*ms)), 0)

	// In a stripped server, perf report gives addresses for the functions that it cannot name.
	// Newer versions add a column of latency.
	rows := regexp.MustCompile(`(?m)^ +([\d.]+)%(?: +[\d.]+%)? +\[\.\] ([A-Za-z_]\S*)`).FindAllStringSubmatch(
		string(report), 8)
	if len(rows) < 8 {
		t.Fatalf("perf report gave:\n%s", report)
	}
	inPostgres := func(s *profile.Sample) bool { return s.Location[0].Mapping == p.Mapping[0] }
	for _, row := range rows {
		want, _ := strconv.ParseFloat(row[1], 64)
		got := 100 * share(p,
			func(s *profile.Sample) bool { return inPostgres(s) && leaf(row[2])(s) }) / share(p, inPostgres)
		t.Logf("%s: %.2f%%, perf report %.2f%%", row[2], got, want)
		// perf report also has the few samples of the empty requests.
		if math.Abs(got-want) > 1.5 {
			t.Errorf("%s has %.2f%%, but %.2f%% in perf report", row[2], got, want)
		}
	}
	for _, pattern := range []string{".debug", "perf-*"} {
		if left, _ := filepath.Glob(filepath.Join(b.Host().Dir(), pattern)); len(left) > 0 {
			t.Errorf("perf left %q", left)
		}
	}
}

func testPerfDies(t *testing.T, b *bench) {
	s := b.sampler(t, "perf")
	_, err := s.Record(t.Context(), before(b.opener("select 1"), func(context.Context, *wire.Conn) error {
		for _, pid := range perfsOf(b) {
			must(t, syscall.Kill(pid, syscall.SIGKILL))
		}
		return nil
	}), brief, 0)
	if err == nil || !strings.Contains(err.Error(), "perf record failed (signal: killed)") {
		t.Errorf("got %v, want perf's end", err)
	}
	mustRecord(t, s, b.opener("select planted(1000000)"), brief/4)
}

// withPath is a server on whose host commands see another PATH.
type withPath struct {
	cluster.Server
	path string
}

type pathHost struct {
	host.Host
	path string
}

func (w withPath) Host() host.Host { return pathHost{w.Server.Host(), w.path} }

func (h pathHost) Observer(ctx context.Context, name string, args ...string) *exec.Cmd {
	return h.Host.Observer(ctx, "env", append([]string{"PATH=" + h.path, name}, args...)...)
}

func testFallback(t *testing.T, b *bench) {
	for _, c := range []struct{ perf, want string }{
		{"", "apt-get install linux-perf"},
		{"echo 'WARNING: perf not found for kernel 6.6.87' >&2; exit 2", "not installed for this kernel"},
		{"echo 'No permission to enable cpu-clock event.' >&2; exit 255", "perf is not allowed"},
		{`[ "$1" = script ] || while read -r line; do echo ack; done`, "no samples"},
	} {
		dir := t.TempDir()
		for _, tool := range []string{"sh", "mkfifo", "rm"} {
			found, err := exec.LookPath(tool)
			must(t, errors.Join(err, os.Symlink(found, filepath.Join(dir, tool))))
		}
		if c.perf != "" {
			must(t, os.WriteFile(filepath.Join(dir, "perf"), []byte("#!/bin/sh\n"+c.perf+"\n"), 0o755))
		}
		srv := withPath{b, dir}
		if _, err := New(t.Context(), "perf", srv, b.opener("select 1")); err == nil ||
			!strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "--profile self") {
			t.Errorf("perf: got %v, want %q and the way out", err, c.want)
		}
		s, err := New(t.Context(), "auto", srv, b.opener("select 1"))
		must(t, err)
		if string(s.Mode()) != "self" || !strings.Contains(fmt.Sprint(s.NoPerf()), c.want) {
			t.Errorf("auto took %s because %q, want self because %q",
				string(s.Mode()), fmt.Sprint(s.NoPerf()), c.want)
		}
	}
}
