//go:build slow

package cluster_test

import (
	"strings"
	"testing"

	"splab/lab/internal/labtest"
	"splab/lab/internal/progress"
	"splab/lab/internal/server/cluster"
)

// PostgreSQL 12 takes the keys of its shared memory from the port, which all private clusters have in common.
func TestSlowCopiesOfAFreshClusterRunSideBySide(t *testing.T) {
	for _, spec := range []string{"local", "conda:12", "conda:18"} {
		t.Run(spec, func(t *testing.T) {
			first := labtest.Server(t, spec)
			second := labtest.ServerWith(t, spec, cluster.Options{Progress: func(news progress.News) {
				if strings.HasPrefix(news.Stage, "making a cluster") {
					t.Error("initdb ran again")
				}
			}})
			for _, srv := range []cluster.Server{first, second} {
				wantValue(t, labtest.Connect(t, srv, labtest.Database(t, srv)),
					"create table t as select unnest('{3,4}'::float8[]) x; select core_norm('t', 'x')", "5")
			}
			if err := second.Close(); err != nil {
				t.Fatal(err)
			}
			wantValue(t, labtest.Connect(t, first, "postgres"), "select count(*) from pg_database", "4")
		})
	}
}
