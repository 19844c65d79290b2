package session

import (
	"testing"

	"splab/internal/testenv"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

// longSample is the CPU time of a sample that is long enough to be sliced.
const longSample = 2 * timing.ShortestSliced

func testWhatCannotBeSliced(t *testing.T, srv cluster.Server) {
	p := mustPrepare(t, srv, "create table t (a int)", "",
		"select generate_series(1, 1000000)", "select pg_sleep(0.15)",
		"begin; insert into t values (1); rollback;"+testenv.BusySQL(longSample))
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
