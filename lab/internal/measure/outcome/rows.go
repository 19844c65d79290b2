package outcome

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"splab/lab/internal/server/wire"
)

// Rows is a set of rows, as the server sent them in text.
type Rows struct {
	columns []wire.Column
	count   int64
	// digest does not depend on the order of the rows, and orderDigest does.
	digest, orderDigest uint64
	// first shows the first row.
	first  string
	stored extent
}

// newRows begins a set of rows, which must be finished before the spool gets another.
func (s *Spool) newRows(columns []wire.Column) *Rows {
	return &Rows{columns: columns, stored: s.begin()}
}

func (r *Rows) add(row [][]byte) {
	if r.count++; r.count == 1 {
		r.first = showRow(row)
	}
	hash := hashRow(row)
	r.digest += hash
	r.orderDigest = extend(r.orderDigest, hash)
	r.stored.write(row)
}

func (r *Rows) finish() {
	r.stored.flush()
	r.stored.pending = nil
}

// String gives a single row itself, and else a summary.
func (r *Rows) String() string {
	switch r.count {
	case 0:
		return "no rows"
	case 1:
		return r.first
	}
	return fmt.Sprintf("%d rows, digest %016x", r.count, r.digest)
}

// longestRow is the most bytes of a row that are shown.
const longestRow = 200

func showRow(row [][]byte) string {
	texts := make([]string, len(row))
	for i, value := range row {
		texts[i] = "NULL"
		if value != nil {
			texts[i] = string(value[:min(len(value), longestRow+1)])
		}
	}
	return cmp.Or(excerpt(strings.Join(texts, " | "), 0, longestRow), "(empty)")
}

// excerpt gives so many bytes of a text, and marks where it has cut.
func excerpt(text string, from, length int) string {
	part := strings.ToValidUTF8(text[from:min(len(text), from+length)], "")
	part = strings.ReplaceAll(part, string(masked), "?")
	if from > 0 {
		part = "..." + part
	}
	if from+length < len(text) {
		part += "..."
	}
	return part
}

// showApart shows two values that differ, so that the difference can be seen. A long value is shown from
// just before the first byte that differs.
func showApart(a, b []byte) (string, string) {
	const longestValue, before = 60, 20
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	from := 0
	if max(len(a), len(b)) > longestValue {
		from = max(0, same-before)
	}
	show := func(value []byte) string {
		text := excerpt(string(value), from, longestValue)
		switch {
		case value == nil:
			return "NULL"
		case bytes.Equal(value, masked):
			return "a new value"
		case strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }):
			return strconv.Quote(text)
		case text == "" || text == "NULL" || strings.Contains(text, " "):
			return "'" + text + "'"
		}
		return text
	}
	return show(a), show(b)
}
