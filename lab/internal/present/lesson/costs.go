package lesson

import (
	"fmt"
	"slices"
	"strings"

	"splab/lab/internal/analysis"
	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// noProfile stands where a table would have been made from a profile. The
// ladder's warnings give the reason.
var noProfile = remark("This needs a profile, and the run has none.")

// cost returns a variant's cost in a category, which is zero when it had no stacks.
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
	results := slices.DeleteFunc(slices.Clone(run.Results), func(r record.Result) bool {
		return len(r.Costs) == 0
	})
	if len(results) == 0 {
		return noProfile, nil
	}
	scale := scaleOf(results...)
	t := doc.Table{Columns: []doc.Column{{Title: scale.Heading(run.Unit)}}}
	for _, r := range results {
		t.Columns = append(t.Columns, doc.NumberColumn(r.Name))
	}
	addRow := func(heading doc.Cell, categories ...attribute.Category) {
		row := doc.Row{Cells: []doc.Cell{heading}}
		for _, r := range results {
			var ns float64
			for _, category := range categories {
				ns += cost(&r, category.ID).NsPerUnit.Value
			}
			row.Cells = append(row.Cells, timeCell(scale, ns))
		}
		t.Rows = append(t.Rows, row)
	}

	var minor []attribute.Category
	for _, category := range attribute.Categories() {
		isMajor := func(r record.Result) bool { return cost(&r, category.ID).Share >= worthARow }
		if slices.ContainsFunc(results, isMajor) {
			addRow(doc.Cell{Text: category.Label, Category: category.ID}, category)
		} else {
			minor = append(minor, category)
		}
	}
	addRow(doc.Cell{Text: "the rest"}, minor...)
	addRow(doc.Cell{Text: "total"}, attribute.Categories()...)
	t.Rows[len(t.Rows)-1].Strong = true
	return s.embed(t), nil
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
	const mostCategories = 4

	p, err := s.pair(a, b)
	if err != nil || p.Verdict != record.Slower {
		return "", err
	}
	run := s.measured.Run
	profiles := s.measured.Profiles
	if profiles[a] == nil || profiles[b] == nil {
		return "", nil
	}
	diff := analysis.Gap(run, run.Result(b), run.Result(a), profiles[b], profiles[a], record.View{})
	var parts []string
	for _, change := range diff.Categories {
		if change.Significant && change.Delta.Value > 0 && len(parts) < mostCategories {
			category, _ := attribute.CategoryOf(change.Name)
			parts = append(parts, number.Duration(change.Delta.Value)+" in "+category.Label)
		}
	}
	sentence := fmt.Sprintf("%s costs %s per %s more than %s.",
		name(a), number.Duration(run.Result(a).Ns()-run.Result(b).Ns()), literal(run.Unit), name(b))
	if diff.Unit.Quantity == record.CPUPerUnit {
		return sentence + " With parallel workers, that has no parts.", nil
	}
	if len(parts) == 0 {
		return sentence + " The profiles have too few stacks to say where.", nil
	}
	return sentence + " The largest increases: " + strings.Join(parts, ", ") + ".", nil
}

// callers is the table of who asked for a category's work.
func (s *session) callers(variant, id string) (string, error) {
	const mostCallers = 7

	result, err := s.result(variant)
	if err != nil {
		return "", err
	}
	category, known := attribute.CategoryOf(id)
	if !known {
		return "", fmt.Errorf("there is no category %q", id)
	}
	if len(result.Costs) == 0 {
		return noProfile, nil
	}
	scale := scaleOf(*result)
	unit := s.measured.Run.Unit
	spent := cost(result, id)
	spent.Category = id
	askers := analysis.Askers(analysis.RequestsPerUnit(result), spent)
	t := doc.Table{Columns: []doc.Column{{Title: "asked for " + category.Label}}}
	if len(askers) > 0 && askers[0].Amount != nil {
		t.Columns = append(t.Columns, doc.NumberColumn("calls/"+unit), doc.NumberColumn("bytes/"+unit))
	}
	t.Columns = append(t.Columns, doc.NumberColumn(scale.Heading(unit)))
	for i, asker := range askers {
		// A call for each unit is part of the story even if no stack caught it.
		const everyUnit = 0.5
		if (asker.Share == 0 || i >= mostCallers) && (asker.Amount == nil || asker.Calls < everyUnit) {
			continue
		}
		cells := []doc.Cell{code(asker.Name)}
		if asker.Amount != nil {
			cells = append(cells, doc.Cell{Text: number.Count(asker.Calls)},
				doc.Cell{Text: number.Bytes(asker.Bytes)})
		}
		t.Rows = append(t.Rows, doc.Row{Cells: append(cells, timeCell(scale, asker.Share*result.Ns()))})
	}
	if len(t.Rows) == 0 {
		return remark(fmt.Sprintf("The profile of %s has no stack in %s.",
			name(variant), category.Label)), nil
	}
	return s.embed(t), nil
}

// lines is the table of a variant's costliest lines of PL/pgSQL.
func (s *session) lines(variant string) (string, error) {
	const worthARow = 0.01

	result, err := s.result(variant)
	if err != nil {
		return "", err
	}
	scale := scaleOf(*result)
	unit := s.measured.Run.Unit
	t := doc.Table{Columns: []doc.Column{
		{Title: "lines of " + variant}, doc.NumberColumn("calls/" + unit),
		doc.NumberColumn(scale.Heading(unit)), {},
	}}
	for _, row := range result.InSQL[record.ByLine] {
		if row.Amount == nil || row.Share < worthARow {
			continue
		}
		text := doc.Cell{Text: "entering and leaving it"}
		if row.Line > 0 {
			text = code(row.Text)
		}
		t.Rows = append(t.Rows, doc.Row{Cells: []doc.Cell{
			{Text: row.Name}, {Text: number.Count(row.Calls)}, timeCell(scale, row.Share*result.Ns()), text,
		}})
	}
	if len(t.Rows) == 0 {
		return remark("This needs a profile with lines of PL/pgSQL, and the run has none."), nil
	}
	return s.embed(t), nil
}

// count is one of a variant's counts, per unit.
func (s *session) count(variant, name string) (string, error) {
	result, err := s.result(variant)
	if err != nil {
		return "", err
	}
	if value, known := result.CountPerUnit(record.Count(name)); known {
		return number.Count(value), nil
	}
	return "", nil
}
