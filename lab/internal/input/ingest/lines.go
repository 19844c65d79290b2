package ingest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"splab/lab/internal/textfile"

	"github.com/google/pprof/profile"
)

// lines walks through text, and keeps count of what was not understood.
type lines struct {
	scanner *bufio.Scanner
	text    []byte // without mail quoting or trailing space; valid until next
	number  int    // from 1
	quotes  int    // how deeply the line was quoted

	skipped     int
	firstNumber int
	firstText   string
}

func newLines(r io.Reader, split bufio.SplitFunc) *lines {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, 64<<10), maxLineBytes)
	scanner.Split(split)
	return &lines{scanner: scanner}
}

func splitAt(end byte) bufio.SplitFunc {
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if i := bytes.IndexByte(data, end); i >= 0 {
			return i + 1, data[:i], nil
		}
		if atEOF && len(data) > 0 {
			return len(data), data, nil
		}
		return 0, nil, nil
	}
}

func (l *lines) next() bool {
	if !l.scanner.Scan() {
		return false
	}
	l.number++
	l.text = l.scanner.Bytes()
	l.quotes = 0
	l.undoMail()
	end := len(l.text)
	for end > 0 && (isSpace(l.text[end-1]) || l.text[end-1] == '\r') {
		end--
	}
	l.text = l.text[:end]
	return true
}

// undoMail takes off quoting, and the odd spaces of HTML mail.
func (l *lines) undoMail() {
	l.text = textfile.PlainSpaces(l.text)
	for {
		rest := skipSpace(l.text)
		if len(rest) == 0 || rest[0] != '>' {
			return
		}
		l.text = bytes.TrimPrefix(rest[1:], []byte(" "))
		l.quotes++
	}
}

// err returns what stopped next, if not the end of the text.
func (l *lines) err() error {
	err := l.scanner.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("line %d: %w", l.number+1, errLongLine)
	}
	return err
}

func (l *lines) fail(err error) error {
	return fmt.Errorf("line %d: %w", l.number, err)
}

// skip counts the current line as not understood.
func (l *lines) skip() { l.skipEarlier(l.number, l.text, 1) }

// skipEarlier counts n lines, which began with the given one.
func (l *lines) skipEarlier(number int, text []byte, n int) {
	if n > 0 && (l.skipped == 0 || number < l.firstNumber) {
		l.firstNumber = number
		l.firstText = excerpt(text)
	}
	l.skipped += n
}

func (l *lines) warnOfSkipped(p *profile.Profile) {
	switch {
	case l.skipped == 1:
		warnOfSkipping(p, "", "skipped 1 line that was not understood, line %d: %q",
			l.firstNumber, l.firstText)
	case l.skipped > 1:
		warnOfSkipping(p, "", "skipped %d lines that were not understood; the first is line %d: %q",
			l.skipped, l.firstNumber, l.firstText)
	}
}

func excerpt(text []byte) string {
	const most = 50
	text = skipSpace(text)
	if len(text) > most {
		return strings.ToValidUTF8(string(text[:most]), "") + "..."
	}
	return string(text)
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' }
func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isHex(c byte) bool   { return isDigit(c) || 'a' <= c && c <= 'f' }

func skipSpace(text []byte) []byte {
	for len(text) > 0 && isSpace(text[0]) {
		text = text[1:]
	}
	return text
}

// all reports whether word is not empty and has only bytes of one kind.
func all(word []byte, kind func(byte) bool) bool {
	for _, c := range word {
		if !kind(c) {
			return false
		}
	}
	return len(word) > 0
}
