package outcome

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"

	"splab/lab/internal/server/wire"
)

// The server takes out the rows that both sides have. It numbers the others within each key, in the order of
// their values, and pairs those that have the same key and number. The key is a hash of the columns that
// agree, so only the other columns are sent. Values are sent as bytea, which suits any type and encoding.

// pairing is what the server found in two sets of rows.
type pairing struct {
	// Differing has the number of pairs that differ in each column.
	Differing []int64
	// Examples has the two sides' values in one such pair, for each column.
	Examples [][2][]byte
	// Unpaired is a row of the side that has more.
	Unpaired [][]byte
}

func (p pairing) differs() bool {
	return slices.ContainsFunc(p.Differing, func(rows int64) bool { return rows > 0 })
}

// sqlTypes are those as which the server compares the kinds that are not exact.
var sqlTypes = map[kind]string{
	floatKind: "float8", floatArrayKind: "float8[]", decimalArrayKind: "numeric[]", jsonKind: "jsonb",
}

// typed gives the SQL for a column's value, from the SQL for its bytes.
func (c column) typed(bytes string) string {
	if c.kind.isExact() {
		return bytes
	}
	return fmt.Sprintf("convert_from(%s, 'UTF8')::%s", bytes, sqlTypes[c.kind])
}

// equal gives the SQL that tests two typed values.
func (c column) equal(a, b string, tolerance float64) string {
	if c.single {
		tolerance = max(tolerance, 1e-6)
	}
	// The quotient is NaN, and so above any tolerance, if either is infinite.
	floats := func(a, b string) string {
		return fmt.Sprintf(`case when %[1]s is not distinct from %[2]s then true
			when sign(%[1]s) <> sign(%[2]s) then false
			else coalesce(abs(%[1]s - %[2]s) / greatest(abs(%[1]s), abs(%[2]s)) <= %[3]g, false) end`,
			a, b, tolerance)
	}
	switch c.kind {
	case floatKind:
		return floats(a, b)
	case floatArrayKind:
		return fmt.Sprintf(`(%[1]s is not distinct from %[2]s or coalesce(
			array_dims(%[1]s) = array_dims(%[2]s) and
			(select bool_and(%[3]s) from unnest(%[1]s, %[2]s) as elements (x, y)), false))`,
			a, b, floats("x", "y"))
	}
	return a + " is not distinct from " + b
}

// pairingQuery takes the columns that have been sent.
func pairingQuery(columns []column, tolerance float64) string {
	var sent, typed, coarse, fine, differing, examples, unpaired []string
	for i, c := range columns {
		bytes, value := fmt.Sprint("bytes", i), fmt.Sprint("value", i)
		sent = append(sent, bytes)
		typed = append(typed, c.typed(bytes)+" as "+value)
		// A rounding error in one float must not outweigh the next column, so the last digits count last.
		if c.kind == floatKind {
			coarse = append(coarse, "round(asinh("+value+") * 1e5 + 0.37)")
			fine = append(fine, value)
		} else {
			coarse = append(coarse, value)
		}
		differs := " filter (where a.n = b.n and not (" + c.equal("a."+value, "b."+value, tolerance) + "))"
		differing = append(differing, "count(*)"+differs)
		examples = append(examples, fmt.Sprintf("(select json_agg(encode(example, 'base64')) from "+
			"unnest(min(array[a.%[1]s, b.%[1]s])%[2]s) as example)", bytes, differs))
		unpaired = append(unpaired, fmt.Sprintf("coalesce(a.%[1]s, b.%[1]s)", bytes))
	}
	list := func(items ...[]string) string { return strings.Join(slices.Concat(items...), ", ") }
	return fmt.Sprintf(`
with unmatched as (
  select key, sum(sign) as excess, %[1]s, %[2]s from sent group by key, %[1]s having sum(sign) <> 0),
numbered as (
  select *, row_number() over (partition by key, excess > 0 order by %[3]s) as n
  from (select *, generate_series(1, abs(excess)) from unmatched) as repeated)
select array[%[4]s], array[%[5]s],
  (select json_agg(encode(example, 'base64'))
   from unnest(min(array[%[6]s]) filter (where a.n is null or b.n is null)) as example)
from (select * from numbered where excess < 0) as a
  full join (select * from numbered where excess > 0) as b using (key, n)`,
		list(sent), list(typed), list(coarse, fine), list(differing), list(examples), list(unpaired))
}

// mostSent is how many columns the server is sure to take in that query.
const mostSent = 500

// pairRows has the server compare the rest of the columns, in rows that agree in the key.
func (c *Comparer) pairRows(ctx context.Context, p pair, key, rest []column) (none pairing, _ error) {
	conn, err := c.scratch(ctx)
	if err != nil || len(rest) == 0 {
		return none, err
	}
	create := "drop table if exists sent; create temp table sent (sign int2, key int8"
	for i := range rest {
		create += fmt.Sprintf(", bytes%d bytea", i)
	}
	if err := conn.Exec(ctx, create+")"); err != nil {
		return none, err
	}
	if err := send(ctx, conn, p.with(slices.Concat(key, rest)...), len(key)); err != nil {
		return none, err
	}
	return wire.SelectOne[pairing](ctx, conn, pairingQuery(rest, c.Tolerance))
}

// buckets is the number of parts into which rows are divided by their hashes. A part whose rows are the same
// on both sides is not sent, so that a few differences among many rows cost little.
const buckets = 1 << 16

// send takes a pair whose first columns are the key.
func send(ctx context.Context, conn *wire.Conn, p pair, keyWidth int) error {
	signs := [2]int64{-1, 1}
	excess := make([]int64, buckets)
	for i, v := range p {
		if err := v.each(func(row [][]byte) {
			hash := hashRow(row)
			excess[hash%buckets] += signs[i] * int64(hash)
		}); err != nil {
			return err
		}
	}
	return copyIn(ctx, conn, "copy sent from stdin (format binary)", func(to io.Writer) (err error) {
		out := bufio.NewWriterSize(to, bufferSize)
		_, _ = out.WriteString("PGCOPY\n\xff\r\n\x00" +
			"\x00\x00\x00\x00\x00\x00\x00\x00") // Flush has any error.
		for i := 0; i < len(p) && err == nil; i++ {
			err = p[i].each(func(row [][]byte) {
				if excess[hashRow(row)%buckets] != 0 {
					_, _ = out.Write(appendTuple(out.AvailableBuffer(), signs[i], row[:keyWidth],
						row[keyWidth:]))
				}
			})
		}
		return cmp.Or(err, out.Flush())
	})
}

// appendTuple encodes a row of the table sent, in the binary format of COPY.
func appendTuple(tuple []byte, sign int64, key, values [][]byte) []byte {
	const nullLength = 1<<32 - 1
	order := binary.BigEndian
	tuple = order.AppendUint16(tuple, uint16(2+len(values)))
	tuple = order.AppendUint16(order.AppendUint32(tuple, 2), uint16(sign))
	tuple = order.AppendUint64(order.AppendUint32(tuple, 8), hashRow(key))
	for _, value := range values {
		if value == nil {
			tuple = order.AppendUint32(tuple, nullLength)
		} else {
			tuple = append(order.AppendUint32(tuple, uint32(len(value))), value...)
		}
	}
	return tuple
}

// copyIn runs a COPY ... FROM STDIN on what write gives.
func copyIn(ctx context.Context, conn *wire.Conn, sql string, write func(io.Writer) error) error {
	in, out := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		out.CloseWithError(write(out))
	}()
	err := conn.Copy(ctx, sql, in)
	in.CloseWithError(err)
	<-written
	return err
}
