package profiler

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"splab/lab/internal/labtest"
	"splab/lab/internal/server/wire"
)

const (
	parallel = "set local parallel_setup_cost = 0; set local parallel_tuple_cost = 0; " +
		"set local min_parallel_table_scan_size = 0; "
	onlyWorkers = parallel + "set local parallel_leader_participation = off; "
	withJIT     = "set local jit = on; set local jit_above_cost = 0; "
)

const soakSetup = `
create or replace function bottomless(n int) returns int language plpgsql as
	'begin return (select in_depth(n + 1)); end';
create or replace function in_depth(n int) returns int language sql as 'select bottomless(n) offset 0';
create or replace function resign(k int) returns bool language plpgsql parallel safe as
	'begin return pg_terminate_backend(pg_backend_pid()) and pg_sleep(10) is null; end';
create or replace procedure commits() language plpgsql as 'declare r record; begin
	for r in select * from five loop
		insert into child values (in_sql(r.k)); if r.k % 2 = 0 then commit; else rollback; end if;
	end loop;
	delete from child; end';`

// hookOrdeals end as their want says, and with one answer whether or not the hooks are set.
var hookOrdeals = []ordeal{
	{"select every_way(), fib(12), in_parallel()", ""},
	{"select fails(2)", "22012"},
	{"select in_sql(k), as_owner(k), three_rows() from five", ""},
	{"explain (verbose, costs off) select inlined(k), in_sql(k) from five", ""},
	{"explain (analyze, costs off, timing off, summary off, buffers off) select * from five limit 3", ""},
	{"call commits()", ""},
	{"set local max_stack_depth = '1MB'; select bottomless(0)", "54001"},
	{"do 'begin for i in 1..3 loop begin perform bottomless(0); " +
		"exception when statement_too_complex then perform fib(3); end; end loop; end'", ""},
	{"set local statement_timeout = 5; do 'begin loop perform in_sql(1), fib(2); end loop; end'", "57014"},
	{"select pg_cancel_backend(pg_backend_pid()), pg_sleep(10) from five", "57014"},
	{"begin; savepoint s; select fib(3); rollback to s; declare c scroll cursor for table five; " +
		"fetch 3 from c; fetch backward 2 from c; close c; commit", ""},
	// Rescans, of a subplan, a hash join, a bitmap scan and a Gather.
	{"select sum((select count(*) from many where a = five.k or b = five.k)) from five", ""},
	{"select * from five, lateral (select count(*) from many join parent on id = b where a = five.k) n", ""},
	{parallel + "set local enable_material = off; set local enable_hashjoin = off; " +
		"set local enable_mergejoin = off; " +
		"select * from (select count(*) from many where a > 1) n right join five on true", ""},
	{parallel + "select count(*), sum(x.a) from many x join many y using (k)", ""},
	{parallel + "select k from many order by b, k limit 3", ""},
	{"with recursive r(n) as (select 1 union all select n + 1 from r where n < 50), " +
		"w as (update parent set id = id returning id) select sum(n) from r", ""},
	{withJIT + "select sum(in_sql(a) + inlined(b) + as_owner(k)) from many where k < 50", ""},
	{onlyWorkers + "select count(*) from many where 1 / (k - 20000) > 0", "22012"},
	{onlyWorkers + "select count(*) from many where resign(k)", "57P01"},
	{onlyWorkers + "set local statement_timeout = 20; select from many where burn(1000) = k", "57014"},
	// Texts that end at every point of a token.
	{`do $$ declare sql text := $q$select 1.5e3 "a""'b", 'c''"é' /* ' */ -- '$q$; begin
		for i in 1..length(sql) loop
			begin execute left(sql, i); exception when others then end;
			execute repeat(' ', 4096 - i) || 'select ' || repeat('/**/', 1020) ||
				repeat(' ', i) || substr(sql, 7);
		end loop; end $$`, ""},
	// The other plugin is still told of each statement.
	{"select 1 / (-plugin_count(0) + 0 * fib(5) + plugin_count(0))::numeric", ""},
}

// soakPlaces gives each ordeal to two backends that have another plugin of PL/pgSQL. One is
// followed, and sampled at the highest rate.
func soakPlaces(t *testing.T, b *bench, duration time.Duration) {
	ctx, cancel := context.WithTimeoutCause(t.Context(), duration+2*time.Minute,
		errors.New("a backend hangs"))
	defer cancel()
	b.exec(t, soakSetup)
	random := rand.New(rand.NewPCG(3, 4))
	for round, start := 0, time.Now(); round == 0 || time.Since(start) < duration; round++ {
		plain := labtest.Connect(t, b, b.database)
		followed := labtest.Connect(t, b, b.database)
		must(t, plain.Exec(ctx, "select start_plugin(0)"))
		must(t, followed.Exec(ctx, "select start_plugin(0)"))
		must(t, followed.Exec(ctx, "select splab.places_start(100, true), splab.sampler_start(100, 256)"))
		for _, i := range random.Perm(len(hookOrdeals)) {
			o := hookOrdeals[i]
			want := answer(ctx, t, plain, o)
			if got := answer(ctx, t, followed, o); got != want {
				t.Fatalf("%s gives\n%s\nand without the probe\n%s", o.sql, got, want)
			}
		}
		must(t, followed.Exec(ctx, "select splab.sampler_stop(), splab.places_stop()"))
		backend, workers, err := readReports(ctx, followed)
		must(t, err)
		if len(backend.Places) < 100 || len(workers) < 10 {
			t.Errorf("%d places and %d workers are too few for a soak", len(backend.Places), len(workers))
		}
		plain.Close()
		followed.Close()
	}
	if log := b.Log(); strings.Contains(log, "terminated by signal") {
		t.Error(log)
	}
}

func answer(ctx context.Context, t *testing.T, conn *wire.Conn, o ordeal) string {
	t.Helper()
	rows, err := conn.Rows(ctx, o.sql)
	if got := sqlState(err); got != o.want {
		t.Fatalf("%s: got %q, want %q: %v", o.sql, got, o.want, err)
	}
	return fmt.Sprint(rows)
}
