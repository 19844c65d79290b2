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

func newMeasure(total *record.Estimate, unit string) measure {
	if total == nil {
		return measure{}
	}
	s := number.TimeScale(total.Value).Finer()
	return measure{total, s, s.Heading(unit), unit}
}

func (m measure) columns() []doc.Column {
	return []doc.Column{
		doc.NumberColumn(m.heading), doc.NumberColumn("95% interval"), doc.NumberColumn("share"), bars,
	}
}

func (m measure) cells(category string, share float64, ns *record.Estimate) []doc.Cell {
	bar := &doc.Bar{To: share, Low: share, High: share}
	cells := []doc.Cell{{}, {}, text(number.Percent(share, 2)), {Category: category, Bar: bar}}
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

// say is for a sentence: a time if there is one, or else a share.
func (m measure) say(share float64) string {
	if m.total == nil {
		return number.Percent(share, 0)
	}
	return number.Duration(share * m.total.Value)
}
