// Package sqlscript splits SQL scripts into statements, as psql does.
package sqlscript

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Statement is one SQL statement, ready to send.
type Statement struct {
	Text string // without its semicolon, and with psql variables filled in
	File string
	Line int // of Text's first character
	// Words are the statement's keywords and names outside parentheses, folded
	// as the server folds them. Of a qualified name they hold each part.
	Words []string
	// CopyIn marks COPY ... FROM STDIN, whose rows are in Data.
	CopyIn bool
	Data   string
	// Gexec marks a query whose result is more statements to run.
	Gexec bool
	// Timing is the state of psql's \timing at this statement.
	Timing bool
}

// Script is statements in order.
type Script []Statement

// Place gives file:line of the character at that 1-based position, as servers
// report positions. Zero gives the statement's start.
func (s Statement) Place(position int) string {
	line := s.Line
	for _, r := range s.Text {
		position--
		if position <= 0 {
			break
		}
		if r == '\n' {
			line++
		}
	}
	return fmt.Sprintf("%s:%d", s.File, line)
}

// Begins reports whether the statement starts with these words.
func (s Statement) Begins(words ...string) bool {
	return len(s.Words) >= len(words) && slices.Equal(s.Words[:len(words)], words)
}

// BeginsAny reports whether the statement starts with one of these words.
func (s Statement) BeginsAny(words ...string) bool {
	return len(s.Words) > 0 && slices.Contains(words, s.Words[0])
}

// String gives the script back as text. Scripts that do the same give the same.
func (s Script) String() string {
	var text strings.Builder
	s.write(&text)
	return text.String()
}

// Digest stands for String, without making a copy of a large script.
func (s Script) Digest() string {
	hash := sha256.New()
	buffered := bufio.NewWriter(hash)
	s.write(buffered)
	_ = buffered.Flush() // a hash takes everything
	return hex.EncodeToString(hash.Sum(nil))
}

// write is for writers that cannot fail.
func (s Script) write(w io.StringWriter) {
	for i, statement := range s {
		parts := []string{statement.Text}
		switch {
		case statement.CopyIn:
			parts = append(parts, ";\n", statement.Data, "\\.\n")
		case statement.Gexec:
			parts = append(parts, " \\gexec\n")
		case i < len(s)-1:
			parts = append(parts, ";\n")
		}
		for _, part := range parts {
			_, _ = w.WriteString(part)
		}
	}
}
