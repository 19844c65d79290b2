package story

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/record"
)

// values lists a swept parameter's values: ascending if they are all numbers,
// else as they were given.
func (r *run) values(param string) []string {
	var list []string
	numbers := map[string]float64{}
	for _, res := range r.Results {
		v := res.Params[param]
		if !slices.Contains(list, v) {
			list = append(list, v)
		}
		if n, err := strconv.ParseFloat(v, 64); err == nil && !math.IsNaN(n) {
			numbers[v] = n
		}
	}
	if len(numbers) == len(list) {
		slices.SortStableFunc(list, func(a, b string) int { return cmp.Compare(numbers[a], numbers[b]) })
	}
	return list
}

// pointOrder returns the order of a sweep's points.
func (r *run) pointOrder() func(a, b *record.Result) int {
	values := map[string][]string{}
	for _, param := range r.Swept {
		values[param] = r.values(param)
	}
	return func(a, b *record.Result) int {
		for _, p := range r.Swept {
			if d := slices.Index(values[p], a.Params[p]) - slices.Index(values[p], b.Params[p]); d != 0 {
				return d
			}
		}
		return 0
	}
}

// point names where in the sweep a result lies, as in "batch=10".
func (r *run) point(res *record.Result) string { return assignments(res, r.Swept) }

func assignments(res *record.Result, params []string) string {
	var list []string
	for _, param := range params {
		list = append(list, param+"="+res.Params[param])
	}
	return strings.Join(list, ",")
}

// plainName is a result's name without its server.
func (r *run) plainName(res *record.Result) string {
	return strings.TrimSuffix(res.Variant+","+r.point(res), ",")
}

// seriesName is a result's name without its point.
func (r *run) seriesName(res *record.Result) string {
	if r.across {
		return res.Variant + "@" + res.Server
	}
	return res.Variant
}

// groups splits the timed results by key, keeping their order.
func groups(results []*record.Result, key func(*record.Result) string) [][]*record.Result {
	var all [][]*record.Result
	index := map[string]int{}
	for _, res := range results {
		if nanos(res) <= 0 {
			continue
		}
		i, ok := index[key(res)]
		if !ok {
			i, all = len(all), append(all, nil)
			index[key(res)] = i
		}
		all[i] = append(all[i], res)
	}
	return all
}

// extremes are the best and worst points of one variant on one server.
type extremes struct {
	points      []*record.Result
	best, worst *record.Result
}

func overlap(a, b *record.Result) bool {
	return a.NsPerUnit.Low <= b.NsPerUnit.High && b.NsPerUnit.Low <= a.NsPerUnit.High
}

// extremes lists each series of a sweep, the most sensitive to it first.
func (r *run) extremes() []extremes {
	if len(r.Swept) == 0 {
		return nil
	}
	var list []extremes
	byTime := func(a, b *record.Result) int { return cmp.Compare(nanos(a), nanos(b)) }
	for _, points := range groups(r.results, r.seriesName) {
		if len(points) > 1 {
			list = append(list, extremes{points, slices.MinFunc(points, byTime), slices.MaxFunc(points, byTime)})
		}
	}
	apart := func(e extremes) float64 { return e.worst.NsPerUnit.Low / e.best.NsPerUnit.High }
	slices.SortStableFunc(list, func(a, b extremes) int { return cmp.Compare(apart(b), apart(a)) })
	return list
}

// sweepMarks marks best and worst points, where their intervals keep them apart.
func (r *run) sweepMarks() map[*record.Result]doc.Cell {
	marks := map[*record.Result]doc.Cell{}
	for _, e := range r.extremes() {
		if !overlap(e.best, e.worst) {
			marks[e.best] = doc.Cell{Text: "best", Tone: doc.Better}
			marks[e.worst] = doc.Cell{Text: "worst", Tone: doc.Worse}
		}
	}
	return marks
}

func (r *run) sweepFindings() []string {
	var sentences, flat []string
	for _, e := range r.extremes() {
		name := r.seriesName(e.best)
		if overlap(e.best, e.worst) && len(sentences) > 0 {
			flat = append(flat, name)
			continue
		}
		ends := fmt.Sprintf("best at %s (%s %s) and worst at %s (%s)",
			r.point(e.best), duration(nanos(e.best)), each(r.Unit), r.point(e.worst), duration(nanos(e.worst)))
		if overlap(e.best, e.worst) {
			sentences = append(sentences, name+" measured "+ends+", but their intervals overlap, so the order may be chance.")
			continue
		}
		sentences = append(sentences, name+" is "+ends+"."+r.ties(e, e.best, "best")+r.ties(e, e.worst, "worst"))
	}
	if len(flat) > 0 {
		sentences = append(sentences, "No point is clearly better than another for "+several(flat, 6)+".")
	}
	return sentences
}

// ties names the points that could as well be the best, or the worst.
func (r *run) ties(e extremes, end *record.Result, which string) string {
	var tied []string
	for _, res := range e.points {
		if res != end && overlap(res, end) {
			tied = append(tied, r.point(res))
		}
	}
	if len(tied) == 0 {
		return ""
	}
	return " The " + which + " cannot be told from " + several(tied, 3) + "."
}

// curves plots the parameter with the most values, once for each value of the others.
func (r *run) curves() []doc.Block {
	if len(r.Swept) == 0 {
		return nil
	}
	along := slices.MaxFunc(r.Swept, func(a, b string) int { return len(r.values(a)) - len(r.values(b)) })
	others := slices.DeleteFunc(slices.Clone(r.Swept), func(p string) bool { return p == along })
	panelName := func(res *record.Result) string { return assignments(res, others) }
	var blocks []doc.Block
	for _, panel := range groups(r.results, panelName) {
		s := timeUnit(nanos(slices.MinFunc(panel, func(a, b *record.Result) int { return cmp.Compare(nanos(a), nanos(b)) })))
		c := doc.Curves{Caption: panelName(panel[0]), XTitle: along, YTitle: s.heading(r.Unit), X: r.values(along)}
		for _, points := range groups(panel, r.seriesName) {
			series := doc.Series{Name: r.seriesName(points[0])}
			for _, res := range points {
				e := res.NsPerUnit
				series.Points = append(series.Points, doc.Point{
					X: slices.Index(c.X, res.Params[along]), Value: e.Value / s.per, Low: e.Low / s.per, High: e.High / s.per,
					Text: fmt.Sprintf("%s: %s %s", res.Name, duration(e.Value), margin(*e)),
				})
			}
			c.Series = append(c.Series, series)
		}
		blocks = append(blocks, c)
	}
	return blocks
}
