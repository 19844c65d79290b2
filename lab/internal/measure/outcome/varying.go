package outcome

import (
	"context"
	"errors"
	"maps"
	"slices"

	"splab/lab/internal/record"
)

// errUnrepeatable says that the baseline's rows differ from each other even without the columns that vary.
var errUnrepeatable = errors.New("the baseline does not repeat its rows")

// executions gives a view of a part in each of one side's executions so far, the first one first.
func (c *comparison) executions(ctx context.Context, m *match, of side) ([]view, error) {
	views := []view{m.views[of]}
	for _, stream := range c.streams {
		repeat, err := c.repeat(ctx, of, stream)
		if err != nil {
			return nil, err
		}
		if repeat == nil {
			return nil, errUnrepeatable
		}
		rows := m.rowsIn(repeat, of)
		if rows.count != views[0].count || !slices.Equal(rows.columns, views[0].Rows.columns) {
			return nil, errUnrepeatable
		}
		views = append(views, view{Rows: rows, side: of})
	}
	return views, nil
}

// allEqual reports whether some executions of one side have the same rows in those columns.
func (c *Comparer) allEqual(ctx context.Context, executions []view, columns ...column) (bool, error) {
	for _, later := range executions[1:] {
		if same, err := c.equal(ctx, pair{executions[0], later}.with(columns...)); !same || err != nil {
			return false, err
		}
	}
	return true, nil
}

// withoutVarying gives the columns in which all the baseline's executions are equal, some of them masked, and
// the columns that vary.
func (c *Comparer) withoutVarying(ctx context.Context, inBase []view) (kept, varying []column, _ error) {
	var unmasked []column
	changed, err := changedColumns(inBase)
	if err != nil {
		return nil, nil, err
	}
	for i, column := range inBase[0].columns {
		steady := !changed[i]
		if !steady && !column.kind.isExact() {
			if steady, err = c.allEqual(ctx, inBase, column); err != nil {
				return nil, nil, err
			}
		}
		if steady {
			unmasked, kept = append(unmasked, column), append(kept, column)
			continue
		}
		if varying = append(varying, column); !column.maskable {
			continue
		}
		column.kind = textKind
		if column.steady, err = commonTokens(column, inBase); err == nil {
			steady, err = c.allEqual(ctx, inBase, column)
		}
		if err != nil && !errors.Is(err, errManyTokens) {
			return nil, nil, err
		} else if steady {
			kept = append(kept, column)
		}
	}
	for _, columns := range [][]column{kept, unmasked} {
		if same, err := c.allEqual(ctx, inBase, columns...); same || err != nil {
			return columns, varying, err
		}
	}
	return nil, nil, errUnrepeatable
}

// changedColumns says of each of the first view's columns whether any other view has other values in it.
func changedColumns(views []view) ([]bool, error) {
	changed := make([]bool, len(views[0].columns))
	for _, later := range views[1:] {
		a, b, err := pair{views[0], later}.with(views[0].columns...).digests()
		if err != nil {
			return nil, err
		}
		for i := range changed {
			changed[i] = changed[i] || a.ofColumn[i] != b.ofColumn[i]
		}
	}
	return changed, nil
}

// withConstants follows withoutVarying. A rewrite that forgets to set a time leaves a constant where the
// baseline's values vary. So the other side is repeated too, and what it has in all its executions counts,
// unless the baseline has had that as well.
func (c *comparison) withConstants(
	ctx context.Context, m *match, inBase []view, kept, varying []column,
) ([]column, error) {
	differs, err := changedColumns([]view{m.views[baseSide].with(varying...), m.views[newSide]})
	if err != nil || !slices.Contains(differs, true) {
		return kept, err
	}
	inNew, err := c.executions(ctx, m, newSide)
	if errors.Is(err, errUnrepeatable) {
		return kept, nil
	} else if err != nil {
		return nil, err
	}
	for i, whole := range varying {
		at := slices.IndexFunc(kept, func(c column) bool { return c.positions == whole.positions })
		switch {
		case !differs[i]:
		case at >= 0:
			err = kept[at].steady.addConstants(whole, inBase, inNew)
		default:
			var isConstant bool
			if isConstant, err = c.isConstant(ctx, whole, inBase, inNew); isConstant {
				kept = append(kept, whole)
			}
		}
		if err != nil && !errors.Is(err, errManyTokens) {
			return nil, err
		}
	}
	return kept, nil
}

func (steady tokenSet) addConstants(c column, inBase, inNew []view) error {
	constants, err := commonTokens(c, inNew)
	for i := 0; i < len(inBase) && len(constants) > 0 && err == nil; i++ {
		err = inBase[i].with(c).eachHash(func(hash uint64) { delete(constants, hash) })
	}
	maps.Copy(steady, constants)
	return err
}

// isConstant is for a column that cannot be masked.
func (c *Comparer) isConstant(ctx context.Context, whole column, inBase, inNew []view) (bool, error) {
	for _, v := range inBase {
		if same, err := c.equal(ctx, pair{v, inNew[0]}.with(whole)); same || err != nil {
			return false, err
		}
	}
	return c.allEqual(ctx, inNew, whole)
}

// equalWithoutVarying takes what varies out of the match's views, and compares them again.
func (c *comparison) equalWithoutVarying(ctx context.Context, m *match) (bool, error) {
	inBase, err := c.executions(ctx, m, baseSide)
	if err != nil {
		return false, err
	}
	kept, varying, err := c.withoutVarying(ctx, inBase)
	if err == nil && varying != nil && m.views[baseSide].count == m.views[newSide].count {
		kept, err = c.withConstants(ctx, m, inBase, kept, varying)
	}
	if err != nil {
		return false, err
	}
	for _, column := range varying {
		m.varying = append(m.varying, column.name)
	}
	if table := c.base.First.Tables[m.table]; table != nil {
		kept = slices.DeleteFunc(kept, func(c column) bool {
			return c.steady == nil && slices.Contains(table.renumbered, c.name)
		})
		m.varying = append(m.varying, table.renumbered...)
	}
	for _, name := range m.varying {
		m.omitted.Omit(record.Varies, qualify(m.table, name))
	}
	m.views = m.views.with(kept...)
	return c.equal(ctx, m.views)
}
