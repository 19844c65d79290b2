package exttest

import (
	"slices"
	"testing"
	"time"

	"splab/lab/internal/labtest"
)

// BenchmarkSpeedups reports the median speed-up over interleaved pairs. The
// targets are 1.5 for core_page_norm and more than 1 for spi_stream_norm.
func BenchmarkSpeedups(b *testing.B) {
	for _, spec := range []string{"conda:13", "conda:18"} {
		b.Run(spec, func(b *testing.B) {
			srv := labtest.Server(b, spec)
			conn := labtest.Connect(b, srv, labtest.Database(b, srv))
			do(b, conn, `set max_parallel_workers_per_gather = 0; set jit = off;
				create table frozen as select i::int8, sin(i) as x from generate_series(1, 1000000) i;
				create table fresh as table frozen`)
			do(b, conn, "vacuum freeze frozen")
			timed := func(sql string) float64 {
				start := time.Now()
				do(b, conn, "select "+sql)
				return time.Since(start).Seconds()
			}
			ratios := map[string][]float64{}
			for range 21 * b.N {
				for metric, pair := range map[string][2]string{
					"page/core":            {"core_norm('frozen', 'x')", "core_page_norm('frozen', 'x')"},
					"page/core-unvacuumed": {"core_norm('fresh', 'x')", "core_page_norm('fresh', 'x')"},
					"stream/sql": {
						"sqrt(sum(x * x)) from frozen", "spi_stream_norm('frozen', 'x')",
					},
				} {
					ratios[metric] = append(ratios[metric], timed(pair[1])/timed(pair[0]))
				}
			}
			for metric, values := range ratios {
				slices.Sort(values)
				b.ReportMetric(values[len(values)/2], metric)
			}
		})
	}
}
