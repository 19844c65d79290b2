package sqlscript

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"splab/lab/internal/fault"
	"splab/lab/internal/textfile"
)

// Reader holds psql's state from one script to the next.
type Reader struct {
	// Vars are the variables of \set.
	Vars map[string]string
	// Include reads a file for \i and \ir, and returns its path and text. When
	// it is nil those commands are refused.
	Include func(from, name string) (path, text string, err error)
	// Placeholder, if set, is told of each ${name} outside comments, and of the
	// quote that it stands in: 0, '\'', '"' or '$'.
	Placeholder func(name string, quote byte) error

	// Budget is shared by the Readers of one experiment. Nil gives one of its own.
	Budget *Budget

	timing bool
	depth  int // of includes
}

// Fork returns a Reader that starts with r's variables, and changes none of them.
func (r *Reader) Fork() *Reader {
	return &Reader{Vars: maps.Clone(r.Vars), Include: r.Include, Budget: r.Budget}
}

// Split reads text, which begins on that line of file.
func (r *Reader) Split(file string, line int, text string) (Script, error) {
	if r.Vars == nil {
		r.Vars = map[string]string{}
	}
	if r.Budget == nil {
		r.Budget = &Budget{}
	}
	r.Budget.bytes += len(text)
	s := splitter{Reader: r, file: file, line: line, rest: text}
	if err := s.steps(); err != nil {
		return nil, err
	}
	if s.parens > 0 || s.blocks > 0 {
		s.line = s.now.Line
		return nil, s.errorf("the statement that begins here never ends; it lacks a closing parenthesis " +
			"or an END")
	}
	s.end()
	return s.done, nil
}

type splitter struct {
	*Reader
	file string
	line int
	rest string
	done Script

	now    Statement // Line is zero until it has begun
	from   string    // what was left to read when it began
	text   []byte
	solid  int // length of text up to its last token, less comments and space
	parens int
	blocks int // open BEGIN ATOMIC and CASE in a routine's body
}

var (
	dollarTag     = regexp.MustCompile(`^\$([A-Za-z_\x{80}-\x{10FFFF}][\w\x{80}-\x{10FFFF}]*)?\$`)
	variableToken = regexp.MustCompile(`^:(?:([\w\pL]+)|'([\w\pL]+)'|"([\w\pL]+)")`)
	placeholder   = regexp.MustCompile(`\$\{([\w-]+)\}`)

	leadingPlaceholder = regexp.MustCompile(`^` + placeholder.String())
)

func (s *splitter) errorf(format string, args ...any) error {
	return fault.Inputf("%s:%d: %s", s.file, s.line, fmt.Sprintf(format, args...))
}

// skip consumes n bytes.
func (s *splitter) skip(n int) string {
	token := s.rest[:n]
	s.rest = s.rest[n:]
	s.line += strings.Count(token, "\n")
	return token
}

// space consumes n bytes that begin no statement.
func (s *splitter) space(n int) {
	if token := s.skip(n); s.now.Line != 0 {
		s.text = append(s.text, token...)
	}
}

func (s *splitter) emit(token string) {
	if s.now.Line == 0 {
		s.now = Statement{File: s.file, Line: s.line}
		s.from = s.rest
	}
	s.text = append(s.text, token...)
	s.solid = len(s.text)
}

// take moves n bytes into the statement.
func (s *splitter) take(n int) {
	s.emit(s.rest[:n])
	s.skip(n)
}

// steps reads all that is left.
func (s *splitter) steps() error {
	for s.rest != "" {
		if err := s.Budget.exceeded(); err != nil {
			return s.errorf("%v", err)
		}
		if err := s.step(); err != nil {
			return err
		}
	}
	return nil
}

func (s *splitter) step() error {
	switch c := s.rest[0]; {
	case strings.IndexByte(" \t\n\r\f\v", c) >= 0:
		s.space(1)
	case textfile.LeadingOddSpace(s.rest) > 0:
		s.skip(textfile.LeadingOddSpace(s.rest))
		if s.now.Line != 0 {
			s.text = append(s.text, ' ')
		}
	case strings.HasPrefix(s.rest, "--"):
		s.space(lineLength(s.rest))
	case strings.HasPrefix(s.rest, "/*"):
		return s.comment()
	case c == '\'' || c == '"':
		return s.quoted(false)
	case c == '$':
		return s.dollar()
	case c == ':':
		return s.colon()
	case c == '\\':
		return s.command()
	case c == ';' && s.parens == 0 && s.blocks == 0:
		s.skip(1)
		s.end()
	case c == '(':
		s.parens++
		s.take(1)
	case c == ')':
		s.parens = max(0, s.parens-1)
		s.take(1)
	default:
		return s.word()
	}
	return nil
}

func lineLength(text string) int {
	if n := strings.IndexByte(text, '\n'); n >= 0 {
		return n
	}
	return len(text)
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

func (s *splitter) word() error {
	word := leadingWord(s.rest)
	if word == "" {
		s.take(1)
		return nil
	}
	s.take(len(word))
	word = strings.ToLower(word)
	if word == "e" && strings.HasPrefix(s.rest, "'") {
		return s.quoted(true)
	}
	if s.parens > 0 {
		return nil
	}
	s.now.Words = append(s.now.Words, word)
	last := len(s.now.Words) - 1
	switch {
	case word == "atomic" && last > 0 && s.now.Words[last-1] == "begin" && s.now.Begins("create"):
		s.blocks++
	case word == "case" && s.blocks > 0:
		s.blocks++
	case word == "end" && s.blocks > 0:
		s.blocks--
	}
	return nil
}

func (s *splitter) comment() error {
	depth := 0
	for i := 0; i+1 < len(s.rest); i++ {
		switch s.rest[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			depth--
			i++
		}
		if depth == 0 {
			if strings.HasPrefix(s.rest, "/*+") {
				s.take(i + 1) // a planner hint belongs to the statement after it
			} else {
				s.space(i + 1)
			}
			return nil
		}
	}
	return s.errorf("the comment that begins here has no closing */")
}

func (s *splitter) quoted(escapes bool) error {
	quote := s.rest[0]
	for i := 1; i < len(s.rest); i++ {
		switch {
		case escapes && s.rest[i] == '\\':
			i++
		case s.rest[i] != quote:
		case i+1 < len(s.rest) && s.rest[i+1] == quote:
			i++
		default:
			name := s.rest[1:i]
			err := s.takeChecked(i+1, quote)
			if quote == '"' && s.parens == 0 {
				s.now.Words = append(s.now.Words, name)
			}
			return err
		}
	}
	return s.errorf("the quoted text that begins here has no closing %c", quote)
}

func (s *splitter) dollar() error {
	if tag := dollarTag.FindString(s.rest); tag != "" {
		body := strings.Index(s.rest[len(tag):], tag)
		if body < 0 {
			return s.errorf("the quoted text that begins here has no closing %s", tag)
		}
		return s.takeChecked(body+2*len(tag), '$')
	}
	if token := leadingPlaceholder.FindString(s.rest); token != "" {
		return s.takeChecked(len(token), 0)
	}
	s.take(1)
	return nil
}

// takeChecked is take, with the placeholders in those bytes shown to Placeholder.
func (s *splitter) takeChecked(n int, quote byte) error {
	if s.Placeholder != nil {
		for _, at := range placeholder.FindAllStringSubmatchIndex(s.rest[:n], -1) {
			if err := s.Placeholder(s.rest[at[2]:at[3]], quote); err != nil {
				s.skip(at[0])
				return s.errorf("%v", err)
			}
		}
	}
	s.take(n)
	return nil
}

// variable returns the value and the length of a reference such as :name,
// :'name' or :"name" at the start of text. An unset name is no reference.
func (r *Reader) variable(text string) (value string, length int) {
	m := variableToken.FindStringSubmatch(text)
	if m == nil {
		return "", 0
	}
	value, set := r.Vars[m[1]+m[2]+m[3]]
	switch {
	case !set:
		return "", 0
	case m[2] != "" && strings.Contains(value, `\`):
		value = " E'" + strings.NewReplacer(`'`, `''`, `\`, `\\`).Replace(value) + "'"
	case m[2] != "":
		value = "'" + strings.ReplaceAll(value, "'", "''") + "'"
	case m[3] != "":
		value = `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
	}
	r.Budget.expanded += len(value)
	return value, len(m[0])
}

func (s *splitter) colon() error {
	value, length := s.variable(s.rest)
	switch {
	case strings.HasPrefix(s.rest, "::"):
		s.take(2)
	case length == 0:
		s.take(1)
	default:
		// A value can be any part of a statement, so it is read like the rest.
		// Its own colons are not expanded again, which also rules out loops.
		s.skip(length)
		rest := s.rest
		line := s.line
		vars := s.Vars
		s.rest = value
		s.Vars = map[string]string{}
		defer func() {
			s.rest = rest
			s.line = line
			s.Vars = vars
		}()
		return s.steps()
	}
	return nil
}

// end closes the statement, if one has begun.
func (s *splitter) end() {
	if s.now.Line == 0 {
		return
	}
	s.Budget.statements++
	s.now.Timing = s.timing
	// A dump's statements are as written and mostly alike, so they can share memory.
	if text := s.text[:s.solid]; len(text) <= len(s.from) && s.from[:len(text)] == string(text) {
		s.now.Text = s.from[:len(text)]
	} else {
		s.now.Text = string(text)
	}
	if n := len(s.done); n > 0 && slices.Equal(s.done[n-1].Words, s.now.Words) {
		s.now.Words = s.done[n-1].Words
	}
	if from := slices.Index(s.now.Words, "from"); s.now.Begins("copy") && from > 0 &&
		from+1 < len(s.now.Words) && s.now.Words[from+1] == "stdin" {
		s.now.CopyIn = true
		s.now.Data = s.copyData()
	}
	s.done = append(s.done, s.now)
	s.now = Statement{}
	s.text = s.text[:0]
	s.solid = 0
	s.parens = 0
	s.blocks = 0
}

// copyData consumes the lines after this one, up to \. or the end of the text.
func (s *splitter) copyData() string {
	s.skip(min(lineLength(s.rest)+1, len(s.rest)))
	length := 0
	for line := range strings.Lines(s.rest) {
		if strings.TrimSpace(line) == `\.` {
			data := s.skip(length)
			s.skip(len(line))
			return data
		}
		length += len(line)
	}
	data := s.skip(length)
	if data != "" && !strings.HasSuffix(data, "\n") {
		data += "\n"
	}
	return data
}
