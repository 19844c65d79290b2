package counter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/labtest"
	"splab/lab/internal/measure"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/host"
)

func TestOnServer(t *testing.T) {
	testVersions(t, "local")
}

func testVersions(t *testing.T, specs ...string) {
	for _, spec := range specs {
		t.Run(spec, func(t *testing.T) {
			t.Parallel()
			srv, withAwkward := labtest.Awkward(t, spec)
			f := newFixture(t, srv, withAwkward)
			t.Run("only the sample", f.testOnlyTheSample)
			t.Run("turns", f.testTurns)
			t.Run("executor runs", f.testExecutorRuns)
			t.Run("phases", f.testPhases)
			t.Run("buffers and WAL", f.testBuffersAndWAL)
			t.Run("peak memory", f.testPeakMemory)
			t.Run("known requests", f.testKnownRequests)
			t.Run("SPI's requests", f.testRequestsOfSPI)
			t.Run("wrappers go", f.testWrappersGo)
			t.Run("growth within room", f.testGrowthWithinRoom)
			t.Run("many stacks", f.testManyStacks)
			t.Run("a module loaded late", f.testModuleLoadedLate)
			t.Run("parallel workers", f.testParallelWorkers)
			t.Run("strace", f.testAgainstStrace)
			t.Run("cancel while traced", f.testCancelWhileTraced)
			t.Run("cold cache", f.testColdCache)
			t.Run("eviction keeps data", f.testEvictionKeepsData)
			t.Run("refusals", f.testRefusals)
			t.Run("layouts", func(t *testing.T) { labtest.Relinks(t, srv, withAwkward) })
		})
	}
}

func (f fixture) testOnlyTheSample(t *testing.T) {
	got := f.count(t, "select 1", resetBy("select count(*) from sample"))
	got.expect(t, map[record.Count]float64{
		"statements_parsed": 1, "statements_planned": 1, "executor_starts": 1, "executor_runs": 1,
		"transactions": 1, "subtransactions": 0, "buffer_hits": 0, "buffer_reads": 0,
	})
	if got.Repeats["syscall.lseek"] != nil {
		t.Errorf("the reset's lseek was counted: %v", got.Repeats)
	}
	for _, name := range slices.Concat(cpuMeter.counts, workMeter.counts) {
		if values, reason := got.Repeats[name], got.Missing[name]; (values == nil) == (reason == "") {
			t.Errorf("%s must have values or a reason, has %v and %q", name, values, reason)
		}
	}
	if slices.Contains(got.Repeats["instructions"], 0) || got.warns("parallel") {
		t.Errorf("instructions %v, warnings %v", got.Repeats["instructions"], got.Diagnostics)
	}
}

func (f fixture) testTurns(t *testing.T) {
	var order string
	result := func(name, sql string) Result {
		return Result{Key: record.Key{Variant: name}, Server: f.srv,
			Open: func(ctx context.Context) (measure.Backend, error) {
				order += name
				return labtest.Opener(f.srv, f.database, sql)(ctx)
			}}
	}
	got, err := collect(
		t.Context(),
		[]Result{result("a", "select 1"), result("b", "select 1; select 2")},
		meters,
		2,
	)
	if err != nil {
		t.Fatal(err)
	}
	a := got[record.Key{Variant: "a"}].Repeats["executor_runs"]
	b := got[record.Key{Variant: "b"}].Repeats["executor_runs"]
	if order != "abba" || !slices.Equal(a, []float64{1, 1}) || !slices.Equal(b, []float64{2, 2}) {
		t.Errorf("backends opened as %s, with runs %v and %v", order, a, b)
	}
}

func (f fixture) testExecutorRuns(t *testing.T) {
	// Beyond one fetch a row: the fetch that finds no more, and the outer query.
	f.count(t, "select spi_norm('sample', 'x')", nil).
		expect(t, map[record.Count]float64{
			"executor_runs": rows + 2, "executor_starts": 2, "statements_planned": 2,
		})
}

func (f fixture) testPhases(t *testing.T) {
	f.exec(t, `create function folded() returns int immutable language plpgsql as
		'begin perform pg_sleep(0.002); return 1 / 0; end'`)
	got := f.count(t, `do $$ begin
		for i in 1..3 loop
			begin execute 'select folded()'; exception when division_by_zero then end;
		end loop;
		perform pg_sleep(0.004);
	end $$`, nil)
	got.expect(t, map[record.Count]float64{"subtransactions": 3, "transactions": 1})
	// Sleeps give floors that hold on any machine. The second holds only if
	// the errors in the planner ended the planning.
	planning, execution := got.median(t, "planning_ns"), got.median(t, "execution_ns")
	if planning < 6e6 || execution < 4e6 {
		t.Errorf("planning took %v ns and execution %v ns", planning, execution)
	}
}

func (f fixture) testBuffersAndWAL(t *testing.T) {
	f.count(t, "select count(*) from sample", nil).
		expect(t, map[record.Count]float64{"buffer_hits": f.pages(t), "buffer_reads": 0})

	got := f.count(t, "select pg_logical_emit_message(false, 'p', repeat('x', 5000))", nil)
	if f.srv.Info().VersionNum < 130000 {
		if got.Missing["wal_bytes"] == "" {
			t.Errorf("wal_bytes = %v on a server that does not count it", got.Repeats["wal_bytes"])
		}
		return
	}
	got.expect(t, map[record.Count]float64{"wal_records": 1})
	if bytes := got.median(t, "wal_bytes"); bytes < 5000 || bytes > 5100 {
		t.Errorf("wal_bytes = %v for a message of 5000", bytes)
	}
}

func (f fixture) testPeakMemory(t *testing.T) {
	const size = 34 << 20 // above glibc's limit for keeping freed memory
	big := fmt.Sprintf("select octet_length(repeat(repeat('x', 1024), %d))", size/1024)
	small := f.count(t, "select 1", resetBy(big))
	large := f.count(t, big, nil)
	if small.warns("peak memory") {
		t.Skip(small.Diagnostics)
	}
	if grown := large.median(t, "peak_rss_bytes") - small.median(t, "peak_rss_bytes"); grown < 0.9*size {
		t.Errorf("a value of %d bytes raised the peak by %v", size, grown)
	}
	if faults := large.median(t, "page_faults"); faults <= small.median(t, "page_faults") {
		t.Errorf("fresh memory took %v page faults", faults)
	}
}

// The leader leaves all rows to its two workers, and each row's text is an allocation.
func (f fixture) testParallelWorkers(t *testing.T) {
	const query = `set parallel_setup_cost = 0; set min_parallel_table_scan_size = 0; set jit = off;
		set parallel_leader_participation = off; select count(x::text) from sample`
	serial := f.count(t, "set max_parallel_workers_per_gather = 0; "+query, nil)
	got := f.count(t, "set max_parallel_workers_per_gather = 2; "+query, nil)
	got.expect(t, map[record.Count]float64{"executor_runs": 3, "transactions": 1})
	if got.warns("parallel") {
		t.Errorf("warnings = %v", got.Diagnostics)
	}
	least := serial.median(t, record.Allocations)
	if allocations := got.median(t, record.Allocations); least < rows || allocations < least {
		t.Errorf("%v allocations with workers, and %v without", allocations, least)
	}
	asker := attribute.Requests(got.Allocations, record.Allocating)[0]
	if asker.Name != record.Workers || asker.Calls < rows {
		t.Errorf("the most were asked for by %+v", asker)
	}
	if hits, once := got.median(t, "buffer_hits"), f.pages(t); hits < once || hits > once+1000 {
		t.Errorf("%v buffer hits for %v pages", hits, once)
	}
}

func (f fixture) testRefusals(t *testing.T) {
	f.exec(t, "create role visitor login")
	conn := labtest.Connect(t, f.srv, f.database)
	for _, step := range [][2]string{
		{"select splab.count_stop()", "nothing has been counted"},
		{"select splab.count_start('nonsense')", "unknown meter"},
		{"select splab.count_start('work'); select splab.count_stop()", "nothing has been counted"},
		{"select splab.count_start('cpu')", "already running"},
	} {
		if err := conn.Exec(t.Context(), step[0]); err == nil || !strings.Contains(err.Error(), step[1]) {
			t.Errorf("%s: got %v, want %q", step[0], err, step[1])
		}
	}

	// An experiment may take a plain role and still be counted.
	f.count(t, "set role visitor; select 1", nil).expect(t, map[record.Count]float64{"executor_runs": 1})

	psql := f.srv.Host().Command(t.Context(),
		f.value(t, "select setting || '/psql' from pg_config where name = 'BINDIR'"),
		"-X", "-U", "visitor", "-d", f.database, "-p", f.value(t, "show port"), "-h",
		f.value(t, "show unix_socket_directories"),
		"-c", "select splab.count_start('syscall')", "-c", "select splab.count_stop()",
		"-c", "select splab.evict_buffers()", "-c", "select splab.evict_files()")
	if out, _ := psql.CombinedOutput(); strings.Count(string(out), "must be connected as a superuser") != 4 {
		t.Errorf("a plain user got:\n%s", out)
	}
}

type uncountable struct {
	cluster.Server
	host host.Host
}

func (s uncountable) Host() host.Host      { return s.host }
func (uncountable) Extension(string) error { return errors.New("no compiler") }

func TestEverythingMissingHasAReason(t *testing.T) {
	for reason, host := range map[string]host.Host{
		"did not start": nil, "no compiler": struct{ host.Host }{},
	} {
		results, err := Collect(t.Context(), Result{Server: uncountable{host: host}})
		if err != nil || len(results[record.Key{}].Repeats) > 0 {
			t.Fatalf("got %v, %v", results, err)
		}
		got := results[record.Key{}]
		for _, name := range []record.Count{
			"syscall", "cycles", "peak_rss_bytes", "planning_ns", "allocations",
		} {
			if !strings.Contains(got.Missing[name], reason) {
				t.Errorf("%s is missing because %q, want %q", name, got.Missing[name], reason)
			}
		}
	}
}

func TestAFailedReadingIsNotZero(t *testing.T) {
	got := record.Counted{Repeats: map[record.Count][]float64{}, Missing: map[record.Count]string{}}
	merge(&got, []reading{
		{counts: map[record.Count]float64{"syscalls": 3, "syscall.brk": 3}},
		{counts: map[record.Count]float64{"syscalls": 0}},
		{missing: map[record.Count]string{"syscall": "killed"}},
	})
	merge(&got, []reading{
		{
			counts:  map[record.Count]float64{"instructions": 7},
			missing: map[record.Count]string{"cycles": "shared"},
		},
		{counts: map[record.Count]float64{"instructions": 8, "cycles": 9}},
	})
	want := map[record.Count][]float64{
		"syscalls": {3, 0}, "syscall.brk": {3, 0}, "instructions": {7, 8}, "cycles": {9},
	}
	if !reflect.DeepEqual(got.Repeats, want) || len(got.Missing) > 0 {
		t.Errorf("got %v, and %v missing", got.Repeats, slices.Collect(maps.Keys(got.Missing)))
	}
}
