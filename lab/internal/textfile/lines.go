package textfile

import (
	"bufio"
	"bytes"
	"io"
)

// Lines reads text of any size a line at a time. A line ends at LF, or at CR in a file that has
// no LF. The CR of a CRLF stays on its line, as it may be data. The error is ErrNUL for what is not text.
type Lines struct {
	*bufio.Scanner
	// Until, while it is set, lets Scan give many lines at once, with LF between them.
	// A line that begins with it still comes alone.
	Until string
	// AllCRLF is set if every LF near the start of the text follows a CR.
	AllCRLF bool
	end     byte
}

// NewLines starts to read r.
func NewLines(r io.Reader) *Lines {
	const (
		window      = 64 << 10
		longestLine = 1 << 30 // PostgreSQL's own limit on a statement or a row
	)
	text := bufio.NewReaderSize(NewReader(bufio.NewReaderSize(r, window)), window)
	l := &Lines{Scanner: bufio.NewScanner(text), end: '\n'}
	head, _ := text.Peek(window) // the scanner meets any error again
	if !bytes.Contains(head, []byte("\n")) && bytes.Contains(head[:max(0, len(head)-1)], []byte("\r")) {
		l.end = '\r'
	}
	l.AllCRLF = bytes.Count(head, []byte("\r\n")) == bytes.Count(head, []byte("\n"))
	l.Buffer(make([]byte, window), longestLine)
	l.Split(l.split)
	return l
}

func (l *Lines) split(data []byte, atEOF bool) (int, []byte, error) {
	if l.Until != "" && !bytes.HasPrefix(data, []byte(l.Until)) {
		end := bytes.Index(data, []byte("\n"+l.Until))
		if end < 0 {
			end = bytes.LastIndexByte(data, '\n')
		}
		if end >= 0 && bytes.IndexByte(data[:end], 0) < 0 {
			return end + 1, data[:end], nil
		}
	}
	line, rest, ended := bytes.Cut(data, []byte{l.end})
	switch {
	case bytes.IndexByte(line, 0) >= 0:
		return 0, nil, ErrNUL
	case len(data) == 0, !ended && !atEOF:
		return 0, nil, nil
	}
	return len(data) - len(rest), line, nil
}
