package lab

import (
	"os"
	"path/filepath"
	"testing"

	"splab/lab/internal/labtest"
)

func TestRepeatedWritesStayInside(t *testing.T) {
	t.Parallel()
	testRepeatedWritesStayInside(t, "local")
}

func testRepeatedWritesStayInside(t *testing.T, spec string) {
	other := startSomeonesServer(t, "local")
	before := other.state(t)
	socket := other.Host().PlainDir()
	path := filepath.Join(socket, "written") // where the user of a private server may write
	setup := `create extension postgres_fdw; create extension dblink;
		create server s foreign data wrapper postgres_fdw options (host '` + socket + `', dbname 'shop');
		create user mapping for current_user server s;
		create table parted (id int) partition by range (id);
		create foreign table customers partition of parted default server s;`
	opts := Options{Servers: []string{spec}}
	for _, sql := range []string{
		"delete from customers where id = (select min(id) from customers)",
		"do $$ begin insert into parted values (0); exception when others then null; end $$",
		"select dblink_exec('host=" + socket + " dbname=shop options=-csearch_path=', " +
			"'delete from public.customers', false)",
		"do $$ begin execute format('copy (select 1) to %L', '" + path + "'); end $$",
		"copy (select 1) to '" + path + "'",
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

	opts.Set = nil
	run, err := files{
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

func TestALoopbackReachesItsOwnCopy(t *testing.T) {
	t.Parallel()
	testALoopbackReachesItsOwnCopy(t, "local")
}

// A sample that wrote to the data which the next is restored from would make that one divide by zero.
func testALoopbackReachesItsOwnCopy(t *testing.T, spec string) {
	labtest.Need(t, spec)
	run, err := files{
		"s.sql": `create extension postgres_fdw; create extension dblink;
			create table t as select generate_series(1, 3) as id;
			create server bare foreign data wrapper postgres_fdw options (dbname 'postgres');
			select current_setting('port') as port, current_database() as db \gset
			create server tcp foreign data wrapper postgres_fdw
				options (host 'localhost', port :'port', dbname :'db');
			create user mapping for current_user server bare; create user mapping for current_user server tcp;
			create foreign table a (id int) server bare options (table_name 't');
			create foreign table b (id int) server tcp options (table_name 't');
			insert into b values (4);`,
		"q.sql": `select 1 / (count(*) = 4)::int from t;
			delete from a where id = 1; delete from b where id = 2;
			select dblink_exec('options=-cjit=off dbname=' || current_database(),
				'delete from t where id = 3');
			table t`,
	}.compare(t, Options{Servers: []string{spec}, Restore: "on"})
	wantAnswer(t, run, err, "4")
}
