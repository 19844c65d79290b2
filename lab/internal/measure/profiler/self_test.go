package profiler

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"splab/lab/internal/labtest"
	"splab/lab/internal/measure"
	"splab/lab/internal/server/wire"
)

func sqlState(err error) string {
	var reported *wire.SQLError
	if errors.As(err, &reported) {
		return reported.Code
	}
	if err != nil {
		return err.Error()
	}
	return ""
}

func testRefusals(t *testing.T, b *bench) {
	conn := labtest.Connect(t, b, b.database)
	for _, step := range []struct{ sql, want string }{
		{"select splab.sampler_stop()", "55000"},
		{"select splab.sampler_start(0, 64)", "22023"},
		{"select splab.sampler_start(1000, -1)", "22023"},
		{"select splab.sampler_start(1000, 64)", ""},
		{"select splab.sampler_start(1000, 64)", "55000"},
		{"select splab.sampler_ticks()", "55000"},
		{"select splab.sampler_stop()", ""},
		{"select splab.sampler_ticks(), splab.sampler_ticks()", ""},
	} {
		if got := sqlState(conn.Exec(t.Context(), step.sql)); got != step.want {
			t.Errorf("%s: got %q, want %q", step.sql, got, step.want)
		}
	}

	must(t, conn.Exec(t.Context(), "create role visitor login"))
	where, err := conn.Rows(t.Context(),
		"select setting || '/psql', current_setting('unix_socket_directories') from pg_config where name "+
			"= 'BINDIR'")
	must(t, err)
	psql := b.Host().Command(t.Context(), where[0][0], "-X", "-h", where[0][1], "-p", "5432", "-U", "visitor",
		"-d", b.database,
		"-c", "select splab.sampler_start(1000, 64)", "-c", "select splab.sampler_stop()", "-c",
		"select splab.sampler_ticks()")
	if out, _ := psql.CombinedOutput(); strings.Count(string(out), "must be connected as a superuser") != 3 {
		t.Errorf("a plain user got:\n%s", out)
	}
}

func testOtherRole(t *testing.T, b *bench) {
	b.exec(t, `create role "Plain User"`)
	s := b.sampler(t, "self")
	for _, change := range []string{"set role", "set session authorization"} {
		p := mustRecord(t, s, func(ctx context.Context) (measure.Backend, error) {
			backend, err := b.script("", "select",
				"select planted(4000000) where current_user = 'Plain User'")(ctx)
			if err == nil {
				err = backend.Conn().Exec(ctx, change+` "Plain User"`)
			}
			return backend, err
		}, brief/2)
		wantShare(t, "the variant, after "+change, share(p, under("planted")), 0.5, 1)
	}
}

// The guard must pass a runtime's faults on, and still be there for the unwinder's.
func testRuntimeFaults(t *testing.T, b *bench) {
	conn := labtest.Connect(t, b, b.database)
	for _, sql := range []string{
		"select start_runtime(0)",
		"select splab.sampler_start(100, 1024)",
		"select 1 / (fault_on_purpose(100) = 100)::int",
		"select frame_at_zero(20000000)",
		"select splab.sampler_stop()",
		"select 1 / (fault_on_purpose(1) = 101)::int",
	} {
		must(t, conn.Exec(t.Context(), sql))
	}
}

func testFullBuffer(t *testing.T, b *bench) {
	s := b.sampler(t, "self")
	// The buffer has room for about 100 stacks, and one run gives 500.
	s.method.(*self).bufferKB = 16
	s.method.(*self).period = 100 * us
	p := mustRecord(t, s, b.opener("select burn(50000)"), 0)
	if !warns(p, "buffer was full") {
		t.Errorf("no warning in %q", p.Comments)
	}
	wantShare(t, "the variant", share(p, under("burn")), 0.8, 1)
}

func testShortenedSleep(t *testing.T, b *bench) {
	p := mustRecord(t, b.sampler(t, "self"),
		b.opener("select planted(500000), nap(20000), nap(20000), nap(20000)"), brief)
	if !warns(p, "sleeps short") {
		t.Errorf("no warning in %q", p.Comments)
	}
}

// ordeal is a statement and the SQLSTATE that it must end with.
type ordeal struct{ sql, want string }

var ordeals = []ordeal{
	{"select load_and_unload(50)", ""},
	{"select take_loader_lock(200000)", ""},
	{"select register_frames(50000)", ""},
	{"select jump(200000)", ""},
	{"select frame_at_zero(2000000)", ""},
	{"select frame_nonsense(2000000)", ""},
	{"select planted(500000) / 0", "22012"},
	{"select burn(30000)", ""}, // Its 600 ticks overfill the soak's smaller buffer on any machine.
	{
		"do 'begin for i in 1..300 loop begin perform 1 / (i - i); exception when others then end; " +
			"end loop; end'", "",
	},
	{"set local statement_timeout = 5; do 'begin loop end loop; end'", "57014"},
	{"select pg_cancel_backend(pg_backend_pid()), pg_sleep(10)", "57014"},
	{"set local max_stack_depth = '500kB'; select pg_temp.bottomless()", "54001"},
	{"copy (select 1) to program 'cat >/dev/null'", ""},
	{
		"set local parallel_setup_cost = 0; set local min_parallel_table_scan_size = 0; " +
			"select count(*) from pg_attribute", "",
	},
}

// soak runs the ordeals at the sampler's highest rate, on backends
// that then exit, or are told to, while the timer still runs.
func soak(t *testing.T, b *bench, duration time.Duration, more ...ordeal) {
	ctx, cancel := context.WithTimeoutCause(t.Context(), duration+time.Minute,
		errors.New("the backend hangs"))
	defer cancel()
	bystander := labtest.Connect(t, b, b.database) // a crash of any backend ends it too
	random := rand.New(rand.NewPCG(1, 2))
	all := append(more, ordeals...)
	var ticks, dropped int
	for round, start := 0, time.Now(); round < 2 || time.Since(start) < duration; round++ {
		conn, err := b.Connect(ctx, b.database)
		must(t, err)
		must(t, conn.Exec(ctx,
			"create function pg_temp.bottomless() returns int language plpgsql as 'begin return "+
				"pg_temp.bottomless(); end'"))
		g := &selfGate{period: 50 * time.Microsecond, bufferKB: []int{selfBufferKB, 64}[round%2]}
		must(t, g.open(ctx, conn))
		for _, i := range random.Perm(len(all)) {
			if got := sqlState(conn.Exec(ctx, all[i].sql)); got != all[i].want {
				t.Fatalf("%s: got %q, want %q\n%s", all[i].sql, got, all[i].want, b.Log())
			}
		}
		_, err = g.close(ctx, conn)
		must(t, err)
		ticks += g.stops[0].Ticks
		dropped += g.stops[0].Dropped
		must(t, g.open(ctx, conn))
		if round%3 == 0 {
			if got := sqlState(conn.Exec(ctx,
				"select pg_terminate_backend(pg_backend_pid()), pg_sleep(10)")); got != "57P01" {
				t.Fatalf("terminating: got %q", got)
			}
		}
		conn.Close()
	}
	t.Logf("%d ticks, and %d with the buffer full", ticks, dropped)
	if ticks < 100 || dropped == 0 {
		t.Error("too few to be a soak")
	}
	must(t, bystander.Exec(ctx, "select pg_sleep(0.05)"))
	if log := b.Log(); strings.Contains(log, "terminated by signal") {
		t.Error(log)
	}
}
