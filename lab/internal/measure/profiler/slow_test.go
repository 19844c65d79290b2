//go:build slow

package profiler

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"splab/lab/internal/labtest"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/host"
	"splab/lab/internal/server/wire"
)

// conda's builds have symbols but no frame pointers.
func TestSlowWithSymbols(t *testing.T) { testOnServer(t, "conda:18") }

func TestSlowPlaces(t *testing.T) { testPlacesWithPerf(t, "conda:18") }

// TestPlacesOnLocal is for scripts/test-on-19.sh.
func TestPlacesOnLocal(t *testing.T) { testPlacesWithPerf(t, "local") }

func testPlacesWithPerf(t *testing.T, spec string) {
	b := newBench(t, spec)
	b.exec(t, placesSetup)
	testPlaces(t, b, b.sampler(t, "perf"))
	soakPlaces(t, b, 0)
}

func TestSlowHardCases(t *testing.T) {
	b := newBench(t, "conda:18")
	b.exec(t, placesSetup)
	b.exec(t, `create function descend(n int) returns bigint language plpgsql as
		'begin if n = 0 then return planted(10000000); end if; return descend(n - 1); end'`)
	for _, kind := range []string{"self", "perf", "perf-user"} {
		t.Run(kind, func(t *testing.T) {
			s := b.sampler(t, kind)
			testDeepPlaces(t, b, s)
			p := mustRecord(t, s, b.opener("select descend(18)"), brief)
			wantShare(t, "whole deep stacks", share(p, func(s *profile.Sample) bool {
				return len(s.Location) > 127 && under("main")(s)
			}), 0.6, 1)

			p = mustRecord(t, s, b.opener("select large_frame(10000000)"), brief)
			wantShare(t, "whole stacks with a large frame", share(p, under("main")), 0.6, 1)

			p = mustRecord(t, s, b.script("", slices.Repeat([]string{"select 1"}, 500)...), 2*brief)
			wantShare(t, "waiting for the client", share(p, leaf("[waiting]")), 0.02, 0.98)

			p = mustRecord(t, s, b.opener("select burn(10000), pg_sleep(0.01)"), 2*brief)
			wantShare(t, "waiting, beside work", share(p, leaf("[waiting]")), 0.35, 0.9)

			if kind != "self" || runtime.GOARCH == "amd64" {
				testKernelTime(t, b, s)
			}
		})
	}
}

// perf's copy of so deep a stack ends before the mark.
func testDeepPlaces(t *testing.T, b *bench, s *Sampler) {
	p := mustRecord(t, s, b.opener("select descend(80)"), brief)
	wantShare(t, "a deep line", rowOf(t, p, record.ByLine, "descend line 1").Share, 0.9, 1)
}

func testKernelTime(t *testing.T, b *bench, s *Sampler) {
	b.exec(t, `create or replace function faults() returns void language plpgsql as 'begin
		perform touch_pages(5000);
		perform planted(500000); end'`)
	p := mustRecord(t, s, b.opener("select faults()"), 2*brief)
	wantShare(t, "the line with page faults", rowOf(t, p, record.ByLine, "faults line 2").Share, 0.6, 1)

	p = mustRecord(t, s, b.opener("select touch_pages(5000), planted(500000)"), brief)
	wantShare(t, "the kernel, with page faults", share(p, inKernel), 0.5, 1)
	p = mustRecord(t, s, b.opener("select planted(4000000)"), brief)
	wantShare(t, "the kernel, with arithmetic", share(p, inKernel), 0, 0.4)
}

func inKernel(s *profile.Sample) bool {
	return s.Location[0].Mapping != nil && s.Location[0].Mapping.File == record.KernelFile
}

// unprivileged runs perf as the server's own user, even if the test is root's.
type unprivileged struct{ cluster.Server }

type unprivilegedHost struct{ host.Host }

func (u unprivileged) Host() host.Host { return unprivilegedHost{u.Server.Host()} }

func (h unprivilegedHost) Observer(ctx context.Context, name string, args ...string) *exec.Cmd {
	return h.Command(ctx, name, args...)
}

func TestSlowStrippedAndUnprivileged(t *testing.T) {
	b := newBench(t, "local")
	b.Server = unprivileged{b.Server}
	s := b.sampler(t, "auto")
	t.Logf("%s %s", string(s.Mode()), fmt.Sprint(s.NoPerf()))
	testOnlyVariant(t, b, s)
	testSleep(t, b, s)
	b.exec(t, placesSetup)
	testPlantedPlaces(t, b, s)
	testJoin(t, b, s)
}

func TestSlowSelfOnEveryVersion(t *testing.T) {
	for _, version := range []string{"12", "13", "14", "15", "16", "17"} {
		t.Run(version, func(t *testing.T) {
			b := newBench(t, "conda:"+version)
			s := b.sampler(t, "self")
			testOnlyVariant(t, b, s)
			testRefusals(t, b)
			if version != "12" {
				b.exec(t, placesSetup)
				testPlaces(t, b, s)
				soakPlaces(t, b, 0)
			}
		})
	}
}

// TestSlowSoak takes the local server, as distributions build with LLVM.
func TestSlowSoak(t *testing.T) {
	b := newBench(t, "local")
	jit, err := labtest.Connect(t, b, b.database).Value(t.Context(),
		"set jit = on; select pg_jit_available()")
	must(t, err)
	t.Logf("JIT available: %s", jit)
	b.exec(t, placesSetup)
	if jit == "t" {
		const sql = "set jit_above_cost = 0; select sum(k * 2) from five"
		p := mustRecord(t, b.sampler(t, "self"), b.opener(sql), brief)
		wantShare(t, "JIT", rowOf(t, p, record.ByStatement, "compiling: select sum").Share, 0.5, 1)
		if !record.ExecutionOf(p).JIT {
			t.Error("the plan is said to have no JIT")
		}
	}
	soakPlaces(t, b, 6*time.Second)
	soak(t, b, 10*time.Second, ordeal{`set local jit = on; set local jit_above_cost = 0;
		select sum(g * 2 + 1) from generate_series(1, 100000) g where g % 3 <> 0`, ""})
}

// TestSlowCrash checks that the sampler's guard hides no fault but its own.
func TestSlowCrash(t *testing.T) {
	b := newBench(t, "conda:18")
	conn := labtest.Connect(t, b, b.database)
	must(t, conn.Exec(t.Context(), "select splab.sampler_start(100, 1024)"))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := conn.Exec(ctx, "select frame_at_zero(5000000), crash(0)"); !errors.Is(err, wire.ErrLost) {
		t.Fatalf("got %v, want a lost connection", err)
	}
	for !strings.Contains(b.Log(), "signal 11") && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	must(t, ctx.Err())
}
