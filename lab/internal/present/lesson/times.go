package lesson

import (
	"cmp"
	"fmt"
	"slices"

	"splab/lab/internal/analysis"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// pair gives a's time over b's, as the run's report would.
func (s *session) pair(a, b string) (analysis.Paired, error) {
	result, err := s.result(a)
	if err != nil {
		return analysis.Paired{}, err
	}
	base, err := s.result(b)
	if err != nil {
		return analysis.Paired{}, err
	}
	paired, ok := analysis.Pair(s.measured.Run, base, result)
	if !ok {
		return paired, fmt.Errorf("%s and %s share too few rounds", a, b)
	}
	return paired, nil
}

// versus compares a with b in a clause that can start a sentence or end one.
func (s *session) versus(a, b string) (string, error) {
	p, err := s.pair(a, b)
	if err != nil {
		return "", err
	}
	value, interval := number.Factor(p.Ratio)
	switch p.Verdict {
	case record.Slower, record.Faster:
		return fmt.Sprintf("%s takes %s times as long as %s (%s)", name(a), value, name(b), interval), nil
	case record.Same:
		return fmt.Sprintf("%s takes as long as %s, to within 1%%", name(a), name(b)), nil
	}
	return fmt.Sprintf("%s shows no clear difference from %s (%s times as long)",
		name(a), name(b), interval), nil
}

// slower reports whether a is clearly slower than b.
func (s *session) slower(a, b string) (bool, error) {
	p, err := s.pair(a, b)
	return p.Verdict == record.Slower, err
}

// far reports whether either of a and b clearly takes over factor times as long as the other.
func (s *session) far(a, b string, factor float64) (bool, error) {
	p, err := s.pair(a, b)
	return p.Ratio.Low > factor || p.Ratio.High < 1/factor, err
}

// fastest is the variant that is clearly faster than each of the others, or "".
func (s *session) fastest(variants ...string) (string, error) {
	for _, candidate := range variants {
		beaten := 0
		for _, other := range variants {
			slower, err := s.slower(other, candidate)
			if err != nil {
				return "", err
			} else if slower {
				beaten++
			}
		}
		if beaten == len(variants)-1 {
			return candidate, nil
		}
	}
	return "", nil
}

// usually states what the lesson's prose expects, that slow is slower than
// fast. It says nothing unless this run fails to bear that out.
func (s *session) usually(slow, fast string) (string, error) {
	p, err := s.pair(slow, fast)
	if err != nil || p.Verdict == record.Slower {
		return "", err
	}
	found, err := s.versus(slow, fast)
	text := fmt.Sprintf("%s is usually slower than %s. Here, %s.", name(slow), name(fast), found)
	if p.Verdict == record.Unclear {
		text += " A quieter machine or a longer `--time` may settle it."
	}
	return unusual(text), err
}

func unusual(text string) string { return aside("Not the usual result.", text) }

// ladder is the table of every variant's time, fastest first.
func (s *session) ladder() (string, error) {
	run, err := s.run()
	if err != nil {
		return "", err
	}
	results := slices.DeleteFunc(slices.Clone(run.Results), func(r record.Result) bool {
		return r.NsPerUnit == nil
	})
	slices.SortStableFunc(results, func(a, b record.Result) int { return cmp.Compare(a.Ns(), b.Ns()) })

	scale := scaleOf(results...)
	t := doc.Table{Columns: []doc.Column{
		{Title: "variant"},
		doc.NumberColumn(scale.Heading(run.Unit)),
		doc.NumberColumn("95% interval"),
		{Kind: doc.Bars, Kept: true},
		{},
	}}
	for _, r := range results {
		t.Rows = append(t.Rows, doc.Row{Cells: []doc.Cell{
			code(r.Name),
			timeCell(scale, r.Ns()),
			{Text: scale.Interval(*r.NsPerUnit, number.Unsigned), Tone: doc.Quiet},
			{Bar: &doc.Bar{To: r.Ns(), Low: r.Ns(), High: r.Ns()}},
			{Text: r.Description},
		}})
	}
	method := doc.Paragraph(fmt.Sprintf("Measured on PostgreSQL %s, in %d rounds. "+
		"Ratios below compare times from the same round, and have their 95%% intervals in brackets.",
		run.Servers[0].Version, run.Timing.Rounds))
	blocks := []doc.Block{t.FitBars(), method}
	for _, alert := range analysis.Find(run).Alerts {
		blocks = append(blocks, doc.Alert(alert.String()))
	}
	if len(run.Diagnostics) > 0 {
		blocks[1] = method + " This run has warnings. They are listed at the end of the lesson."
	}
	return s.embed(blocks...), nil
}

// warnings come last, so that they do not stand between a guess and its answer.
func (s *session) warnings() string {
	if s.measured == nil || len(s.measured.Run.Diagnostics) == 0 {
		return ""
	}
	return "\n## Warnings\n" + s.embed(doc.List(s.measured.Run.Warnings))
}
