package exttest

import (
	"fmt"
	"strings"
	"testing"

	"splab/lab/internal/labtest"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

var norms = []string{"spi_norm", "spi_stream_norm", "core_norm", "core_page_norm"}

func TestSessions(t *testing.T) { sessions(t, labtest.Server(t, "local")) }

// sessions checks what pg_regress, with its one connection, cannot.
func sessions(t *testing.T, srv cluster.Server) {
	database := labtest.Database(t, srv)
	for name, test := range map[string]func(t *testing.T, a, b *wire.Conn){
		"snapshots": snapshots, "serializable": serializable, "temporary": temporary, "cancel": cancel,
	} {
		t.Run(name, func(t *testing.T) {
			a := labtest.Connect(t, srv, database)
			b := labtest.Connect(t, srv, database)
			do(t, a, "drop table if exists t cascade; create table t as select 1::float8 as x from "+
				"generate_series(1, 900)")
			test(t, a, b)
		})
	}
	t.Run("virtual column", func(t *testing.T) {
		if srv.Info().VersionNum < 180000 {
			return // there are none
		}
		conn := labtest.Connect(t, srv, database)
		do(t, conn, "create table v (a float8, x float8 generated always as (a * 2) virtual); "+
			"insert into v values (3), (4)")
		expect(t, conn, "select spi_norm('v', 'x')", "10")
		expect(t, conn, "select spi_stream_norm('v', 'x')", "10")
		refused(t, conn, "select core_norm('v', 'x')", "virtual")
		refused(t, conn, "select core_page_norm('v', 'x')", "virtual")
	})
}

func snapshots(t *testing.T, reader, writer *wire.Conn) {
	all := func(want string) {
		t.Helper()
		for _, norm := range norms {
			expect(t, reader, "select "+norm+"('t', 'x')", want)
		}
	}
	do(t, writer, "vacuum t")
	do(t, writer, "begin; delete from t where ctid = '(0,5)'; "+
		"insert into t select 1 from generate_series(1, 701)")
	all("30")
	do(t, reader, "begin isolation level repeatable read; select 1")
	do(t, writer, "commit")
	expect(t, writer, "select core_page_norm('t', 'x')", "40") // marks the new rows as committed
	all("30")
	do(t, reader, "commit")
	all("40")
}

// serializable has each transaction write what the other reads, so that one must
// fail. A predicate lock finds the conflict when the read comes first, and the
// check of each row when the write does.
func serializable(t *testing.T, a, b *wire.Conn) {
	for _, norm := range norms {
		read := "select " + norm + "('t', 'x')"
		write := "insert into t values (0)"
		for _, steps := range [][2]string{{read, write}, {write, read}} {
			for _, conn := range []*wire.Conn{a, b} {
				do(t, conn, "begin isolation level serializable; "+steps[0])
			}
			do(t, a, steps[1])
			err := b.Exec(t.Context(), steps[1])
			do(t, a, "commit")
			if err == nil {
				err = b.Exec(t.Context(), "commit")
			}
			if err == nil || !strings.Contains(err.Error(), "could not serialize") {
				t.Errorf("%q: got %v, want a serialization failure", steps, err)
			}
			do(t, b, "rollback")
		}
	}
}

func temporary(t *testing.T, owner, other *wire.Conn) {
	do(t, owner, "create temp table child () inherits (t); insert into child values (40)")
	oid := value(t, owner, "select 'child'::regclass::oid")
	for _, norm := range norms {
		expect(t, owner, "select "+norm+"('t', 'x')", "50")
		expect(t, other, "select "+norm+"('t', 'x')", "30")
		refused(t, other, fmt.Sprintf("select %s(%s, 'x')", norm, oid), "other sessions")
	}
	refused(t, other, "select load_multi("+oid+", 'table t')", "other sessions")
	do(t, owner, "drop table child")
}

// cancel needs no timing: the signal is pending when the function starts, and
// a sequence, which no rollback undoes, tells whether it ran to its end.
func cancel(t *testing.T, conn, _ *wire.Conn) {
	do(t, conn, "create temp sequence finished; create temp table target (x float8)")
	calls := []string{"load_single('target', 'table t')", "load_multi('target', 'table t')",
		"spi_drain('table t')", "spi_kept_loop('select $1', 9)", "spi_replan_loop('select $1', 9)"}
	for _, norm := range norms {
		calls = append(calls, norm+"('t', 'x')")
	}
	for _, call := range calls {
		// Once in full, so that no catalog scan is there to notice the signal.
		do(t, conn, "select "+call+", setval('finished', 1)")
		refused(t, conn, "select pg_cancel_backend(pg_backend_pid()), "+call+", nextval('finished')",
			"canceling statement")
		if value(t, conn, "select last_value from finished") != "1" {
			t.Errorf("%s ran to its end", call)
		}
	}
}

func do(t testing.TB, conn *wire.Conn, sql string) {
	t.Helper()
	if err := conn.Exec(t.Context(), sql); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
}

func value(t testing.TB, conn *wire.Conn, sql string) string {
	t.Helper()
	got, err := conn.Value(t.Context(), sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return got
}

func expect(t *testing.T, conn *wire.Conn, sql, want string) {
	t.Helper()
	if got := value(t, conn, sql); got != want {
		t.Errorf("%s = %s, want %s", sql, got, want)
	}
}

func refused(t *testing.T, conn *wire.Conn, sql, want string) {
	t.Helper()
	if err := conn.Exec(t.Context(), sql); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want an error with %q", sql, err, want)
	}
}
