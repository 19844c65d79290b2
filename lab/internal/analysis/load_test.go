package analysis

import (
	"slices"
	"strings"
	"testing"
	"time"

	"splab/lab/internal/record"
)

// addLoad gives a result that pgbench ran, with 1,000 transactions.
func (b *bench) addLoad(variant string, factor float64, load record.Load, batch ...string) record.Key {
	key := b.add(variant, "pg", steady(factor), batch...)
	load.Transactions = 1000
	result := &b.seen.Setup.Results[len(b.seen.Setup.Results)-1]
	result.Units = 1
	result.Load = &record.Load{Clients: load.Clients}
	b.seen.Checks[key] = record.Check{}
	b.edit(key, func(timed *record.Timed) { timed.Served = &record.Served{Load: load} })
	return key
}

func TestPercentiles(t *testing.T) {
	got := percentiles(map[time.Duration]int64{10: 50, 20: 44, 30: 1, 40: 4, 5000: 1})
	if *got != (record.Latency{P50: 10, P95: 30, P99: 40}) || percentiles(nil) != nil {
		t.Errorf("got %+v", got)
	}
}

func TestBestPointHasMostThroughput(t *testing.T) {
	b := newBench(1, "pg")
	b.addLoad("a", 1, record.Load{Clients: 1, Pgbench: record.Pgbench{CPUs: 4, Busy: 0.7}}, "1")
	b.addLoad("a", 2, record.Load{Clients: 8, Pgbench: record.Pgbench{CPUs: 4, Busy: 0.5}}, "8")
	run := b.run()
	many := &run.Results[1]
	if series := Find(run).Series[0]; series.Best != many || !series.Clear ||
		!agree(many.TPS, 8e9/many.Ns()) {
		t.Errorf("the best is %s, and 8 clients have %v tps at %v ns", series.Best.Name, many.TPS, many.Ns())
	}
	for _, want := range []string{"too_many_clients:a,batch=8", "pgbench_busy:a,batch=1"} {
		if !slices.Contains(codes(run), want) {
			t.Errorf("%v lacks %s", codes(run), want)
		}
	}
}

func TestFailuresLeadAndNeverWin(t *testing.T) {
	for _, c := range []struct {
		name          string
		factor        float64
		inBase, inNew int64
		want          record.Verdict
	}{
		{"slower and failing", 2, 0, 620, record.Slower},
		{"quicker by failing", 0.5, 0, 620, record.Unclear},
		{"the baseline is so", 2, 620, 0, record.Unclear},
		{"quicker and mended", 0.5, 620, 0, record.Faster},
		{"both fail alike", 0.5, 620, 625, record.Faster},
	} {
		b := newBench(1, "pg")
		b.addLoad("a", 1, record.Load{Clients: 8, Failures: record.Failures{Deadlock: c.inBase}})
		b.addLoad("b", c.factor, record.Load{Clients: 8, Failures: record.Failures{Deadlock: c.inNew}})
		run := b.run()
		lead := Find(run).Alerts[0].Text
		if run.Results[1].Verdict != c.want ||
			!strings.Contains(lead, "620 deadlocks in 1,000 transactions (62%)") {
			t.Errorf("%s: %s, after %q", c.name, run.Results[1].Verdict, lead)
		}
	}
}

func TestUnlikePgbench(t *testing.T) {
	b := newBench(1, "pg")
	b.addLoad("a", 1, record.Load{Clients: 1, Pgbench: record.Pgbench{CPUs: 4, Version: "15.1"}})
	b.addLoad("b", 1, record.Load{Clients: 1, Pgbench: record.Pgbench{CPUs: 4, Version: "18.1"}})
	if got := codes(b.run()); !slices.Equal(got, []string{"unlike_pgbench:a,b"}) {
		t.Errorf("got %v", got)
	}
}
