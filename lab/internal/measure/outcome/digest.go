package outcome

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"
)

// extend adds one hash to the hash of a sequence. It mixes the bits well, as rows' hashes are added up.
func extend(sequence, hash uint64) uint64 {
	mixed := (sequence + 0x9e3779b97f4a7c15) ^ hash
	mixed = (mixed ^ mixed>>30) * 0xbf58476d1ce4e5b9
	mixed = (mixed ^ mixed>>27) * 0x94d049bb133111eb
	return mixed ^ mixed>>31
}

func hashValue(value []byte) uint64 {
	if value == nil {
		return 0
	}
	return xxhash.Sum64(value)
}

func hashRow(row [][]byte) (hash uint64) {
	for _, value := range row {
		hash = extend(hash, hashValue(value))
	}
	return hash
}

// view is some columns of a set of rows, as they are compared.
type view struct {
	*Rows
	columns []column
	// side says which of each column's positions is in these rows.
	side side
}

// each visits the rows, with equal numbers in the same spelling and with the values that vary masked.
func (v view) each(visit func(row [][]byte)) error {
	values, buffers := make([][]byte, len(v.columns)), make([][]byte, len(v.columns))
	return v.stored.read(len(v.Rows.columns), func(row [][]byte) {
		for i := range v.columns {
			c := &v.columns[i]
			value := row[c.positions[v.side]]
			if c.kind == decimalKind {
				value = withoutTrailingZeros(value)
			}
			if c.steady != nil && len(value) > 0 {
				buffers[i] = c.steady.appendMasked(buffers[i][:0], value)
				value = buffers[i]
			}
			if c.referenced != nil && value != nil {
				if parent, found := c.referenced[v.side][hashValue(value)]; found {
					value = binary.BigEndian.AppendUint64(slices.Clip(masked), parent)
				}
			}
			values[i] = value
		}
		visit(values)
	})
}

// with is the same rows in other columns.
func (v view) with(columns ...column) view {
	v.columns = columns
	return v
}

// digests describe a view. None but inOrder depends on the order of its rows.
type digests struct {
	// ofColumn has one for each column alone, and upTo one for each together with those before it.
	ofColumn, upTo []uint64
	// inOrder has one for each column's values as they came.
	inOrder []uint64
}

func (v view) digests() (digests, error) {
	width := len(v.columns)
	d := digests{ofColumn: make([]uint64, width), upTo: make([]uint64, width), inOrder: make([]uint64, width)}
	return d, v.each(func(row [][]byte) {
		var ofRow uint64
		for i, value := range row {
			hash := hashValue(value)
			ofRow = extend(ofRow, hash)
			d.ofColumn[i] += hash
			d.upTo[i] += ofRow
			d.inOrder[i] = extend(d.inOrder[i], hash)
		}
	})
}

// pair is two views of the same columns.
type pair [2]view

func (p pair) with(columns ...column) pair { return pair{p[0].with(columns...), p[1].with(columns...)} }

func (p pair) digests() (a, b digests, err error) {
	var both errgroup.Group
	both.Go(func() (err error) { a, err = p[0].digests(); return err })
	both.Go(func() (err error) { b, err = p[1].digests(); return err })
	err = both.Wait()
	return a, b, err
}

// split gives columns in which the two sides have the very same rows, and the others. The first can serve as
// a key by which to pair the rows. It favours exact columns, and among those the earlier ones.
func (p pair) split() (key, rest []column, _ error) {
	key = slices.Clone(p[0].columns)
	slices.SortStableFunc(key, func(a, b column) int {
		return cmp.Compare(max(a.kind, decimalKind), max(b.kind, decimalKind))
	})
	for {
		a, b, err := p.with(key...).digests()
		if err != nil {
			return nil, nil, err
		}
		var alike []column
		trusted := true // whether upTo is of the columns in alike
		for i, c := range key {
			if a.ofColumn[i] == b.ofColumn[i] && (!trusted || a.upTo[i] == b.upTo[i]) {
				alike = append(alike, c)
			} else {
				rest = append(rest, c)
				trusted = false
			}
		}
		if key = alike; trusted || len(key) < 2 {
			return key, rest, nil
		}
	}
}
