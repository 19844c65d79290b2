package story

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// profiled lists the results that have both costs and a time.
func (r *run) profiled() []*record.Result {
	return slices.DeleteFunc(slices.Clone(r.found.Ladder), func(res *record.Result) bool {
		return len(res.Costs) == 0 || res.Ns() <= 0
	})
}

// spent is a cost's time per unit: the record's own figure, where it has one.
func spent(c record.Cost, res *record.Result) float64 {
	if c.NsPerUnit != nil {
		return c.NsPerUnit.Value
	}
	return c.Share * res.Ns()
}

// The size of the matrix of costs.
const (
	mostResultColumns = 11
	mostCategoryRows  = 14
	// With a row for each result, the keys and the categories share so many columns.
	mostColumns           = 8
	fewestCategoryColumns = 4
)

// costs is the matrix of categories and results.
func (r *run) costs() []doc.Block {
	results := r.profiled()
	if len(results) == 0 {
		return nil
	}
	s := scaleOf(results)
	if s.Decimals == 0 && slowest(results) < 1000*s.Per {
		s = s.Finer()
	}
	// With many results, or long names, each result gets a row and not a column.
	var m costMatrix
	var t doc.Table
	if len(results) > mostResultColumns || len(r.Swept) > 0 {
		m = newCostMatrix(results, s, max(fewestCategoryColumns, mostColumns-len(r.keyColumns())))
		t = r.rowPerResult(m)
	} else {
		m = newCostMatrix(results, s, mostCategoryRows)
		t = m.columnPerResult()
	}
	note := "In " + s.Heading(r.Unit) +
		": each category's share of a profile, times the time measured without the profiler."
	if slices.ContainsFunc(results, hasWorkers) {
		note += " " + workersNote
	}
	if m.inferred {
		note += " " + mostlyInferredNote
	}
	return []doc.Block{stacks(results), t, doc.Note(note)}
}

// costMatrix has a line for each main category, then for the rest if there is any, and the total.
type costMatrix struct {
	results  []*record.Result
	lines    []costLine
	inferred bool // some cell is marked so
}

type costLine struct {
	heading doc.Cell
	cells   []doc.Cell // by result
}

func newCostMatrix(results []*record.Result, s number.Scale, mostCategories int) costMatrix {
	m := costMatrix{results: results}
	categories := mainCategories(results, mostCategories)
	newLine := func(heading doc.Cell) costLine {
		return costLine{heading: heading, cells: slices.Repeat([]doc.Cell{quiet("-")}, len(results))}
	}
	for _, category := range categories {
		m.lines = append(m.lines, newLine(swatch(category)))
	}
	largest := math.SmallestNonzeroFloat64
	for _, res := range results {
		largest = max(largest, spent(res.Costs[0], res))
	}

	rest := newLine(text("the rest"))
	total := newLine(text("total"))
	hasRest := false
	for i, res := range results {
		minor := 0.0
		for _, c := range res.Costs {
			ns := spent(c, res)
			line := slices.Index(categories, c.Category)
			if line < 0 {
				minor += ns
				continue
			}
			cell := doc.Cell{Text: s.Format(ns), Heat: ns / largest}
			if mostlyInferred(c) {
				cell.Text = "~" + cell.Text
				m.inferred = true
			}
			m.lines[line].cells[i] = cell
		}
		if minor > 0 {
			rest.cells[i] = text(s.Format(minor))
			hasRest = true
		}
		total.cells[i] = text(s.Format(res.Ns()))
	}
	if hasRest {
		m.lines = append(m.lines, rest)
	}
	m.lines = append(m.lines, total)
	return m
}

func (m costMatrix) columnPerResult() doc.Table {
	t := doc.Table{Columns: []doc.Column{words("category")}}
	for _, res := range m.results {
		t.Columns = append(t.Columns, doc.NumberColumn(res.Name))
	}
	for i, line := range m.lines {
		cells := append([]doc.Cell{line.heading}, line.cells...)
		t.Rows = append(t.Rows, doc.Row{Cells: cells, Strong: i == len(m.lines)-1})
	}
	return t
}

func (r *run) rowPerResult(m costMatrix) doc.Table {
	t := doc.Table{Columns: r.keyColumns(), Keys: len(r.keyColumns())}
	for _, line := range m.lines {
		t.Columns = append(t.Columns, doc.NumberColumn(line.heading.Text))
	}
	for i, res := range m.results {
		row := doc.Row{Cells: r.keyCells(res), Break: r.beginsSeries(m.results, i)}
		for _, line := range m.lines {
			row.Cells = append(row.Cells, line.cells[i])
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// beginsSeries reports whether a row is the first of another variant in a sweep.
func (r *run) beginsSeries(results []*record.Result, row int) bool {
	return row > 0 && len(r.Swept) > 0 && results[row-1].Variant != results[row].Variant
}

const mostlyInferredNote = "~ marks a cost that rests mostly on inference, as the build does not name its " +
	"functions."

func mostlyInferred(c record.Cost) bool { return c.Inferred > c.Share/2 }

// Thresholds on a category's share.
const (
	// mainShare makes it one of a result's main costs.
	mainShare = 0.15
	// leastInTable is of the slowest result's time, and leastInSentence of its own result's.
	leastInTable    = 0.005
	leastInSentence = 0.02
)

// mainCategories picks those that take most time, and orders them by it. A
// fast result's main costs are kept, however little time they are.
func mainCategories(results []*record.Result, limit int) []string {
	peak := map[string]float64{}
	total := map[string]float64{}
	longest := slowest(results)
	for _, res := range results {
		for _, c := range res.Costs {
			weight := c.Share
			if c.Share < mainShare {
				weight *= res.Ns() / longest
			}
			peak[c.Category] = max(peak[c.Category], weight)
			total[c.Category] += c.Share * res.Ns()
		}
	}
	maps.DeleteFunc(peak, func(_ string, weight float64) bool { return weight < leastInTable })
	by := func(m map[string]float64) func(a, b string) int {
		return func(a, b string) int { return cmp.Or(cmp.Compare(m[b], m[a]), cmp.Compare(a, b)) }
	}
	list := first(slices.SortedFunc(maps.Keys(peak), by(peak)), limit)
	slices.SortFunc(list, by(total))
	return list
}

func slowest(results []*record.Result) (ns float64) {
	for _, res := range results {
		ns = max(ns, res.Ns())
	}
	return ns
}

func stacks(results []*record.Result) doc.Stacks {
	longest := slowest(results)
	var all doc.Stacks
	for _, res := range results {
		all = append(all, doc.Stack{
			Name:   res.Name,
			Total:  number.Duration(res.Ns()),
			Length: res.Ns() / longest,
			Parts:  parts(res.Costs),
		})
	}
	return all
}

// parts puts categories in one order for every bar, so that bars can be compared.
func parts(costs []record.Cost) []doc.Part {
	var list []doc.Part
	for _, c := range costs {
		part := doc.Part{Category: c.Category, Share: c.Share, Text: number.Percent(c.Share, 1)}
		if e := c.NsPerUnit; e != nil {
			part.Amount = number.Duration(e.Value)
			part.Text = fmt.Sprintf("%s (%s to %s), %s",
				number.Duration(e.Value), number.Duration(e.Low), number.Duration(e.High), part.Text)
		}
		list = append(list, part)
	}
	order := attribute.Categories()
	place := func(p doc.Part) int {
		return slices.IndexFunc(order, func(c attribute.Category) bool { return c.ID == p.Category })
	}
	slices.SortStableFunc(list, func(a, b doc.Part) int { return place(a) - place(b) })
	return list
}

// largestCosts reads "41 ns in allocation, 20 ns in ...", or in shares without times.
func largestCosts(costs []record.Cost) string {
	var list []string
	for _, c := range costs {
		switch {
		case c.Category == attribute.Unlisted || len(list) > 0 && c.Share < leastInSentence:
		case c.NsPerUnit != nil:
			list = append(list, number.Duration(c.NsPerUnit.Value)+" in "+label(c.Category))
		default:
			list = append(list, number.Percent(c.Share, 2)+" in "+label(c.Category))
		}
	}
	if len(list) > mostCategories {
		return and(list[:mostCategories]) + ", among others"
	}
	return and(list)
}
