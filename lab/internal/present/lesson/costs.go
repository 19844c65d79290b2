package lesson

import (
	"fmt"
	"slices"
	"strings"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/record"
)

// noProfile stands where a table would have been made from a profile. The
// ladder's warnings give the reason.
const noProfile = "\n*(This needs a profile, and the run has none.)*\n"

func categoryLabel(id string) (string, error) {
	for _, category := range attribute.Categories() {
		if category.ID == id {
			return category.Label, nil
		}
	}
	return "", fmt.Errorf("there is no category %q", id)
}

// cost returns a variant's cost in a category, which is zero when it had no samples.
func cost(result *record.Result, category string) record.Cost {
	for _, c := range result.Costs {
		if c.Category == category && c.NsPerUnit != nil {
			return c
		}
	}
	return record.Cost{NsPerUnit: &record.Estimate{}}
}

// costs is the table of categories by variants.
func (s *session) costs() (string, error) {
	const worthARow = 0.04 // of some variant's time

	run, err := s.run()
	if err != nil {
		return "", err
	}
	results := slices.DeleteFunc(slices.Clone(run.Results), func(r record.Result) bool { return len(r.Costs) == 0 })
	if len(results) == 0 {
		return noProfile, nil
	}
	row := func(label string, ns func(*record.Result) float64) []string {
		cells := []string{label}
		for i := range results {
			if v := ns(&results[i]); v > 0 {
				cells = append(cells, fmt.Sprintf("%.1f", v))
			} else {
				cells = append(cells, "-")
			}
		}
		return cells
	}

	rows := [][]string{{"ns per " + literal(run.Unit)}}
	for _, r := range results {
		rows[0] = append(rows[0], name(r.Name))
	}
	var minor []string
	for _, category := range attribute.Categories() {
		if slices.ContainsFunc(results, func(r record.Result) bool { return cost(&r, category.ID).Share >= worthARow }) {
			rows = append(rows, row(category.Label, func(r *record.Result) float64 { return cost(r, category.ID).NsPerUnit.Value }))
		} else {
			minor = append(minor, category.ID)
		}
	}
	rows = append(rows,
		row("the rest", func(r *record.Result) (sum float64) {
			for _, id := range minor {
				sum += cost(r, id).NsPerUnit.Value
			}
			return sum
		}),
		row("**total**", func(r *record.Result) float64 { return r.NsPerUnit.Value }))
	return table("l"+strings.Repeat("r", len(results)), rows...), nil
}

// costlier is the one of two categories in which a variant clearly spends more, or "".
func (s *session) costlier(variant, a, b string) (string, error) {
	result, err := s.result(variant)
	if err != nil {
		return "", err
	}
	switch x, y := cost(result, a).NsPerUnit, cost(result, b).NsPerUnit; {
	case x.Low > y.High:
		return a, nil
	case y.Low > x.High:
		return b, nil
	}
	return "", nil
}

// gap says in which categories a spends its extra time over b.
func (s *session) gap(a, b string) (string, error) {
	p, err := s.pair(a, b)
	if err != nil || p.verdict != record.Slower || s.measured.Profiles[a] == nil || s.measured.Profiles[b] == nil {
		return "", err
	}
	side := func(r *record.Result) attribute.Source {
		return attribute.Source{Name: r.Name, Profile: s.measured.Profiles[r.Name], NsPerUnit: r.NsPerUnit, Unit: s.measured.Run.Unit}
	}
	diff := attribute.Diff(side(p.b), side(p.a), &p.ratio)
	var parts []string
	for _, change := range diff.Categories {
		if label, err := categoryLabel(change.Name); err == nil && change.Significant && change.Delta.Value > 0 && len(parts) < 4 {
			parts = append(parts, nanos(change.Delta.Value)+" ns in "+label)
		}
	}
	sentence := fmt.Sprintf("%s costs %s ns a %s more than %s.", name(a), nanos(diff.Total.Delta.Value), literal(s.measured.Run.Unit), name(b))
	if len(parts) == 0 {
		return sentence + " The profiles have too few samples to say where.", nil
	}
	return sentence + " The largest increases: " + strings.Join(parts, ", ") + ".", nil
}

// callers is the table of who asked for a category's work.
func (s *session) callers(variant, category string) (string, error) {
	result, err := s.result(variant)
	if err != nil {
		return "", err
	}
	label, err := categoryLabel(category)
	if err != nil {
		return "", err
	}
	if len(result.Costs) == 0 {
		return noProfile, nil
	}
	rows := [][]string{{"Asked for " + label, "ns per " + literal(s.measured.Run.Unit)}}
	for _, caller := range cost(result, category).Callers {
		if caller.NsPerUnit != nil && len(rows) <= 7 {
			rows = append(rows, []string{name(string(caller.Name)), nanos(caller.NsPerUnit.Value)})
		}
	}
	if len(rows) == 1 {
		return fmt.Sprintf("\n*(The profile of %s has no sample in %s.)*\n", name(variant), label), nil
	}
	return table("lr", rows...), nil
}
