package outcome

import (
	"context"
	"errors"
	"slices"

	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// describe says how a part differs.
func (c *comparison) describe(ctx context.Context, m *match) ([]record.Difference, error) {
	base, new := c.base.First, c.new.First
	d := m.difference(new)
	counts := [2]int64{m.views[baseSide].count, m.views[newSide].count}
	switch {
	case m.widths[baseSide] != m.widths[newSide] && min(m.widths[baseSide], m.widths[newSide]) > 0:
		d.Kind, d.Base, d.New = record.OtherColumnCount, int64(m.widths[baseSide]), int64(m.widths[newSide])
	case counts[baseSide] == counts[newSide] && m.widths[baseSide] == m.widths[newSide]:
		return c.describeValues(ctx, m.views, d)
	default:
		d.Kind, d.Base, d.New = record.OtherRowCount, counts[baseSide], counts[newSide]
		if m.table != "" {
			d.Base += base.Tables[m.table].oldCount()
			d.New += new.Tables[m.table].oldCount()
		}
		larger, example := m.views[newSide], &d.NewExample
		if d.Base > d.New {
			larger, example = m.views[baseSide], &d.BaseExample
		}
		*example = larger.first
		if min(counts[baseSide], counts[newSide]) > 0 {
			found, err := c.pairRows(ctx, m.views, nil, larger.columns)
			if err != nil && !errors.Is(err, errLost) && !wire.IsRefusal(err) {
				return nil, err
			}
			*example = ""
			if found.Unpaired != nil {
				*example = showRow(found.Unpaired)
			}
		}
	}
	return []record.Difference{d}, nil
}

// describeValues gives a difference for each column, on the pattern of d.
func (c *Comparer) describeValues(
	ctx context.Context, p pair, d record.Difference,
) ([]record.Difference, error) {
	key, rest, err := p.split()
	if err != nil {
		return nil, err
	}
	slices.SortFunc(rest, func(a, b column) int { return a.positions[baseSide] - b.positions[baseSide] })
	rest = rest[:min(len(rest), mostSent)]
	found, err := c.pairRows(ctx, p, key, rest)
	if wire.IsRefusal(err) { // It cannot read a value as its type, so their texts must do.
		for i := range rest {
			rest[i].kind = textKind
		}
		found, err = c.pairRows(ctx, p, key, rest)
	}
	if err != nil {
		return nil, err
	}
	var differences []record.Difference
	for i, column := range rest {
		if found.Differing[i] == 0 {
			continue
		}
		d.Kind, d.Column, d.Rows = record.OtherValues, column.name, found.Differing[i]
		d.BaseExample, d.NewExample = showApart(found.Examples[i][baseSide], found.Examples[i][newSide])
		if column.referenced != nil {
			d.BaseExample, d.NewExample = "another's", "one row's key"
		}
		differences = append(differences, d)
	}
	return differences, nil
}
