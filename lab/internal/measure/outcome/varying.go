package outcome

import (
	"context"
	"errors"
	"slices"
)

// A column may vary in only some rows, as a serial key does in the new rows and not in the updated ones. To
// leave out the whole column would hide an update of the wrong row. So only those values are masked that
// the baseline's executions do not all have. A NULL is never masked.

// mostSteady bounds the memory for one column's values. A column that has more is left out whole.
const mostSteady = 4 << 20

// errUnrepeatable says that the baseline's rows differ from each other even without the columns that vary.
var errUnrepeatable = errors.New("the baseline does not repeat its rows")

// withoutVarying takes the baseline's first rows and its later ones. It gives the columns in which all of
// them are equal, some of them masked, and the names of the columns that vary.
func (c *Comparer) withoutVarying(
	ctx context.Context, first view, repeats []*Rows,
) (columns []column, varying []string, _ error) {
	var unmasked, kept []column
	repeatsIn := func(columns ...column) (bool, error) {
		for _, rows := range repeats {
			again := view{Rows: rows, side: baseSide}
			if same, err := c.equal(ctx, pair{first, again}.with(columns...)); !same || err != nil {
				return false, err
			}
		}
		return true, nil
	}
	changed, err := changedColumns(first, repeats)
	if err != nil {
		return nil, nil, err
	}
	for i, column := range first.columns {
		steady := !changed[i]
		if !steady && !column.kind.isExact() {
			if steady, err = repeatsIn(column); err != nil {
				return nil, nil, err
			}
		}
		if steady {
			unmasked, kept = append(unmasked, column), append(kept, column)
			continue
		}
		varying = append(varying, column.name)
		if column.steady, err = steadyValues(first.with(column), repeats); column.steady != nil &&
			err == nil {
			steady, err = repeatsIn(column)
		}
		if err != nil {
			return nil, nil, err
		}
		if steady {
			kept = append(kept, column)
		}
	}
	for _, columns := range [][]column{kept, unmasked} {
		if same, err := repeatsIn(columns...); same || err != nil {
			return columns, varying, err
		}
	}
	return nil, nil, errUnrepeatable
}

// changedColumns says of each column whether any repeat has other values in it.
func changedColumns(first view, repeats []*Rows) ([]bool, error) {
	changed := make([]bool, len(first.columns))
	for _, rows := range repeats {
		if rows.count != first.count || !slices.Equal(rows.columns, first.Rows.columns) {
			return nil, errUnrepeatable
		}
		a, b, err := pair{first, {Rows: rows, side: baseSide}}.with(first.columns...).digests()
		if err != nil {
			return nil, err
		}
		for i := range changed {
			changed[i] = changed[i] || a.ofColumn[i] != b.ofColumn[i]
		}
	}
	return changed, nil
}

// steadyValues takes a view of one column, and gives the hashes of the values that all repeats have too. It
// gives nil for a column that cannot be masked.
func steadyValues(first view, repeats []*Rows) (map[uint64]bool, error) {
	if !first.columns[0].kind.isExact() {
		return nil, nil
	}
	var steady map[uint64]bool
	for _, rows := range append([]*Rows{first.Rows}, repeats...) {
		found := map[uint64]bool{}
		err := view{Rows: rows, columns: first.columns, side: baseSide}.each(func(row [][]byte) {
			if hash := hashValue(row[0]); len(found) < mostSteady && (steady == nil || steady[hash]) {
				found[hash] = true
			}
		})
		if err != nil || len(found) == mostSteady {
			return nil, err
		}
		steady = found
	}
	return steady, nil
}
