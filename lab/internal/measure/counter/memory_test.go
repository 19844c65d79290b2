package counter

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/labtest"
	"splab/lab/internal/measure"
	"splab/lab/internal/record"
)

// memory counts allocations and copies, and gives who asked, as "allocset ask_plain".
func (f fixture) memory(t *testing.T, open measure.Opener) (counted, map[string]record.Amount) {
	t.Helper()
	results, err := CollectMemory(t.Context(), Result{Server: f.srv, Open: open, Symbols: f.symbols})
	if err != nil {
		t.Fatal(err)
	}
	got := results[record.Key{}]
	if got.Allocations == nil {
		t.Fatalf("no callers; missing: %v", got.Missing)
	}
	askers := map[string]record.Amount{}
	totals := map[string]*record.Amount{record.Allocating: {}, record.Copying: {}}
	for _, r := range slices.Concat(attribute.Requests(got.Allocations, record.Allocating),
		attribute.Requests(got.Copies, record.Copying)) {
		askers[r.Category+" "+string(r.Name)] = r.Amount
		totals[r.Category].Add(r.Amount)
	}
	counted(got).expect(t, map[record.Count]float64{
		record.Allocations:    totals[record.Allocating].Calls,
		record.AllocatedBytes: totals[record.Allocating].Bytes,
		record.MemcpyCalls:    totals[record.Copying].Calls,
		record.MemcpyBytes:    totals[record.Copying].Bytes,
	})
	return counted(got), askers
}

func (f fixture) memoryOf(t *testing.T, sql string) (counted, map[string]record.Amount) {
	t.Helper()
	return f.memory(t, labtest.Opener(f.srv, f.database, sql))
}

func expectAskers(t *testing.T, got, want map[string]record.Amount) {
	t.Helper()
	for name, amount := range want {
		if got[name] != amount {
			t.Errorf("%s asked for %+v, want %+v", name, got[name], amount)
		}
	}
}

func (f fixture) testKnownRequests(t *testing.T) {
	for kind, grows := range map[string]float64{"allocset": 1, "generation": 1, "slab": 0, "bump": 0} {
		few, _ := f.memoryOf(t, "select request('"+kind+"', 100)")
		many, askers := f.memoryOf(t, "select request('"+kind+"', 300)")
		for name, each := range map[record.Count]float64{
			record.Allocations: 2 + grows, record.AllocatedBytes: 96 + 200*grows, record.ContextsCreated: 1,
		} {
			if more := many.median(t, name) - few.median(t, name); more != 200*each {
				t.Errorf("%s: 200 more times add %v to %s, want %v each", kind, more, name, each)
			}
		}
		expectAskers(t, askers, map[string]record.Amount{
			"allocset ask_plain":  {Calls: 300, Bytes: 300 * 48},
			"allocset ask_zeroed": {Calls: 300, Bytes: 300 * 48},
			"allocset ask_more":   {Calls: 300 * grows, Bytes: 300 * 200 * grows},
			"memcpy ask_copy":     {Calls: 600, Bytes: 600 * 30},
		})
	}
}

// The bytes differ a little between versions, with the sizes of their structures.
func (f fixture) testRequestsOfSPI(t *testing.T) {
	got, askers := f.memoryOf(t, "select spi_norm('sample', 'x')")
	for name, want := range map[record.Count][2]float64{
		record.Allocations: {5, 5.05}, record.AllocatedBytes: {1250, 1350}, record.ContextsCreated: {1, 1.01},
		record.MemcpyCalls: {1, 2.05},
	} {
		if each := got.median(t, name) / rows; each < want[0] || each > want[1] {
			t.Errorf("%s is %v a row, want %v", name, each, want)
		}
	}
	// A fetch finds the end too.
	if startup := askers["allocset spi_dest_startup"]; startup.Calls != 2*(rows+1) ||
		startup.Bytes < 1024*rows {
		t.Errorf("spi_dest_startup asked for %+v", startup)
	}
	if _, named := askers["allocset palloc0"]; named {
		t.Error("palloc0 is given as a caller")
	}
}

// There are more stacks here than the probe has room for, and a frame whose size varies.
func (f fixture) testManyStacks(t *testing.T) {
	const times = 100_000
	_, askers := f.memoryOf(t, fmt.Sprintf("select wander(%d)", times))
	expectAskers(t, askers, map[string]record.Amount{
		"allocset ask_plain": {Calls: times, Bytes: 48 * times},
		"allocset descend":   {Calls: times, Bytes: 8 * times},
	})
}

// lateLoader warms its backend with another statement than its sample.
type lateLoader struct {
	measure.Backend
	sql string
}

func (b lateLoader) Run(ctx context.Context) (time.Duration, error) {
	return 0, b.Conn().Exec(ctx, b.sql)
}

func (f fixture) testModuleLoadedLate(t *testing.T) {
	// pg_trgm copies each word, with a call of its own.
	const sql = "select count(show_trgm(i || ' words')) from generate_series(1, 1000) i"
	warm, _ := f.memoryOf(t, sql)
	cold, _ := f.memory(t, func(ctx context.Context) (measure.Backend, error) {
		backend, err := labtest.Opener(f.srv, f.database, "select 1")(ctx)
		return lateLoader{backend, sql}, err
	})
	inModule := func(c counted) (calls int64) {
		for _, s := range c.Copies.Sample {
			if m := s.Location[1].Mapping; m != nil && strings.HasSuffix(m.File, "/pg_trgm.so") {
				calls += s.Value[0]
			}
		}
		return calls
	}
	if inModule(warm) < 1000 || inModule(cold) != inModule(warm) {
		t.Errorf("pg_trgm made %d copies when it was loaded before, and %d when within the sample",
			inModule(warm), inModule(cold))
	}
}

func (f fixture) testWrappersGo(t *testing.T) {
	before := f.value(t, "select alloc_method()")
	f.exec(t, "select splab.count_start('memory')")
	during := f.value(t, "select alloc_method()")
	f.exec(t, "select splab.count_stop()")
	if after := f.value(t, "select alloc_method()"); during == before || after != before {
		t.Errorf("the allocator is at %s, %s while counting, and then %s", before, during, after)
	}
}
