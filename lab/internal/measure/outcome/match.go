package outcome

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// match is the comparison of one part.
type match struct {
	part
	// views have the columns that count.
	views pair
	state matchState
	// omitted has what was left out of this part.
	omitted record.Agreement
	// widths has the number of each side's columns that are not ignored.
	widths [2]int
}

type matchState int

const (
	same matchState = iota
	different
	// ignored is for a part that has no column to compare, by the user's choice or because it returns none.
	ignored
	// unknown is for a part that could not be compared. The match's omissions say why.
	unknown
)

// match compares a part, without what varies between the baseline's outcome and its repeats.
func (c *Comparer) match(
	ctx context.Context, p part, base, new *Outcome, repeats []*Outcome,
) (*match, error) {
	m := &match{part: p}
	inBase, inNew := p.rowsIn(base, baseSide), p.rowsIn(new, newSide)
	var columns []column
	columns, m.widths = p.align(inBase, inNew, c.Ignore, &m.omitted)
	m.views = pair{{Rows: inBase, side: baseSide}, {Rows: inNew, side: newSide}}.with(columns...)
	switch {
	case m.widths == [2]int{} &&
		(inBase.count == inNew.count || inBase.columns == nil || inNew.columns == nil),
		min(m.widths[baseSide], m.widths[newSide]) == 0 && inBase.count+inNew.count == 0:
		m.state = ignored
		return m, nil
	case m.widths[baseSide] != m.widths[newSide]:
		m.state = different
		return m, nil
	}
	isSame, err := c.equal(ctx, m.views)
	if !isSame && err == nil && len(repeats) > 0 {
		isSame, err = c.equalWithoutVarying(ctx, m, base, repeats)
	}
	switch {
	case errors.Is(err, errUnrepeatable):
		m.giveUp(record.Unrepeatable)
	case errors.Is(err, errLost) && inBase.count != inNew.count:
		m.state = different
	case errors.Is(err, errLost):
		m.giveUp(record.TooLarge)
	case wire.IsRefusal(err):
		m.giveUp(record.Unreadable)
	case err != nil:
		return nil, err
	case !isSame:
		m.state = different
	case len(m.views[baseSide].columns) == 0:
		m.state = unknown
	}
	return m, nil
}

func (m *match) giveUp(reason record.OmissionReason) {
	m.state = unknown
	m.omitted.Omit(reason, m.name())
}

// equalWithoutVarying also takes those columns out of the match's views.
func (c *Comparer) equalWithoutVarying(
	ctx context.Context, m *match, base *Outcome, repeats []*Outcome,
) (bool, error) {
	var later []*Rows
	for _, repeat := range repeats {
		later = append(later, m.rowsIn(repeat, baseSide))
	}
	columns, varying, err := c.withoutVarying(ctx, m.views[baseSide], later)
	if err != nil {
		return false, err
	}
	if table := base.Tables[m.table]; table != nil {
		columns = slices.DeleteFunc(columns, func(c column) bool {
			return c.steady == nil && slices.Contains(table.renumbered, c.name)
		})
		varying = append(varying, table.renumbered...)
	}
	for _, name := range varying {
		m.omitted.Omit(record.Varies, qualify(m.table, name))
	}
	m.views = m.views.with(columns...)
	return c.equal(ctx, m.views)
}

// equal asks the server only if nothing but columns that are not exact can differ.
func (c *Comparer) equal(ctx context.Context, p pair) (bool, error) {
	switch {
	case p[0].count != p[1].count:
		return false, nil
	case p.isIdentical():
		return true, nil
	}
	key, rest, err := p.split()
	if err != nil || len(rest) == 0 ||
		slices.ContainsFunc(rest, func(c column) bool { return c.kind.isExact() }) {
		return len(rest) == 0 && err == nil, err
	}
	found, err := c.pairRows(ctx, p, key, rest)
	return !found.differs(), err
}

// isIdentical reports whether two sides sent the very same rows. It need not read them again.
func (p pair) isIdentical() bool {
	isMoved := func(c column) bool { return c.positions[p[0].side] != c.positions[p[1].side] }
	return p[0].digest == p[1].digest && !slices.ContainsFunc(p[0].columns, isMoved)
}

// describe says how a part differs.
func (c *Comparer) describe(ctx context.Context, m *match, base, new *Outcome) ([]record.Difference, error) {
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
	found, err := c.pairRows(ctx, p, key, rest)
	if err != nil {
		return nil, err
	}
	var differences []record.Difference
	for i, column := range rest {
		if found.Differing[i] == 0 {
			continue
		}
		d.Kind, d.Column, d.Rows = record.OtherValues, column.name, found.Differing[i]
		if d.Column == unnamed {
			d.Column = fmt.Sprint(column.positions[baseSide] + 1)
		}
		d.BaseExample, d.NewExample = showApart(found.Examples[i][baseSide], found.Examples[i][newSide])
		differences = append(differences, d)
	}
	return differences, nil
}
