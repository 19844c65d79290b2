package outcome

import (
	"context"
	"testing"
	"time"

	"splab/lab/internal/labtest"
	"splab/lab/internal/measure/effects"
	"splab/lab/internal/server/wire"
)

// BenchmarkAMillionChangedRows gives the time that the comparison of two updates adds, in seconds and in
// executions of one update. Those leave out any further executions, which it counts apart.
func BenchmarkAMillionChangedRows(b *testing.B) {
	const plain, clocked = "balance = balance * 1.01", "balance = balance * 1.01, paid = clock_timestamp()"
	srv := labtest.Server(b, "local")
	database := labtest.Database(b, srv)
	conn := labtest.Connect(b, srv, database)
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	must(conn.Exec(b.Context(), `create table acct as select id, id / 100.0 as balance, sqrt(id) as score,
		now() as paid from generate_series(1, 1000000) id; alter table acct add primary key (id)`))
	table, err := wire.SelectOne[effects.WrittenTable](b.Context(), conn,
		"select 'acct'::regclass::oid::int8, false, false, false")
	must(err)
	onlyAcct := func(context.Context) ([]effects.WrittenTable, error) {
		return []effects.WrittenTable{table}, nil
	}
	for _, c := range []struct {
		name, old, new string
		same           bool
	}{
		{"equal", plain, "balance = balance + balance / 100", true},
		{"clock", clocked, clocked, true},
		{"one-wrong", plain, plain + " + (id = 7)::int", false},
		{"all-wrong", plain, "balance = balance * 1.1", false},
		{"rounding", "score = score / 10", "score = score * 0.1::float8", true},
	} {
		b.Run(c.name, func(b *testing.B) {
			spool, err := NewSpool()
			must(err)
			comparer := &Comparer{Tolerance: 1e-9, Scratch: func(ctx context.Context) (*wire.Conn, error) {
				return srv.Connect(ctx, database)
			}}
			defer func() { comparer.Close(); must(spool.Close()) }()
			var executions, executing, untimed time.Duration
			result := func(assignments string) *Result {
				again := func(ctx context.Context, _ Request) (*Outcome, error) {
					began := time.Now()
					must(conn.Exec(ctx, "vacuum full acct"))
					written, err := effects.ReadWrites(ctx, conn)
					must(err)
					updating := time.Now()
					must(conn.Exec(ctx, "begin; update acct set "+assignments))
					executions, executing = executions+1, executing+time.Since(updating)
					untimed += time.Since(began)
					o := &Outcome{}
					must(o.TakeTables(ctx, conn, spool,
						Written{Tables: onlyAcct, FirstXID: written.Transactions}))
					return o, conn.Exec(ctx, "rollback")
				}
				first, err := again(b.Context(), Request{})
				must(err)
				return &Result{First: first, Again: again}
			}
			began := time.Now()
			agreement, err := comparer.Compare(b.Context(), result(c.old), result(c.new), true)
			added := time.Since(began) - untimed
			if must(err); agreement.SameData != c.same {
				b.Fatal(labtest.Agreement(agreement))
			}
			b.ReportMetric(added.Seconds(), "s-added")
			b.ReportMetric(float64(added)/float64(executing/executions), "x-one-update")
			b.ReportMetric(float64(executions-2), "further-executions")
		})
	}
}
