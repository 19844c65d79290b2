package sqlscript

import (
	"fmt"
	"regexp"
	"strings"

	"splab/lab/internal/fault"
)

// Kind says what a Piece is.
type Kind int

// The kinds of piece.
const (
	// SQL is a statement, or as much of one as comes before a command.
	SQL Kind = iota
	// Command is one of psql's, which begin with a backslash.
	Command
	// Rows are some lines of the data of the last COPY.
	Rows
	// Remark tells the user of something that is not done as psql would.
	Remark
)

// Piece is a part of a script, with its variables not yet filled in.
type Piece struct {
	Kind Kind
	File string
	Line int
	// Name is a command's, in its short form, such as "i" for \include.
	Name string
	// Text is SQL without its semicolon, a command's arguments, whole lines, or a remark.
	Text string
	// Ended is set on SQL that a semicolon ends, and on the last rows of a COPY.
	Ended bool
	// Continued is set on SQL that goes on with a statement which a command interrupted.
	Continued bool
	// Words are those of the statement so far.
	Words
	// CopyIn is set on SQL that Rows follow.
	CopyIn bool
	// Copy is set on \copy.
	Copy *Copy
	// Label is the \echo or the comment above a statement.
	Label string
	// Conditional is set between \if and \endif, and InDump within pg_dump's output.
	Conditional, InDump bool
	// Database counts those in the output of pg_dumpall, from 1. It is zero elsewhere.
	Database int
	// Unpacker is that of File's Source.
	Unpacker string

	variables []span // in the Text of SQL, outside quotes and comments
}

type span struct{ start, end int }

// Begun reports whether a statement begins with p.
func (p Piece) Begun() bool { return p.Kind == SQL && !p.Continued || p.Copy != nil }

// Place gives file:line.
func (p Piece) Place() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// LastLine is the one on which p ends.
func (p Piece) LastLine() int {
	if p.Kind != SQL {
		return p.Line
	}
	return p.Line + strings.Count(p.Text, "\n")
}

// AsArguments gives SQL as arguments of \set, which joins them and fills in the variables.
func (p Piece) AsArguments() string {
	var arguments []string
	from := 0
	for _, at := range p.variables {
		if p.Text[at.start] == ':' {
			arguments = append(arguments, Quote(p.Text[from:at.start]), p.Text[at.start:at.end])
			from = at.end
		}
	}
	return strings.Join(append(arguments, Quote(p.Text[from:])), " ")
}

// Errorf is an error in the input, at p.
func (p Piece) Errorf(format string, args ...any) error {
	return fault.Inputf("%s: %s", p.Place(), fmt.Sprintf(format, args...))
}

var (
	reference        = regexp.MustCompile(`:(?:([\w\pL]+)|'([\w\pL]+)'|"([\w\pL]+)"|\{\?([\w\pL]+)\})`)
	leadingReference = regexp.MustCompile(`^` + reference.String())
)

// Variables names those that p may refer to.
func (p Piece) Variables() []string {
	var names []string
	add := func(text string) {
		for _, m := range reference.FindAllStringSubmatch(text, -1) {
			names = append(names, m[1]+m[2]+m[3]+m[4])
		}
	}
	if p.Kind == Command {
		add(p.Text) // within quotes too, as the value may be SQL
	}
	for _, at := range p.variables {
		add(p.Text[at.start:at.end])
	}
	return names
}
