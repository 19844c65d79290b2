package story

import (
	"cmp"
	"fmt"
	"maps"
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
	mostResultColumns   = 11
	mostCategoryRows    = 16
	mostCategoryColumns = 10
)

// costs is the matrix of categories and results.
func (r *run) costs() []doc.Block {
	results := r.profiled()
	if len(results) == 0 {
		return nil
	}
	// With many results, or long names, each result gets a row and not a column.
	var m costMatrix
	var t doc.Table
	if len(results) > mostResultColumns || len(r.Swept) > 0 {
		m = r.costMatrix(results, mostCategoryColumns)
		t = r.rowPerResult(m)
	} else {
		m = r.costMatrix(results, mostCategoryRows)
		t = m.columnPerResult()
	}
	note := "In " + m.heading +
		": each category's share of a profile, times the time measured without the profiler."
	if slices.ContainsFunc(results, hasWorkers) {
		note += " " + workersNote
	}
	if m.inferred {
		note += " " + mostlyInferredNote
	}
	return []doc.Block{r.stacks(results), t, doc.Note(note)}
}

// costMatrix has a line for each main category, then for the rest if there is any, and the total.
type costMatrix struct {
	results  []*record.Result
	heading  string // the unit
	lines    []costLine
	inferred bool // some cell is marked so
}

type costLine struct {
	heading doc.Cell
	cells   []doc.Cell // by result
}

func (r *run) costMatrix(results []*record.Result, mostCategories int) costMatrix {
	s := r.times
	if s.Decimals == 0 && slowest(results) < 1000*s.Per {
		s = s.Finer()
	}
	m := costMatrix{results: results, heading: s.Heading(r.Unit)}
	categories := mainCategories(results, mostCategories)
	newLine := func(heading doc.Cell) costLine {
		return costLine{heading: heading, cells: slices.Repeat([]doc.Cell{quiet("-")}, len(results))}
	}
	for _, category := range categories {
		m.lines = append(m.lines, newLine(swatch(category)))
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
			cell := doc.Cell{Text: s.Format(ns), Heat: c.Share}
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
	t := doc.Table{Columns: []doc.Column{words(m.heading)}}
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

// The least shares of a result's own time that get a category a row, and a mention.
const (
	leastInTable    = 0.01
	leastInSentence = 0.02
)

// mainCategories picks those that matter most to any one result, however quick that is. It orders
// them by their mean share, so that a slow result has no more say than a quick one.
func mainCategories(results []*record.Result, limit int) []string {
	peak := map[string]float64{}
	total := map[string]float64{}
	for _, res := range results {
		for _, c := range res.Costs {
			peak[c.Category] = max(peak[c.Category], c.Share)
			total[c.Category] += c.Share
		}
	}
	maps.DeleteFunc(peak, func(_ string, share float64) bool { return share < leastInTable })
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

func (r *run) stacks(results []*record.Result) doc.Stacks {
	var times []float64
	for _, res := range results {
		times = append(times, res.Ns())
	}
	reach := doc.Reach(times)
	var all doc.Stacks
	for _, res := range results {
		all = append(all, doc.Stack{
			Name:   res.Name,
			Total:  r.times.Say(res.Ns()),
			Length: res.Ns() / reach,
			Parts:  r.parts(res.Costs),
		})
	}
	return all
}

// parts puts categories in one order for every bar, so that bars can be compared.
func (r *run) parts(costs []record.Cost) []doc.Part {
	var list []doc.Part
	for _, c := range costs {
		part := doc.Part{Category: c.Category, Share: c.Share, Text: number.Percent(c.Share, 1)}
		if e := c.NsPerUnit; e != nil {
			part.Amount = r.times.Say(e.Value)
			part.Text = fmt.Sprintf("%s (%s to %s), %s",
				part.Amount, r.times.Say(e.Low), r.times.Say(e.High), part.Text)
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
func largestCosts(costs []record.Cost, m measure) string {
	var list []string
	for _, c := range costs {
		switch {
		case c.Category == attribute.Unlisted || len(list) > 0 && c.Share < leastInSentence:
		case c.NsPerUnit != nil:
			list = append(list, m.scale.Say(c.NsPerUnit.Value)+" in "+label(c.Category))
		default:
			list = append(list, number.Percent(c.Share, 2)+" in "+label(c.Category))
		}
	}
	if len(list) > mostCategories {
		return and(list[:mostCategories]) + ", among others"
	}
	return and(list)
}
