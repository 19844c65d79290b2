package outcome

import (
	"bytes"
	"errors"
)

// A column may vary in only some rows, as a serial key does in the new rows and not in the updated ones. A
// value may vary in only one part, as a jsonb that holds a time does. To leave out the whole column would
// hide too much. So each value is divided into tokens, and only those that vary are masked. A NULL never is.

// masked takes the place of a token that varies. No text from the server can have a zero byte.
var masked = []byte{0}

// tokenSet has the hashes of tokens, each with its number within its value.
type tokenSet map[uint64]bool

// separators divide the parts of JSON, arrays, ranges and composite values.
var separators = func() (is [256]bool) {
	for _, b := range []byte(`",{}[]()\`) {
		is[b] = true
	}
	return is
}()

// eachToken visits the tokens of a value, each with the separators that come before it. The last token may
// be empty.
func eachToken(value []byte, visit func(before, token []byte, hash uint64)) {
	for number := uint64(0); len(value) > 0; number++ {
		start := 0
		for start < len(value) && (separators[value[start]] || value[start] == ':' || value[start] == ' ') {
			start++
		}
		end := start
		for end < len(value) && !separators[value[end]] {
			end++
		}
		token := value[start:end]
		if len(bytes.TrimLeft(token, "-.0123456789")) == 0 {
			token = withoutTrailingZeros(token)
		}
		visit(value[:start], token, extend(number, hashValue(token)))
		value = value[end:]
	}
}

// withoutTrailingZeros takes a decimal number.
func withoutTrailingZeros(number []byte) []byte {
	if bytes.IndexByte(number, '.') < 0 {
		return number
	}
	return bytes.TrimSuffix(bytes.TrimRight(number, "0"), []byte("."))
}

// appendMasked appends a value with the tokens masked that are not in the set.
func (steady tokenSet) appendMasked(to, value []byte) []byte {
	eachToken(value, func(before, token []byte, hash uint64) {
		if len(token) > 0 && !steady[hash] {
			token = masked
		}
		to = append(append(to, before...), token...)
	})
	return to
}

// mostTokens bounds the memory for one column. A column that has more is left out whole.
const mostTokens = 4 << 20

var errManyTokens = errors.New("the column has too many values to mask")

// eachHash takes a view of one column.
func (v view) eachHash(visit func(hash uint64)) error {
	return v.each(func(row [][]byte) { eachToken(row[0], func(_, _ []byte, hash uint64) { visit(hash) }) })
}

// commonTokens gives those that a column has in all of some executions.
func commonTokens(c column, executions []view) (common tokenSet, _ error) {
	for _, v := range executions {
		found := tokenSet{}
		err := v.with(c).eachHash(func(hash uint64) {
			if len(found) < mostTokens && (common == nil || common[hash]) {
				found[hash] = true
			}
		})
		if err != nil {
			return nil, err
		} else if len(found) == mostTokens {
			return nil, errManyTokens
		}
		common = found
	}
	return common, nil
}
