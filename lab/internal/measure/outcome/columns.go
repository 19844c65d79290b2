package outcome

import (
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"splab/lab/internal/server/wire"
)

// side is the baseline, or the result that is compared with it.
type side int

const (
	baseSide side = iota
	newSide
)

// column is one that both sides have.
type column struct {
	// name is the baseline's.
	name      string
	positions [2]int
	kind      kind
	// single is set if either side's floats hold only about 7 digits.
	single bool
	// steady is nil unless the column varies by itself. It then has the hashes of the values that do not.
	steady map[uint64]bool
}

// kind says when two values are equal.
type kind int

const (
	textKind kind = iota
	// decimalKind is text, but for the zeros that end a fraction.
	decimalKind
	floatKind
	floatArrayKind
	decimalArrayKind
	jsonKind
)

// isExact reports whether equal values have the same bytes in a view. If not, only the server can tell.
func (k kind) isExact() bool { return k == textKind || k == decimalKind }

// kinds has the types that are not compared as text.
var kinds = map[uint32]kind{
	pgtype.Int2OID: decimalKind, pgtype.Int4OID: decimalKind, pgtype.Int8OID: decimalKind,
	pgtype.NumericOID: decimalKind, pgtype.Float4OID: floatKind, pgtype.Float8OID: floatKind,
	pgtype.Int2ArrayOID: decimalArrayKind, pgtype.Int4ArrayOID: decimalArrayKind,
	pgtype.Int8ArrayOID: decimalArrayKind, pgtype.NumericArrayOID: decimalArrayKind,
	pgtype.Float4ArrayOID: floatArrayKind, pgtype.Float8ArrayOID: floatArrayKind,
	pgtype.JSONOID: jsonKind, pgtype.JSONBOID: jsonKind,
}

// newColumn takes its positions in two sets of rows. A decimal is compared with a float as a float.
func newColumn(base, new *Rows, inBase, inNew int) column {
	types := []uint32{base.columns[inBase].Type, new.columns[inNew].Type}
	c := column{name: base.columns[inBase].Name, positions: [2]int{inBase, inNew}}
	c.single = slices.Contains(types, pgtype.Float4OID) || slices.Contains(types, pgtype.Float4ArrayOID)
	switch a, b := min(kinds[types[0]], kinds[types[1]]), max(kinds[types[0]], kinds[types[1]]); {
	case a == b, a == floatArrayKind && b == decimalArrayKind:
		c.kind = a
	case a == decimalKind && b == floatKind:
		c.kind = b
	}
	return c
}

// Ignore is the values of --ignore: COLUMN, TABLE.COLUMN or TABLE.*, where a table may have its schema.
type Ignore []string

// has takes an empty table for a column of an answer. It goes by neither case nor quotes.
func (ignore Ignore) has(table, column string) bool {
	return slices.ContainsFunc(ignore, func(pattern string) bool {
		pattern = "." + strings.ToLower(strings.ReplaceAll(strings.TrimSpace(pattern), `"`, ""))
		qualified := strings.ToLower(".public." + table + ".")
		return strings.HasSuffix(qualified+strings.ToLower(column), pattern) ||
			table != "" && strings.HasSuffix(qualified+"*", pattern)
	})
}

// positions gives those of the columns that are not ignored, and the names of the others.
func (ignore Ignore) positions(table string, columns []wire.Column) (kept []int, ignored []string) {
	for i, c := range columns {
		if ignore.has(table, c.Name) {
			ignored = append(ignored, qualify(table, c.Name))
		} else {
			kept = append(kept, i)
		}
	}
	return kept, ignored
}

// qualify gives a column's name as reports do.
func qualify(table, column string) string {
	if table == "" {
		return column
	}
	return table + "." + column
}
