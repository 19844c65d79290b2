package outcome

import (
	"context"
	"errors"
	"slices"

	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// match is the comparison of one part.
type match struct {
	part
	// views have the columns that count.
	views pair
	// aligned has all that both sides have and that are not ignored, and varying names those that vary.
	aligned []column
	varying []string
	state   matchState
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
func (c *comparison) match(ctx context.Context, p part) (*match, error) {
	m := &match{part: p}
	inBase, inNew := p.rowsIn(c.base.First, baseSide), p.rowsIn(c.new.First, newSide)
	m.aligned, m.widths = p.align(inBase, inNew, c.Ignore, &m.omitted)
	m.views = pair{{Rows: inBase, side: baseSide}, {Rows: inNew, side: newSide}}.with(m.aligned...)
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
	if !isSame && err == nil && len(c.streams) > 0 {
		isSame, err = c.equalWithoutVarying(ctx, m)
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
	isReadOtherwise := func(c column) bool {
		return c.positions[p[0].side] != c.positions[p[1].side] || c.referenced != nil
	}
	return p[0].digest == p[1].digest && !slices.ContainsFunc(p[0].columns, isReadOtherwise)
}
