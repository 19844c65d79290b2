package analysis

import (
	"slices"
	"strings"
	"testing"
	"time"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/record"
)

func TestTimingDoubts(t *testing.T) {
	for want, shape := range map[string]func(int) float64{
		"":        steady(1.5),
		"drift:b": func(round int) float64 { return 1 + float64(round)/1000 },
		"noisy:b": func(round int) float64 { return 1 + float64(round/5%2) },
	} {
		for seed := range uint64(20) {
			b := newBench(seed, "local")
			b.add("a", "local", steady(1))
			b.add("b", "local", shape)
			if got := codes(b.run()); want == "" && got != nil || want != "" && !slices.Contains(got, want) {
				t.Errorf("seed %d: got %q, want %q", seed, got, want)
			}
		}
	}
}

func TestDoubtsAboutTheWork(t *testing.T) {
	onY := record.Key{Variant: "v", Build: "y"}
	gather := record.Plan{Workers: 2, Nodes: record.PlanNodes{{Type: "Gather"}}}
	for want, change := range map[string]func(b *bench, before *record.Check){
		"": func(*bench, *record.Check) {},
		"writes_differ:v@x,v@y": func(_ *bench, before *record.Check) {
			before.Work = &record.Work{Rows: 50}
		},
		"commit_not_timed:v@y": func(_ *bench, before *record.Check) { before.Deferred = time.Second },
		"preparation_timed:v@y": func(b *bench, before *record.Check) {
			before.Preparing = []int{0}
			b.edit(onY, func(timed *record.Timed) {
				timed.Statements = []record.Statement{{SQL: "create index on t (k)", Ns: 1},
					{SQL: "table t", Ns: 3}}
			})
		},
		"work_vanished:v@y": func(b *bench, _ *record.Check) {
			b.edit(onY, func(timed *record.Timed) { timed.Unsteady = &record.Unsteady{Vanishes: true} })
		},
		"plain_differs:v@y": func(b *bench, _ *record.Check) {
			b.edit(onY, func(timed *record.Timed) {
				timed.Plain, timed.PlainDiffers = timed.Samples[:1],
					true
			})
		},
		"wal_in_memory:v@y": func(_ *bench, before *record.Check) {
			before.WALInMemory = true
		},
		"plans_differ:v@x,v@y parallel_plan:v@y": func(_ *bench, before *record.Check) {
			before.Plan = gather
		},
		"precision_missed:v@y": func(b *bench, _ *record.Check) {
			b.rules.Precision = 1e-5
		},
	} {
		b := newBench(1, "x", "y")
		b.rules.Answers = experiment.ShouldBeEqual
		b.add("v", "x", steady(1))
		key := b.add("v", "y", steady(2))
		b.profile(key, map[string]int64{"palloc": 1000})
		before := b.seen.Checks[key]
		change(b, &before)
		b.seen.Checks[key] = before

		run := b.run()
		if got := strings.Join(codes(run), " "); got != want || len(run.Warnings) != len(run.Diagnostics) {
			t.Errorf("got %q, want %q; the warnings are %q", got, want, run.Warnings)
		}
		voiding := []string{"work_vanished:v@y", "commit_not_timed:v@y", "preparation_timed:v@y",
			"plain_differs:v@y"}
		if s := run.Results[1].Statements; s != nil && !agree(s[1].Ns, 0.75*1000*run.Results[1].Ns()) {
			t.Errorf("the statements take %v", s)
		}
		if voided := run.Results[1].Verdict == record.Unclear; voided != slices.Contains(voiding, want) {
			t.Errorf("with %q the verdict is %s", want, run.Results[1].Verdict)
		}
	}
}

func TestADoubtedBaselineVoidsItsContrasts(t *testing.T) {
	b := newBench(1, "local")
	base := b.add("base", "local", steady(1))
	b.add("a", "local", steady(2))
	b.add("b", "local", steady(3))
	b.seen.Diagnostics = []record.Diagnostic{{Results: record.Names(base), Text: "planted", Voids: true}}
	run := b.run()
	found := Find(run)
	if len(found.Alerts) != 1 || len(found.Changes)+len(found.Unclear) > 0 ||
		len(Gate(run, 0).Unjudged) != 2 {
		t.Errorf("got %+v, and the ruling %+v", found, Gate(run, 0))
	}
	turned, _ := Pair(run, run.Result("a"), run.Result("base"))
	apart, _ := Pair(run, run.Result("a"), run.Result("b"))
	if turned.Verdict != record.Unclear || apart.Verdict != record.Slower {
		t.Errorf("base is %s than a, and b is %s", turned.Verdict, apart.Verdict)
	}
}

func TestPlansWithinFunctionsAreCompared(t *testing.T) {
	plan := func(nodes ...record.PlanNode) *record.Plan { return &record.Plan{Observed: true, Nodes: nodes} }
	call := record.PlanNode{SQL: "select f()", Type: "Result"}
	scan := record.PlanNode{SQL: "select k from t", Type: "Seq Scan", Relation: "t"}
	lookup := record.PlanNode{SQL: scan.SQL, Type: "Index Scan", Relation: "t", Index: "i"}
	for name, c := range map[string]struct {
		new  *record.Plan
		want string
	}{
		"another plan": {plan(call, lookup),
			"v@x has Seq Scan on t, and v@y has Index Scan using i on t"},
		"another order of cost":      {plan(scan, call), ""},
		"a statement without stacks": {plan(call), ""},
	} {
		b := newBench(1, "x", "y")
		b.add("v", "x", steady(1))
		b.add("v", "y", steady(1))
		run := b.run()
		run.Results[0].Plan, run.Results[1].Plan = plan(call, scan), c.new
		if got := said(plansDiffer(run, b.seen.Checks)); !strings.Contains(got, c.want) ||
			c.want == "" && got != "" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestASharedDoubtIsGivenOnce(t *testing.T) {
	for rough, want := range map[int]string{2: "a, b: the profile has fewer", 3: "the profile has fewer"} {
		b := newBench(1, "local")
		for i, variant := range []string{"a", "b", "c"} {
			stacks := int64(1000)
			if i < rough {
				stacks = 10
			}
			b.profile(b.add(variant, "local", steady(1)), map[string]int64{"palloc": stacks})
		}
		got := b.run().Diagnostics
		if len(got) != 1 || len(got[0].Results) != rough || !strings.HasPrefix(got[0].Text, want) {
			t.Errorf("with %d rough profiles: %+v", rough, got)
		}
	}
}
