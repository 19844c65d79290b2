package analysis

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"splab/lab/internal/record"
)

// sweepOf has one variant whose execution takes that time at each size.
func sweepOf(seed uint64, time func(size float64) float64, sizes ...float64) *bench {
	b := newBench(seed, "pg")
	for _, size := range sizes {
		b.add("q", "pg", steady(time(size)), fmt.Sprint(size))
	}
	return b
}

func quadratic(size float64) float64 { return size * size }

func TestExponentCoversTheTruth(t *testing.T) {
	const runs = 100
	for _, sizes := range [][]float64{{1, 2}, {4, 1, 2, 8}} {
		missed, bent := 0, 0
		for seed := range uint64(runs) {
			growth := sweepOf(seed, quadratic, sizes...).run().Growth[0]
			if e := growth.Exponent; e.High-e.Low > 0.05 || growth.Points != len(sizes) {
				t.Fatalf("got %+v", growth)
			} else if e.Low > 2 || e.High < 2 {
				missed++
			}
			if growth.LastExponent != nil {
				bent++
			}
		}
		if missed > runs/10 || bent > runs/20 {
			t.Errorf("at %v, %d intervals of %d miss, and %d deny a power", sizes, missed, runs, bent)
		}
	}
}

func TestExponentAllowsForLackOfFit(t *testing.T) {
	fixedCost := func(size float64) float64 { return 100 + size*size }
	growth := sweepOf(1, fixedCost, 1, 10, 100, 1000).run().Growth[0]
	last := growth.LastExponent
	if growth.Exponent.Low > 0.3 || growth.Exponent.High < 1.99 || last == nil ||
		math.Abs(last.Value-2) > 0.02 {
		t.Errorf("got %+v, and at last %+v", growth, last)
	}
}

func TestGrowthIsOfOneExecutionOfEachVariant(t *testing.T) {
	b := newBench(1, "pg")
	for _, size := range []float64{0, 10, 100} {
		b.add("linear", "pg", steady(max(1, size)), fmt.Sprint(size))
		b.add("flat", "pg", steady(1), fmt.Sprint(size))
		b.seen.Setup.Results[len(b.seen.Setup.Results)-1].Units = max(1, size)
	}
	growth := b.run().Growth
	if len(growth) != 2 || growth[0].Variant != "linear" || math.Abs(growth[0].Exponent.Value-1) > 0.01 ||
		math.Abs(growth[1].Exponent.Value) > 0.01 {
		t.Errorf("got %+v", growth)
	}
}

func TestOnlySizesGrowAndEscapeTheGate(t *testing.T) {
	setting := func(name string) func(*bench) {
		return func(b *bench) {
			check := b.seen.Checks[record.Key{Variant: "q", Point: "batch=2"}]
			check.Settings = map[string]string{name: "2"}
			b.seen.Checks[record.Key{Variant: "q", Point: "batch=2"}] = check
		}
	}
	for name, c := range map[string]struct {
		change func(*bench)
		isSize bool
	}{
		"a number":           {func(*bench) {}, true},
		"a custom setting":   {setting("app.rows"), true},
		"a script's setting": {setting("work_mem"), false},
		"an experiment's setting": {func(b *bench) {
			b.rules.Settings = map[record.Point]map[string]string{"batch=2": {"hnsw.ef_search": "2"}}
		}, false},
	} {
		b := sweepOf(1, quadratic, 1, 2)
		c.change(b)
		run := b.run()
		if run.Results[1].Verdict != record.Slower || (run.Growth != nil) != c.isSize {
			t.Errorf("%s: the verdict is %q, and the growth %+v", name, run.Results[1].Verdict, run.Growth)
		}
		ruling, tally := Gate(run, 0.05), TallyOf(Member{Run: run})
		judged := []bool{ruling.Compared, ruling.Slower != nil, tally.Slower != nil}
		if slices.Contains(judged, c.isSize) {
			t.Errorf("%s: got %+v, and %d regressions", name, ruling, len(tally.Slower))
		}
	}
}

func TestAVariantWhoseRivalWasSkippedHasNoBaseline(t *testing.T) {
	b := sweepOf(1, quadratic, 1, 2)
	b.seen.Setup.Skipped = []record.Skipped{{Variant: "rival", Cause: record.NotInstalled}}
	if contrasts := b.run().Contrasts(); contrasts != nil {
		t.Errorf("got %v", contrasts)
	}
}

func TestAVoidedPointLeavesNoGrowth(t *testing.T) {
	b := sweepOf(1, quadratic, 1, 2, 4)
	b.seen.Diagnostics = []record.Diagnostic{{Results: []string{"q,batch=4"}, Voids: true}}
	if growth := b.run().Growth; growth != nil {
		t.Errorf("got %+v", growth)
	}
}

func TestFastestPart(t *testing.T) {
	type shares = map[string]float64
	profiled := func(stacks int64, lines, nodes shares) *record.Result {
		rows := map[record.Split][]record.Row{}
		for by, named := range map[record.Split]shares{record.ByLine: lines, record.ByNode: nodes} {
			for name, share := range named {
				rows[by] = append(rows[by],
					record.Row{Name: name, Share: share, Detail: record.Detail{Line: 1}})
			}
		}
		return &record.Result{ProfileSamples: stacks, InSQL: rows}
	}
	for _, c := range []struct {
		name, want        string
		smallest, largest *record.Result
	}{
		{"a rising line before a larger one", "b",
			profiled(1000, shares{"a": 0.95, "b": 0.05}, nil),
			profiled(1000, shares{"a": 0.7, "b": 0.3}, nil)},
		{"the largest if all grow alike", "a",
			profiled(1000, shares{"a": 0.72, "b": 0.28}, nil),
			profiled(1000, shares{"a": 0.7, "b": 0.3}, nil)},
		{"a line before the node that it runs", "a",
			profiled(1000, shares{"a": 0.5}, shares{"Sort": 0.2}),
			profiled(1000, shares{"a": 0.9}, shares{"Sort": 0.8})},
		{"a node before a line that matters little", "Sort",
			profiled(1000, nil, shares{"Sort": 0.1}), profiled(1000, shares{"a": 0.1}, shares{"Sort": 0.8})},
		{"no node that only calls a function", "",
			profiled(1000, nil, nil), profiled(1000, nil, shares{"Result": 1})},
		{"too few stacks", "", profiled(3, nil, nil), profiled(3, shares{"a": 0.67}, nil)},
	} {
		if got := fastestPart(c.smallest, c.largest); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestANodeIsNamedWithTheLineThatRunsIt(t *testing.T) {
	from := record.Detail{Statement: "select 1", From: []string{"outer line 2", "tally line 4"}}
	if got := partName(record.Row{Name: "Sort", Detail: from}); got != "tally line 4 (Sort)" {
		t.Errorf("got %q", got)
	}
}
