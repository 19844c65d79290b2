package doc

import (
	"cmp"
	"math"
	"slices"
)

// Bar runs from From to To, with an interval from Low to High around To. All
// are fractions of the column's width. To is less than From for a saving.
type Bar struct {
	From, To, Low, High float64
	// Cut marks a bar that goes on beyond the scale, and Open one whose interval does.
	Cut, Open bool
	// Point marks a value that is drawn with its interval, and no bar.
	Point bool
}

const (
	// outlierFactor is by how much an outlier is longer than all the other bars.
	outlierFactor = 4
	// room is how far a scale reaches beyond its longest whole bar, for what runs off its end.
	room = 1.25
)

// Reach is the longest of lengths that a scale is to hold. Outliers are left beyond it, as they would
// shrink every other bar to a sliver. They are at most a third of the bars.
func Reach(lengths []float64) float64 {
	sorted := slices.Sorted(slices.Values(lengths))
	slices.Reverse(sorted)
	for outliers := len(sorted) / 3; outliers > 0; outliers-- {
		if next := sorted[outliers]; next > 0 && sorted[outliers-1] > outlierFactor*next {
			return room * next
		}
	}
	return slices.Max(append(sorted, 0))
}

func (t Table) bars() []*Bar {
	var bars []*Bar
	for _, row := range t.Rows {
		for _, cell := range row.Cells {
			if cell.Bar != nil {
				bars = append(bars, cell.Bar)
			}
		}
	}
	return bars
}

// FitBars rescales the table's bars from their own units to fractions of the column, which
// also holds the lengths given.
func (t Table) FitBars(also ...float64) Table {
	least := 0.0
	most := slices.Max(append(also, 0))
	for _, b := range t.bars() {
		least = min(least, b.From, b.To, b.Low)
		most = max(most, b.From, b.To, b.High)
	}
	span := cmp.Or(most-least, 1)
	for _, b := range t.bars() {
		for _, v := range []*float64{&b.From, &b.To, &b.Low, &b.High} {
			*v = max(0, (*v-least)/span)
		}
	}
	for i, column := range t.Columns {
		if column.Kind == Bars {
			t.Columns[i].Origin = -least / span
		}
	}
	return t
}

// CutBars is FitBars for bars from zero that may be far apart. It cuts outliers, and wild intervals.
// No bar of that length or less is an outlier.
func (t Table) CutBars(modest float64) Table {
	var lengths []float64
	for _, b := range t.bars() {
		lengths = append(lengths, max(modest, math.Abs(b.To)))
	}
	reach := Reach(lengths)
	limit := reach
	if slices.Contains(lengths, reach) { // nothing is cut, so the longest bar needs room for its interval
		limit *= room
	}
	for _, b := range t.bars() {
		b.Cut = math.Abs(b.To) > reach
		b.Open = b.High > limit || b.Low < -limit
		for _, v := range []*float64{&b.From, &b.To, &b.Low, &b.High} {
			*v = min(limit, max(-limit, *v))
		}
	}
	return t.FitBars()
}
