package story

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// countChanges lists the counts that differ between servers, and those of the
// experiment's own that may.
func (r *run) countChanges(results []*record.Result) []doc.Block {
	t := doc.Table{Keys: 2, Columns: []doc.Column{
		words("result"), words("count"), doc.NumberColumn("base"), doc.NumberColumn("new"),
		doc.NumberColumn("change"), doc.NumberColumn("95% interval"), words("verdict"),
	}}
	compared := false
	for _, res := range results {
		base := r.Result(res.Baseline)
		for _, name := range slices.Sorted(maps.Keys(res.CountChanges)) {
			c := res.CountChanges[name]
			compared = true
			if base == nil || c.Verdict == record.Same ||
				c.Verdict == record.Unclear && !slices.Contains(r.ShowCounts, name) {
				continue
			}
			var value, interval string
			if c.Ratio != nil {
				value, interval = number.Times(*c.Ratio)
				if c.Ratio.Low == c.Ratio.High {
					interval = "no spread"
				}
			}
			t.Rows = append(t.Rows, doc.Row{Cells: []doc.Cell{
				text(res.Name), text(string(name)), countCell(base, name), countCell(res, name),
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

// byCountChange lists the counted results, the largest change in one count first.
func (r *run) byCountChange(name record.Count) []*record.Result {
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
func (r *run) countFindings() []doc.Lead {
	var sentences []doc.Lead
	for _, name := range r.ShowCounts {
		if name.IsTime() {
			continue
		}
		what := string(name)
		if !name.IsPeak() {
			what += " per " + r.Unit
		}
		if r.acrossBuilds() {
			sentences = append(sentences, r.changesIn(name, what)...)
		} else {
			sentences = append(sentences, r.levelsOf(name, what)...)
		}
	}
	return first(sentences, r.most(mostNamed, mostInBrief))
}

// changesIn has a sentence for each result whose count clearly differs from its baseline's.
func (r *run) changesIn(name record.Count, what string) []doc.Lead {
	var sentences []doc.Lead
	for _, res := range r.byCountChange(name) {
		c := res.CountChanges[name]
		base := r.Result(res.Baseline)
		if !c.Verdict.IsChange() || base == nil {
			continue
		}
		s := fmt.Sprintf("For %s, %s goes from %s on %s to %s on %s",
			r.named(res), what, countCell(base, name).Text, base.Server, countCell(res, name).Text,
			res.Server)
		if c.Ratio != nil {
			s += " (" + number.Ratio(*c.Ratio) + ")"
		}
		sentences = append(sentences, claim(s))
	}
	return sentences
}

// levelsOf lists a count for each result, if they are few and not all the same.
func (r *run) levelsOf(name record.Count, what string) []doc.Lead {
	const mostLevels = 4
	var levels []string
	distinct := map[string]bool{}
	for _, res := range r.counted() {
		if v, known := res.CountPerUnit(name); known {
			levels = append(levels, showCount(name, v)+" for "+res.Name)
			distinct[showCount(name, v)] = true
		}
	}
	if len(distinct) < 2 || len(levels) > mostLevels {
		return nil
	}
	return []doc.Lead{finding(what, ":", and(levels))}
}
