package profiler

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"splab/lab/internal/measure"
	"splab/lab/internal/server/wire"

	"github.com/google/pprof/profile"
)

// These hold for every sampler. Their bounds are wide: they tell right from
// wrong on a busy machine, and the benchmarks say how precise.

const brief = 200 * time.Millisecond

func testOnlyVariant(t *testing.T, b *bench, s *Sampler) {
	p := mustRecord(t, s, b.script("select other_spin(1000000), pg_sleep(0.002)", "select planted(4000000)"),
		brief)
	wantShare(t, "the variant", share(p, under("planted")), 0.6, 1)
	wantShare(t, "the reset", share(p, under("other_spin"))+share(p, under("pg_sleep")), 0, 0)
	wantShare(t, "the controls",
		share(p, under("sampler_start"))+share(p, under("sampler_stop"))+share(p, under("clock_timestamp")),
		0, 0)
	wantShare(t, "broken stacks", share(p, leaf("planted"))-share(p, func(s *profile.Sample) bool {
		return leaf("planted")(s) && under("PortalRun")(s) && under("main")(s)
	}), 0, 0)
	for _, backend := range []int64{1, 2} {
		wantShare(t, fmt.Sprint("backend ", backend), share(p, func(s *profile.Sample) bool {
			return s.NumLabel["backend"][0] == backend
		}), 0.01, 0.99)
	}
	if !slices.Contains(p.Comments, "sampler: "+string(s.Mode())) ||
		filepath.Base(p.Mapping[0].File) != "postgres" {
		t.Errorf("comments %q, program %q", p.Comments, p.Mapping[0].File)
	}
}

func testSleep(t *testing.T, b *bench, s *Sampler) {
	p := mustRecord(t, s, b.opener("select pg_sleep(0.02)"), brief)
	wantShare(t, "waiting", share(p, leaf("[waiting]")), 0.8, 1)
	if warns(p, "sleeps short") {
		t.Errorf("pg_sleep resumes after a signal, but: %q", p.Comments)
	}
}

// testPreemption puts a backend that never rests on the CPU of those profiled.
func testPreemption(t *testing.T, b *bench, s *Sampler) {
	cpu := wire.FreeCPU()
	hog, err := b.Connect(t.Context(), b.database)
	must(t, err)
	defer hog.Close()
	hog.Pin(cpu)
	// Loading PL/pgSQL from a busy disk could otherwise outlast the recording.
	must(t, hog.Exec(t.Context(), "do 'begin perform other_spin(1); end'"))
	done := make(chan error)
	go func() { done <- hog.Exec(t.Context(), "do 'begin loop perform other_spin(100000); end loop; end'") }()
	defer func() {
		b.exec(t, fmt.Sprintf("select pg_terminate_backend(%d)", hog.PID()))
		<-done
	}()

	p := mustRecord(t, s, func(ctx context.Context) (measure.Backend, error) {
		// A busy machine fits few runs into the recording, so each spans many of the kernel's slices.
		backend, err := b.opener("select burn(60000)")(ctx)
		if err == nil {
			backend.Conn().Pin(cpu)
		}
		return backend, err
	}, brief)
	wantShare(t, "waiting", share(p, leaf("[waiting]")), 0, 0.03)
	wantShare(t, "the variant", share(p, under("burn")), 0.8, 1)
	if !warns(p, "other processes") {
		t.Errorf("no warning of a busy machine in %q", p.Comments)
	}
}

// before gives backends that call fail at the start of each run, inside the gate.
func before(open measure.Opener, fail func(context.Context, *wire.Conn) error) measure.Opener {
	return func(ctx context.Context) (measure.Backend, error) {
		backend, err := open(ctx)
		return &failing{Backend: backend, fail: fail}, err
	}
}

type failing struct {
	measure.Backend
	fail func(context.Context, *wire.Conn) error
}

func (f *failing) Run(ctx context.Context) (time.Duration, error) {
	if err := f.fail(ctx, f.Conn()); err != nil {
		return 0, err
	}
	return f.Backend.Run(ctx)
}

func testFailingVariant(t *testing.T, b *bench, s *Sampler) {
	_, err := s.Record(t.Context(),
		before(b.opener("select 1"), func(ctx context.Context, conn *wire.Conn) error {
			return conn.Exec(ctx, "select 1 / 0")
		}), brief, 0)
	if err == nil || !strings.Contains(err.Error(), "division by zero") {
		t.Errorf("got %v, want the variant's error", err)
	}
	wantNoPerf(t, b)
}

func testInterrupted(t *testing.T, b *bench, s *Sampler) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := s.Record(ctx, before(b.opener("select 1"), func(context.Context, *wire.Conn) error {
		cancel()
		return nil
	}), time.Hour, 0)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
	wantNoPerf(t, b)
}

// perfsOf finds the perf processes that write into this server's directory.
func perfsOf(b *bench) []int {
	var pids []int
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline") // the pattern is valid
	for _, file := range files {
		text, _ := os.ReadFile(file)
		if strings.Contains(string(text), "--output\x00"+b.Host().Dir()+"/perf-") {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			pids = append(pids, pid)
		}
	}
	return pids
}

func wantNoPerf(t *testing.T, b *bench) {
	t.Helper()
	if pids := perfsOf(b); len(pids) > 0 {
		t.Errorf("perf is still running: %v", pids)
	}
}
