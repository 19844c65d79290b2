// Package textfile reads text as editors and shells save it: UTF-8 with or without
// a byte order mark, and UTF-16 with one. It guesses no other encoding, as a wrong
// guess would change what a string literal means.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrNUL names the causes of a NUL byte where text should be.
var ErrNUL = errors.New("a NUL byte, so this is not a text file, or is UTF-16 without a byte order mark; " +
	"save text as UTF-8")

// NewReader gives r's text as UTF-8 without a byte order mark. Without such a mark,
// bytes pass through unchanged, valid or not.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadFile is Decode for a file, which may be a pipe or a device. It refuses one
// of more than limit bytes, and keeps only one copy of a large one in memory.
func ReadFile(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close() //nolint:errcheck // it is only read
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	if info.Size() > int64(limit) {
		return "", tooLarge(limit)
	}
	return read(file, int(info.Size()), limit)
}

func tooLarge(limit int) error {
	return fmt.Errorf("the file is larger than the limit of %d MiB", limit>>20)
}

// Decode gives a whole file as UTF-8 with LF line ends.
func Decode(data []byte) (string, error) {
	return read(bytes.NewReader(data), len(data), math.MaxInt)
}

// read expects about size bytes. It stops at a NUL, which shows that they are not text.
func read(r io.Reader, size, limit int) (string, error) {
	var text strings.Builder
	text.Grow(size)
	chunk := make([]byte, 64<<10)
	r = NewReader(r)
	for {
		n, err := r.Read(chunk)
		if text.Len()+n > limit {
			return "", tooLarge(limit)
		}
		text.Write(chunk[:n])
		if errors.Is(err, io.EOF) || bytes.IndexByte(chunk[:n], 0) >= 0 {
			return normalize(text.String())
		}
		if err != nil {
			return "", err
		}
	}
}

func normalize(text string) (string, error) {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	number := 0
	for line := range strings.Lines(text) {
		number++
		if strings.ContainsRune(line, 0) {
			return "", fmt.Errorf("line %d holds %w", number, ErrNUL)
		}
		if !utf8.ValidString(line) {
			return "", fmt.Errorf("line %d is neither UTF-8 nor UTF-16; save the file as UTF-8, "+
				"for example with: iconv -f windows-1252 -t utf-8", number)
		}
	}
	return text, nil
}
