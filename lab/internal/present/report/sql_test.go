package report

import (
	"encoding/csv"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/google/pprof/profile"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/record"
)

// What a function's author may well write.
const (
	hostileLine = "perform '" + scriptName + "';"
	hostileSQL  = "=1; select '" + scriptName + "',\n\t'```|*b*', '\x1b[2J' -- größe"
)

// inSQL has most of its time in a scan under a line, and some waiting.
func inSQL(scan record.Place, scanned int64, e record.Execution) attribute.Source {
	scan.Kind = record.InNode
	scan.Parent = 4
	e.Places = []record.Place{
		{},
		{Kind: record.InStatement, Name: "select bill()", Calls: 1},
		{Kind: record.InFunction, Parent: 1, Name: "bill", Calls: 1},
		{Kind: record.InLine, Parent: 2, Name: "bill", Number: 30, Text: hostileLine, Calls: 100},
		{Kind: record.InStatement, Parent: 3, Name: hostileSQL, Calls: 100},
		scan,
	}
	b := record.NewProfileBuilder()
	p := b.Profile
	p.SampleType = record.BothClocks()
	add := func(place, ms int64, leaf string, label map[string][]string) {
		stack := []*profile.Location{
			b.Location(record.Site{Name: leaf}), b.Location(record.Site{Name: "main"}),
		}
		p.Sample = append(p.Sample, &profile.Sample{
			Location: stack, Value: record.Weigh(stack, ms, ms*1e6), Label: label,
			NumLabel: map[string][]int64{record.PlaceLabel: {place}},
		})
	}
	add(5, scanned, "heapgettup", nil)
	add(3, 300, "exec_stmts", nil)
	add(4, 200, record.Waiting, map[string][]string{record.WaitLabel: {"Lock:relation"}})
	record.NoteExecution(p, e)
	return attribute.Source{Profile: p, Unit: "row", Units: 1, NsPerUnit: within(float64(scanned+500), 0.01)}
}

func slowAndFast() (slow, fast attribute.Source) {
	slow = inSQL(record.Place{Name: "Seq Scan", Relation: "discount"}, 3500,
		record.Execution{TempBytes: 3 << 20, JIT: true})
	fast = inSQL(record.Place{Name: "Index Scan", Relation: "discount", Index: "by_id"}, 500,
		record.Execution{})
	slow.Name = "slow"
	fast.Name = "fast"
	return slow, fast
}

// runOf has two results, as the analysis makes them.
func runOf(base, new attribute.Source) fixture {
	f := newFixture("Two ways", "local")
	f.add(base.Name, "", work{query + "ExecScan": base.NsPerUnit.Value})
	res := f.add(new.Name, base.Name, work{query + "ExecScan": new.NsPerUnit.Value})
	gap := attribute.Diff(base, new, res.Ratio)
	res.Gap = &gap
	for i, source := range []attribute.Source{base, new} {
		e := attribute.Explain(source)
		f.Results[i].Costs = e.Costs
		f.Results[i].CPUNsPerUnit = e.CPUNsPerUnit
		f.Results[i].Plan = attribute.PlanOf(source.Profile, record.Inspection{})
		f.Results[i].InSQL = attribute.RowsBy(source, record.SQLSplits...)
	}
	return f
}

func otherPlan() fixture { return runOf(slowAndFast()) }

func withWorkers() fixture {
	serial, _ := slowAndFast()
	serial.Name = "serial"
	parallel := inSQL(record.Place{Name: "Parallel Seq Scan", Relation: "discount"}, 3500,
		record.Execution{TempBytes: 3 << 20, JIT: true, Workers: 2})
	parallel.Name = "parallel"
	parallel.NsPerUnit = within(2000, 0.01)
	for _, s := range parallel.Profile.Sample {
		s.Value[record.Wall.Column(parallel.Profile)] /= 2
	}
	return runOf(parallel, serial)
}

func explainedBy(t *testing.T, format string, source attribute.Source, by record.Split) string {
	return render(t, func(w io.Writer) error {
		e := attribute.ExplainBy(source, record.View{By: by})
		return Explanation(w, format, e, source.Profile, Options{})
	})
}

func TestGoldenViewsOfSQL(t *testing.T) {
	slow, fast := slowAndFast()
	var all string
	for _, by := range record.SQLSplits {
		d := attribute.DiffBy(fast, slow, within(4, 0.01), record.View{By: by})
		all += explainedBy(t, "text", slow, by) + "\n" +
			render(t, func(w io.Writer) error {
				return Diff(w, "text", d, fast.Profile, slow.Profile, Options{})
			})
	}
	golden(t, "sql-views.text", all)
}

func TestSQLStaysText(t *testing.T) {
	slow, _ := slowAndFast()
	steers := func(r rune) bool { return unicode.IsControl(r) && r != '\n' }
	for _, format := range []string{"text", "email", "markdown", "folded"} {
		if got := explainedBy(t, format, slow, record.ByStatement); strings.ContainsFunc(got, steers) {
			t.Errorf("%s has a control character: %q", format, got)
		}
	}
	folded := explainedBy(t, "folded", slow, "")
	if strings.Count(folded, "\n") != 3 || strings.Contains(folded, "=1;") {
		t.Errorf("the stacks are cut up:\n%s", folded)
	}
	rows, err := csv.NewReader(strings.NewReader(explainedBy(t, "csv", slow, record.ByStatement))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	if slices.ContainsFunc(rows[1], func(cell string) bool { return strings.HasPrefix(cell, "=") }) ||
		!strings.HasPrefix(rows[1][1], "'=1; select") {
		t.Errorf("the first row is %q", rows[1])
	}
}
