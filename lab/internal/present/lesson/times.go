package lesson

import (
	"cmp"
	"fmt"
	"slices"

	"splab/lab/internal/analysis"
	"splab/lab/internal/record"
)

// pair is two results, and a's time per unit over b's, from the same rounds.
type pair struct {
	a, b    *record.Result
	ratio   record.Estimate
	verdict record.Verdict
}

func (s *session) pair(a, b string) (p pair, err error) {
	if p.a, err = s.result(a); err != nil {
		return p, err
	}
	if p.b, err = s.result(b); err != nil {
		return p, err
	}
	paired, ok := analysis.Pair(s.measured.Run, p.b, p.a)
	if !ok {
		return p, fmt.Errorf("%s and %s share too few rounds", a, b)
	}
	p.ratio, p.verdict = paired.Ratio, paired.Verdict
	return p, nil
}

func ratioText(e record.Estimate) (value, interval string) {
	places := decimals(e.Value, 3)
	if e.Value >= 0.1 {
		places = min(places, 2)
	}
	return fmt.Sprintf("%.*f", places, e.Value), span(e.Low, e.High, places)
}

// versus compares a with b in a clause that can start a sentence or end one.
func (s *session) versus(a, b string) (string, error) {
	p, err := s.pair(a, b)
	if err != nil {
		return "", err
	}
	value, interval := ratioText(p.ratio)
	switch p.verdict {
	case record.Slower:
		return fmt.Sprintf("%s takes %s times as long as %s (%s)", name(a), value, name(b), interval), nil
	case record.Faster:
		value, interval = ratioText(record.Estimate{Value: 1 / p.ratio.Value, Low: 1 / p.ratio.High, High: 1 / p.ratio.Low})
		return fmt.Sprintf("%s is %s times as fast as %s (%s)", name(a), value, name(b), interval), nil
	case record.Same:
		return fmt.Sprintf("%s takes as long as %s, to within 1%%", name(a), name(b)), nil
	}
	return fmt.Sprintf("%s shows no clear difference from %s (%s times as long)", name(a), name(b), interval), nil
}

// slower reports whether a is clearly slower than b.
func (s *session) slower(a, b string) (bool, error) {
	p, err := s.pair(a, b)
	return p.verdict == record.Slower, err
}

// far reports whether either of a and b clearly takes over factor times as long as the other.
func (s *session) far(a, b string, factor float64) (bool, error) {
	p, err := s.pair(a, b)
	return p.ratio.Low > factor || p.ratio.High < 1/factor, err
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
	if err != nil || p.verdict == record.Slower {
		return "", err
	}
	found, err := s.versus(slow, fast)
	text := fmt.Sprintf("%s is usually slower than %s. Here, %s.", name(slow), name(fast), found)
	if p.verdict == record.Unclear {
		text += " A quieter machine or a longer `--time` may settle it."
	}
	return unusual(text), err
}

func unusual(text string) string { return aside("Not the usual result.", text) }

// ladder is the table of every variant's time, fastest first, and the run's warnings.
func (s *session) ladder() (string, error) {
	const barWidth, mostWarnings = 16, 3

	run, err := s.run()
	if err != nil {
		return "", err
	}
	results := slices.DeleteFunc(slices.Clone(run.Results), func(r record.Result) bool { return r.NsPerUnit == nil })
	slices.SortStableFunc(results, func(a, b record.Result) int { return cmp.Compare(a.NsPerUnit.Value, b.NsPerUnit.Value) })

	rows := [][]string{{"Variant", "ns per " + literal(run.Unit), "95% interval", "", ""}}
	for _, r := range results {
		ns := *r.NsPerUnit
		rows = append(rows, []string{name(r.Name), nanos(ns.Value), span(ns.Low, ns.High, decimals(ns.Value, 1)),
			cmp.Or(bar("█", ns.Value/results[len(results)-1].NsPerUnit.Value, barWidth), "▏"), literal(r.Description)})
	}
	text := table("lrrll", rows...) + fmt.Sprintf("\nMeasured on PostgreSQL %s, in %d rounds. Ratios below compare times "+
		"from the same round, and have their 95%% intervals in brackets.\n", literal(run.Servers[0].Version), run.Timing.Rounds)
	if len(run.Warnings) > 0 {
		text += aside("Take care.", "This run has warnings, which `splab report` shows in full:") + ">\n"
	}
	for _, warning := range run.Warnings[:min(mostWarnings, len(run.Warnings))] {
		text += "> - " + literal(warning) + "\n"
	}
	if more := len(run.Warnings) - mostWarnings; more > 0 {
		text += fmt.Sprintf("> - And %d more.\n", more)
	}
	return text, nil
}
