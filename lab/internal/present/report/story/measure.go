package story

import (
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// measure prints parts of one profile: as shares, and as times if it has one.
type measure struct {
	total   *record.Estimate
	scale   number.Scale
	heading string
	unit    string
}

// newMeasure keeps the unit of times, unless that is the zero Scale.
func newMeasure(total *record.Estimate, unit string, times number.Scale) measure {
	if total == nil {
		return measure{}
	}
	s := times.Parts(total.Value)
	return measure{total, s, s.Heading(unit), unit}
}

func (r *run) measure(res *record.Result) measure { return newMeasure(res.NsPerUnit, r.Unit, r.times) }

func measureOf(e record.Explanation) measure { return newMeasure(e.NsPerUnit, e.Unit, number.Scale{}) }

func (m measure) columns() []doc.Column {
	return []doc.Column{
		doc.NumberColumn(m.heading), doc.NumberColumn("95% interval"), doc.NumberColumn("share"), bars,
	}
}

func (m measure) cells(category string, share float64, ns *record.Estimate) []doc.Cell {
	bar := &doc.Bar{To: share, Low: share, High: share}
	cells := []doc.Cell{{}, {}, text(number.Percent(share, m.decimals())), {Category: category, Bar: bar}}
	switch {
	case m.total == nil || m.total.Value <= 0:
	case ns == nil:
		cells[0] = text(m.scale.Format(share * m.total.Value))
	default:
		cells[0] = text(m.scale.Format(ns.Value))
		cells[1] = quiet(m.scale.Interval(*ns, number.Unsigned))
		bar.Low = ns.Low / m.total.Value
		bar.High = ns.High / m.total.Value
	}
	return cells
}

// decimals are those of a share. Without times it is the figure, and has as many as perf prints.
func (m measure) decimals() int {
	if m.total == nil {
		return 2
	}
	return 1
}

// say is for a sentence: a time if there is one, or else a share.
func (m measure) say(share float64) string {
	if m.total == nil {
		return number.Percent(share, 0)
	}
	return m.scale.Say(share * m.total.Value)
}
