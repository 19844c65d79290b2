package story

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// busiestSyscalls is how many system calls a table names, besides those that
// the experiment asks for.
const busiestSyscalls = 6

func showCount(name record.Count, v float64) string {
	switch {
	case v == 0:
		return "0"
	case name.IsSize():
		return number.Size(v)
	case name.IsTime():
		return number.Duration(v)
	}
	return number.Count(v)
}

func countCell(res *record.Result, name record.Count) doc.Cell {
	v, known := res.CountPerUnit(name)
	switch {
	case !known:
		return quiet("n/a")
	case v == 0:
		return quiet("0")
	}
	return text(showCount(name, v))
}

func (r *run) counted() []*record.Result {
	return slices.DeleteFunc(slices.Clone(r.found.Ladder), func(res *record.Result) bool {
		return len(res.Counts)+len(res.CountsMissing) == 0
	})
}

// countNames sorts the run's counts into those to show, those that are zero
// everywhere, and the system calls that there is no room for.
func (r *run) countNames(results []*record.Result) (shown, zero, rare []record.Count) {
	most := map[record.Count]float64{}
	for _, res := range results {
		for name := range res.Counts {
			v, _ := res.CountPerUnit(name)
			most[name] = max(most[name], v)
		}
	}
	shown = slices.Clone(r.ShowCounts)
	var syscalls []record.Count
	for _, name := range slices.Sorted(maps.Keys(most)) {
		absent := func(res *record.Result) bool { _, known := res.CountPerUnit(name); return !known }
		switch {
		case slices.Contains(r.ShowCounts, name):
		case most[name] == 0 && !slices.ContainsFunc(results, absent):
			zero = append(zero, name)
		case name.IsSyscall():
			syscalls = append(syscalls, name)
		default:
			shown = append(shown, name)
		}
	}
	slices.SortStableFunc(syscalls, func(a, b record.Count) int { return cmp.Compare(most[b], most[a]) })
	busiest := first(syscalls, busiestSyscalls)
	return append(shown, busiest...), zero, syscalls[len(busiest):]
}

func (r *run) counts() doc.Section {
	results := r.counted()
	if len(results) == 0 {
		return doc.Section{}
	}
	shown, zero, rare := r.countNames(results)
	var blocks []doc.Block
	if len(shown) > 0 {
		blocks = append(blocks, r.countTable(results, shown))
	}
	var notes []string
	if i := slices.IndexFunc(shown, record.Count.IsPeak); i >= 0 {
		notes = append(notes, string(shown[i])+" is a peak, not per "+r.Unit+".")
	}
	if slices.ContainsFunc(shown, record.Count.IsTime) {
		notes = append(notes, "Times here come from the few samples that were counted, and are rough.")
	}
	if slices.Contains(shown, record.MemcpyCalls) || slices.Contains(zero, record.MemcpyCalls) {
		notes = append(notes, inlinedNote)
	}
	if len(zero) > 0 {
		notes = append(notes, "Zero throughout: "+and(zero)+".")
	}
	if len(rare) > 0 {
		notes = append(notes, "Not shown: "+counted(len(rare), "rarer system call")+", which run.json has.")
	}
	if len(notes) > 0 {
		blocks = append(blocks, doc.Note(strings.Join(notes, " ")))
	}
	blocks = append(blocks, r.countChanges(results)...)
	blocks = append(blocks, missingCounts(results)...)
	return doc.Section{ID: "counts", Title: "Counts per " + r.Unit, Blocks: blocks}
}

func (r *run) countTable(results []*record.Result, shown []record.Count) doc.Table {
	if len(results) > len(shown) && len(results) > 8 {
		t := doc.Table{Columns: r.keyColumns()}
		t.Keys = len(t.Columns)
		for _, name := range shown {
			t.Columns = append(t.Columns, doc.NumberColumn(string(name)))
		}
		for _, res := range results {
			cells := r.keyCells(res)
			for _, name := range shown {
				cells = append(cells, countCell(res, name))
			}
			t.Rows = append(t.Rows, doc.Row{Cells: cells})
		}
		return t
	}
	t := doc.Table{Columns: []doc.Column{words("count")}}
	for _, res := range results {
		t.Columns = append(t.Columns, doc.NumberColumn(res.Name))
	}
	for i, name := range shown {
		cells := []doc.Cell{text(string(name))}
		for _, res := range results {
			cells = append(cells, countCell(res, name))
		}
		t.Rows = append(t.Rows, doc.Row{Cells: cells, Strong: i < len(r.ShowCounts)})
	}
	return t
}

// missingCounts gives each reason once, with the counts that it took away.
func missingCounts(results []*record.Result) []doc.Block {
	lost := map[string][]string{}
	where := map[string][]string{}
	for _, res := range results {
		for count, reason := range res.CountsMissing {
			name := string(count)
			if count == record.EverySyscall {
				name = "system calls"
			}
			if !slices.Contains(lost[reason], name) {
				lost[reason] = append(lost[reason], name)
			}
			if !slices.Contains(where[reason], res.Name) {
				where[reason] = append(where[reason], res.Name)
			}
		}
	}
	var blocks []doc.Block
	for _, reason := range slices.Sorted(maps.Keys(lost)) {
		slices.Sort(lost[reason])
		s := "No count of " + and(lost[reason])
		if len(where[reason]) < len(results) {
			s += " for " + several(where[reason], 3)
		}
		blocks = append(blocks, doc.Note(s+": "+strings.TrimSuffix(reason, ".")+"."))
	}
	return blocks
}
