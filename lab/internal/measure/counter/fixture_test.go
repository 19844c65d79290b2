package counter

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/labtest"
	"splab/lab/internal/measure"
	"splab/lab/internal/measure/symbol"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

const rows = 20_000

// fixture is a database with a table "sample" of rows rows.
type fixture struct {
	srv      cluster.Server
	database string
	conn     *wire.Conn
	symbols  *symbol.Resolver
}

func newFixture(t *testing.T, srv cluster.Server, database string) fixture {
	t.Helper()
	f := fixture{srv, database, labtest.Connect(t, srv, database), symbol.New(srv.Host())}
	f.exec(t, fmt.Sprintf("create table sample as select i::float8 as x from generate_series(1, %d) i", rows))
	f.exec(t, "vacuum freeze analyze sample")
	return f
}

func (f fixture) exec(t *testing.T, sql string) {
	t.Helper()
	if err := f.conn.Exec(t.Context(), sql); err != nil {
		t.Fatal(err)
	}
}

func (f fixture) value(t *testing.T, sql string) string {
	t.Helper()
	text, err := f.conn.Value(t.Context(), sql)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func (f fixture) pages(t *testing.T) float64 {
	t.Helper()
	n, err := strconv.ParseFloat(f.value(t, "select relpages from pg_class where relname = 'sample'"), 64)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

type resetFunc func(context.Context, *wire.Conn) error

func resetBy(sql string) resetFunc {
	return func(ctx context.Context, conn *wire.Conn) error { return conn.Exec(ctx, sql) }
}

type resetting struct {
	measure.Backend
	reset resetFunc
}

func (s resetting) Reset(ctx context.Context) error { return s.reset(ctx, s.Conn()) }

// count is Collect on a single backend, which is enough for exact counts.
func (f fixture) count(t *testing.T, sql string, reset resetFunc) counted {
	t.Helper()
	open := func(ctx context.Context) (measure.Backend, error) {
		backend, err := labtest.Opener(f.srv, f.database, sql)(ctx)
		if err != nil || reset == nil {
			return backend, err
		}
		return resetting{backend, reset}, nil
	}
	results, err := collect(t.Context(), []Result{{Server: f.srv, Open: open, Symbols: f.symbols}}, meters, 1)
	if err != nil {
		t.Fatal(err)
	}
	return counted(results[record.Key{}])
}

type counted record.Counted

func (r counted) median(t *testing.T, name record.Count) float64 {
	t.Helper()
	values := r.Repeats[name]
	if len(values) == 0 {
		t.Fatalf("no %s; missing: %v", name, r.Missing)
	}
	return stats.Median(values)
}

func (r counted) expect(t *testing.T, want map[record.Count]float64) {
	t.Helper()
	for name, value := range want {
		if got := r.median(t, name); got != value {
			t.Errorf("%s = %v, want %v", name, r.Repeats[name], value)
		}
	}
}

func (r counted) warns(text string) bool {
	return strings.Contains(fmt.Sprint(r.Diagnostics), text)
}
