package outcome

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"splab/lab/internal/record"
)

// Rows that tie may come in any order, and splab does not know by which columns a query sorts. So two answers
// have another order only if they ask for another, and no column has its values in the same sequence.

var (
	upToOrderBy = regexp.MustCompile(`(?is)^.*\border\s+by\b`)
	// insignificant matches what may differ between two spellings of one ORDER BY.
	insignificant = regexp.MustCompile(`(?is)\basc\b|\b(limit|offset|fetch|for)\b.*|[\s"]`)
	qualifier     = regexp.MustCompile(`[a-z_]\w*\.`)
)

// orderBy gives the statement's own ORDER BY, or nothing if it has none.
func (a *Answer) orderBy() string {
	if !a.statement.Has("order", "by") {
		return ""
	}
	clause := upToOrderBy.ReplaceAllString(a.statement.Text, "")
	return " " + strings.ToLower(insignificant.ReplaceAllString(clause, ""))
}

// ordersLike reports whether two statements have the same ORDER BY. A table may have another alias in it, or
// none, unless the baseline's alias is still in use.
func (a *Answer) ordersLike(base *Answer) bool {
	clause, inBase := a.orderBy(), base.orderBy()
	isInUse := func(alias string) bool {
		return slices.Contains(qualifier.FindAllString(strings.ToLower(a.statement.Text), -1), alias)
	}
	if qualifier.MatchString(clause) && slices.ContainsFunc(qualifier.FindAllString(inBase, -1), isInUse) {
		return clause == inBase
	}
	return qualifier.ReplaceAllString(clause, "") == qualifier.ReplaceAllString(inBase, "")
}

// sequences takes two views of equal rows. It reports whether the values of all their exact columns come in
// the same sequence, and whether those of any do. A column that has only one value says nothing.
func (p pair) sequences() (all, some bool, _ error) {
	a, b, err := p.digests()
	if err != nil {
		return false, false, err
	}
	var first []uint64
	varied := make([]bool, len(p[0].columns))
	err = p[0].each(func(row [][]byte) {
		for i, value := range row {
			if len(first) == i {
				first = append(first, hashValue(value))
			}
			varied[i] = varied[i] || first[i] != hashValue(value)
		}
	})
	anyMoved, exactMoved := false, false
	for i, c := range p[0].columns {
		// The rows may be sorted by floats whose bytes differ, and whose sequence is therefore not known.
		if varied[i] && (a.ofColumn[i] != b.ofColumn[i] || a.inOrder[i] == b.inOrder[i]) {
			some = true
		} else if varied[i] {
			anyMoved, exactMoved = true, exactMoved || c.kind.isExact()
		}
	}
	some = some || !anyMoved
	return some && !exactMoved, some, err
}

// compareOrder follows the finding that a part has the same rows on both sides.
func (c *comparison) compareOrder(m *match) error {
	base, new := m.answerIn(c.base.First, baseSide), m.answerIn(c.new.First, newSide)
	if base == nil || new == nil || base.count < 2 {
		return nil
	}
	if base.orderBy() != "" && new.orderBy() == "" {
		c.agreement.OnlyOrdered = c.base.Key.String()
	} else if base.orderBy() == "" && new.orderBy() != "" {
		c.agreement.OnlyOrdered = c.new.Key.String()
	}
	if base.orderDigest == new.orderDigest {
		return nil
	}
	all, some, err := m.views.sequences()
	if errors.Is(err, errLost) { // The rows are identical, so only their order can have changed that digest.
		all, some, err = false, true, nil
	}
	c.agreement.OtherOrder = c.agreement.OtherOrder || !all
	if !some && base.orderBy() != "" && !new.ordersLike(base) {
		d := m.difference(c.new.First)
		d.Kind = record.OtherOrder
		c.agreement.Differences = append(c.agreement.Differences, d)
	}
	return err
}
