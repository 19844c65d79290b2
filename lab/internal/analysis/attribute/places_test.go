package attribute

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"splab/lab/internal/record"
)

// at adds so many milliseconds in a C stack, at a place. With a wait they are off the CPU.
func (b *builder) at(place int, stack string, ms int64, wait ...string) *builder {
	if wait != nil {
		b.onClocks(stack+";[waiting]", 0, ms, "wait="+wait[0])
	} else {
		b.onClocks(stack, ms, ms)
	}
	b.Sample[len(b.Sample)-1].NumLabel = map[string][]int64{record.PlaceLabel: {int64(place)}}
	return b
}

func (b *builder) within(e record.Execution) *builder {
	record.NoteExecution(b.Profile, e)
	return b
}

// The places of billing.
const (
	inResult = 2 + iota
	_
	onLoop
	_
	onQuery
	inQuery
	inPlanner
	inScan
	inSort
	onSleep
)

// billing is a function that calls another, whose query is on that line.
func billing(function string, line int) record.Execution {
	return record.Execution{Places: []record.Place{
		{},
		{Kind: record.InStatement, Name: "select bill()", Calls: 1},
		{Kind: record.InNode, Parent: 1, Name: "Result"},
		{Kind: record.InFunction, Parent: inResult, Name: "bill", Calls: 1},
		{Kind: record.InLine, Parent: 3, Name: "bill", Number: 30, Text: "loop", Calls: 1},
		{Kind: record.InFunction, Parent: onLoop, Name: function, Calls: 100},
		{Kind: record.InLine, Parent: 5, Name: function, Number: line, Text: "perform", Calls: 100},
		{Kind: record.InStatement, Parent: onQuery, Name: "select\n  from discount", Calls: 100},
		{Kind: record.InPlanning, Parent: inQuery, Calls: 5},
		{Kind: record.InNode, Parent: inQuery, Name: "Seq Scan", Relation: "discount", Number: 1},
		{Kind: record.InNode, Parent: inQuery, Name: "Sort"},
		{Kind: record.InLine, Parent: 3, Name: "bill", Number: 31, Text: "sleep", Calls: 1},
	}}
}

func TestEachLevelAddsUp(t *testing.T) {
	source := newBuilder().at(inScan, "heapgettup", 600).at(inPlanner, "standard_planner", 100).
		at(onLoop, "exec_stmts", 50).at(onSleep, "pg_sleep", 200, "Timeout:PgSleep").
		at(0, "PostgresMain", 50).within(billing("discount_for", 4)).timed(100)
	source.Units = 10
	for view, want := range map[record.View]string{
		{By: record.ByLine}: "discount_for line 4 70 x10, bill line 31 20 x0.1, bill line 30 5 x0.1, " +
			"[no function] 5, discount_for 0 x10, bill 0 x0.1",
		{By: record.ByStatement}: "select from discount 60 x10, select bill() 25 x0.1, " +
			"planning: select from discount 10 x0.5, [no statement] 5",
		{By: record.ByNode}: "Seq Scan on discount 60, Result 35, [no node] 5, Sort 0",
		{By: record.ByWait}: "[on CPU] 80, Timeout:PgSleep 20",

		{By: record.ByLine, Under: "discount_for"}: "discount_for line 4 70 x10, discount_for 0 x10",
		{By: record.ByNode, Under: "heapgettup"}:   "Seq Scan on discount 60",
	} {
		var rows []string
		for _, r := range ExplainBy(source, view).Rows {
			rows = append(rows, fmt.Sprintf("%s %.4g", r.Name, r.NsPerUnit.Value))
			if r.Amount != nil {
				rows[len(rows)-1] += fmt.Sprint(" x", r.Calls)
			}
			if r.NsPerUnit.High <= r.NsPerUnit.Value || r.Name == "bill line 30" && r.ShareWithCalls != 0.75 {
				t.Errorf("%+v has %+v", r, *r.NsPerUnit)
			}
		}
		if got := strings.Join(rows, ", "); got != want {
			t.Errorf("%+v:\n got %s\nwant %s", view, got, want)
		}
	}
}

func told(h *record.Hotspot) string {
	if h == nil {
		return ""
	}
	last := ""
	if len(h.Path) > 0 {
		last = h.Path[len(h.Path)-1].Title()
	}
	return strings.TrimSpace(fmt.Sprintf("%s %s %.2f x%v %s", h.By, oneLine(last), h.Share, h.Calls, h.Wait))
}

func TestHotspotIsTheFinestLevelThatExplains(t *testing.T) {
	for want, b := range map[string]*builder{
		"node Seq Scan on discount 0.82 x100": newBuilder().at(inScan, "a", 820).at(onLoop, "a", 180),
		"statement select from discount 0.80 x100": newBuilder().at(inScan, "a", 400).at(inSort, "a", 400).
			at(onLoop, "a", 200),
		"statement planning 0.60 x5": newBuilder().at(inPlanner, "a", 600).at(inScan, "a", 400),
		"line bill line 31 0.70 x1 Timeout:PgSleep": newBuilder().at(onSleep, "a", 700, "Timeout:PgSleep").
			at(inScan, "a", 300),
		"wait  0.90 x0 IO:WalSync": newBuilder().at(0, "a", 900, "IO:WalSync").at(inScan, "a", 100),
		"":                         newBuilder().at(inResult, "my_function", 900).at(inScan, "a", 100),
	} {
		if got := told(Explain(b.within(billing("f", 4)).timed(100)).Hotspot); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// The query takes most of the time on both sides, in a function that was renamed, on a line that moved.
func TestHotspotOfAGapIsWhatChanged(t *testing.T) {
	base := newBuilder().at(inScan, "heapgettup", 3000).within(billing("old", 4)).timed(30)
	new := newBuilder().at(inScan, "heapgettup", 3000).at(onLoop, "exec_stmts", 1000).
		within(billing("new", 7)).timed(40)
	d := DiffBy(base, new, within(4.0/3, 0.01), record.View{By: record.ByLine})
	if got := told(d.Hotspot); got != "line bill line 30 0.25 x1" || d.Hotspot.GapShare < 0.99 {
		t.Errorf("got %s in %+v", got, d.Hotspot)
	}
	for _, row := range d.Rows {
		if row.Significant != (row.Name == "bill line 30") {
			t.Errorf("got %+v", row)
		}
	}
}

func TestGapWithWorkersIsInCPUTime(t *testing.T) {
	withWorkers := billing("f", 4)
	withWorkers.Workers = 2
	parallel := newBuilder().onClocks("pg_regexec", 3000, 1000).within(withWorkers).timed(100)
	serial := newBuilder().onClocks("pg_regexec", 3000, 3000).within(billing("f", 4)).timed(300)
	d := Diff(parallel, serial, within(3, 0.01))
	if d.Unit.String() != "cpu ns/row" || math.Abs(d.Total.Base-300) > 1e-6 || d.Total.Significant ||
		significant(d.Categories, d.Functions) != nil || d.Hotspot != nil {
		t.Errorf("got %+v", d)
	}

	// Wall time that is scattered by the scheduler leaves the clocks to say.
	withWorkers.SampleCPU = []float64{295, 305}
	parallel = newBuilder().onClocks("pg_regexec", 3000, 1000).within(withWorkers).timed(150)
	parallel.NsPerUnit = within(150, 0.5)
	parallel.Units = 1
	if cpu := Explain(parallel).CPUNsPerUnit; cpu.Value != 300 || cpu.Low < 250 {
		t.Errorf("the CPU time is %+v", cpu)
	}
}

func TestDamagedPlacesAreNone(t *testing.T) {
	loop := record.Execution{Places: []record.Place{{}, {Kind: record.InNode, Parent: 1}}}
	source := newBuilder().at(1, "a", 10).at(99, "a", 10).within(loop).timed(1)
	if CheckView(record.View{By: record.ByNode}, source) == nil || Explain(source).Hotspot != nil {
		t.Error("a place that is its own parent was believed")
	}
}

func TestOneCallerIsNotNamedForThree(t *testing.T) {
	e := billing("discount_for", 4)
	b := newBuilder().at(onQuery, "a", 300)
	for line := range 2 {
		e.Places = append(e.Places,
			record.Place{Kind: record.InLine, Parent: 3, Name: "bill", Number: line + 1})
		for _, place := range e.Places[onQuery-1 : onQuery+1] {
			place.Parent = len(e.Places) - 1
			e.Places = append(e.Places, place)
		}
		b.at(len(e.Places)-1, "a", 300)
	}
	h := Explain(b.within(e).timed(1)).Hotspot
	if got := fmt.Sprint(record.Callers(h.Path), h.Share, h.Calls); got != "[discount_for line 4] 1 300" {
		t.Errorf("got %s", got)
	}
}

func TestACursorsQueryIsNotBlamedForItsFetches(t *testing.T) {
	for calls, want := range map[float64]record.Split{1: record.ByLine, 100: record.ByStatement} {
		e := billing("f", 4)
		e.Places[inQuery].Calls = calls
		source := newBuilder().at(inQuery, "spi_printtup", 800).at(inScan, "heapgettup", 200).
			within(e).timed(1)
		if h := Explain(source).Hotspot; h.By != want {
			t.Errorf("with %v calls, got %s", calls, told(h))
		}
	}
}
