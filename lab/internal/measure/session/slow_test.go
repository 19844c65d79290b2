//go:build slow

package session

import (
	"testing"

	"splab/lab/internal/measure/timing"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
)

// The oldest has a statistics collector, and the newest other buffer tags.
func TestSlowTrialsOnOtherVersions(t *testing.T) {
	for _, spec := range []string{"conda:12", "conda:18"} {
		t.Run(spec, func(t *testing.T) {
			srv := startServer(t, spec)
			t.Run("what needs fresh data", func(t *testing.T) { testUnsteady(t, srv) })
			t.Run("sessions stay as reported", func(t *testing.T) { testSessionState(t, srv) })
			t.Run("agreement", func(t *testing.T) { testAgreement(t, srv, commonRewrites) })
			t.Run("buffers outlast a restart", func(t *testing.T) { testBuffers(t, srv) })
		})
	}
}

func TestSlowDataIsRenewed(t *testing.T) {
	srv := startServer(t, "local")
	t.Run("work that runs out", func(t *testing.T) { testSlowChange(t, srv) })
	t.Run("rehearsals", func(t *testing.T) { testRehearsals(t, srv) })
}

// Each of these lasts through its trial, and runs out while it is timed.
func testSlowChange(t *testing.T, srv cluster.Server) {
	const take = "delete from queue where id in (select id from queue limit 10)"
	for _, c := range []struct{ setup, sql string }{
		{"create table queue as select generate_series(1, 50) id", take},
		{"create temporary table queue as select generate_series(1, 50) id", take},
		{
			"create table queue as select generate_series(1, 50) id; alter table queue add check (id > -4)",
			"update queue set id = id - 1",
		},
	} {
		p := mustPrepare(t, srv, c.setup, "", c.sql)
		r := p.results[0]
		r.Warmup = 6 // which would otherwise depend on the machine's speed
		if r.recipe.Lifetime != 0 {
			t.Fatalf("the trial already gave %+v", r.first.Unsteady)
		}
		timings, err := p.Time(t.Context(), timing.Watch{})
		if timed := timings.Of[r.key]; err != nil || timed.Restore == nil || timed.Unsteady != nil ||
			p.beforeASample(0, "select (count(*), min(id)) from queue") != "(50,1)" {
			t.Errorf("%s: got %+v, %v", c.setup, timed, err)
		}
	}
}

// A rehearsal must leave the data as it was, and is dropped for all if one side cannot have it.
func testRehearsals(t *testing.T, srv cluster.Server) {
	const inTransaction = "begin; delete from t where id = 1; commit"
	for other, want := range map[string]bool{
		"delete from t where id = 2": true, "call purge()": false,
		"delete from t where id = 2 and (select nextval('calls')) = 1": false,
	} {
		p := mustPrepare(t, srv, table+"create sequence calls", "", inTransaction, other)
		p.results[0].facts.Execution = 0 // so that the machine's speed has no say
		if err := p.follow(t.Context(), p.results); err != nil {
			t.Fatal(err)
		}
		contrast := record.Contrast{Base: p.results[0].key, New: p.results[1].key}
		if _, err := p.Time(t.Context(), timing.Watch{Contrasts: []record.Contrast{contrast}}); err != nil {
			t.Fatal(err)
		}
		for i, r := range p.results {
			if r.recipe.Rehearse != want && r.recipe.Pinned ||
				p.beforeASample(i, "select count(*) from t") != "20000" {
				t.Errorf("beside %s, %s has %+v", other, r.Name, r.recipe)
			}
		}
	}
}
