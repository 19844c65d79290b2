//go:build slow

package session

import (
	"strings"
	"testing"
	"time"

	"splab/internal/testenv"
	"splab/lab/internal/measure/timing"
	"splab/lab/internal/record"
)

// The oldest has a statistics collector, and the newest other buffer tags.
func TestSlowTrialsOnOtherVersions(t *testing.T) {
	for _, spec := range []string{"conda:12", "conda:18"} {
		t.Run(spec, func(t *testing.T) {
			srv := startServer(t, spec)
			t.Run("what needs fresh data", func(t *testing.T) { testUnsteady(t, srv) })
			t.Run("sessions stay as reported", func(t *testing.T) { testKeeper(t, srv) })
			t.Run("buffers outlast a restart", func(t *testing.T) { testBuffers(t, srv) })
		})
	}
}

// This times two pairs with samples that are long enough to be sliced.
func TestSlowSlicing(t *testing.T) {
	srv := startServer(t, "local")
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
