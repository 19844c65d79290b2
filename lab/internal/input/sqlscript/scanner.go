package sqlscript

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"splab/lab/internal/fault"
	"splab/lab/internal/textfile"
)

// scanner is one reading of a Part.
type scanner struct {
	Part
	each func(Piece) error

	includes, depth int
	expanded        int
	legacy          bool // as in lexer
	encoded         bool // the script has named its own encoding
	inDump          bool
	ofCluster       bool   // the output of pg_dumpall has begun
	databases       int    // how many of its databases have
	echo, comment   string // since the last statement
	labelsOwnLine   bool   // the last line was no comment, so one here begins a new label
	conditions      []int  // the lines of each open \if
}

// file is a script or one that it includes, as far as it has been read.
type file struct {
	*scanner
	lexer
	name      string
	lines     *textfile.Lines
	continued bool // a command has interrupted the statement
	firstLine int  // of that statement
	outer     int  // how many of conditions belong to the files that include this one
	quit      bool
	unpacker  string // as in Source
	// crlf is set if the last line that ended outside quotes ended in CRLF. Within quotes, a CRLF
	// is then the editor's line end too. Otherwise its CR is a part of the string.
	crlf       bool
	misspelled error // of a placeholder
}

func (s *scanner) read(source Source) error {
	in, err := source.Open()
	if err != nil {
		return err
	}
	f := &file{scanner: s, name: source.Name, lines: textfile.NewLines(in), outer: len(s.conditions)}
	f.line = source.Line - 1
	f.unpacker = source.Unpacker
	f.crlf = f.lines.AllCRLF
	if s.Placeholder != nil {
		f.placeholder = f.checkPlaceholders
	}
	err = f.readLines()
	closeErr := in.Close()
	if err == nil && f.quit {
		return nil // whatever wrote the rest may have failed of that
	}
	return cmp.Or(err, closeErr)
}

func (f *file) here() Piece { return Piece{File: f.name, Line: f.line} }

func (f *file) errorAt(line int, format string, args ...any) error {
	return Piece{File: f.name, Line: line}.Errorf(format, args...)
}

func (f *file) checkPlaceholders(token string, quote byte) {
	for _, m := range placeholder.FindAllStringSubmatch(token, -1) {
		if err := f.Placeholder(m[1], quote); err != nil && f.misspelled == nil {
			f.misspelled = f.here().Errorf("%v", err)
		}
	}
}

func (f *file) readLines() error {
	for !f.quit && f.lines.Scan() {
		f.line++
		line, hasCR := strings.CutSuffix(f.lines.Text(), "\r")
		if err := f.readLine(line); err != nil {
			return err
		}
		if f.closer == "" {
			f.crlf = hasCR
		} else if hasCR && !f.crlf {
			f.text = append(f.text[:len(f.text)-1], "\r\n"...)
			f.solid = len(f.text)
		}
	}
	switch err := f.lines.Err(); {
	case errors.Is(err, textfile.ErrNUL):
		return fault.Inputf("%s: line %d holds %w", f.name, f.line+1, err)
	case err != nil:
		return fault.Inputf("cannot read %s: %w", f.name, err)
	case f.comments > 0:
		return f.errorAt(f.opened, "the comment that begins here has no closing */")
	case f.closer != "":
		return f.errorAt(f.opened, "the quoted text that begins here has no closing %s", f.closer)
	case f.parens > 0 || f.blocks > 0:
		return f.errorAt(cmp.Or(f.begun, f.firstLine),
			"the statement that begins here never ends; it lacks a closing parenthesis or an END")
	case len(f.conditions) > f.outer:
		return f.errorAt(f.conditions[len(f.conditions)-1], `this \if has no \endif`)
	}
	return f.endStatement()
}

// prompt matches psql's default one at the start of a statement.
var prompt = regexp.MustCompile(`^\s*[\w.@-]+=[*!?]?[#>](\s|$)`)

func (f *file) readLine(line string) error {
	between := f.begun == 0 && !f.continued && f.comments == 0
	if between && strings.Contains(line, "=") && prompt.MatchString(line) {
		return f.here().Errorf("%s is psql's prompt; take the prompts out, and any output that was "+
			"pasted with them", strings.TrimSpace(prompt.FindString(line)))
	}
	if between {
		f.noteComment(line)
	}
	if line == "" && f.closer == "" {
		line = " " // psql leaves an empty line out of a statement, and so would miscount its lines
	}
	f.rest = line + "\n"
	for !f.quit {
		f.lexer.legacy = f.scanner.legacy
		f.advance()
		var err error
		switch {
		case f.misspelled != nil:
			return f.misspelled
		case f.rest == "":
			return nil
		case f.rest[0] == ';':
			f.rest = f.rest[1:]
			err = f.endStatement()
		default:
			err = f.command()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// noteComment keeps the first words of a run of comment lines.
func (f *file) noteComment(line string) {
	line = strings.TrimSpace(line)
	if !strings.HasPrefix(line, "--") && !strings.HasPrefix(line, "/*") {
		f.labelsOwnLine = true
		return
	}
	line, _, _ = strings.Cut(line, "*/")
	text := undecorated(line)
	if strings.HasPrefix(text, "PostgreSQL database") && strings.Contains(text, " dump") {
		f.noteDump(text)
	} else if text != "" && f.labelsOwnLine {
		f.scanner.comment = text
		f.labelsOwnLine = false
	}
}

// emptiesSearchPath comes before the objects of every dump, and so shows one whose comments were taken out.
const emptiesSearchPath = "SELECT pg_catalog.set_config('search_path', '', false)"

// noteDump takes a heading with which pg_dump or pg_dumpall begins or ends its output.
func (f *file) noteDump(heading string) {
	f.inDump = !strings.HasSuffix(heading, "complete")
	switch {
	case strings.Contains(heading, "cluster"):
		f.ofCluster = f.inDump
	case f.ofCluster && f.inDump:
		f.databases++
	}
}

// undecorated takes the dashes and stars off a heading.
func undecorated(text string) string {
	return strings.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune(`-=*/#~_:.<>'"`, r)
	})
}

func (f *file) emit(p Piece) error {
	p.File = f.name
	p.Line = cmp.Or(p.Line, f.line)
	p.Conditional = len(f.conditions) > 0
	p.InDump = f.inDump
	p.Unpacker = f.unpacker
	if f.ofCluster {
		p.Database = f.databases
	}
	if p.Begun() {
		p.Label = cmp.Or(f.echo, f.scanner.comment)
		f.echo = ""
		f.scanner.comment = ""
	}
	return f.each(p)
}

var switchedOff = regexp.MustCompile(`(?i)\b(off|false|no|0)\b`)

// emitSQL passes on the SQL that has been read, if there is any.
func (f *file) emitSQL(ended, copyIn bool) error {
	if f.begun == 0 && (!ended || !f.continued) {
		return nil
	}
	p := f.cut()
	p.Ended = ended
	p.CopyIn = copyIn
	p.Continued = f.continued
	if !f.continued {
		f.firstLine = p.Line
	}
	f.continued = true
	f.inDump = f.inDump || p.Text == emptiesSearchPath
	if p.Begins("set") {
		f.encoded = f.encoded || p.Has("client_encoding") || p.Has("names")
		if p.Has("standard_conforming_strings") {
			f.scanner.legacy = switchedOff.MatchString(p.Text)
		}
	}
	if !f.encoded && !utf8.ValidString(p.Text) {
		valid, _, _ := strings.Cut(strings.ToValidUTF8(p.Text, "\x00"), "\x00")
		return f.errorAt(p.Line+strings.Count(valid, "\n"), "this line is neither UTF-8 nor UTF-16; %s",
			EncodingAdvice)
	}
	return f.emit(p)
}

// EncodingAdvice is for text in an encoding that nothing names.
const EncodingAdvice = "begin the script with its encoding, as in SET client_encoding = 'WIN1252', " +
	"or save it as UTF-8"

// endStatement is for a semicolon, or what stands for one.
func (f *file) endStatement() error { return f.send(nil) }

// send ends the statement, with a command such as \g if one is given, and reads any rows.
func (f *file) send(command *Piece) error {
	copyIn := f.words.Begins("copy") && f.words.Has("from", "stdin")
	isCSV := copyIn && namesCSV.Match(f.text)
	if copyIn {
		command = nil // as nothing may come between it and its rows
	}
	if err := f.emitSQL(command == nil, copyIn); err != nil {
		return err
	}
	f.forget()
	f.continued = false
	if command != nil {
		if err := f.emit(*command); err != nil {
			return err
		}
	}
	if !copyIn {
		return nil
	}
	return f.rows(isCSV)
}

func (f *file) remark(format string, args ...any) error {
	return f.emit(Piece{Kind: Remark, Text: fmt.Sprintf(format, args...)})
}
