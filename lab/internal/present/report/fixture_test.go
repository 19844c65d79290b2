package report

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// The figures in this file are made up. Costs and gaps are worked out here and
// not by package attribute, so that golden files do not move with its rules.

// work is ns per unit by call stack, root first.
type work map[string]float64

const (
	query = "main;PostgresMain;exec_simple_query;PortalRun;standard_ExecutorRun;"
	fetch = query + "spi_norm;SPI_cursor_fetch;"
)

var (
	sqlWork = work{
		query + "ExecAgg;ExecInterpExpr":                              24,
		query + "ExecAgg":                                             10,
		query + "ExecAgg;SeqNext;heapgettup_pagemode":                 14,
		query + "ExecAgg;MemoryContextReset":                          2,
		query + "ExecAgg;ExecInterpExpr;tts_buffer_heap_getsomeattrs": 10,
	}
	spiWork = work{
		query + "spi_norm":                             8,
		fetch + "spi_dest_startup;AllocSetAlloc":       30,
		fetch + "spi_printtup;heap_form_tuple;palloc0": 18,
		fetch + "spi_printtup;heap_form_tuple":         20, fetch + "spi_printtup;heap_form_tuple;memcpy": 4,
		fetch + "spi_dest_startup;CreateTupleDescCopy;memcpy": 6, fetch + "spi_printtup": 22,
		fetch + "PortalRunFetch;PushActiveSnapshot":                    16,
		fetch + "PortalRunFetch":                                       26,
		fetch + "PortalRunFetch;ExecScan":                              25,
		fetch + "PortalRunFetch;ExecScan;SeqNext;heapgettup_pagemode":  14.2,
		fetch + "PortalRunFetch;ExecScan;tts_buffer_heap_getsomeattrs": 10.8,
	}
	coreWork = work{query + "core_norm": 5, query + "core_norm;heapgettup_pagemode": 15}

	categoryOf = map[string]string{
		"ExecInterpExpr":               "expression",
		"ExecAgg":                      "executor",
		"ExecScan":                     "executor",
		"heapgettup_pagemode":          "scan",
		"MemoryContextReset":           "allocset",
		"AllocSetAlloc":                "allocset",
		"AllocSetAlloc?":               "allocset",
		"palloc0":                      "allocset",
		"memcpy":                       "memcpy",
		"tts_buffer_heap_getsomeattrs": "tuple", "heap_form_tuple": "tuple", "spi_printtup": "spi",
		"PushActiveSnapshot": "snapshot",
		"PortalRunFetch":     "portal",
		"base_yyparse":       "parse",
		"standard_planner":   "plan",
	}
)

func (w work) total() (sum float64) {
	for _, stack := range slices.Sorted(maps.Keys(w)) {
		sum += w[stack]
	}
	return sum
}

func (w work) times(factor float64) work {
	out := work{}
	for stack, ns := range w {
		out[stack] = ns * factor
	}
	return out
}

func (w work) plus(more work) work {
	out := maps.Clone(w)
	for stack, ns := range more {
		out[stack] += ns
	}
	return out
}

// by sums w by a key made from each stack's category, function and caller.
func (w work) by(key func(category, function, caller string) string) work {
	out := work{}
	for _, stack := range slices.Sorted(maps.Keys(w)) {
		frames := strings.Split(stack, ";")
		leaf := frames[len(frames)-1]
		out[key(cmp.Or(categoryOf[leaf], "workload"), leaf, frames[len(frames)-2])] += w[stack]
	}
	return out
}

func byCategory(category, _, _ string) string        { return category + ";" + category }
func byFunction(category, function, _ string) string { return category + ";" + function }
func byCaller(category, _, caller string) string     { return category + ";" + caller }

// each visits the rows of a sum, largest first.
func (w work) each(visit func(category, name string, ns float64)) {
	largest := func(a, b string) int { return cmp.Or(cmp.Compare(w[b], w[a]), cmp.Compare(a, b)) }
	for _, key := range slices.SortedFunc(maps.Keys(w), largest) {
		category, name, _ := strings.Cut(key, ";")
		visit(category, name, w[key])
	}
}

// exact rounds away the last bits, which differ between CPUs.
func exact(v float64) float64 { return math.Round(v*1e6) / 1e6 }

func within(v, relative float64) *record.Estimate {
	return &record.Estimate{
		Value: exact(v), Low: exact(v - math.Abs(v)*relative), High: exact(v + math.Abs(v)*relative),
	}
}

func (w work) explanation(source string) record.Explanation {
	total := w.total()
	e := record.Explanation{
		Source: source, Event: "cpu-clock", Samples: 4000, Unit: "row", NsPerUnit: within(total, 0.02),
	}
	w.by(byCategory).each(func(category, _ string, ns float64) {
		cost := record.Cost{Category: category, Share: exact(ns / total), NsPerUnit: within(ns, 0.08)}
		w.by(byCaller).each(func(in, caller string, ns float64) {
			if in == category {
				cost.Callers = append(cost.Callers, record.Caller{
					Name: record.Symbol(caller), Share: exact(ns / total), NsPerUnit: within(ns, 0.1),
				})
			}
		})
		e.Costs = append(e.Costs, cost)
	})
	w.by(byFunction).each(func(category, name string, ns float64) {
		e.Functions = append(e.Functions, record.Function{
			Name:      record.Symbol(name),
			Category:  category,
			Share:     exact(ns / total),
			NsPerUnit: within(ns, 0.1),
		})
	})
	return e
}

func difference(baseName, newName string, base, next work) record.Diff {
	change := func(name, category string, a, b float64) record.Change {
		noise := 0.03*math.Abs(b-a) + 0.01*(a+b)
		return record.Change{
			Name: name, Category: category, Base: exact(a), New: exact(b), Significant: math.Abs(b-a) > noise,
			Delta: record.Estimate{
				Value: exact(b - a), Low: exact(b - a - noise), High: exact(b - a + noise),
			},
		}
	}
	changes := func(key func(_, _, _ string) string) (list []record.Change) {
		a := base.by(key)
		b := next.by(key)
		a.plus(b).each(func(category, name string, _ float64) {
			list = append(list, change(name, category, a[category+";"+name], b[category+";"+name]))
		})
		return list
	}
	return record.Diff{
		Base:       baseName,
		New:        newName,
		Unit:       record.NsPer("row"),
		Tested:     true,
		Total:      change("total", "", base.total(), next.total()),
		Categories: changes(byCategory), Functions: changes(byFunction), Callers: changes(byCaller),
	}
}

// profile has ten samples of 0.5 ms for each ns of w.
func (w work) profile() *profile.Profile {
	p := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}, {
			Type: "cpu", Unit: "nanoseconds",
		}},
	}
	locations := map[string]*profile.Location{}
	for _, stack := range slices.Sorted(maps.Keys(w)) {
		n := int64(math.Round(10 * w[stack]))
		s := &profile.Sample{Value: []int64{n, n * 500_000}}
		for _, name := range slices.Backward(strings.Split(stack, ";")) {
			if locations[name] == nil {
				f := &profile.Function{ID: uint64(len(locations) + 1), Name: name}
				locations[name] = &profile.Location{ID: f.ID, Line: []profile.Line{{Function: f}}}
				p.Function = append(p.Function, f)
				p.Location = append(p.Location, locations[name])
			}
			s.Location = append(s.Location, locations[name])
		}
		p.Sample = append(p.Sample, s)
	}
	return p
}

func warning(text string) record.Doubts { return record.NewDoubts(record.Diagnostic{Text: text}) }

// fixture is a run with the work behind each result.
type fixture struct {
	*record.Run
	work map[string]work
}

func newFixture(title string, servers ...string) fixture {
	run := &record.Run{
		Format: 1, Experiment: "norm", Title: title, Unit: "row", Complete: true, Splab: "1.0.0", Seed: 7,
		Started: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
		Command: "splab compare norm --pg conda:18 --time 20s",
		Machine: record.Machine{
			OS:          "linux",
			Arch:        "amd64",
			Kernel:      "6.1.0",
			CPU:         "Example CPU",
			Cores:       2,
			MemoryBytes: 8 << 30,
			Virtual:     true,
		},
		Timing: record.Timing{Seconds: 20, Blocks: 8, Rounds: 24, Cache: "warm", StoppedBy: "budget"},
	}
	for i, name := range servers {
		run.Servers = append(run.Servers, record.Server{
			Name:     name,
			Spec:     fmt.Sprint("conda:", 17+i),
			Version:  fmt.Sprintf("%d.1", 17+i),
			Compiler: "gcc 14.2.0",
			CFlags:   "-O2 -g",
			Settings: map[string]string{
				"jit": "off", "shared_buffers": "512MB", "search_path": "public, splab",
			},
		})
	}
	return fixture{run, map[string]work{}}
}

// add appends a result, whose name has the variant, server and swept values.
func (f fixture) add(name, baseline string, w work) *record.Result {
	who, point, _ := strings.Cut(name, ",")
	variant, server, _ := strings.Cut(who, "@")
	e := w.explanation(name)
	res := record.Result{
		Name:           name,
		Variant:        variant,
		Server:         cmp.Or(server, f.Servers[0].Name),
		Params:         map[string]string{"rows": "1000"},
		SQL:            "select " + variant + "()",
		Units:          1000,
		Answer:         "577.2",
		NsPerUnit:      e.NsPerUnit,
		Baseline:       baseline,
		Costs:          e.Costs,
		Functions:      e.Functions,
		Profile:        "profiles/x.pb.gz",
		Sampler:        "perf",
		ProfileSamples: 4000,
	}
	for assignment := range strings.SplitSeq(point, ",") {
		if param, value, ok := strings.Cut(assignment, "="); ok {
			res.Params[param] = value
		}
	}
	for round := range f.Timing.Rounds {
		wobble := float64((round*7+len(f.Results)*3)%11-5) / 250
		res.Samples = append(res.Samples, record.Sample{
			Block: round / 3,
			Round: round,
			At:    float64(round*8) / 10,
			Ns:    int64(math.Round(1000 * w.total() * (1 + wobble))),
		})
	}
	if base := f.work[baseline]; base != nil {
		gap := difference(baseline, name, base, w)
		res.Gap = &gap
		res.Ratio = within(w.total()/base.total(), 0.006)
		switch r := res.Ratio; {
		case r.Low > 1 && r.Value > 1.01:
			res.Verdict = record.Slower
		case r.High < 1 && r.Value < 0.99:
			res.Verdict = record.Faster
		case r.Low > 0.99 && r.High < 1.01:
			res.Verdict = record.Same
		default:
			res.Verdict = record.Unclear
		}
	}
	f.work[name] = w
	f.Results = append(f.Results, res)
	return &f.Results[len(f.Results)-1]
}

func (f fixture) load(result *record.Result) (*profile.Profile, error) {
	if f.work[result.Name] == nil {
		return nil, errors.New("the file is gone")
	}
	return f.work[result.Name].profile(), nil
}

func (f fixture) unprofiled() fixture {
	for i := range f.Results {
		res := &f.Results[i]
		res.Costs = nil
		res.Functions = nil
		res.Gap = nil
		res.Profile = ""
		res.Sampler = ""
		res.ProfileSamples = 0
	}
	return f
}
