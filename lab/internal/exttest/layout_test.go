package exttest

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"splab/internal/testenv"
	"splab/lab/internal/labtest"
)

// core_page_norm finds the column and tests visibility by its own means, so it
// is compared with SQL on random layouts with random histories.
func TestRandomTables(t *testing.T) {
	testenv.SeedProperties(t)
	srv := labtest.Server(t, "local")
	conn := labtest.Connect(t, srv, labtest.Database(t, srv))
	columns := rapid.SliceOfN(rapid.SampledFrom([]string{
		"bool default true", "int2 default 1", "int8 default 1", "name default 'n'", "timetz default '1:00'",
		"macaddr default '0:0:0:0:0:1'", "text default 'abc'", "text default repeat('a', 300)", "int4",
	}), 1, 10)

	do(t, conn, "set synchronous_commit = off")
	rapid.Check(t, func(r *rapid.T) {
		const fill = "insert into t (id) select generate_series(1, 150)"
		do(t, conn, "drop table if exists t; create table t (id int)")
		before := columns.Draw(r, "columns")
		for i, column := range before {
			do(t, conn, fmt.Sprintf("alter table t add c%d %s", i, column))
		}
		if rapid.Bool().Draw(r, "rows before the column") {
			do(t, conn, fill)
		}
		do(t, conn, "alter table t add x float8 default 0.3")
		do(t, conn, fill)

		for range 4 {
			step := rapid.SampledFrom([]string{
				fill, "vacuum t", "vacuum freeze t", "delete from t where id % N = 0",
				"update t set x = id / 7.0 where id % N = 1", "update t set x = null where id % N = 0",
				"begin; update t set x = 9 where id % N = 0; rollback",
				"select from t where id % N = 0 for update",
				"alter table t drop if exists cN",
			}).Draw(r, "step")
			do(t, conn, strings.ReplaceAll(step, "N", fmt.Sprint(rapid.IntRange(1, 5).Draw(r, "N"))))
			// It goes first, to meet rows without hint bits, and again with them.
			got := value(t, conn, "select core_page_norm('t', 'x')")
			want := value(t, conn, "select sqrt(sum(x * x)) from t")
			if again := value(t, conn, "select core_page_norm('t', 'x')"); got != want || again != want {
				r.Fatalf("core_page_norm gave %q, then %q; SQL gives %q", got, again, want)
			}
		}
	})
}
