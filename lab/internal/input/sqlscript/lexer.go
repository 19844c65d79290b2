package sqlscript

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"splab/lab/internal/textfile"
)

// lexer follows SQL from line to line by the rules of psqlscan.l, to find where
// statements end and commands begin.
type lexer struct {
	// placeholder, if set, is shown each token in which ${name} may stand.
	placeholder func(token string, quote byte)
	// legacy is set while standard_conforming_strings is off.
	legacy bool

	line int
	rest string // of that line, with its end

	begun     int // the line of the piece's first token, or zero
	text      []byte
	solid     int // length of text up to its last token, less comments and space
	variables []span
	words     Words
	parens    int
	blocks    int // open BEGIN ATOMIC and CASE in a routine's body

	opened   int    // the line on which the open quote or comment began
	closer   string // what ends the open quote
	escapes  bool   // a backslash within it hides the next character
	comments int    // open, as they nest
	hint     bool   // the open comment is for the planner, and so part of its statement
}

var (
	dollarTag          = regexp.MustCompile(`^\$([A-Za-z_\x{80}-\x{10FFFF}][\w\x{80}-\x{10FFFF}]*)?\$`)
	placeholder        = regexp.MustCompile(`\$\{([\w-]+)\}`)
	leadingPlaceholder = regexp.MustCompile(`^` + placeholder.String())
)

// advance reads up to a semicolon that ends the statement, a command's backslash, or
// the end of the line. That is then at the start of l.rest.
func (l *lexer) advance() {
	for l.rest != "" {
		switch c := l.rest[0]; {
		case l.closer != "":
			l.quoted()
		case l.comments > 0:
			l.comment()
		case strings.HasPrefix(l.rest, `\;`), strings.HasPrefix(l.rest, `\:`):
			l.variables = append(l.variables, span{len(l.text), len(l.text) + 2}) // for the Expander to undo
			l.take(2)
		case c == '\\', c == ';' && l.parens == 0 && l.blocks == 0:
			return
		default:
			l.token()
		}
	}
}

func (l *lexer) token() {
	switch c := l.rest[0]; {
	case c == ' ' || '\t' <= c && c <= '\r':
		l.space(1)
	case c >= utf8.RuneSelf && textfile.LeadingOddSpace(l.rest) > 0:
		l.rest = l.rest[textfile.LeadingOddSpace(l.rest):]
		if l.begun != 0 {
			l.text = append(l.text, ' ')
		}
	case strings.HasPrefix(l.rest, "--"):
		l.space(len(l.rest))
	case strings.HasPrefix(l.rest, "/*"):
		l.opened = l.line
		l.hint = strings.HasPrefix(l.rest, "/*+")
		l.comment()
	case c == '\'' || c == '"':
		l.open(l.rest[:1], c == '\'' && l.legacy)
	case c == '$':
		l.dollar()
	case c == ':':
		l.colon()
	case c == '(':
		l.parens++
		l.take(1)
	case c == ')':
		l.parens = max(0, l.parens-1)
		l.take(1)
	default:
		l.word()
	}
}

// space consumes n bytes that begin no statement.
func (l *lexer) space(n int) {
	if l.begun != 0 {
		l.text = append(l.text, l.rest[:n]...)
	}
	l.rest = l.rest[n:]
}

// take moves n bytes into the statement.
func (l *lexer) take(n int) {
	if l.begun == 0 {
		l.begun = l.line
	}
	l.space(n)
	l.solid = len(l.text)
}

// takeChecked is take, for bytes that may hold a placeholder.
func (l *lexer) takeChecked(n int, quote byte) {
	if l.placeholder != nil {
		l.placeholder(l.rest[:n], quote)
	}
	l.take(n)
}

// leadingWord returns the keyword or name that text starts with, if any.
func leadingWord(text string) string {
	for i, r := range text {
		switch {
		case r == '_', 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z':
		case i > 0 && (r == '$' || '0' <= r && r <= '9'):
		case r < utf8.RuneSelf, textfile.IsOddSpace(r):
			return text[:i]
		}
	}
	return text
}

func (l *lexer) word() {
	word := leadingWord(l.rest)
	l.take(max(1, len(word)))
	if (word == "e" || word == "E") && strings.HasPrefix(l.rest, "'") {
		l.open("'", true)
		return
	}
	if word == "" || l.parens > 0 {
		return
	}
	word = strings.ToLower(word)
	switch {
	case word == "atomic" && l.words.Begins("create") && l.words[len(l.words)-1] == "begin":
		l.blocks++
	case word == "case" && l.blocks > 0:
		l.blocks++
	case word == "end" && l.blocks > 0:
		l.blocks--
	}
	l.words = append(l.words, word)
}

// comment reads as much of a comment as is on this line.
func (l *lexer) comment() {
	n := 0
	for n < len(l.rest) {
		switch {
		case strings.HasPrefix(l.rest[n:], "/*"):
			l.comments++
			n++
		case strings.HasPrefix(l.rest[n:], "*/"):
			l.comments--
			n++
		}
		n++
		if l.comments == 0 {
			break
		}
	}
	if l.hint {
		l.take(n)
	} else {
		l.space(n)
	}
}

func (l *lexer) open(quote string, escapes bool) {
	l.opened = l.line
	l.closer = quote
	l.escapes = escapes
	l.take(len(quote))
}

// quoted reads as much of quoted text as is on this line.
func (l *lexer) quoted() {
	quote := l.closer
	for i := 0; i < len(l.rest); i++ {
		switch {
		case l.escapes && l.rest[i] == '\\':
			i++
		case l.rest[i] != quote[0] || !strings.HasPrefix(l.rest[i:], quote):
		case len(quote) == 1 && strings.HasPrefix(l.rest[i+1:], quote):
			i++
		default:
			if quote == `"` && l.parens == 0 {
				l.words = append(l.words, l.rest[:i])
			}
			l.closer = ""
			l.takeChecked(i+len(quote), quote[0])
			return
		}
	}
	l.takeChecked(len(l.rest), quote[0])
}

func (l *lexer) dollar() {
	if tag := dollarTag.FindString(l.rest); tag != "" {
		l.open(tag, false)
		return
	}
	l.takeChecked(max(1, len(leadingPlaceholder.FindString(l.rest))), 0)
}

func (l *lexer) colon() {
	if strings.HasPrefix(l.rest, "::") {
		l.take(2)
		return
	}
	n := len(leadingReference.FindString(l.rest))
	if n > 0 {
		l.variables = append(l.variables, span{len(l.text), len(l.text) + n})
	}
	l.take(max(1, n))
}

// cut returns the SQL since the last cut, and goes on with the same statement.
func (l *lexer) cut() Piece {
	piece := Piece{Line: l.begun, Text: string(l.text[:l.solid]), Words: l.words, variables: l.variables}
	l.begun = 0
	l.text = l.text[:0]
	l.solid = 0
	l.variables = nil
	return piece
}

// forget begins a new statement.
func (l *lexer) forget() {
	l.words = nil
	l.parens = 0
	l.blocks = 0
}
