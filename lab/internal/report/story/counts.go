package story

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"splab/lab/internal/record"
	"splab/lab/internal/report/doc"
)

// busiestSyscalls is how many system calls a table names, besides those that
// the experiment asks for.
const busiestSyscalls = 6

func isSyscall(name string) bool { return strings.HasPrefix(name, "syscall.") }

// isPeak reports whether a count is a high-water mark, which does not add up
// over units of work and so is never divided by them.
func isPeak(name string) bool { return strings.HasPrefix(name, "peak_") }

// Count returns a result's count per sample, and whether it is known. A system
// call that is absent from a result whose calls were counted was never made.
func Count(res *record.Result, name string) (value float64, known bool) {
	if v, ok := res.Counts[name]; ok {
		return v, true
	}
	return 0, isSyscall(name) && len(res.Counts) > 0 && res.CountsMissing["syscall"] == "" && res.CountsMissing[name] == ""
}

// count is Count per unit of work.
func count(res *record.Result, name string) (value float64, known bool) {
	value, known = Count(res, name)
	if !isPeak(name) && res.Units > 0 {
		value /= res.Units
	}
	return value, known
}

func showCount(name string, v float64) string {
	switch {
	case v == 0:
		return "0"
	case strings.HasSuffix(name, "_bytes"):
		return size(v)
	case strings.HasSuffix(name, "_ns"):
		return duration(v)
	case strings.HasSuffix(name, "_ms"):
		return duration(v * 1e6)
	}
	return amount(v)
}

func countCell(res *record.Result, name string) doc.Cell {
	v, known := count(res, name)
	switch {
	case !known:
		return quiet("n/a")
	case v == 0:
		return quiet("0")
	}
	return text(showCount(name, v))
}

func (r *run) counted() []*record.Result {
	return slices.DeleteFunc(slices.Clone(r.results), func(res *record.Result) bool {
		return len(res.Counts)+len(res.CountsMissing) == 0
	})
}

// countNames sorts the run's counts into those to show, those that are zero
// everywhere, and the system calls that there is no room for.
func (r *run) countNames(results []*record.Result) (shown, zero, rare []string) {
	most := map[string]float64{}
	for _, res := range results {
		for name := range res.Counts {
			v, _ := count(res, name)
			most[name] = max(most[name], v)
		}
	}
	shown = slices.Clone(r.ShowCounts)
	var syscalls []string
	for _, name := range slices.Sorted(maps.Keys(most)) {
		absent := func(res *record.Result) bool { _, known := count(res, name); return !known }
		switch {
		case slices.Contains(r.ShowCounts, name):
		case most[name] == 0 && !slices.ContainsFunc(results, absent):
			zero = append(zero, name)
		case isSyscall(name):
			syscalls = append(syscalls, name)
		default:
			shown = append(shown, name)
		}
	}
	slices.SortStableFunc(syscalls, func(a, b string) int { return cmp.Compare(most[b], most[a]) })
	busiest := first(syscalls, busiestSyscalls)
	return append(shown, busiest...), zero, syscalls[len(busiest):]
}

func (r *run) counts() []doc.Block {
	results := r.counted()
	if len(results) == 0 {
		return nil
	}
	shown, zero, rare := r.countNames(results)
	var blocks []doc.Block
	if len(shown) > 0 {
		blocks = append(blocks, r.countTable(results, shown))
	}
	var notes []string
	if i := slices.IndexFunc(shown, isPeak); i >= 0 {
		notes = append(notes, shown[i]+" is a peak, not per "+r.Unit+".")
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
	return append(blocks, missingCounts(results)...)
}

func (r *run) countTable(results []*record.Result, shown []string) doc.Table {
	if len(results) > len(shown) && len(results) > 8 {
		t := doc.Table{Columns: r.keyColumns()}
		t.Keys = len(t.Columns)
		for _, name := range shown {
			t.Columns = append(t.Columns, number(name))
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
		t.Columns = append(t.Columns, number(res.Name))
	}
	for i, name := range shown {
		cells := []doc.Cell{text(name)}
		for _, res := range results {
			cells = append(cells, countCell(res, name))
		}
		t.Rows = append(t.Rows, doc.Row{Cells: cells, Strong: i < len(r.ShowCounts)})
	}
	return t
}

// countChanges lists the counts that differ between servers, and the
// experiment's own whether or not they do.
func (r *run) countChanges(results []*record.Result) []doc.Block {
	t := doc.Table{Keys: 2, Columns: []doc.Column{
		words("result"), words("count"), number("base"), number("new"), number("change"), number("95% interval"), words("verdict"),
	}}
	compared := false
	for _, res := range results {
		base := r.byName[res.Baseline]
		for _, name := range slices.Sorted(maps.Keys(res.CountChanges)) {
			c := res.CountChanges[name]
			compared = true
			if base == nil || tone(c.Verdict) == "" && !slices.Contains(r.ShowCounts, name) {
				continue
			}
			var value, interval string
			if c.Ratio != nil {
				value, interval = ratio(*c.Ratio)
				if c.Ratio.Low == c.Ratio.High {
					interval = "no spread"
				}
			}
			t.Rows = append(t.Rows, doc.Row{Cells: []doc.Cell{
				text(res.Name), text(name), countCell(base, name), countCell(res, name),
				text(value), quiet(interval), {Text: string(c.Verdict), Tone: tone(c.Verdict)},
			}})
		}
	}
	switch {
	case len(t.Rows) > 0:
		return []doc.Block{doc.Paragraph("Against the baseline, leaving out other counts that do not clearly differ:"), tidy(t)}
	case compared:
		return []doc.Block{doc.Paragraph("No count clearly differs from the baseline's.")}
	}
	return nil
}

// missingCounts gives each reason once, with the counts that it took away.
func missingCounts(results []*record.Result) []doc.Block {
	lost, where := map[string][]string{}, map[string][]string{}
	for _, res := range results {
		for name, reason := range res.CountsMissing {
			if name == "syscall" {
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

// countFindings reports the counts that the experiment is about.
func (r *run) countFindings() []string {
	var sentences []string
	for _, name := range r.ShowCounts {
		what := name + " " + each(r.Unit)
		if isPeak(name) {
			what = name
		}
		var levels []string
		for _, res := range r.counted() {
			v, known := count(res, name)
			if !known {
				continue
			}
			levels = append(levels, showCount(name, v)+" for "+res.Name)
			c, base := res.CountChanges[name], r.byName[res.Baseline]
			if tone(c.Verdict) == "" || base == nil {
				continue
			}
			s := fmt.Sprintf("For %s, %s goes from %s on %s to %s on %s", r.subject(res), what, countCell(base, name).Text, base.Server, showCount(name, v), res.Server)
			if c.Ratio != nil {
				value, _ := ratio(*c.Ratio)
				s += " (" + value + ")"
			}
			sentences = append(sentences, s+".")
		}
		if !r.across && len(levels) > 0 && len(levels) <= 4 {
			sentences = append(sentences, what+": "+and(levels)+".")
		}
	}
	return first(sentences, 6)
}
