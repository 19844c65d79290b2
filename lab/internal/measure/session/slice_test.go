package session

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"splab/lab/internal/labtest"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
)

// testSlicing times pairs that are long enough to be sliced, of which only one may be.
func testSlicing(t *testing.T, srv cluster.Server) {
	work := labtest.WorkOf(t, srv, 2*timing.ShortestSliced)
	locking := "select pg_advisory_lock(1);" + work // which waits only beside another
	for _, c := range []struct{ setup, a, b, want string }{
		{"", work, work, ""},
		{"", work, "select pg_sleep(0.15)", "b waited for"},
		{"", locking, locking, "waited for"},
		{"create table t (a int)", work, "begin; insert into t values (1); rollback;" + work, "b writes"},
		{
			fmt.Sprintf(`create table t as select generate_series(1, 1000); create function f() returns void
				language plpgsql as $$ begin perform (%s), count(*) from t; end $$;
				set parallel_setup_cost = 0; set min_parallel_table_scan_size = 0`, work),
			work, "select f()", "b has parallel workers",
		},
	} {
		p := mustPrepare(t, srv, c.setup, "", c.a, c.b)
		contrast := record.Contrast{Base: p.results[0].key, New: p.results[1].key}
		timings, err := p.Time(t.Context(), timing.Watch{Contrasts: []record.Contrast{contrast}})
		if err != nil {
			t.Fatal(err)
		}
		sample := timings.Samples[contrast.New][0]
		reason := timings.NotSliced[contrast.New]
		if sliced := sample.SliceNs > 0; sliced != (c.want == "") || !strings.Contains(reason, c.want) {
			t.Errorf("%s: sliced is %v, as %q; want %q", c.b, sliced, reason, c.want)
		}
		if time.Duration(sample.Ns) < timing.ShortestSliced/2 {
			t.Errorf("%s: the sample took only %d ns", c.b, sample.Ns)
		}
	}
}
