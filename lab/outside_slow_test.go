//go:build slow

package lab

import (
	"strings"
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
	testALoopbackReachesItsOwnCopy(t, "local")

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
