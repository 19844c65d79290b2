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
	"strings"
)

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
	// FromFile is the \copy that read Data from a file, or nil.
	FromFile *Copy
	// Dump is the last piece of a statement in pg_dump's output, without its text, or nil.
	Dump *Piece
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

// Shown is the statement's text, unless that is a dump's, whose rows the user may never have seen.
func (s Statement) Shown() string {
	if s.Dump != nil {
		return fmt.Sprintf("%s ... -- %s", strings.Join(s.Words[:min(len(s.Words), 2)], " "), s.Place(0))
	}
	return s.Text
}

// DumpNamed is a comment that stands for all of a dump.
func DumpNamed(file string) string { return "-- the dump " + file + "\n" }

// String gives the script back as text. It only names a dump, and the file of a \copy.
func (s Script) String() string {
	var text strings.Builder
	for i, statement := range s {
		switch {
		case statement.Dump != nil:
			if i == 0 || s[i-1].Dump == nil {
				text.WriteString(DumpNamed(statement.File))
			}
		case statement.FromFile != nil:
			text.WriteString(`\` + statement.FromFile.WithFile(statement.FromFile.Name) + "\n")
		case statement.CopyIn:
			text.WriteString(statement.Text + ";\n" + statement.Data + "\\.\n")
		case statement.Gexec:
			text.WriteString(statement.Text + " \\gexec\n")
		case i < len(s)-1:
			text.WriteString(statement.Text + ";\n")
		default:
			text.WriteString(statement.Text)
		}
	}
	return text.String()
}
