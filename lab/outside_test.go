package lab

import (
	"testing"

	"splab/lab/internal/labtest"
)

func TestARepeatedWriteToAnotherServerIsRefused(t *testing.T) {
	t.Parallel()
	other := startSomeonesServer(t, "local")
	before := other.state(t)
	_, err := files{"s.sql": other.foreignTable(), "q.sql": "delete from customers"}.compare(t, Options{})
	wantRefusal(t, err, "q.sql:1:", "--allow-outside-writes")
	other.wantState(t, before)
}

// foreignTable gives a set-up that makes this server's customers a foreign table, and a partition.
func (s someonesServer) foreignTable() string {
	return `create extension postgres_fdw; create extension dblink;
		create server s foreign data wrapper postgres_fdw options (dbname 'shop', host '` +
		s.Host().PlainDir() + `');
		create user mapping for current_user server s;
		create table parted (id int) partition by range (id);
		create foreign table customers partition of parted default server s;`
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
