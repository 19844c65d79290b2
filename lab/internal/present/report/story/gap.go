package story

import (
	"fmt"
	"slices"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// How much of a run's gaps a report shows.
const (
	mostSteps    = 10 // of a waterfall
	mostMovers   = 8
	mostFeatured = 4 // contrasts between builds
	mostCallers  = 6
)

// gaps splits each result's difference from its baseline.
func (r *run) gaps() []doc.Block {
	results := slices.DeleteFunc(slices.Clone(r.found.Compared), func(res *record.Result) bool {
		return res.Gap == nil
	})
	if len(results) == 0 {
		return nil
	}
	choice := doc.Choice{Label: "From the baseline to"}
	for i, res := range results {
		value, interval := number.Ratio(*res.Ratio)
		blocks := []doc.Block{
			doc.Paragraph(fmt.Sprintf("From %s (base) to %s (new): %s, 95%% interval %s, %s.",
				res.Baseline, res.Name, value, interval, res.Verdict)),
			waterfall(*res.Gap, mostSteps),
		}
		// A run keeps only the largest changes, so those left out cannot be counted.
		if functions := changeTable(*res.Gap, "function", res.Gap.Functions, mostMovers); functions != nil {
			blocks = append(blocks, functions[0],
				doc.Note("Only the largest changes beyond noise are shown; splab diff has more, "+
					"and their callers."))
		} else {
			blocks = append(blocks, doc.Note("No single function changed by more than noise."))
		}
		choice.Options = append(choice.Options, doc.Option{
			Name:     res.Name,
			Featured: res.Verdict.IsChange() && (i == 0 || r.acrossBuilds() && i < mostFeatured),
			Blocks:   inferredNote(blocks),
		})
	}
	return []doc.Block{choice}
}

// The least shares of a profile whose callers are listed.
const (
	leastForCallers        = 0.01
	leastForOutsideCallers = 0.1
)

// The least shares of a category that get a row.
const (
	leastCaller = 0.01
	leastOthers = 0.005
)

func isMemory(category string) bool  { return category == "allocset" || category == "memcpy" }
func isOutside(category string) bool { return category == "kernel" || category == "waiting" }

// callers says which functions asked for allocation and copying, and for time
// in the kernel or off the CPU where that is large. Those are the categories
// whose own functions say nothing about the cause.
func (r *run) callers() []doc.Block {
	choice := doc.Choice{Label: "Result"}
	for _, res := range r.profiled() {
		t := callerTable(res.Costs, res.NsPerUnit, r.Unit, func(c record.Cost) bool {
			if isMemory(c.Category) {
				return c.Share >= leastForCallers || res.Variant == r.Focus
			}
			return isOutside(c.Category) && c.Share >= leastForOutsideCallers
		})
		if len(t.Rows) > 0 {
			blocks := []doc.Block{
				doc.Paragraph("In " + res.Name + ", by the nearest calling function outside each category:"),
				t,
			}
			choice.Options = append(choice.Options, doc.Option{
				Name:     res.Name,
				Featured: res == r.found.Focus && !r.acrossBuilds(),
				Blocks:   inferredNote(blocks),
			})
		}
	}
	if len(choice.Options) == 0 {
		return nil
	}
	return []doc.Block{choice}
}

// callerTable lists the main callers of the wanted costs. total is nil when no time is known.
func callerTable(
	costs []record.Cost, total *record.Estimate, unit string, wanted func(record.Cost) bool,
) doc.Table {
	m := newMeasure(total, unit)
	t := doc.Table{
		Keys: 2, Columns: append([]doc.Column{words("category"), words("asked for by")}, m.columns()...),
	}
	for _, c := range costs {
		if len(c.Callers) == 0 || !wanted(c) {
			continue
		}
		rest := c.Share
		for i, caller := range first(c.Callers, mostCallers) {
			if i > 0 && caller.Share < leastCaller*c.Share {
				break
			}
			rest -= caller.Share
			t.Rows = append(t.Rows, doc.Row{
				Cells: append([]doc.Cell{swatch(c.Category), function(caller.Name)},
					m.cells(c.Category, caller.Share, caller.NsPerUnit)...),
				Break: i == 0 && len(t.Rows) > 0,
			})
		}
		if rest >= leastOthers*c.Share {
			t.Rows = append(t.Rows, doc.Row{
				Cells: append([]doc.Cell{swatch(c.Category), quiet("others")},
					m.cells(c.Category, rest, nil)...),
			})
		}
	}
	return tidy(t.FitBars())
}

// measure prints parts of one profile: as shares, and as times if it has one.
type measure struct {
	total   *record.Estimate
	scale   number.Scale
	heading string
}

func newMeasure(total *record.Estimate, unit string) measure {
	if total == nil {
		return measure{}
	}
	s := number.TimeScale(total.Value).Finer()
	return measure{total, s, s.Heading(unit)}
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
