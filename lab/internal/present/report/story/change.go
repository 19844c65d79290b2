package story

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// This file describes a record.Diff, for a run's gaps and for `splab diff`.

func moreOrLess(delta float64) string {
	if delta < 0 {
		return "less"
	}
	return "more"
}

// diffScale returns how to print a diff's numbers, and their heading. It keeps the unit of times,
// unless that is the zero Scale.
func diffScale(d record.Diff, times number.Scale) (number.Scale, string) {
	larger := max(d.Total.Base, d.Total.New)
	milliseconds := number.Scale{Unit: "ms", Per: 1, Decimals: min(3, number.DecimalsFor(larger, 4))}
	switch d.Unit.Quantity {
	case record.TimePerUnit:
		s := times.Parts(larger)
		return s, s.Heading(d.Unit.Per)
	case record.CPUPerUnit:
		s := times.Parts(larger)
		return s, "CPU " + s.Heading(d.Unit.Per)
	case record.CPUTime:
		return milliseconds, "CPU ms"
	case record.WallTime:
		return milliseconds, "wall ms"
	}
	return number.Scale{Unit: "%", Per: 0.01, Decimals: 2, Suffix: "%"}, "share"
}

// beyondNoise lists the changes to show, largest first: those beyond noise, or all of
// them when there is no telling.
func beyondNoise(d record.Diff, changes []record.Change) []record.Change {
	var list []record.Change
	for _, c := range changes {
		if c.Delta.Value != 0 && (c.Significant || !d.Tested) {
			list = append(list, c)
		}
	}
	slices.SortStableFunc(list, func(a, b record.Change) int {
		return cmp.Compare(math.Abs(b.Delta.Value), math.Abs(a.Delta.Value))
	})
	return list
}

// The least parts of a total's change that a sentence names: a category that moves
// with it, one that moves against it, and the remainder.
const (
	notableWith    = 0.03
	notableAgainst = 0.1
	notableRest    = 0.05
)

// codeOf has the names by which authors of C know the categories of memory.
var codeOf = map[string]string{record.Allocating: "AllocSet", record.Copying: "memcpy"}

// accounts names the categories behind a change in the total, as in "41 ns in
// allocation and 20 ns in copying, offset by 5 ns less in expressions". It names those that were
// asked about even if they are small.
func accounts(d record.Diff, say func(float64) string, limit int, asked ...string) string {
	var with, against []string
	untold := 1.0 // as a fraction of the total's change
	for _, c := range beyondNoise(d, d.Categories) {
		delta := c.Delta.Value
		switch part := delta / d.Total.Delta.Value; {
		case part > 0 && slices.Contains(asked, c.Name):
			with = append(with, say(math.Abs(delta))+" in "+label(c.Name)+" ("+codeOf[c.Name]+")")
			untold -= part
		case part > 0 && len(with) == 0 || part >= notableWith && len(with) < limit:
			with = append(with, say(math.Abs(delta))+" in "+label(c.Name))
			untold -= part
		case part <= -notableAgainst && len(against) < 2:
			against = append(against, say(math.Abs(delta))+" "+moreOrLess(delta)+" in "+label(c.Name))
			untold -= part
		}
	}
	if len(with) == 0 {
		return ""
	}
	s := and(with)
	if untold > notableRest {
		s += ", among others"
	}
	if len(against) > 0 {
		s += ", offset by " + and(against)
	}
	return s
}

// movers names the functions that changed most, as in "palloc +12 ns".
func movers(d record.Diff, say func(float64) string, n int) string {
	var list []string
	for _, c := range first(beyondNoise(d, d.Functions), n) {
		name := c.Name
		if record.Symbol(name).IsInferred() {
			name += " (inferred)"
		}
		list = append(list, name+" "+number.Plus(say(c.Delta.Value)))
	}
	return strings.Join(list, ", ")
}

func deltaTone(delta float64) doc.Tone {
	if delta < 0 {
		return doc.Better
	}
	return doc.Worse
}

// changeCells are the cells before, after, change and interval of one row.
func changeCells(d record.Diff, s number.Scale, c record.Change) []doc.Cell {
	cells := []doc.Cell{
		text(s.Format(c.Base)), text(s.Format(c.New)), text(number.Plus(s.Format(c.Delta.Value))), {},
	}
	if d.Tested {
		cells[3] = quiet(s.Interval(c.Delta, number.Plus))
	}
	if c.Significant {
		cells[2].Tone = deltaTone(c.Delta.Value)
	}
	return cells
}

func changeBar(c record.Change) doc.Cell {
	return doc.Cell{
		Tone:     deltaTone(c.Delta.Value),
		Category: c.Category,
		Bar:      &doc.Bar{To: c.Delta.Value, Low: c.Delta.Low, High: c.Delta.High},
	}
}

// sides are the names of a diff's two, if those are short enough to head a column.
func sides(d record.Diff) (base, new string) {
	if max(len(d.Base), len(d.New)) > longestHeading || d.Base == d.New {
		return "base", "new"
	}
	return d.Base, d.New
}

func changeColumns(d record.Diff) []doc.Column {
	base, new := sides(d)
	return []doc.Column{
		doc.NumberColumn(base), doc.NumberColumn(new), doc.NumberColumn("change"),
		doc.NumberColumn("95% interval"),
	}
}

// waterfall steps from the base's total to the new one, a category at a time.
// Categories beyond limit and those within noise are folded, not dropped, so
// that the steps add up.
func waterfall(d record.Diff, times number.Scale, limit int) doc.Table {
	s, heading := diffScale(d, times)
	all := beyondNoise(d, d.Categories)
	steps := first(all, limit)
	slices.SortStableFunc(steps, func(a, b record.Change) int {
		return cmp.Compare(b.Delta.Value*d.Total.Delta.Value, a.Delta.Value*d.Total.Delta.Value)
	})
	t := doc.Table{
		Columns: slices.Concat([]doc.Column{words(heading + " by category")}, changeColumns(d),
			[]doc.Column{bars}),
	}
	level := d.Total.Base
	add := func(name doc.Cell, cells []doc.Cell, bar doc.Cell, strong bool) {
		t.Rows = append(t.Rows, doc.Row{
			Cells: slices.Concat([]doc.Cell{name}, cells, []doc.Cell{bar}), Strong: strong,
		})
	}
	step := func(e record.Estimate) *doc.Bar {
		bar := &doc.Bar{From: level, To: level + e.Value, Low: level + e.Low, High: level + e.High}
		level = bar.To
		return bar
	}
	fold := func(name string, changes []record.Change) {
		var sum record.Change
		for _, c := range changes {
			sum.Base += c.Base
			sum.New += c.New
			sum.Delta.Value += c.Delta.Value
		}
		if len(changes) > 0 {
			cells := changeCells(d, s, sum)
			cells[3] = doc.Cell{}
			v := sum.Delta.Value
			add(quiet(number.Fixed(float64(len(changes)), 0)+" "+name), cells, doc.Cell{
				Tone: doc.Quiet, Bar: step(record.Estimate{Value: v, Low: v, High: v}),
			}, false)
		}
	}
	whole := func(v float64) doc.Cell { return doc.Cell{Bar: &doc.Bar{To: v, Low: v, High: v}} }

	base, new := sides(d)
	add(text(base), []doc.Cell{text(s.Format(d.Total.Base)), {}, {}, {}}, whole(d.Total.Base), true)
	for _, c := range steps {
		add(swatch(c.Name), changeCells(d, s, c), doc.Cell{
			Category: c.Name, Tone: deltaTone(c.Delta.Value), Bar: step(c.Delta),
		}, false)
	}
	fold("smaller", all[len(steps):])
	still := slices.DeleteFunc(slices.Clone(d.Categories), func(c record.Change) bool {
		return slices.Contains(all, c)
	})
	if d.Tested {
		fold("within noise", still)
	} else {
		fold("unchanged", still)
	}
	total := changeCells(d, s, d.Total)
	total[0] = doc.Cell{}
	add(text(new), total, whole(d.Total.New), true)
	if d.Unit.Quantity == record.Share { // both totals are 100%, which says nothing
		t.Rows = t.Rows[1 : len(t.Rows)-1]
		for i := range t.Rows {
			b := t.Rows[i].Cells[5].Bar
			*b = doc.Bar{To: b.To - b.From, Low: b.Low - b.From, High: b.High - b.From}
		}
	}
	return tidy(t.FitBars())
}

const ownTimeNote = "A function has only its own time, without that of what it calls."

// changeTable lists up to limit functions or callers: a table, then a note if
// any are left out. It is nil if none changed.
func changeTable(
	d record.Diff, times number.Scale, noun string, changes []record.Change, limit int,
) []doc.Block {
	s, heading := diffScale(d, times)
	all := beyondNoise(d, changes)
	if len(all) == 0 {
		return nil
	}
	t := doc.Table{
		Columns: slices.Concat([]doc.Column{words(heading + " by " + noun), spare("category")},
			changeColumns(d), []doc.Column{bars}),
	}
	for _, c := range first(all, limit) {
		t.Rows = append(t.Rows, doc.Row{
			Cells: slices.Concat([]doc.Cell{function(record.Symbol(c.Name)), swatch(c.Category)},
				changeCells(d, s, c), []doc.Cell{changeBar(c)}),
		})
	}
	t = tidy(t.FitBars())
	var folded []string
	if n := len(all) - len(t.Rows); n > 0 {
		folded = append(folded, counted(n, "smaller change"))
	}
	if n := len(changes) - len(all); n > 0 && d.Tested {
		folded = append(folded, counted(n, noun)+" within noise")
	}
	if len(folded) == 0 {
		return []doc.Block{t}
	}
	return []doc.Block{t, doc.Note("Not shown: " + and(folded) + ".")}
}
