package session

import (
	"strings"
	"testing"
	"time"

	"splab/internal/testenv"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

// longSample is the CPU time of a sample that is long enough to be sliced.
const longSample = 2 * timing.ShortestSliced

// testSlicing times two pairs with samples that are long enough to be sliced.
func testSlicing(t *testing.T, srv cluster.Server) {
	work := testenv.BusySQL(longSample)
	locking := "select pg_advisory_lock(1);" + work // which waits only beside another
	for sql, want := range map[string]string{work: "", locking: "waited for"} {
		p := mustPrepare(t, srv, "", "", sql, sql)
		contrast := record.Contrast{Base: p.results[0].key, New: p.results[1].key}
		timings, err := p.Time(t.Context(), timing.Watch{Contrasts: []record.Contrast{contrast}})
		if err != nil {
			t.Fatal(err)
		}
		sample := timings.Samples[contrast.New][0]
		reason := timings.NotSliced[contrast.New]
		sliced := sample.SliceNs > 0
		if sliced != (want == "") || !strings.Contains(reason, want) {
			t.Errorf("%s: sliced is %v, as %q; want %q", sql, sliced, reason, want)
		}
		// Only a whole sample includes the time for which other processes had the CPU.
		const margin = longSample / 10
		if took := time.Duration(sample.Ns); took < longSample-margin || sliced && took > longSample+margin {
			t.Errorf("%s: a sample that uses %s of CPU time took %s", sql, longSample, took)
		}
	}
}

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
