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
	"splab/lab/internal/server/wire"
)

// longWork gives a query that is long enough to be sliced, even if the machine doubles its speed.
func longWork(t *testing.T, srv cluster.Server) string {
	const (
		query = "select sum(i) from (select generate_series(1, %d) i) s"
		rows  = 100_000
	)
	conn := labtest.Connect(t, srv, "postgres")
	quickest := time.Hour
	for range 9 {
		used, err := takeTurns(t.Context(), conn, wholeWindow, 1, func() error {
			return conn.Exec(t.Context(), fmt.Sprintf(query, rows))
		})
		if err != nil {
			t.Fatal(err)
		}
		quickest = min(quickest, used.CPU)
	}
	return fmt.Sprintf(query, rows*int64(2*timing.ShortestSliced/quickest+1))
}

// testSlicing times two pairs with samples that are long enough to be sliced.
func testSlicing(t *testing.T, srv cluster.Server, work string) {
	locking := "select pg_advisory_lock(1);" + work // which waits only beside another
	for sql, want := range map[string]string{work: "", locking: "waited for"} {
		p := mustPrepare(t, srv, "", "", sql, sql)
		contrast := record.Contrast{Base: p.results[0].key, New: p.results[1].key}
		var timings record.Timings
		for range 3 { // on a busy machine, any query may once wait for a page of its program
			var err error
			timings, err = p.Time(t.Context(), timing.Watch{Contrasts: []record.Contrast{contrast}})
			if err != nil {
				t.Fatal(err)
			}
			if want != "" || len(timings.NotSliced) == 0 {
				break
			}
		}
		sample := timings.Samples[contrast.New][0]
		reason := timings.NotSliced[contrast.New]
		if sliced := sample.SliceNs > 0; sliced != (want == "") || !strings.Contains(reason, want) {
			t.Errorf("%s: sliced is %v, as %q; want %q", sql, sliced, reason, want)
		}
		if time.Duration(sample.Ns) < timing.ShortestSliced/2 {
			t.Errorf("%s: the sample took only %d ns", sql, sample.Ns)
		}
	}
}

func testWhatCannotBeSliced(t *testing.T, srv cluster.Server, work string) {
	p := mustPrepare(t, srv, "create table t (a int)", "",
		"select generate_series(1, 1000000)", "select pg_sleep(0.15)",
		"begin; insert into t values (1); rollback;"+work)
	b := &bench{session: p.Session, asides: map[*result]*aside{}, cpu: wire.FreeCPU()}
	for _, r := range p.results[:2] {
		s, err := b.openSlicer(t.Context(), r, 1)
		if err != nil {
			t.Fatal(err)
		}
		s.Close()
		if used := s.WarmUp(); used.Waited < used.Time()/50 {
			t.Errorf("%s, which waits, used %+v", r.SQL, used)
		}
	}
	if got := b.Unsliceable(p.results[2].key); got != "writes" {
		t.Errorf("a writer %q", got)
	}
}
