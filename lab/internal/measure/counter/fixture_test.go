package counter

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"splab/lab/internal/labtest"
	"splab/lab/internal/server"
)

const rows = 20_000

// fixture is a database with a table "sample" of rows rows.
type fixture struct {
	srv      server.Server
	database string
	conn     *server.Conn
}

func newFixture(t *testing.T, srv server.Server) fixture {
	t.Helper()
	database := labtest.Database(t, srv)
	f := fixture{srv, database, labtest.Connect(t, srv, database)}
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

type resetFunc func(context.Context, *server.Conn) error

func resetBy(sql string) resetFunc {
	return func(ctx context.Context, conn *server.Conn) error { return conn.Exec(ctx, sql) }
}

type resetting struct {
	server.Subject
	reset resetFunc
}

func (s resetting) Reset(ctx context.Context) error { return s.reset(ctx, s.Conn()) }

// count is Collect on a single backend, which is enough for exact counts.
func (f fixture) count(t *testing.T, sql string, reset resetFunc) Result {
	t.Helper()
	open := func(ctx context.Context) (server.Subject, error) {
		subject, err := labtest.Opener(f.srv, f.database, sql)(ctx)
		if err != nil || reset == nil {
			return subject, err
		}
		return resetting{subject, reset}, nil
	}
	results, err := collect(t.Context(), []Target{{sql, f.srv, open}}, 1)
	if err != nil {
		t.Fatal(err)
	}
	return results[0]
}

func (r Result) median(t *testing.T, name string) float64 {
	t.Helper()
	values := slices.Sorted(slices.Values(r.Samples[name]))
	if len(values) == 0 {
		t.Fatalf("no %s; missing: %v", name, r.Missing)
	}
	return values[len(values)/2]
}

func (r Result) expect(t *testing.T, want map[string]float64) {
	t.Helper()
	for name, value := range want {
		if got := r.median(t, name); got != value {
			t.Errorf("%s = %v, want %v", name, r.Samples[name], value)
		}
	}
}

func (r Result) warns(text string) bool {
	return strings.Contains(strings.Join(r.Warnings, "\n"), text)
}
