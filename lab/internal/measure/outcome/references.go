package outcome

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"splab/lab/internal/server/wire"
)

// If a key varies by itself, so do the foreign keys that refer to it, and masking them would hide a row that
// has the wrong parent. So each is compared by the contents of the row that it refers to.

// reference is a foreign key of one column.
type reference struct{ Column, Table, Key string }

const foreignKeys = `
select own.attname, name, other.attname
from pg_constraint join (%s) as tables (id, name, source, temporary) on id = confrelid
  join pg_attribute own on own.attrelid = conrelid and array[own.attnum] = conkey
  join pg_attribute other on other.attrelid = confrelid and array[other.attnum] = confkey
where conrelid = %d`

func references(ctx context.Context, conn *wire.Conn, oid int64) ([]reference, error) {
	return wire.Select[reference](ctx, conn, fmt.Sprintf(foreignKeys, userTables, oid))
}

// matchReferences compares once more each table that is the same but for foreign keys that vary.
func (c *comparison) matchReferences(ctx context.Context, matches []*match) error {
	if mayDrawOtherwise(c.base.First, c.new.First) { // The parents may have been chosen at random.
		return nil
	}
	parents := map[string]match{}
	for _, m := range matches {
		if m.table != "" && m.state == same {
			parents[m.table] = *m
		}
	}
	for _, child := range matches {
		if child.table == "" || child.state == different {
			continue
		}
		followed, err := child.followed(c.base.First.Tables[child.table].references, parents)
		if err == nil && followed != nil {
			err = c.matchFollowed(ctx, child, followed)
		}
		if err != nil && !errors.Is(err, errLost) && !errors.Is(err, errUnrepeatable) {
			return err
		}
	}
	return nil
}

// followed gives a column for each foreign key whose values, or whose parent's keys, vary.
func (m *match) followed(references []reference, parents map[string]match) (columns []column, err error) {
	for _, ref := range references {
		parent, isSame := parents[ref.Table]
		own, found := columnNamed(m.aligned, ref.Column)
		varies := slices.Contains(m.varying, ref.Column) || slices.Contains(parent.varying, ref.Key)
		if !isSame || !found || !varies {
			continue
		}
		if own.referenced, err = parent.rowsByKey(ref.Key); err != nil {
			return nil, err
		} else if own.referenced != nil {
			columns = append(columns, own)
		}
	}
	return columns, nil
}

func (c *comparison) matchFollowed(ctx context.Context, child *match, followed []column) error {
	if child.varying == nil { // Its rows were identical, and may yet have keys of their own that vary.
		if _, err := c.equalWithoutVarying(ctx, child); err != nil {
			return err
		}
	}
	views := child.views.with(slices.Concat(child.views[baseSide].columns, followed)...)
	isSame, err := c.equal(ctx, views)
	if !isSame && err == nil {
		child.views, child.state = views, different
	}
	return err
}

func columnNamed(columns []column, name string) (column, bool) {
	i := slices.IndexFunc(columns, func(c column) bool { return c.name == name })
	if i < 0 {
		return column{}, false
	}
	return columns[i], true
}

// rowsByKey gives a value for column.referenced, or nil if the table lacks that key or has too many rows.
func (m *match) rowsByKey(name string) (*[2]map[uint64]uint64, error) {
	key, found := columnNamed(m.aligned, name)
	if !found || m.views[baseSide].count > mostTokens {
		return nil, nil
	}
	others := slices.DeleteFunc(slices.Clone(m.views[baseSide].columns), func(c column) bool {
		return c.name == name || !c.kind.isExact()
	})
	rows := &[2]map[uint64]uint64{{}, {}}
	for side, v := range m.views.with(append([]column{key}, others...)...) {
		err := v.each(func(row [][]byte) { rows[side][hashValue(row[0])] = hashRow(row[1:]) })
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}
