//go:build slow

package lab

import (
	"testing"

	"splab/lab/internal/labtest"
)

// The scripts' role is no superuser there, and the baseline's rows must still be copied.
func TestSlowRewritesAreComparedOnARunningServer(t *testing.T) {
	admin := labtest.Connect(t, labtest.Server(t, "local"), "postgres")
	must(t, admin.Exec(t.Context(), "create role tester login createdb"))
	socket, err := admin.Value(t.Context(), "show unix_socket_directories")
	must(t, err)
	const own = `create table t (id int primary key, balance numeric, made timestamptz default now());
		create table child (id int references t on delete cascade);
		insert into t values (1, 100); insert into child values (1);
		\timing
		`
	run, err := files{
		"old.sql": own + "update t set balance = 101", "new.sql": own + "update t set balance = 110",
	}.compare(t, Options{
		Experiment: []string{"old.sql", "new.sql"},
		Servers:    []string{"postgres://tester@:5432/postgres?host=" + socket},
	})
	must(t, err)
	const want = "same answer; t.balance in 1: 110, 101; setups_vary t"
	if got := labtest.Agreement(run.saved.Run.Results[1].Agreement); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
