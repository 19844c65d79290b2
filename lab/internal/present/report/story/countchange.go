package story

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/record"
)

// countChanges lists the counts that differ between servers, and those of the
// experiment's own that may.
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
			if base == nil || c.Verdict == record.Same || c.Verdict == record.Unclear && !slices.Contains(r.ShowCounts, name) {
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
		return []doc.Block{doc.Paragraph("Against the baseline; no other count clearly differs:"), tidy(t)}
	case compared:
		return []doc.Block{doc.Paragraph("No count clearly differs from the baseline's.")}
	}
	return nil
}

// countIsTheNews reports whether no time clearly changed between servers, but
// the count that the experiment is chiefly about did, and by a lot.
func (r *run) countIsTheNews() bool {
	if len(r.ShowCounts) == 0 || isTime(r.ShowCounts[0]) || slices.ContainsFunc(r.results, differs) {
		return false
	}
	return slices.ContainsFunc(r.results, func(res *record.Result) bool {
		c := res.CountChanges[r.ShowCounts[0]]
		return tone(c.Verdict) != "" && c.Ratio != nil && !isSmall(*c.Ratio)
	})
}

// byCountChange lists the counted results, the largest change in one count first.
func (r *run) byCountChange(name string) []*record.Result {
	size := func(res *record.Result) float64 {
		if e := res.CountChanges[name].Ratio; e != nil {
			return math.Abs(math.Log(e.Value))
		}
		return 0
	}
	results := r.counted()
	slices.SortStableFunc(results, func(a, b *record.Result) int { return cmp.Compare(size(b), size(a)) })
	return results
}

// countFindings reports the counts that the experiment is about, where they
// differ. Times from the counting pass are too rough to be findings.
func (r *run) countFindings() []string {
	var sentences []string
	for _, name := range r.ShowCounts {
		if isTime(name) {
			continue
		}
		what := name + " " + each(r.Unit)
		if isPeak(name) {
			what = name
		}
		var levels []string
		distinct := map[string]bool{}
		for _, res := range r.byCountChange(name) {
			v, known := count(res, name)
			if !known {
				continue
			}
			levels = append(levels, showCount(name, v)+" for "+res.Name)
			distinct[showCount(name, v)] = true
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
		if !r.across && len(distinct) > 1 && len(levels) <= 4 {
			sentences = append(sentences, what+": "+and(levels)+".")
		}
	}
	return first(sentences, 6)
}
