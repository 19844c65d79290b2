package session

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"splab/lab/experiments"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/labtest"
	"splab/lab/internal/measure"
	"splab/lab/internal/measure/scripts"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
)

// prepared is a session on SQL files, and what preparing it showed.
type prepared struct {
	*Session
	t      *testing.T
	setup  record.Setup
	checks record.Checks
}

// prepareSQL takes a set-up, a reset script, and variants, which it names a, b, c and so on.
func prepareSQL(
	t *testing.T, srv cluster.Server, setup, reset string, variants ...string,
) (prepared, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	write := func(name, text string) string {
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		return name
	}
	choices := experiment.Choices{
		Setup: []string{write("setup.sql", setup)}, Reset: write("reset.sql", reset),
	}
	var files []string
	for i, text := range variants {
		files = append(files, write(fmt.Sprintf("%c.sql", 'a'+i), text))
	}
	plan, err := experiment.Load(experiments.Files, files, choices)
	if err != nil {
		t.Fatal(err)
	}
	p := prepared{Session: &Session{plan: plan, servers: []cluster.Server{srv}}, t: t}
	p.setup, p.checks, err = p.Prepare(t.Context())
	return p, err
}

func mustPrepare(t *testing.T, srv cluster.Server, setup, reset string, variants ...string) prepared {
	t.Helper()
	p, err := prepareSQL(t, srv, setup, reset, variants...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// beforeASample gives the value of sql where a later sample of that result would begin.
func (p prepared) beforeASample(result int, sql string) string {
	p.t.Helper()
	ctx := p.t.Context()
	b, err := p.results[result].openWarm(ctx, p.results[result].recipe, anyCPU, 1)
	if err != nil {
		p.t.Fatal(err)
	}
	defer b.Close()
	if p.results[result].recipe.Lifetime == 0 {
		_, err = measure.Sample(ctx, b)
	}
	if err == nil {
		err = b.Reset(ctx)
	}
	if err != nil {
		p.t.Fatal(err)
	}
	value, err := b.conn.Value(ctx, sql)
	if err != nil {
		p.t.Fatal(err)
	}
	return value
}

const table = `create table t as select i id, i % 10 k from generate_series(1, 20000) i;
	create index on t (id);
	create table log (a int); create table keyed (a int unique); vacuum analyze;
	create procedure purge() language plpgsql as $$ begin delete from t where k < 5; commit; end $$;
	create function note(n int) returns int language sql as
		'insert into log select generate_series(1, n); select 1';`

func TestTrials(t *testing.T) {
	srv := startServer(t, "local")
	for name, test := range map[string]func(*testing.T, cluster.Server){
		"what needs fresh data":         testUnsteady,
		"a writer that looks harmless":  testHiddenWriter,
		"a reader that writes later":    testLateWriter,
		"a plan that cannot settle":     testUnsettledPlan,
		"plans that need warming":       testWarmUpOfPlans,
		"sessions stay as reported":     testSessionState,
		"buffers outlast a restart":     testBuffers,
		"a role's settings are refused": testRoleSettings,
	} {
		t.Run(name, func(t *testing.T) { test(t, srv) })
	}
}

func testUnsteady(t *testing.T, srv cluster.Server) {
	cases := []struct{ sql, how string }{
		{"call purge()", "first wrote 10,000 rows, and later 0"},
		{"explain analyze delete from t where id = 5", "first wrote 1 row, and later 0"},
		{"create index i on t (k)", "can run only once"},
		{"create index on t (k)", "builds a table or an index"},
		{"insert into t select * from t", "first wrote 20,000 rows, and later 80000"},
		{"create temp table s as table t;\n\\timing\ndelete from s", "first wrote 20,000 rows, and later 0"},
		{"update watched set a = 1", "took "},
		{"delete from t where k < 5;\n\\timing\nvacuum t", "first used"},
		{
			"insert into keyed values (1) on conflict (a) do update set a = 1",
			"first inserted 1 row, and later 0",
		},
		{"reindex table t", "builds a table"},
		{"\\timing\ncluster t using t_id_idx;\n\\timing\nselect 1", "builds a table"},
		{
			"create table if not exists made (a int); insert into log values (1)",
			"changes the catalogs only the first",
		},
		{"\\timing\nselect count(*) from t;\n\\timing\ndelete from t", "is followed by statements"},
		{"set track_counts = off;\n\\timing\ncall purge()", "writes, and with track_counts off"},
		{"begin;\n\\timing\nupdate t set k = 1;\n\\timing\nrollback; vacuum t", ""},
		{"begin;\n\\timing\nupdate t set k = 1;\n\\timing\nrollback", ""},
		{"insert into log select generate_series(1, 5000)", ""},
		{"do $$ begin create temp table if not exists w (a int); " +
			"delete from w; insert into w values (1); end $$", ""},
		{"update t set k = k + 1 where id = 7", ""},
		{"truncate log; select note(5000)", ""},
		{"do $$ begin perform count(*) from t; end $$", ""},
	}
	var variants []string
	for _, c := range cases {
		variants = append(variants, c.sql)
	}
	p := mustPrepare(t, srv, table+`create table watched as select 0 as a;
		create function nap() returns trigger language plpgsql as
			'begin perform pg_sleep(0.1); return new; end';
		create trigger nap before update on watched for each row
			when (old.a <> new.a) execute function nap()`,
		"", variants...)
	for i, c := range cases {
		got := p.results[i].first.Unsteady
		if (got == nil) != (c.how == "") || got != nil && !strings.HasPrefix(got.How, c.how) {
			t.Errorf("%s: got %+v, want %q", c.sql, got, c.how)
		}
		if p.results[i].recipe != p.results[0].recipe || p.results[i].recipe.Lifetime != 1 {
			t.Errorf("%s is not treated as the others are: %+v", c.sql, p.results[i].recipe)
		}
	}
	for _, i := range []int{0, 0, 1, 2, len(cases) - 1} {
		if got := p.beforeASample(i, "select (count(*), to_regclass('i')) from t"); got != "(20000,)" {
			t.Errorf("%s meets %s", cases[i].sql, got)
		}
	}
}

func testHiddenWriter(t *testing.T, srv cluster.Server) {
	p := mustPrepare(t, srv, table+`create table p (id int primary key); insert into p select id from t;
		create table c (id int references p deferrable initially deferred);`, "",
		"select count(*) from log", "select note(3)",
		"begin;\n\\timing\ninsert into c select generate_series(1, 20000);\n\\timing\nrollback; truncate c",
		"create index i on t (k); prepare q as select 1;\n\\timing\nexecute q;\n\\timing\ndrop index i; "+
			"deallocate q",
		"begin;\n\\timing\ninsert into log values (1);\n\\timing\nrollback; truncate log")
	writer := p.results[1]
	if writer.first.RowsWritten() != 3 || writer.facts.Unsteady != nil || writer.own == nil {
		t.Errorf("the writer has %+v", writer.first)
	}
	if p.beforeASample(1, "select count(*) > 0 from log") != "t" ||
		p.beforeASample(0, "select count(*) from log") != "0" {
		t.Error("the writer's rows are not in its own database alone")
	}
	if check := p.results[2].first; !check.Uncommitted || check.Deferred == 0 {
		t.Errorf("a deferred check gave %+v", check)
	}
	if check := p.results[4].first; !check.Uncommitted || check.Deferred != 0 {
		t.Errorf("an insert that defers nothing gave %+v", check)
	}
	tidy := p.results[3]
	if tidy.facts.Unsteady != nil || len(tidy.After) > 0 ||
		p.beforeASample(3, "select 'i'::regclass") != "i" {
		t.Errorf("tidying up left %+v", tidy.After)
	}
}

func testLateWriter(t *testing.T, srv cluster.Server) {
	p := mustPrepare(t, srv, `create table log (a int); create sequence calls; select nextval('calls');
		create function f() returns void language plpgsql as $$ begin
			if currval('calls') > 0 then insert into log values (1); end if;
		exception when object_not_in_prerequisite_state then null; end $$`, "", "select f()")
	r := p.results[0]
	r.Session = append(r.Session, scripts.Own("select nextval('calls')")) // as the trial's backend did not
	unseen, err := p.watchReaders(t.Context())
	if err != nil || r.facts.Writes {
		t.Fatal(err, r.facts)
	}
	p.beforeASample(0, "select 1")
	// A backend reports its statistics a moment after its client has gone.
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		found, err := unseen()
		if err != nil {
			t.Fatal(err)
		}
		if len(found) == 1 && found[0].Code == record.SharedDataWritten {
			return
		}
	}
	t.Error("its rows were not seen")
}

func testUnsettledPlan(t *testing.T, srv cluster.Server) {
	r := mustPrepare(t, srv, "prepare p(int) as select $1", "", "execute p(1)").results[0]
	b, err := r.open(t.Context(), r.recipe, anyCPU, 1)
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	err = (&trial{backend: b}).settlePlans(t.Context(), time.Hour, time.Second)
	if got := r.site.Diagnostics; err != nil || len(got) != 1 || got[0].Code != record.PlanUnsettled {
		t.Errorf("got %v, %v", got, err)
	}
}

// One function is planned for each of its first five calls. The other has no parameter, and is planned once.
func testWarmUpOfPlans(t *testing.T, srv cluster.Server) {
	const setup = `create table t as select generate_series(1, 10) a; analyze t;
		create function custom(x int) returns void language plpgsql as $$
			begin perform from t where a = x; perform pg_sleep(0.006); end $$;
		create function generic() returns void language plpgsql as $$
			begin perform from t where a = 1; perform pg_sleep(0.006); end $$`
	for sql, warmup := range map[string]int{"select custom(1)": 0, "select generic()": 2} {
		r := mustPrepare(t, srv, setup, "", sql).results[0]
		r.Warmup = 0
		b, err := r.open(t.Context(), r.recipe, anyCPU, 1)
		if err != nil {
			t.Fatal(err)
		}
		defer b.Close()
		if _, err = measure.Sample(t.Context(), b); err == nil {
			err = (&trial{backend: b}).settlePlans(t.Context(), 6*time.Millisecond, time.Second)
		}
		if err != nil || r.Warmup != warmup || !r.cachesPlans {
			t.Errorf("%s gets a warm-up of %d, want %d; %v", sql, r.Warmup, warmup, err)
		}
	}
}

func testSessionState(t *testing.T, srv cluster.Server) {
	const state = `select (current_user, current_setting('work_mem'), current_setting('enable_sort'),
		coalesce(current_setting('my.mark', true), ''), (select count(*) from pg_prepared_statements))`
	const setup = `create role guest; set work_mem = '5MB'; prepare q as select 1;
		create function mark() returns text language sql as $$ select set_config('my.mark', 'x', false) $$`
	for _, reset := range []string{
		"discard all", "reset all; deallocate all", "do $$ begin reset all; end $$",
	} {
		p := mustPrepare(t, srv, setup, reset, "set enable_sort = off;\n\\timing\nexecute q")
		if got := p.beforeASample(0, state); got != "(postgres,5MB,off,\"\",1)" {
			t.Errorf("after %s: %s", reset, got)
		}
	}
	p := mustPrepare(t, srv, setup, "", "set my.mark = 'x'; reset work_mem; set role guest; select 1",
		"select 1;\n\\timing\nselect 2;\n\\timing\nset session authorization guest")
	for i := range p.results {
		if got := p.beforeASample(i, state); got != "(postgres,5MB,on,\"\",1)" {
			t.Errorf("after a sample of %s: %s", p.results[i].Name, got)
		}
	}

	p = mustPrepare(t, srv, setup, "", "select mark()")
	if got := p.beforeASample(0, "show my.mark"); got != "x" {
		t.Errorf("a function's own setting has become %q", got)
	}

	p = mustPrepare(t, srv, "set my.empty = ''; set jit = on; set statement_timeout = '1h'", "", "select 1")
	if got := fmt.Sprint(p.results[0].first.Settings); got != "map[jit:on statement_timeout:1h]" ||
		p.beforeASample(0, "select current_setting('my.empty')") != "" {
		t.Errorf("the settings are %s", got)
	}

	const sweep = "params.m = ['64kB', '64MB']\nsettings.work_mem = '${m}'\n"
	const variant = "\nvariant = [{name = 'a', sql = 'select 1'}]"
	for _, key := range []string{`setup = "set work_mem = '1GB'"`, `session = "set work_mem = '1GB'"`,
		`reset = "discard all"`} {
		p := prepared{Session: sessionOn(t, srv, sweep+key+variant), t: t}
		for i, r := range p.results {
			if got := p.beforeASample(i, "show work_mem"); got != r.Params["m"] {
				t.Errorf("with %s, %s runs at %s", key, r.key, got)
			}
		}
	}
	timed := sessionOn(t, srv, sweep+`variant = [{name = 'a', sql = "set work_mem = '1GB'; select 1"}]`)
	if doubts := record.NewDoubts(timed.sites[0].Diagnostics...); !doubts.VoidsPair("a,m=64kB", "") {
		t.Errorf("a timed SET of what is swept gave %v", doubts)
	}
}

func testBuffers(t *testing.T, srv cluster.Server) {
	p := mustPrepare(t, srv, table+"select count(*) from t", "", "select 1",
		"create table z ();\n\\timing\nselect 1")
	if err := srv.Restart(t.Context(), build.AsLinked); err != nil || len(p.serversToRestart(false)) != 1 {
		t.Fatal(err, p.serversToRestart(false))
	}
	for i := range p.results {
		plan := p.beforeASample(i,
			"explain (analyze, buffers, format yaml) select count(*) from t where k < 5")
		reads := slices.IndexFunc(strings.Split(plan, "\n"), func(line string) bool {
			return strings.Contains(line, "Shared Read Blocks")
		})
		if line := strings.Split(plan, "\n")[reads]; !strings.HasSuffix(line, ": 0") {
			t.Errorf("%s has %s", p.results[i].Name, line)
		}
	}
}

func testRoleSettings(t *testing.T, srv cluster.Server) {
	for _, change := range []string{
		"do $$ begin alter role other set jit = off; end $$", "alter role other bypassrls",
	} {
		_, err := prepareSQL(t, srv, "create role other", "", "select 1", change+";\n\\timing\nselect 1")
		if err == nil || !strings.Contains(err.Error(), "b.sql changes the role other") {
			t.Errorf("%s: got %v", change, err)
		}
	}
	if err := labtest.Connect(t, srv, "postgres").Exec(t.Context(), "drop role other"); err != nil {
		t.Fatal(err)
	}
}
