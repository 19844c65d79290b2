package textfile

import (
	"bufio"
	"bytes"
	"io"
)

// longestLine is PostgreSQL's own limit on a statement or a row.
const longestLine = 1 << 30

// Lines reads text of any size a line at a time, without the line ends: LF, CRLF,
// or CR in a file that has no others. Its error is ErrNUL for what is not text.
func Lines(r io.Reader) *bufio.Scanner {
	const window = 64 << 10
	buffered := bufio.NewReaderSize(NewReader(r), window)
	head, _ := buffered.Peek(window) // the scanner meets any error again
	end := byte('\n')
	if !bytes.Contains(head, []byte("\n")) && bytes.Contains(head[:max(0, len(head)-1)], []byte("\r")) {
		end = '\r'
	}
	lines := bufio.NewScanner(buffered)
	lines.Buffer(make([]byte, window), longestLine)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		line, rest, ended := bytes.Cut(data, []byte{end})
		switch {
		case bytes.IndexByte(line, 0) >= 0:
			return 0, nil, ErrNUL
		case len(data) == 0, !ended && !atEOF:
			return 0, nil, nil
		}
		return len(data) - len(rest), bytes.TrimSuffix(line, []byte("\r")), nil
	})
	return lines
}
