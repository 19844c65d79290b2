package record

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"
)

// mostKept bounds the rows that an Answer holds. Longer answers are compared by
// their digests.
const mostKept = 100_000

// Answer is the last set of rows that a variant returned, in no order.
type Answer struct {
	// Changed counts the rows that were inserted, updated or deleted on the way.
	// Differs does not look at it.
	Changed int64

	count  int
	rows   [][]value // sorted; nil when count is over mostKept
	digest uint64
}

type valueKind int

const (
	null valueKind = iota
	exactNumber
	roundedNumber // a float, or a numeric with a fraction
	text
)

type value struct {
	kind   valueKind
	text   string
	number float64
	single bool // a float4, which holds only about 7 digits
}

func readValue(raw []byte, oid uint32) value {
	if raw == nil {
		return value{text: "NULL"}
	}
	v := value{kind: text, text: string(raw), single: oid == pgtype.Float4OID}
	numeric := []uint32{
		pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID,
	}
	if !slices.Contains(numeric, oid) {
		return v
	}
	number, err := strconv.ParseFloat(v.text, 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return v
	}
	v.kind = exactNumber
	v.number = number
	if oid == pgtype.Float4OID || oid == pgtype.Float8OID || number != math.Trunc(number) {
		v.kind = roundedNumber
	}
	return v
}

func (v value) isNumber() bool { return v.kind == exactNumber || v.kind == roundedNumber }

// order sorts values so that those which are equal, or nearly, fall together.
func order(a, b value) int {
	if a.isNumber() && b.isNumber() {
		if a.kind == exactNumber && b.kind == exactNumber && a.number == b.number && a.text != b.text {
			x, _ := new(big.Rat).SetString(a.text)
			y, _ := new(big.Rat).SetString(b.text)
			if x != nil && y != nil {
				return x.Cmp(y)
			}
		}
		return cmp.Compare(a.number, b.number)
	}
	return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.text, b.text))
}

func (v value) equal(w value, tolerance float64) bool {
	if v.isNumber() && w.isNumber() && (v.kind == roundedNumber || w.kind == roundedNumber) {
		if v.single || w.single {
			tolerance = max(tolerance, 1e-6)
		}
		return math.Abs(v.number-w.number) <= tolerance*max(math.Abs(v.number), math.Abs(w.number))
	}
	return order(v, w) == 0 || v.kind != null && w.kind != null && v.text == w.text
}

// Add takes one row, as text with nil for NULL, and the OIDs of its columns' types.
func (a *Answer) Add(raw [][]byte, types []uint32) {
	row := make([]value, len(raw))
	hash := fnv.New64a()
	for i := range raw {
		row[i] = readValue(raw[i], types[i])
		spelling := row[i].text
		if row[i].kind == roundedNumber && row[i].number != math.Trunc(row[i].number) {
			spelling = strconv.FormatFloat(row[i].number, 'g', 6, 64)
		}
		_, _ = fmt.Fprintf(hash, "%t%d:%s", raw[i] == nil, len(spelling), spelling)
	}
	// FNV is nearly linear, so it is stirred before rows are added up.
	stirred := hash.Sum64()
	stirred = (stirred ^ stirred>>31) * 0x9e3779b97f4a7c15
	a.digest += stirred ^ stirred>>29
	a.count++
	if a.count <= mostKept {
		a.rows = append(a.rows, row)
	} else {
		a.rows = nil
	}
}

// Sort must follow the last Add.
func (a *Answer) Sort() {
	slices.SortFunc(a.rows, func(x, y []value) int { return slices.CompareFunc(x, y, order) })
}

// Differs says how b differs from a, as the two things to show. Both are empty
// when the answers are equal, with floats within that relative tolerance.
func (a *Answer) Differs(b *Answer, tolerance float64) (inA, inB string) {
	if a.count != b.count || a.count > mostKept && a.digest != b.digest {
		return a.String(), b.String()
	}
	for i := range a.rows {
		if slices.EqualFunc(a.rows[i], b.rows[i], func(v, w value) bool { return v.equal(w, tolerance) }) {
			continue
		}
		if a.count == 1 {
			return showRow(a.rows[i]), showRow(b.rows[i])
		}
		place := fmt.Sprintf(" (row %d of %d, sorted)", i+1, a.count)
		return showRow(a.rows[i]) + place, showRow(b.rows[i]) + place
	}
	return "", ""
}

// String gives a single row itself, and else a summary.
func (a *Answer) String() string {
	switch a.count {
	case 0:
		return "no rows"
	case 1:
		return showRow(a.rows[0])
	}
	return fmt.Sprintf("%d rows, digest %016x", a.count, a.digest)
}

func showRow(row []value) string {
	texts := make([]string, len(row))
	for i, v := range row {
		texts[i] = v.text
	}
	shown := strings.Join(texts, " | ")
	if len(shown) > 200 {
		return strings.ToValidUTF8(shown[:200], "") + "..."
	}
	return cmp.Or(shown, "(empty)")
}
