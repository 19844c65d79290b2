package attribute

import (
	"cmp"
	"fmt"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// maxCallers bounds the callers listed under one cost.
const maxCallers = 20

// usualLabels are those of an explanation and of a diff.
var usualLabels = []Label{ByCategory, ByFunction, ByCaller}

// Explain splits a profile's wall time by category and by function, largest first.
// The shares of each add up to 1, and their times to source.NsPerUnit.
func Explain(source Source) record.Explanation { return ExplainBy(source, record.View{}) }

// ExplainBy also gives the rows of a view, unless that is zero.
func ExplainBy(source Source, view record.View) record.Explanation {
	t := NewTally(source, record.Wall, usualLabels...)
	e := record.Explanation{
		Source:       source.Name,
		Event:        cmp.Or(record.EventOf(source.Profile), weightName(source.Profile)),
		Samples:      t.stacks,
		Costs:        []record.Cost{},
		Functions:    []record.Function{},
		Requests:     source.Requests,
		CPUNsPerUnit: cpuTime(source),
		Workers:      record.ExecutionOf(source.Profile).Workers,
		Hotspot:      t.hotspot(source),
		Doubts:       record.NewDoubts(diagnose(source.Profile, t.totals)...),
	}
	if source.NsPerUnit != nil {
		e.Unit = source.Unit
		e.NsPerUnit = source.NsPerUnit
	}
	for _, r := range t.Breakdown(ByCategory) {
		callers := t.callers(r.Name)
		e.Costs = append(e.Costs, record.Cost{
			Category:  r.Name,
			Share:     r.Share,
			NsPerUnit: r.NsPerUnit,
			Inferred:  r.Inferred,
			Callers:   callers[:min(len(callers), maxCallers)],
		})
	}
	for _, r := range t.Breakdown(ByFunction) {
		e.Functions = append(e.Functions, record.Function{
			Name: record.Symbol(r.Name), Category: r.Category, Share: r.Share, NsPerUnit: r.NsPerUnit,
		})
	}
	if view.By != "" {
		t.explain(&e, source, view)
		e.Listings = Listings(source.Profile, view, e.Rows)
	}
	return e
}

// RowsBy is only the rows of ExplainBy, for each of several splits.
func RowsBy(source Source, splits ...record.Split) map[record.Split][]record.Row {
	t := NewTally(source, record.Wall)
	rows := map[record.Split][]record.Row{}
	for _, by := range splits {
		var e record.Explanation
		t.explain(&e, source, record.View{By: by})
		rows[by] = e.Rows
	}
	return rows
}

// weightName names what a profile's weights count, or is empty when they are bare numbers.
func weightName(p *profile.Profile) string {
	if len(p.SampleType) == 0 {
		return ""
	}
	name := p.SampleType[record.Wall.Column(p)].Type
	if name == record.StacksType || name == "share" || name == "weight" {
		return ""
	}
	return name
}

// The thresholds of diagnose. The shares are of the profile.
const (
	notableUnnamed = 0.05
	notableBroken  = 0.05
	notableOther   = 0.2
	enoughStacks   = 200
)

// diagnose returns the doubts that a reader of the profile's costs should know of.
func diagnose(p *profile.Profile, t *totals) []record.Diagnostic {
	found := record.DiagnosticsOf(p)
	add := func(code record.Code, text, fix string) {
		found = append(found, record.Diagnostic{Code: code, Text: text, Fix: fix})
	}
	if t.all.weight == 0 {
		add(record.FewStacks, "the profile has no stacks", "")
		return found
	}
	if share := t.categoryShare(unnamed); share >= notableUnnamed {
		add(record.NoSymbols, fmt.Sprintf("%.0f%% of the profile is in functions without a name", 100*share),
			"install the debug symbols of the server and the C library, and record again")
	}
	if share := t.categoryShare(other); share >= notableOther {
		add(record.Uncategorised, fmt.Sprintf("%.0f%% of the profile fits no category, "+
			"as the rules know only PostgreSQL and its libraries", 100*share), "read it by function")
	}
	// A stack that ends at JIT-compiled code has its category and its place in the SQL. See doubtCalls.
	broken := 1 - (t.rooted+t.endsAtJIT)/t.all.weight - t.categoryShare(waiting)
	if t.server && t.deep > t.all.weight/2 && broken >= notableBroken {
		add(record.BrokenStacks, fmt.Sprintf("%.0f%% of the stacks are broken (they do not reach the "+
			"backend's main loop), so callers may be missing or wrong", 100*broken), "")
	}
	if t.stacks > 0 && t.stacks < enoughStacks {
		add(record.FewStacks,
			fmt.Sprintf("the profile has fewer than %d stacks, so its shares are rough", enoughStacks),
			"record for longer")
	}
	return found
}
