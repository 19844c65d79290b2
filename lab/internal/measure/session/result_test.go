package session

import (
	"slices"
	"strings"
	"testing"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/labtest"
	"splab/lab/internal/measure"
	"splab/lab/internal/measure/profiler"
	"splab/lab/internal/measure/scripts"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

// startServer starts a server that does not wait for the disk. These tests copy many databases, and
// none of them is about durability.
func startServer(t *testing.T, spec string) cluster.Server {
	t.Helper()
	return labtest.ServerWith(t, spec, cluster.Options{Settings: map[string]string{"fsync": "off"}})
}

// sessionOn prepares an experiment on a server that the test closes.
func sessionOn(t *testing.T, srv cluster.Server, text string) *Session {
	t.Helper()
	plan, err := experiment.FromTOML("x.toml", text, nil, experiment.Choices{})
	if err != nil {
		t.Fatal(err)
	}
	s := &Session{plan: plan, servers: []cluster.Server{srv}, opts: Options{Sampler: profiler.Self}}
	if setup, _, err := s.Prepare(t.Context()); err != nil || setup.Skipped != nil {
		t.Fatal(err, setup.Skipped)
	}
	return s
}

func testPassesRepeat(t *testing.T, srv cluster.Server) {
	s := sessionOn(t, srv, `setup = 'create table t as select generate_series(1, 20000) k'
		variant = [{name = 'a', sql = 'select sum(k) from t'}]`)
	key := record.Key{Variant: "a"}
	inOneBlock := func(a, b record.Sample) bool { return a.Block == b.Block }
	for range 2 {
		timings, err := s.Time(t.Context(), timing.Watch{})
		timed := timings.Of[key]
		blocks := slices.CompactFunc(timed.Samples, inOneBlock)
		// On a busy machine the plain check may disagree. The result is then timed again, in later rounds.
		if err != nil || len(blocks) != timing.FewestBlocks || blocks[0].Round != 0 && timed.Unpinned == "" {
			t.Fatalf("a pass with no budget began blocks with %+v, %v; want its own three", blocks, err)
		}
	}
}

func testPlans(t *testing.T, srv cluster.Server) {
	s := sessionOn(t, srv, `answers = 'any'
		setup = '''create table "Gather" as select generate_series(1, 1000) k;
			create index i on "Gather" (k); analyze'''
		[[variant]]
		name = 'serial'
		session = 'set enable_seqscan = off'
		sql = 'select * from "Gather" order by k desc limit 1'
		[[variant]]
		name = 'parallel'
		session = '''set parallel_setup_cost = 0; set parallel_tuple_cost = 0;
			set min_parallel_table_scan_size = 0'''
		sql = '''select sum(k), ';' from "Gather" '''`)
	for i, want := range []string{
		"Limit > Index Only Scan Backward using i on Gather",
		"Finalize Aggregate > Gather > Partial Aggregate > Parallel Seq Scan on Gather",
	} {
		variant := s.results[i].Name
		plan := s.results[i].first.Plan
		if plan.Nodes.String() != want || (plan.Workers > 0) != (variant == "parallel") {
			t.Errorf("%s has the plan %s, with %d workers", variant, plan.Nodes, plan.Workers)
		}
	}
}

func TestOnAServer(t *testing.T) {
	srv := startServer(t, "local")

	t.Run("passes can be run again", func(t *testing.T) { testPassesRepeat(t, srv) })
	t.Run("agreement", func(t *testing.T) { testAgreement(t, srv, commonRewrites) })
	t.Run("plans", func(t *testing.T) { testPlans(t, srv) })

	t.Run("samples do the work that they claim", func(t *testing.T) {
		const insert = "sql = 'insert into t values (0 -${k})'\nrandom.k = [-1000, -1]\n"
		for _, result := range sessionOn(t, srv, `setup = 'create table t (k int)'
			reset = 'truncate t'
			warmup = 1
			[[variant]]
			name = 'simple'
			repeat = 60
			`+insert+`[[variant]]
			name = 'extended'
			protocol = 'extended'
			repeat = 60
			`+insert+`[[variant]]
			name = 'prepared'
			protocol = 'prepared'
			repeat = 60
			`+insert+`[[variant]]
			name = 'copies'
			repeat = 2
			copies = 30
			`+insert).results {
			s, err := result.openWarm(t.Context(), result.recipe, wire.FreeCPU(), 1)
			if err != nil {
				t.Fatal(err)
			}
			got, err := s.conn.Value(t.Context(),
				"select (count(*), count(distinct k) > 45, min(k) >= 1, count(distinct xmin::text)) from t")
			s.Close()
			want := "(60,t,t,60)"
			if result.Name == "copies" {
				want = "(60,t,t,2)" // one message is one transaction
			}
			if got != want || err != nil || result.Units != 60 {
				t.Errorf("%s: %s, %v, %v units; want %s", result.Name, got, err, result.Units, want)
			}
		}
	})

	t.Run("a burst has the untimed scripts between its executions", func(t *testing.T) {
		result := sessionOn(t, srv, `setup = 'create table log (id serial, step text)'
			[[variant]]
			name = 'a'
			repeat = 2
			reset = "insert into log (step) values ('r')"
			sql = "insert into log (step) values ('s')"`).results[0]
		result.After = sqlscript.Script{scripts.Own("insert into log (step) values ('a')")}
		b, err := result.open(t.Context(), result.recipe, anyCPU, 1)
		if err != nil {
			t.Fatal(err)
		}
		defer b.Close()
		if err := b.conn.Exec(t.Context(), "truncate log"); err != nil {
			t.Fatal(err)
		}
		b.sizeBurst(3)
		if _, err := measure.Sample(t.Context(), b); err != nil {
			t.Fatal(err)
		}
		got, err := b.conn.Value(t.Context(), "select string_agg(step, '' order by id) from log")
		if got != "rssarssarssa" || err != nil || b.executions != 3 || len(b.last.laps) != 6 {
			t.Errorf("got %s, %v, in %d executions: %+v", got, err, b.executions, b.last)
		}
	})

	t.Run("every sample starts alike", func(t *testing.T) {
		results := sessionOn(t, srv, `params.target = [10, 20]
			settings.default_statistics_target = '${target}'
			setup = """create table t as
				select current_setting('default_statistics_target') target, random() r;
				create temp table scratch as select 1; analyze; set work_mem = '5MB';"""
			[[variant]]
			name = 'a'
			sql = "reset work_mem; set enable_sort = off"`).results
		var draws []string
		for _, result := range results {
			s, err := result.openWarm(t.Context(), result.recipe, anyCPU, 1)
			if err != nil {
				t.Fatal(err)
			}
			defer s.Close()
			rows, err := s.conn.Rows(t.Context(),
				`select r, (target, current_setting('work_mem'), current_setting('enable_sort'), reltuples)
				from t, pg_class c where c.oid = 'scratch'::regclass`)
			if want := "(" + result.Params["target"] + ",5MB,on,1)"; err != nil || rows[0][1] != want {
				t.Fatalf("got %v, %v; want %s", rows, err, want)
			}
			draws = append(draws, rows[0][0])
		}
		if draws[0] != draws[1] {
			t.Errorf("two set-ups drew %v", draws)
		}
	})

	t.Run("a cached plan is warmed until it is generic", func(t *testing.T) {
		result := sessionOn(t, srv,
			`setup = 'create table t (k int); prepare p(int) as select * from t where k = $1'
			[[variant]]
			name = 'a'
			sql = 'execute p(1)'`).results[0]
		s, err := result.openWarm(t.Context(), result.recipe, anyCPU, 1)
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		if rows, err := s.conn.Rows(t.Context(), "explain execute p(1)"); err != nil ||
			!strings.Contains(rows[1][0], "$1") {
			t.Errorf("got %v, %v", rows, err)
		}
	})
}
