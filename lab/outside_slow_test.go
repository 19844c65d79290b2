//go:build slow

package lab

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestSlowScriptsStayInsideOnOtherVersions(t *testing.T) {
	for spec, role := range map[string]string{"conda:12": "postgres", "conda:18": "maker"} {
		t.Run(spec, func(t *testing.T) {
			t.Parallel()
			testScriptsCannotChangeARunningServer(t, spec, role)
			testRepeatedWritesStayInside(t, spec)
			if spec != "conda:12" { // which lacks the time zone UTC, and so cannot be a postgres_fdw server
				testALoopbackReachesItsOwnCopy(t, spec)
			}
		})
	}
}

func TestSlowScriptsStayInsideOnLocal(t *testing.T) {
	t.Parallel()
	testScriptsCannotChangeARunningServer(t, "local", "maker")
	testRepeatedWritesStayInside(t, "local")

	other := startSomeonesServer(t, "local")
	before := other.state(t)
	const link = "create extension dblink; \\set socket "
	for _, sql := range []string{
		`select dblink_connect('c', 'options=''-c jit=off'' dbname=shop host=' || :'socket');` +
			`select dblink_exec('c', 'delete from customers')`,
		`select * from dblink('postgresql:///shop?options=-cjit%3Doff&host=' || :'socket', ` +
			`'delete from customers returning id') as t (id int)`,
		`select dblink_exec('dbname=shop host=' || :'socket', 'truncate customers')`,
	} {
		_, err := files{"s.sql": link + other.Host().PlainDir(), "q.sql": sql}.compare(t, Options{})
		wantRefusal(t, err, "q.sql:1:", "dblink would write")
	}
	other.wantState(t, before)

	_, err := files{
		"s.sql": `create extension dblink; select current_database() as first \gset`,
		"q.sql": `select dblink_exec('dbname=' || :'first', 'create table t ()')`,
	}.compare(t, Options{Restore: "on"})
	if err == nil || !strings.Contains(err.Error(), "another copy of the data") {
		t.Errorf("a loopback to the data that is restored from gave %v", err)
	}
	_, err = files{"q.sql": oneRow, "s.sql": `create extension file_fdw;
		create server files foreign data wrapper file_fdw;
		create foreign table listing (name text) server files options (program 'true');`}.
		compare(t, Options{})
	wantRefusal(t, err, "s.sql:3:", "shell command")
}

func TestSlowTheRoleOfARunningServer(t *testing.T) {
	t.Parallel()
	s := startSomeonesServer(t, "local")
	before := s.state(t)
	query := files{
		"q.sql": "select current_setting('work_mem'), usecreatedb from pg_user where usename = user",
	}

	// A killed run has left its database, its role, and a role that its set-up made.
	must(t, s.admin.Exec(t.Context(), `create role splab_dead admin maker; create role its role splab_dead;
		comment on role splab_dead is 'splab scratch role; safe to drop when no splab is running';
		comment on role its is 'splab scratch role of a script; safe to drop when no splab is running'`))
	must(t, s.admin.Exec(t.Context(), "create database splab_dead_1 owner splab_dead"))
	run, err := query.compare(t, Options{Servers: s.url("maker")})
	wantAnswer(t, run, err, "9MB | f")
	s.wantState(t, before)

	// Two runs at once, as these two servers are, share a role that both their set-ups make.
	run, err = files{"q.sql": "select user from t", "s.sql": `drop role if exists reader;
		create role reader -- which has no rights; but these
		login; create table t as select 1; grant select on t to reader; set role reader;`,
	}.compare(t, Options{Servers: slices.Concat(s.url("maker"), s.url("maker"))})
	wantAnswer(t, run, err, "reader")
	s.wantState(t, before)

	_, err = query.compare(t, Options{Servers: s.url("app")})
	wantRefusal(t, err, "it owns the database shop", "create role splab login createdb")

	plain := Options{Servers: s.url("plain")}
	run, err = files{"q.sql": oneRow, "s.sql": `alter role plain set work_mem = '5MB';
		alter role plain reset jit; select 'create database made' \gexec`}.compare(t, plain)
	wantAnswer(t, run, err, "1")
	s.wantState(t, before)
	_, err = files{"q.sql": oneRow, "s.sql": "alter role plain password 'x'"}.compare(t, plain)
	if err == nil {
		t.Error("splab logged in with a password that a script had changed")
	}
	// What someone else does with the role meanwhile stays.
	var once sync.Once
	plain.Progress = func(p Progress) {
		if p.Stage == "checking answers" {
			once.Do(func() { must(t, s.admin.Exec(t.Context(), "create database theirs owner plain")) })
		}
	}
	run, err = query.compare(t, plain)
	wantAnswer(t, run, err, "4MB | t")
	must(t, s.admin.Exec(t.Context(), "drop database theirs"))

	before = s.state(t)
	s.admit(t, "local all postgres trust\n")
	_, err = query.compare(t, Options{Servers: s.url("postgres")})
	wantRefusal(t, err, "cannot log in", "create role splab login createdb")
	s.wantState(t, before)
}

func testRepeatedWritesStayInside(t *testing.T, spec string) {
	other := startSomeonesServer(t, "local")
	before := other.state(t)
	socket := other.Host().PlainDir()
	path := filepath.Join(socket, "written") // where the user of a private server may write
	setup := other.foreignTable()
	opts := Options{Servers: []string{spec}}
	for _, sql := range []string{
		"delete from customers where id = (select min(id) from customers)",
		"do $$ begin insert into parted values (0); exception when others then null; end $$",
		"select dblink_exec('host=" + socket + " dbname=shop options=-csearch_path=', " +
			"'delete from public.customers', false)",
		"do $$ begin execute format('copy (select 1) to %L', '" + path + "'); end $$",
		"copy (select 1) to '" + path + "'",
		"do $$ begin execute format('copy (select 1) to %L', " +
			"current_setting('data_directory') || '/../written'); end $$",
	} {
		_, err := files{"s.sql": setup, "q.sql": sql}.compare(t, opts)
		wantRefusal(t, err, "q.sql:1:", "--allow-outside-writes")
	}
	// A set-up runs no shell command, and writes outside only if it runs once.
	touch := `select $$copy (select) to program 'touch ` + path + `'$$ \gexec`
	_, err := files{"s.sql": touch, "q.sql": oneRow}.compare(t, opts)
	wantRefusal(t, err, "s.sql:1:", "shell command")
	opts.Set = []string{"id=1,2"}
	_, err = files{"s.sql": setup + "delete from customers where id = :id", "q.sql": oneRow}.compare(t, opts)
	wantRefusal(t, err, "s.sql:5:", "--allow-outside-writes")
	other.wantState(t, before)
	if _, err := os.Stat(path); err == nil {
		t.Errorf("%s was written", path)
	}

	run, err := files{"q.sql": "select pg_read_file('own')::int > 0", "s.sql": `select format(
		'copy (select %s) to %L', :id, current_setting('data_directory') || '/own') \gexec`}.compare(t, opts)
	wantAnswer(t, run, err, "t")

	opts.Set = nil
	run, err = files{
		"s.sql": setup + "delete from customers where id = 1; copy (select 5) to '" + path + "';",
		"q.sql": `copy (select 1) to '/dev/null'; select count(*), min(n) from customers,
			dblink('s', $$select pg_read_file('` + path + `')$$) as file (n int)`,
	}.compare(t, opts)
	wantAnswer(t, run, err, "99 | 5")
	opts.AllowOutsideWrites = true
	run, err = files{"s.sql": setup, "q.sql": "delete from customers; select count(*) from customers"}.
		compare(t, opts)
	wantAnswer(t, run, err, "0")
}
