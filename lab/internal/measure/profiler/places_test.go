package profiler

import (
	"context"
	_ "embed"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/measure"
	"splab/lab/internal/record"
)

//go:embed testdata/places.sql
var placesSetup string

func rowsOf(p *profile.Profile, by record.Split) []record.Row {
	return attribute.RowsBy(attribute.Source{Profile: p}, by)[by]
}

// rowOf finds the largest row whose name has that beginning.
func rowOf(t testing.TB, p *profile.Profile, by record.Split, name string) record.Row {
	t.Helper()
	rows := rowsOf(p, by)
	i := slices.IndexFunc(rows, func(row record.Row) bool { return row.Name == name })
	if i < 0 {
		i = slices.IndexFunc(rows, func(row record.Row) bool { return strings.HasPrefix(row.Name, name) })
	}
	if i < 0 {
		t.Fatalf("no %s %q among %+v", by, name, rows)
	}
	return rows[i]
}

func testPlaces(t *testing.T, b *bench, s *Sampler) {
	t.Run("planted costs", func(t *testing.T) { testPlantedPlaces(t, b, s) })
	t.Run("lines have their own stacks", func(t *testing.T) { testJoin(t, b, s) })
	t.Run("deferred trigger", func(t *testing.T) {
		p := mustRecord(t, s, b.opener("insert into checked_late values (1)"), brief/4)
		wantShare(t, "its line", rowOf(t, p, record.ByLine, "check_late line 3").Share, 0.5, 1)
	})
	t.Run("workers", func(t *testing.T) { testWorkers(t, b, s) })
	if s.Mode() == Self { // these owe nothing to the sampler
		t.Run("exact calls", func(t *testing.T) { testCalls(t, b, s) })
		t.Run("conditions", func(t *testing.T) { testConditions(t, b, s) })
		t.Run("nodes without a hook", func(t *testing.T) { testMultiExec(t, b, s) })
		t.Run("parsing and planning", func(t *testing.T) { testPhases(t, b, s) })
	}
}

// timed is a backend that notes the longest time that a run has taken.
type timed struct {
	measure.Backend
	longest *time.Duration
}

func (b timed) Run(ctx context.Context) (time.Duration, error) {
	took, err := b.Backend.Run(ctx)
	*b.longest = max(*b.longest, took)
	return took, err
}

func testPlantedPlaces(t *testing.T, b *bench, s *Sampler) {
	var longest time.Duration
	p := mustRecord(t, s, func(ctx context.Context) (measure.Backend, error) {
		backend, err := b.opener("select planted_costs()")(ctx)
		return timed{backend, &longest}, err
	}, brief)

	// The work has a known CPU time, but a busy machine wakes a sleeper late. So the sleep has
	// lasted at least as long as planned, and at most for all the rest of the longest run.
	const work, sleep, margin = 70 * ms, 30 * ms, 0.05
	least := sleep.Seconds() / (work + sleep).Seconds()
	most := 1 - work.Seconds()/longest.Seconds()
	asleep := rowOf(t, p, record.ByLine, "planted_costs line 5").Share
	wantShare(t, "planted_costs line 5", asleep, least-margin, most+margin)
	// Each tick wakes the sleeper. That takes CPU time on the sleep's line, and a virtual machine on
	// a busy host takes several times as much as usual. The rest of the line's time is the wait.
	wait := rowOf(t, p, record.ByWait, "Timeout:PgSleep").Share
	wantShare(t, "Timeout:PgSleep", wait, asleep/2, asleep+margin)
	awake := 1 - asleep
	for _, want := range []struct {
		by    record.Split
		name  string
		share float64
	}{
		{record.ByLine, "planted_costs line 3", awake * 45 / 70},
		{record.ByStatement, "SELECT count(*) from five", awake * 25 / 70},
		{record.ByNode, "Seq Scan on five", awake * 25 / 70},
	} {
		wantShare(t, want.name, rowOf(t, p, want.by, want.name).Share, want.share-margin, want.share+margin)
	}
	if line := rowOf(t, p, record.ByLine, "planted_costs line 3"); line.Text != "perform burn(45000);" {
		t.Errorf("the line reads %q", line.Text)
	}
	for _, by := range record.SQLSplits {
		var sum float64
		for _, row := range rowsOf(p, by) {
			sum += row.Share
		}
		if math.Abs(sum-1) > 1e-9 {
			t.Errorf("the rows by %s add up to %v", by, sum)
		}
	}
}

func testJoin(t *testing.T, b *bench, s *Sampler) {
	p := mustRecord(t, s, b.opener("select by_turns()"), brief/2)
	e := record.ExecutionOf(p)
	for function, line := range map[string]int{"planted": 3, "other_spin": 4} {
		wantShare(t, function, share(p, under(function)), 0.2, 0.8)
		elsewhere := func(s *profile.Sample) bool {
			return under(function)(s) && e.Places[e.PlaceOf(s)].Number != line
		}
		wantShare(t, function+" on another line", share(p, elsewhere), 0, 0)
	}
	wantShare(t, "the probe", share(p, func(s *profile.Sample) bool {
		return slices.ContainsFunc(s.Location, inProbe)
	}), 0, 0)
}

func testCalls(t *testing.T, b *bench, s *Sampler) {
	p := mustRecord(t, s, b.script("select fib(3), in_sql(1)",
		"select every_way()", "do 'begin\nfor i in 1..4 loop\nperform in_sql(i);\nend loop; end'"), brief/2)
	for by, want := range map[record.Split]map[string]float64{
		record.ByLine: {
			"every_way": 1, "every_way line 4": 1, "every_way line 5": 6, "every_way line 8": 6,
			"every_way line 10": 3, "every_way line 13": 1, "stamp": 6, "stamp line 3": 6, "fails line 3": 6,
			"in_sql": 7, "fib": 177, "fib line 3": 177, "fib line 4": 88, "three_rows": 1,
			"DO block line 3": 4,
		},
		record.ByStatement: {
			"select every_way()": 1, "insert into child values (i)": 6, "select inlined(k), ? from five": 6,
			"parsing: select inlined(k), ?": 6, "planning: select inlined(k), ?": 6,
			"select id from parent where id = n": 7,
		},
	} {
		for name, calls := range want {
			if got := rowOf(t, p, by, name).Calls; got != calls {
				t.Errorf("%s has %v calls, want %v", name, got, calls)
			}
		}
	}
	for _, place := range record.ExecutionOf(p).Places {
		if place.Name == "inlined" || strings.Contains(place.Name, "splab") ||
			strings.Contains(place.Name, "fib(3)") {
			t.Errorf("there is a place %+v", place)
		}
	}
	from := rowOf(t, p, record.ByLine, "stamp line 3").From
	if !slices.Equal(from, []string{"every_way line 5"}) {
		t.Errorf("the trigger was reached from %q", from)
	}
	wantShare(t, "the probe's way into a SQL function", share(p, under(definerHook)), 0, 0)

	// Only a check of a partitioned table is sure to be a statement, from 19 on.
	b.exec(t, `create table if not exists parted (id int primary key) partition by hash (id);
		create table if not exists part partition of parted for values with (modulus 1, remainder 0);
		insert into parted values (1) on conflict do nothing;
		create unlogged table if not exists refers (id int references parted)`)
	p = mustRecord(t, s, b.opener("insert into refers select as_owner(1) from many limit 2000"), brief/2)
	if checks := rowOf(t, p, record.ByStatement, `SELECT 1 FROM "public"."parted"`); checks.Calls != 2000 {
		t.Errorf("the foreign key was checked %v times", checks.Calls)
	}
	wantShare(t, "a function with SECURITY DEFINER", share(p, under(definerHook)), 0.01, 1)
}

// The statement fails if following the conditions has changed what the function returns.
func testConditions(t *testing.T, b *bench, s *Sampler) {
	p := mustRecord(t, s, b.opener(
		"select 1 / (choose(n) is not distinct from 10 * n)::int from generate_series(1, 7) n"), brief/2)
	want := map[string]float64{"4": 7, "5": 6, "6": 5, "7": 4, "8": 3, "10": 3, "11": 3, "12": 2}
	for line, calls := range want {
		if got := rowOf(t, p, record.ByLine, "choose line "+line).Calls; got != calls {
			t.Errorf("line %s has %v calls, want %v", line, got, calls)
		}
	}
	wantShare(t, "the costly ELSIF", rowOf(t, p, record.ByLine, "choose line 6").Share, 0.5, 1)
}

func testWorkers(t *testing.T, b *bench, s *Sampler) {
	for sql, from := range map[string][]string{
		"select in_parallel()": {"in_parallel line 3"},
		"set maintenance_work_mem = '256MB'; create index keys on wide (slow_key(k)); drop index keys": nil,
	} {
		p := mustRecord(t, s, b.opener(sql), brief/2)
		line := rowOf(t, p, record.ByLine, "slow_key line 3")
		if e := record.ExecutionOf(p); e.Workers != 2 || line.Calls != 60 || !slices.Equal(line.From, from) {
			t.Errorf("%s has %d workers, and %v calls from %q", sql, e.Workers, line.Calls, line.From)
		}
		// The rows take 60 ms of CPU, whoever has them.
		for _, cpu := range record.ExecutionOf(p).SampleCPU {
			if cpu < 60e6 {
				t.Errorf("%s used %.0f ns of CPU", sql, cpu)
			}
		}
		wantShare(t, "the workers' C", share(p, func(s *profile.Sample) bool {
			return under("burn")(s) && under("ParallelWorkerMain")(s)
		}), 0.05, 1)
	}
}

func testMultiExec(t *testing.T, b *bench, s *Sampler) {
	p := mustRecord(t, s, b.opener(`set enable_mergejoin = off; set enable_nestloop = off;
		select count(*) from many join five on many.k = five.k + costly(2000 + five.k)`), brief/2)
	wantShare(t, "the hash", rowOf(t, p, record.ByNode, "Hash").Share, 0.2, 1)
	const want = "Aggregate > Hash Join > Seq Scan on many > Hash > Seq Scan on five"
	if got := attribute.PlanOf(p, record.Inspection{}).Nodes.String(); got != want {
		t.Errorf("the plan is %s", got)
	}

	// A cursor runs its nodes elsewhere than it counts its calls.
	p = mustRecord(t, s, b.opener(`set enable_seqscan = off; set enable_indexscan = off; set jit = off;
		set enable_indexonlyscan = off; declare c cursor for select from many where a >= 0;
		fetch c`), brief/2)
	wantShare(t, "the index", rowOf(t, p, record.ByNode, "Bitmap Index Scan on many_a").Share, 0.5, 1)
}

func testPhases(t *testing.T, b *bench, s *Sampler) {
	long := "select 1 where 1 in (" + strings.Repeat("1::int8 + 1, ", 2000) + "1)"
	p := mustRecord(t, s, b.opener("do $$begin execute '"+long+"'; end$$"), brief/2)
	wantShare(t, "parsing", rowOf(t, p, record.ByStatement, "parsing: select 1 where").Share, 0.2, 1)
	wantShare(t, "planning", rowOf(t, p, record.ByStatement, "planning: select 1 where").Share, 0.05, 0.8)
}

func testLatePlugin(t *testing.T, b *bench) {
	p := mustRecord(t, b.sampler(t, "self"), b.script("select start_plugin(0)", "select by_turns()"), brief/4)
	if !warns(p, "another PL/pgSQL plugin") {
		t.Errorf("no warning in %q", record.DiagnosticsOf(p))
	}
}

func TestWorkerThatLookedLateFindsItsGather(t *testing.T) {
	node := func(parent int, name string, number int) reportedPlace {
		place := record.Place{Kind: record.InNode, Parent: parent, Name: name, Number: number}
		return reportedPlace{Place: place}
	}
	leader := report{Places: []reportedPlace{
		{}, {}, {Place: record.Place{Kind: record.InStatement}},
		node(2, "Hash Join", 0), node(3, "Gather", 1), node(3, "Gather", 4),
	}}
	for child, want := range map[int]int{2: 4, 5: 5} {
		worker := report{LaunchedFrom: 5, Places: []reportedPlace{{}, {}, node(0, "Seq Scan", child)}}
		if got := leader.launcherOf(&worker); got != want {
			t.Errorf("node %d was launched from %d, want %d", child, got, want)
		}
	}
}

func TestFunctionsAreQualifiedAsLittleAsNeeded(t *testing.T) {
	want := map[string]string{
		`public."Alone"(integer)`: "Alone",
		"v1.price(integer)":       "v1.price", "v2.price(integer)": "v2.price",
		"public.fmt(integer)": "fmt(integer)", "public.fmt(pg_catalog.text)": "fmt(text)",
		`"a.b".f(integer)`: `"a.b".f(integer)`, `"a.b".f(bigint)`: "f(bigint)", "c.f(integer)": "c.f",
	}
	tree := newPlaceTree()
	add := func(name, signature, source string) int {
		place := record.Place{Kind: record.InFunction, Name: name, Signature: signature}
		return tree.find(placeKey{place, source})
	}
	for signature := range want {
		add(strings.Trim(record.Spellings(signature)[0], `"`), signature, "")
	}
	add(record.DoBlock, "", "one")
	second := add(record.DoBlock, "", "two")
	line := tree.find(placeKey{Place: record.Place{Kind: record.InLine, Parent: second, Number: 3}})
	tree.nameFunctions()
	for _, place := range tree.places {
		if place.Signature != "" && place.Name != want[place.Signature] {
			t.Errorf("%s is named %s", place.Signature, place.Name)
		}
	}
	if got := tree.places[line].Title(); got != "DO block #2 line 3" {
		t.Errorf("the second block has %s", got)
	}
}
