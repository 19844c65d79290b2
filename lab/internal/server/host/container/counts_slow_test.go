//go:build slow

package container_test

import (
	"slices"
	"testing"

	"splab/lab/internal/labtest"
	"splab/lab/internal/measure/counter"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
)

// testCounts shows that tracing and eviction need no added capability.
func testCounts(t *testing.T, srv cluster.Server, database string) {
	const sql = "select pg_read_file('PG_VERSION') from generate_series(1, 500)"
	results, err := counter.Collect(t.Context(), counter.Result{
		Server: srv, Open: labtest.Opener(srv, database, sql),
	})
	if err != nil {
		t.Fatal(err)
	}
	got := results[record.Key{}]
	if closes := got.Repeats["syscall.close"]; !slices.Contains(closes, 500) || len(got.Diagnostics) > 0 {
		t.Errorf("500 files were closed in %v calls; missing %v, warnings %v",
			closes, got.Missing, got.Diagnostics)
	}
	if warning, err := counter.EvictCaches(t.Context(), labtest.Connect(t, srv, database)); warning != nil ||
		err != nil {
		t.Errorf("evicting: %v, %v", warning, err)
	}
}
