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

// spent is a share's time per unit: the record's own figure, where it has one.
func spent(e *record.Estimate, share float64, res *record.Result) float64 {
	if e != nil {
		return e.Value
	}
	return share * res.Ns()
}

// costs is the matrix of categories and results.
func (r *run) costs() []doc.Block {
	results := r.profiled()
	if len(results) == 0 {
		return nil
	}
	// With many results, or long names, each result gets a row and not a column.
	long := len(results) > 11 || len(r.Swept) > 0
	limit := 14
	if long {
		limit = max(4, 8-len(r.keyColumns()))
	}
	categories := mainCategories(results, limit)
	s := scaleOf(results)
	if s.Decimals == 0 && slowest(results) < 1000*s.Per {
		s = s.Finer()
	}

	cells := make([][]doc.Cell, len(results)) // by result, then category, rest and total
	inferred := false
	largest := math.SmallestNonzeroFloat64
	for _, res := range results {
		largest = max(largest, spent(res.Costs[0].NsPerUnit, res.Costs[0].Share, res))
	}
	for i, res := range results {
		cells[i] = slices.Repeat([]doc.Cell{quiet("-")}, len(categories)+2)
		rest := 0.0
		for _, c := range res.Costs {
			ns := spent(c.NsPerUnit, c.Share, res)
			j := slices.Index(categories, c.Category)
			if j < 0 {
				rest += ns
				continue
			}
			cells[i][j] = doc.Cell{Text: s.Format(ns), Heat: ns / largest}
			if mostlyInferred(c) {
				cells[i][j].Text = "~" + cells[i][j].Text
				inferred = true
			}
		}
		if rest > 0 {
			cells[i][len(categories)] = text(s.Format(rest))
		}
		cells[i][len(categories)+1] = text(s.Format(res.Ns()))
	}

	headings := append(slices.Clone(categories), "the rest", "total")
	if rest := len(categories); !slices.ContainsFunc(cells, func(c []doc.Cell) bool { return c[rest].Text != "-" }) {
		headings = slices.Delete(headings, rest, rest+1)
		for i := range cells {
			cells[i] = slices.Delete(cells[i], rest, rest+1)
		}
	}
	var t doc.Table
	if long {
		t.Columns = r.keyColumns()
		t.Keys = len(t.Columns)
		for _, h := range headings {
			t.Columns = append(t.Columns, doc.NumberColumn(h))
		}
		for i, res := range results {
			t.Rows = append(t.Rows, doc.Row{Cells: append(r.keyCells(res), cells[i]...), Break: i > 0 && len(r.Swept) > 0 && results[i-1].Variant != res.Variant})
		}
	} else {
		t.Columns = []doc.Column{words("category")}
		for _, res := range results {
			t.Columns = append(t.Columns, doc.NumberColumn(res.Name))
		}
		for j, h := range headings {
			row := doc.Row{Cells: []doc.Cell{text(h)}, Strong: j == len(headings)-1}
			if j < len(categories) {
				row.Cells[0] = swatch(h)
			}
			for i := range results {
				row.Cells = append(row.Cells, cells[i][j])
			}
			t.Rows = append(t.Rows, row)
		}
	}
	note := fmt.Sprintf("In %s: each category's share of a profile, times the time measured without the profiler.", s.Heading(r.Unit))
	if inferred {
		note += " " + mostlyInferredNote
	}
	return []doc.Block{stacks(results), t, doc.Note(note)}
}

const mostlyInferredNote = "~ marks a cost that rests mostly on inference, as the build does not name its functions."

func mostlyInferred(c record.Cost) bool { return c.Inferred > c.Share/2 }

// mainCategories picks those that take most time, and orders them by it. A
// fast result's main costs are kept, however little time they are.
func mainCategories(results []*record.Result, limit int) []string {
	peak := map[string]float64{}
	total := map[string]float64{}
	longest := slowest(results)
	for _, res := range results {
		for _, c := range res.Costs {
			weight := c.Share
			if c.Share < 0.15 {
				weight *= res.Ns() / longest
			}
			peak[c.Category] = max(peak[c.Category], weight)
			total[c.Category] += c.Share * res.Ns()
		}
	}
	maps.DeleteFunc(peak, func(_ string, weight float64) bool { return weight < 0.005 })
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
		all = append(all, doc.Stack{Name: res.Name, Total: number.Duration(res.Ns()), Length: res.Ns() / longest, Parts: parts(res.Costs)})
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
			part.Text = fmt.Sprintf("%s (%s to %s), %s", number.Duration(e.Value), number.Duration(e.Low), number.Duration(e.High), part.Text)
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
		case c.Category == attribute.Unlisted || len(list) > 0 && c.Share < 0.02:
		case c.NsPerUnit != nil:
			list = append(list, number.Duration(c.NsPerUnit.Value)+" in "+label(c.Category))
		default:
			list = append(list, number.Percent(c.Share, 2)+" in "+label(c.Category))
		}
	}
	if len(list) > 4 {
		return and(list[:4]) + ", among others"
	}
	return and(list)
}
