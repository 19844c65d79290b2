package record

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"hash/fnv"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/jackc/pgx/v5/pgtype"
)

const (
	// An Answer holds at most so many rows and bytes. Larger answers are compared by their digests.
	mostKeptRows  = 100_000
	mostKeptBytes = 128 << 20
	// longestText is the longest that is kept whole. A longer text is kept as a beginning and a digest.
	longestText = 80
	// longestShown is how much of each value in the first row is kept, to show to the user.
	longestShown = 16 << 10
)

// Answer is the last set of rows that a variant returned, in no order.
type Answer struct {
	count  int
	bytes  int       // that the rows take in memory, or would take
	rows   [][]value // sorted; nil when they are too many or too large
	digest uint64
	// first is the row that came first, with more of each long text. It is only for showing.
	first []value
}

type valueKind uint8

const (
	null valueKind = iota
	exactNumber
	roundedNumber // a float, or a numeric with a fraction
	text
)

type value struct {
	text   string // shortened, unless the value is an exact number
	number float64
	coarse float64 // number, as rough spells it
	kind   valueKind
	single bool // a float4, which holds only about 7 digits
}

// shortened gives equal results only for equal texts. The result for a long text is longer than
// longestText, so it cannot be that of a short one.
func shortened(raw []byte) string {
	const beginning, digestBytes = longestText - 32, 16
	if len(raw) <= longestText {
		return string(raw)
	}
	sum := sha256.Sum256(raw)
	return fmt.Sprintf("%s...#%x", raw[:beginning], sum[:digestBytes])
}

// asText is what the value would be if it had come in a column of text.
func (v value) asText() string {
	if v.kind == exactNumber {
		return shortened([]byte(v.text))
	}
	return v.text
}

func readValue(raw []byte, oid uint32) value {
	if raw == nil {
		return value{text: "NULL"}
	}
	v := value{kind: text, text: shortened(raw), single: oid == pgtype.Float4OID}
	numeric := []uint32{
		pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID,
	}
	if !slices.Contains(numeric, oid) {
		return v
	}
	number, err := strconv.ParseFloat(string(raw), 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return v
	}
	v.kind = exactNumber
	v.number = number
	if oid == pgtype.Float4OID || oid == pgtype.Float8OID || number != math.Trunc(number) {
		v.kind = roundedNumber
	} else if len(raw) > longestText {
		v.text = string(raw)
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
	return order(v, w) == 0 || v.kind != null && w.kind != null && v.asText() == w.asText()
}

// rough spells a value so that nearly all that are equal within a tolerance spell alike.
func (v value) rough() string {
	const (
		digits      = 6
		nearlyWhole = 1e-9
		// exactBelow is where a float's rounding errors reach its units.
		exactBelow = 1e12
	)
	whole := math.Round(v.number)
	switch {
	case !v.isNumber():
		return v.text
	case v.kind == exactNumber && whole != 0:
		integer, _, _ := strings.Cut(v.text, ".")
		return shortened([]byte(integer))
	case math.Abs(v.number-whole) <= nearlyWhole*math.Abs(whole) && math.Abs(whole) < exactBelow:
		return strconv.FormatInt(int64(whole), 10)
	}
	return strconv.FormatFloat(v.number, 'g', digits, 64)
}

// Add takes one row, as text with nil for NULL, and the OIDs of its columns' types.
func (a *Answer) Add(raw [][]byte, types []uint32) {
	row := make([]value, len(raw))
	hash := fnv.New64a()
	for i := range raw {
		row[i] = readValue(raw[i], types[i])
		a.bytes += int(unsafe.Sizeof(row[i])) + len(row[i].text)
		spelling := row[i].rough()
		if row[i].isNumber() {
			row[i].coarse, _ = strconv.ParseFloat(spelling, 64)
		}
		_, _ = fmt.Fprintf(hash, "%t%d:%s", raw[i] == nil, len(spelling), spelling)
	}
	// FNV is nearly linear, so it is stirred before rows are added up.
	stirred := hash.Sum64()
	stirred = (stirred ^ stirred>>31) * 0x9e3779b97f4a7c15
	a.digest += stirred ^ stirred>>29
	if a.count++; a.count == 1 {
		a.first = slices.Clone(row)
		for i := range raw {
			if raw[i] != nil {
				a.first[i].text = string(raw[i][:min(len(raw[i]), longestShown)])
			}
		}
	}
	if a.keepsRows() {
		a.rows = append(a.rows, row)
	} else {
		a.rows = nil
	}
}

func (a *Answer) keepsRows() bool { return a.count <= mostKeptRows && a.bytes <= mostKeptBytes }

// Sort must follow the last Add. A rounding error in one column must not outweigh the
// next column, so the last digits count last.
func (a *Answer) Sort() {
	roughly := func(v, w value) int {
		if v.isNumber() && w.isNumber() {
			return cmp.Compare(v.coarse, w.coarse)
		}
		return order(v, w)
	}
	slices.SortFunc(a.rows, func(x, y []value) int {
		if by := slices.CompareFunc(x, y, roughly); by != 0 {
			return by
		}
		return slices.CompareFunc(x, y, order)
	})
}

// Differs says how b differs from a, as the two things to show. Both are empty
// when the answers are equal, with floats within that relative tolerance.
func (a *Answer) Differs(b *Answer, tolerance float64) (inA, inB string) {
	byDigest := !a.keepsRows() || !b.keepsRows()
	if a.count != b.count || byDigest && a.digest != b.digest {
		return a.String(), b.String()
	}
	if byDigest {
		return "", ""
	}
	equal := func(v, w value) bool { return v.equal(w, tolerance) }
	// Rows that are equal within the tolerance may still sort apart, so each of a's
	// takes the first of b's that is left and fits.
	left := slices.Clone(b.rows)
	for i, row := range a.rows {
		const farthest = 1000
		near := left[:min(len(left), farthest)]
		j := slices.IndexFunc(near, func(other []value) bool { return slices.EqualFunc(row, other, equal) })
		if j < 0 {
			if a.count == 1 && !slices.EqualFunc(a.first, b.first, equal) {
				return showApart(a.first, b.first, equal)
			}
			inA, inB = showApart(row, left[0], equal)
			if a.count == 1 {
				return inA, inB
			}
			place := fmt.Sprintf(" (row %d of %d, sorted)", i+1, a.count)
			return inA + place, inB + place
		}
		copy(left[1:j+1], left[:j])
		left = left[1:]
	}
	return "", ""
}

// showApart shows two rows that differ so that the difference can be seen.
func showApart(a, b []value, equal func(v, w value) bool) (inA, inB string) {
	if showRow(a) != showRow(b) {
		return showRow(a), showRow(b)
	}
	if len(a) != len(b) {
		return fmt.Sprintf("%d columns", len(a)), fmt.Sprintf("%d columns", len(b))
	}
	column := 0
	for equal(a[column], b[column]) {
		column++
	}
	same := 0
	for x, y := a[column].text, b[column].text; same < min(len(x), len(y)) && x[same] == y[same]; {
		same++
	}
	show := func(v value) string {
		const context = 20
		if v.kind == null {
			return fmt.Sprintf("a null in column %d", column+1)
		}
		part := v.text[max(0, same-context):min(len(v.text), same+context)]
		if part != v.text {
			part = "..." + strings.ToValidUTF8(part, "") + "..."
		}
		return fmt.Sprintf("the text %q in column %d", part, column+1)
	}
	return show(a[column]), show(b[column])
}

// String gives a single row itself, and else a summary.
func (a *Answer) String() string {
	switch a.count {
	case 0:
		return "no rows"
	case 1:
		return showRow(a.first)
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
		shown = shown[:200] + "..."
	}
	return cmp.Or(strings.ToValidUTF8(shown, ""), "(empty)")
}
