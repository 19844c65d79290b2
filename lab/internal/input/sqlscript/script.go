// Package sqlscript reads psql scripts.
//
// [Part.Scan] cuts a script of any size into pieces, as written: statements, psql's
// commands, and the rows of a COPY. It follows \i, and refuses what would reach outside
// the server, such as a shell escape. Set-ups go from there to the real psql.
//
// What splab sends itself, such as the timed part, goes to an [Expander], which fills
// in variables and follows \if to make a [Script].
package sqlscript

import (
	"fmt"
	"slices"
	"strings"
)

// Words are a statement's keywords and names outside parentheses, folded as the
// server folds them. Of a qualified name they hold each part.
type Words []string

// Begins reports whether the statement starts with these words.
func (w Words) Begins(words ...string) bool {
	return len(w) >= len(words) && slices.Equal(w[:len(words)], words)
}

// BeginsAny reports whether the statement starts with one of these words.
func (w Words) BeginsAny(words ...string) bool { return len(w) > 0 && slices.Contains(words, w[0]) }

// Has reports whether the statement has these words in a row.
func (w Words) Has(words ...string) bool {
	for i := range w {
		if w[i:].Begins(words...) {
			return true
		}
	}
	return false
}

// OpensTransaction reports whether the statement is a BEGIN.
func (w Words) OpensTransaction() bool { return w.Begins("begin") || w.Begins("start", "transaction") }

// EndsTransaction reports whether the statement is a COMMIT, a ROLLBACK or the like.
func (w Words) EndsTransaction() bool {
	return w.BeginsAny("commit", "end", "abort", "rollback") && !w.Has("to") ||
		w.Begins("prepare", "transaction")
}

// SetsSession reports whether the statement is of a kind that changes only its session.
func (w Words) SetsSession() bool {
	return w.BeginsAny("set", "reset", "prepare", "deallocate", "load") && !w.EndsTransaction()
}

// SeemsToRead reports whether the statement is of a kind that seldom writes. That only
// chooses the cheaper way to find out, as a function can write whatever calls it.
func (w Words) SeemsToRead() bool {
	query := w.BeginsAny("select", "with", "table", "values", "explain", "show", "execute")
	writes := slices.ContainsFunc(w, func(word string) bool {
		return slices.Contains([]string{"into", "update", "delete", "create"}, word)
	})
	return query && !writes || w.SetsSession() || w.OpensTransaction() || w.EndsTransaction()
}

// Statement is one SQL statement, ready to send.
type Statement struct {
	Text string // without its semicolon, and with psql variables filled in
	File string
	Line int // of Text's first character
	Words
	// Unset names what may have been meant as variables, and was left as written.
	Unset []string
	// CopyIn marks COPY ... FROM STDIN, whose rows are in Data.
	CopyIn bool
	Data   string
	// Gexec marks a query whose result is more statements to run.
	Gexec bool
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

// String gives the script back as text.
func (s Script) String() string {
	var text strings.Builder
	for i, statement := range s {
		text.WriteString(statement.Text)
		switch {
		case statement.CopyIn:
			text.WriteString(";\n" + statement.Data + "\\.\n")
		case statement.Gexec:
			text.WriteString(" \\gexec\n")
		case i < len(s)-1:
			text.WriteString(";\n")
		}
	}
	return text.String()
}
