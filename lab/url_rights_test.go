package lab

import (
	"fmt"
	"strings"
	"testing"

	"splab/lab/internal/labtest"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

// someonesServer stands for a running one, with an application's database, roles and connection.
type someonesServer struct {
	cluster.Server
	admin, bystander *wire.Conn
}

var someonesObjects = []string{
	`create role app login createdb password 'pw'; create role tenant_1; create role tenant_2;
	create role maker login createdb createrole password 'pw'; alter role maker set work_mem = '9MB';
	create role plain login createdb password 'pw'; alter role plain set jit = off;
	alter role postgres password 'pw'`,
	"create database shop owner app",
	"create database test_1",
}

func startSomeonesServer(t *testing.T, spec string) someonesServer {
	settings := map[string]string{"max_prepared_transactions": "2", "fsync": "off"}
	s := someonesServer{Server: labtest.ServerWith(t, spec, cluster.Options{Settings: settings})}
	s.admin = labtest.Connect(t, s, "postgres")
	for _, sql := range someonesObjects {
		must(t, s.admin.Exec(t.Context(), sql))
	}
	s.bystander = labtest.Connect(t, s, "shop")
	must(t, s.bystander.Exec(t.Context(),
		"create table customers as select generate_series(1, 100) as id; grant all on customers to app"))
	s.admit(t, "local all postgres trust\nlocal all all md5\n")
	return s
}

// admit replaces the server's pg_hba.conf.
func (s someonesServer) admit(t *testing.T, rules string) {
	must(t, s.Host().WriteFile(t.Context(), s.Host().Dir()+"/data/pg_hba.conf", []byte(rules)))
	const loaded = "select pg_conf_load_time()"
	before, err := s.admin.Value(t.Context(), loaded)
	must(t, err)
	must(t, s.admin.Exec(t.Context(), "select pg_reload_conf()"))
	for now := before; now == before; { // as the postmaster tells its backends to read theirs
		now, err = s.admin.Value(t.Context(), loaded)
		must(t, err)
	}
}

func (s someonesServer) url(role string) []string {
	return []string{"postgres://" + role + ":pw@/postgres?host=" + s.Host().PlainDir()}
}

// sharedCatalogs gives the rows of all that the cluster's databases share.
const sharedCatalogs = `select string_agg(relname || query_to_xml(
	format('select t::text from %s t order by 1', relname), true, false, ''), '' order by relname)
	from (select relname from pg_class where relisshared and relkind = 'r'
	      union values ('pg_prepared_xacts'), ('pg_replication_slots'), ('pg_file_settings')) c`

// state is all that a run must leave as it is. The bystander can give its part only if it is still there.
func (s someonesServer) state(t *testing.T) string {
	t.Helper()
	shared, err := s.admin.Value(t.Context(), sharedCatalogs)
	must(t, err)
	own, err := s.bystander.Value(t.Context(), "select (count(*), sum(id)) from customers")
	must(t, err)
	return shared + own
}

func (s someonesServer) wantState(t *testing.T, want string) {
	t.Helper()
	got := s.state(t)
	for _, pair := range [][2]string{{got, want}, {want, got}} {
		for line := range strings.Lines(pair[0]) {
			if !strings.Contains(pair[1], line) {
				t.Fatalf("the server has changed, in %s", line)
			}
		}
	}
}

const (
	oneRow     = "select 1"
	oneVariant = `variant = [{name = "a", sql = "select 1"}]`
)

// denied are set-ups whose last lines would change more than their database.
var denied = []string{
	`select 'drop database if exists test_' || i from generate_series(1, 3) i \gexec`,
	"do $$ begin for i in 1..2 loop execute format('drop role if exists tenant_%s', i); end loop; end $$;",
	"drop role if exists new, tenant_1;",
	"alter /* tune */ role app set work_mem = '1GB';",
	"do $$ begin revoke connect on database shop from public; end $$;",
	"update pg_database set datallowconn = false where datname = 'shop';",
	"select pg_terminate_backend(pid) from pg_stat_activity where datname = 'shop';",
	"\\c postgres\nreset role; discard all; reset session authorization;\ndrop role tenant_1;",
	"set role postgres;",
	"\\set ON_ERROR_STOP off\ngrant pg_monitor to tenant_1;",
	"create role mine in role tenant_1;",
	"select pg_create_physical_replication_slot('s');",
}

func TestScriptsCannotChangeARunningServer(t *testing.T) {
	t.Parallel()
	testScriptsCannotChangeARunningServer(t, "local", "postgres")
}

// testScriptsCannotChangeARunningServer connects as a role that can make others.
func testScriptsCannotChangeARunningServer(t *testing.T, spec, role string) {
	s := startSomeonesServer(t, spec)
	if role != wire.Superuser { // who alone can undo that a denied REVOKE spells the default rights out
		must(t, s.admin.Exec(t.Context(), "grant connect on database shop to public"))
	}
	before := s.state(t)
	opts := Options{Servers: s.url(role)}
	const advice = "--pg local"
	for _, setup := range denied {
		_, err := files{"s.sql": setup, "q.sql": oneRow}.compare(t, opts)
		wantRefusal(t, err, fmt.Sprintf("s.sql:%d:", 1+strings.Count(setup, "\n")), advice)
		s.wantState(t, before)
	}
	for place, f := range map[string]files{
		"q.sql:4:":  {"q.sql": "\\timing\nselect 1;\n\\timing off\nrevoke temp on database shop from public"},
		"q.sql:2:":  {"q.sql": "discard all;\nalter role app password 'x';"},
		"x.toml:1:": {"x.toml": `session = "grant create on database shop to tenant_2"` + "\n" + oneVariant},
		"q.sql:3:":  {"q.sql": "\\set n random(1, 2)\nselect :n;\ndrop role tenant_1;"},
	} {
		_, err := f.compare(t, opts)
		wantRefusal(t, err, place, advice)
		s.wantState(t, before)
	}

	// What a script makes beside its database goes with the run.
	run, err := files{"q.sql": "delete from t returning current_user, id", "s.sql": `
		drop database if exists shop; create database shop;
		\c shop
		drop role if exists scratch; \set name scratch
		create role :name login password 'x;y'; alter role scratch rename to reader;
		create role readers; grant readers to reader; alter role current_user set jit = off;
		select format('alter database %I is_template true', current_database()) \gexec
		create table t as select generate_series(1, 3) as id; alter table t owner to postgres;
		grant select, delete on t to readers; alter table t enable row level security;
		create policy one on t to readers using (id = 2); set role reader;`}.compare(t, opts)
	wantAnswer(t, run, err, "reader | 2")
	s.wantState(t, before)
	run, err = files{"q.sql": oneRow, "s.sql": "begin; create table t (); prepare transaction 'left';"}.
		compare(t, opts)
	wantAnswer(t, run, err, "1")
	s.wantState(t, before)
}

func TestRunningServerGivesExtensionsAndSettings(t *testing.T) {
	t.Parallel()
	s := startSomeonesServer(t, "local")
	before := s.state(t)
	remote := `create schema ext; create extension postgres_fdw schema ext; create extension dblink;
		create server s foreign data wrapper postgres_fdw
			options (host '` + s.Host().PlainDir() + `', dbname 'shop');
		create user mapping for postgres server s options (user 'app', password 'pw');
		create foreign table customers (id int) server s;`
	opts := Options{Servers: s.url("postgres")}
	_, err := files{"s.sql": remote, "q.sql": "delete from customers where id = 1"}.compare(t, opts)
	wantRefusal(t, err, "q.sql:1:", "--allow-outside-writes")
	_, err = files{"s.sql": remote + "select dblink_exec('s', 'delete from customers');", "q.sql": oneRow}.
		compare(t, opts)
	wantRefusal(t, err, "s.sql:5:", "dblink_exec", "--allow-outside-writes")

	run, err := files{"q.sql": "select count(*), current_setting('app.tenant') from t", "s.sql": `
		alter database shop set app.tenant = 7; create table t as select 1;
		alter table t enable row level security, force row level security;`}.compare(t, opts)
	wantAnswer(t, run, err, "1 | 7")

	want := "100 | off"
	opts.Settings = []string{"plpgsql.extra_warnings=all"}
	if s.Info().Major() >= 15 { // which can allow a role one setting
		opts.Settings = append(opts.Settings, "track_io_timing=on")
		want = "100 | on"
	}
	run, err = files{
		"s.sql": remote,
		"q.sql": "select count(*), current_setting('track_io_timing') from customers;" +
			"do 'begin end'; reset all",
	}.compare(t, opts)
	wantAnswer(t, run, err, want)
	s.wantState(t, before)
}
