package story

import (
	"cmp"
	"fmt"
	"slices"

	"splab/lab/internal/analysis"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// sweepMarks marks best and worst points, where their intervals keep them apart.
func (r *run) sweepMarks() map[*record.Result]doc.Cell {
	marks := map[*record.Result]doc.Cell{}
	for _, s := range r.found.Series {
		if s.Clear {
			marks[s.Best] = doc.Cell{Text: "best", Tone: doc.Better}
			marks[s.Worst] = doc.Cell{Text: "worst", Tone: doc.Worse}
		}
	}
	return marks
}

func (r *run) isBest(res *record.Result) bool {
	return slices.ContainsFunc(r.found.Series, func(s analysis.Series) bool {
		return s.Clear && s.Best == res
	})
}

// firstSwept reads "jit=on". It is what tells a point from its baseline, in a run that compares points.
func (r *run) firstSwept(res *record.Result) string {
	return string(record.PointOf(r.Swept[:1], res.Params))
}

// sweepFindings say what the comparisons with baselines do not: how times grow with a size, or else how far
// apart each variant's best and worst points are.
func (r *run) sweepFindings() []doc.Lead {
	sentences, told := r.growthFindings()
	var flat []string
	for _, s := range r.found.Series {
		switch {
		case told[s.Key] && len(r.Swept) == len(r.Sizes):
		case r.ComparesPoints() && len(r.Swept) == 1 && !r.sweepsClients():
		case s.Clear:
			sentences = append(sentences, finding(s.Key.String()+" "+r.bestAgainstWorst(s), ".", r.ties(s)))
		default:
			flat = append(flat, s.Key.String())
		}
	}
	sentences = first(sentences, r.most(len(sentences), mostInBrief))
	if len(flat) > 0 {
		sentences = append(sentences,
			claim("No point is clearly better than another for "+several(flat, mostNamed)))
	}
	return sentences
}

func (r *run) sweepsClients() bool {
	return r.UsedPgbench() && slices.Contains(r.Swept, record.ClientsParam)
}

// bestAgainstWorst reads "takes 2.66 times as long at batch=1 as at batch=1000 (2.58 to 2.74): 192 ns per row
// against 72.1 ns".
func (r *run) bestAgainstWorst(s analysis.Series) string {
	best, worst := r.KeyOf(s.Best).Point, r.KeyOf(s.Worst).Point
	factor, interval := number.Factor(s.Spread)
	if r.UsedPgbench() {
		return fmt.Sprintf("has %s times the throughput at %s as at %s (%s): %s against %s",
			factor, best, worst, interval, tps(s.Best), number.Amount(s.Worst.TPS))
	}
	return fmt.Sprintf("takes %s times as long at %s as at %s (%s): %s per %s against %s",
		factor, worst, best, interval, r.times.Say(s.Worst.Ns()), r.Unit, r.times.Say(s.Best.Ns()))
}

// ties names the points that could as well be the best.
func (r *run) ties(s analysis.Series) string {
	if len(s.NearBest) == 0 {
		return ""
	}
	var points []string
	for _, res := range s.NearBest {
		points = append(points, string(r.KeyOf(res).Point))
	}
	return fmt.Sprintf("It may do as well at %s as at %s",
		several(points, mostInBrief), r.KeyOf(s.Best).Point)
}

// clientsNote keeps a point with more clients and more tps from being read as a loss.
func (r *run) clientsNote() string {
	if !r.ComparesPoints() || !r.sweepsClients() || r.Swept[0] != record.ClientsParam {
		return ""
	}
	return "Ratios and verdicts are of one transaction's time, which can grow while tps does too."
}

// curves plots the clients, or else the parameter with the most values, once for each value of the others.
func (r *run) curves() []doc.Block {
	if len(r.Swept) == 0 {
		return nil
	}
	values := func(param string) []string { return analysis.SweepValues(r.Run, param) }
	along := slices.MaxFunc(r.Swept, func(a, b string) int { return len(values(a)) - len(values(b)) })
	if r.sweepsClients() {
		along = record.ClientsParam
	}
	others := slices.DeleteFunc(slices.Clone(r.Swept), func(p string) bool { return p == along })
	panelOf := func(res *record.Result) record.Point { return record.PointOf(others, res.Params) }
	var blocks []doc.Block
	for _, panel := range analysis.GroupTimed(r.found.Ladder, panelOf) {
		plots := []plotted{r.timePlot(panel)}
		if r.UsedPgbench() {
			plots = r.loadPlots(panel)
		}
		for _, plot := range plots {
			c := doc.Curves{Caption: string(panelOf(panel[0])), XTitle: along, YTitle: plot.title,
				X: values(along)}
			if c.Series = r.plot(plot, panel, along, c.X); c.Series != nil {
				blocks = append(blocks, c)
			}
		}
	}
	return blocks
}

// plotted is a figure of each result that has a time.
type plotted struct {
	title string
	// marksBest is set if the figure is the one by which points are ranked.
	marksBest bool
	// of gives it in the axis's unit, and in words. It is nil for a result that lacks it.
	of func(*record.Result) (*record.Estimate, string)
}

// axisScale has the report's unit, if its times share one.
func (r *run) axisScale(panel []*record.Result) number.Scale {
	if r.times.Unit != "" {
		return r.times
	}
	quickest := slices.MinFunc(panel, func(a, b *record.Result) int { return cmp.Compare(a.Ns(), b.Ns()) })
	return number.TimeUnit(quickest.Ns())
}

func (r *run) timePlot(panel []*record.Result) plotted {
	s := r.axisScale(panel)
	of := func(res *record.Result) (*record.Estimate, string) {
		e := *res.NsPerUnit
		return &record.Estimate{Value: e.Value / s.Per, Low: e.Low / s.Per, High: e.High / s.Per},
			r.times.Say(e.Value) + " " + number.Margin(e)
	}
	return plotted{title: s.Heading(r.Unit), marksBest: true, of: of}
}

func (r *run) plot(what plotted, panel []*record.Result, along string, values []string) (all []doc.Series) {
	seriesOf := func(res *record.Result) record.Key { return r.KeyOf(res).Series() }
	for _, points := range analysis.GroupTimed(panel, seriesOf) {
		series := doc.Series{Name: seriesOf(points[0]).String()}
		for _, res := range points {
			if e, spoken := what.of(res); e != nil {
				series.Points = append(series.Points, doc.Point{
					X:     slices.Index(values, res.Params[along]),
					Value: e.Value, Low: e.Low, High: e.High,
					Text: res.Name + ": " + spoken,
					Best: what.marksBest && r.isBest(res),
				})
			}
		}
		if series.Points != nil {
			all = append(all, series)
		}
	}
	return all
}
