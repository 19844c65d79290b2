package outcome

import (
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgtype"
)

// side is the baseline, or the result that is compared with it.
type side int

const (
	baseSide side = iota
	newSide
)

// column describes a column that both sides have.
type column struct {
	// name is the baseline's, or the column's number if it has none.
	name      string
	positions [2]int
	kind      kind
	// single is set if either side's floats hold only about 7 digits.
	single bool
	// maskable is set if both sides spell equal values alike, but for the scale of numbers.
	maskable bool
	// steady is nil unless the column varies by itself. It then has the tokens that do not.
	steady tokenSet
	// referenced is nil unless the column refers to keys that vary. For each side, it then has the hash of
	// the row that each key stands for, by the key's hash.
	referenced *[2]map[uint64]uint64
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
	c.maskable = c.kind.isExact() || c.kind == decimalArrayKind ||
		types[0] == pgtype.JSONBOID && types[1] == pgtype.JSONBOID
	if c.name == unnamed {
		c.name = strconv.Itoa(inBase + 1)
	}
	return c
}

// qualify gives a column's name as reports do.
func qualify(table, column string) string {
	if _, err := strconv.Atoi(column); table == "" && err == nil {
		return "column " + column
	} else if table == "" {
		return column
	}
	return table + "." + column
}
