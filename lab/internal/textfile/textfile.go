// Package textfile reads text as editors and shells save it: UTF-8 with or
// without a byte order mark, and UTF-16 of either byte order.
package textfile

import (
	"bufio"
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

const sniffLength = 256

// NewReader gives r's text as UTF-8 without a byte order mark. Bytes that are
// not UTF-16 pass through unchanged, valid or not.
func NewReader(r io.Reader) io.Reader {
	buffered := bufio.NewReader(r)
	head, _ := buffered.Peek(sniffLength) // a read error comes again on the next read
	if bytes.HasPrefix(head, []byte("\xef\xbb\xbf")) {
		_, _ = buffered.Discard(3)
		return buffered
	}
	if order, ok := utf16Order(head); ok {
		return transform.NewReader(buffered, unicode.UTF16(order, unicode.UseBOM).NewDecoder())
	}
	return buffered
}

// utf16Order recognises UTF-16 by its mark, or else by the zero high bytes of
// text that is mostly ASCII.
func utf16Order(head []byte) (unicode.Endianness, bool) {
	switch {
	case bytes.HasPrefix(head, []byte{0xff, 0xfe}):
		return unicode.LittleEndian, true
	case bytes.HasPrefix(head, []byte{0xfe, 0xff}):
		return unicode.BigEndian, true
	}
	var little, big int
	for i := 0; i+1 < len(head); i += 2 {
		switch {
		case head[i] != 0 && head[i+1] == 0:
			little++
		case head[i] == 0 && head[i+1] != 0:
			big++
		}
	}
	most := len(head) / 2 * 3 / 4
	if little > most {
		return unicode.LittleEndian, true
	}
	return unicode.BigEndian, big > most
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

// Decode gives a whole file as UTF-8 with LF line ends. It refuses other
// encodings, as guessing one would change what a string literal means.
func Decode(data []byte) (string, error) {
	return read(bytes.NewReader(data), len(data), math.MaxInt)
}

// read expects about size bytes. It stops at a NUL, which shows that they are not text.
func read(r io.Reader, size, limit int) (string, error) {
	var text strings.Builder
	text.Grow(size)
	chunk := make([]byte, 64<<10)
	for r = NewReader(r); ; {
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
			return "", fmt.Errorf("line %d holds a NUL byte, so this is not a text file", number)
		}
		if !utf8.ValidString(line) {
			return "", fmt.Errorf("line %d is neither UTF-8 nor UTF-16; save the file as UTF-8, "+
				"for example with: iconv -f windows-1252 -t utf-8", number)
		}
	}
	return text, nil
}
