//go:build slow

package container_test

import (
	"slices"
	"testing"

	"splab/lab/internal/labtest"
	"splab/lab/internal/measure/counter"
	"splab/lab/internal/server"
)

// testCounts shows that tracing and eviction need no added capability.
func testCounts(t *testing.T, srv server.Server, database string) {
	const sql = "select pg_read_file('PG_VERSION') from generate_series(1, 500)"
	results, err := counter.Collect(t.Context(), counter.Target{Server: srv, Open: labtest.Opener(srv, database, sql)})
	if err != nil {
		t.Fatal(err)
	}
	got := results[0]
	if closes := got.Samples["syscall.close"]; !slices.Contains(closes, 500) || len(got.Warnings) > 0 {
		t.Errorf("500 files were closed in %v calls; missing %v, warnings %q", closes, got.Missing, got.Warnings)
	}
	if warning, err := counter.Evict(t.Context(), labtest.Connect(t, srv, database)); warning != "" || err != nil {
		t.Errorf("evicting: %q, %v", warning, err)
	}
}
