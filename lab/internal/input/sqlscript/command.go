package sqlscript

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"splab/lab/internal/textfile"
)

// displayOnly are the psql commands that change only what psql shows.
var displayOnly = []string{
	"a", "C", "conninfo", "echo", "encoding", "f", "H", "o", "out", "p", "print", "pset",
	"qecho", "restrict", "t", "T", "unrestrict", "warn", "x", "l", "l+", "sf", "sv", "z",
}

// instead says what to write for the commands that people are likely to try.
var instead = map[string]string{
	"c":       "leave it out, as splab makes its own database",
	"connect": "leave it out, as splab makes its own database",
	"copy":    "use COPY ... FROM stdin with the rows below it",
	"gset":    "use \\set or a subquery",
	"watch":   "leave it out, as splab repeats the statement itself",
}

var (
	commandName   = regexp.MustCompile(`^\\([^\s\p{Zs}\\;]*)`)
	quotedName    = regexp.MustCompile(`^"[^"\n]*"`)
	pgbenchRandom = regexp.MustCompile(`^\(?random(_\w+)?\(.+\)`)
)

const deepestInclude = 16

// command carries out the backslash command at the start of s.rest.
func (s *splitter) command() error {
	if strings.HasPrefix(s.rest, `\;`) { // a semicolon that does not end the message
		s.emit(";")
		s.skip(2)
		return nil
	}
	name := commandName.FindStringSubmatch(s.rest)[1]
	s.skip(1 + len(name))
	if name == "" || slices.Contains(displayOnly, name) || name[0] == 'd' {
		if name != "" {
			s.skip(lineLength(s.rest))
		}
		return nil
	}
	args, err := s.arguments()
	if err != nil {
		return err
	}
	switch name {
	case "g", "gx", "gexec":
		s.now.Gexec = name == "gexec"
		s.end()
	case "q", "quit":
		s.rest = ""
	case "timing":
		s.end() // people leave out the semicolon before it
		return s.setTiming(args)
	case "set", "unset":
		return s.set(name, args)
	case "i", "ir", "include", "include_relative":
		return s.include(name, args)
	default:
		advice, known := instead[name]
		if !known {
			advice = `splab knows \timing, \set, \unset, \i, \ir, \g and \gexec`
		}
		return s.errorf(`the psql command \%s cannot be used here; %s`, name, advice)
	}
	return nil
}

// arguments consumes a command's arguments, which end with the line or at the
// next backslash.
func (s *splitter) arguments() ([]string, error) {
	var args [][]byte
	line := s.rest
	for fresh := true; line != "" && line[0] != '\\' && line[0] != '\n'; {
		piece, n := s.variable(line)
		switch {
		case s.Budget.exceeded() != nil:
			return nil, s.errorf("%v", s.Budget.exceeded())
		case n > 0:
		case line[0] == ' ' || line[0] == '\t' || line[0] == '\r':
			line = line[1:]
			fresh = true
			continue
		case textfile.LeadingOddSpace(line) > 0:
			line = line[textfile.LeadingOddSpace(line):]
			fresh = true
			continue
		case fresh && strings.HasPrefix(line, "--"):
			line = line[lineLength(line):]
			continue
		case line[0] == '`':
			return nil, s.errorf("splab does not run shell commands in backquotes; write the value itself")
		case line[0] == '\'':
			piece, n = unquote(line)
			if n == 0 {
				return nil, s.errorf("the quoted text on this line has no closing '")
			}
		default:
			piece = cmp.Or(quotedName.FindString(line), line[:1])
			n = len(piece)
		}
		if fresh {
			args = append(args, nil)
			fresh = false
		}
		args[len(args)-1] = append(args[len(args)-1], piece...)
		line = line[n:]
	}
	s.skip(len(s.rest) - len(line))
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = string(arg)
	}
	return words, nil
}

// unquote reads a command's 'argument'. The length is 0 if it is not closed.
func unquote(text string) (value string, length int) {
	var out []byte
	for i := 1; i < len(text) && text[i] != '\n'; i++ {
		c := text[i]
		switch {
		case c == '\\' && i+1 < len(text) && text[i+1] != '\n':
			i++
			c = text[i]
			if strings.IndexByte("ntrbf", c) >= 0 {
				c = "\n\t\r\b\f"[strings.IndexByte("ntrbf", c)]
			}
		case c == '\'' && strings.HasPrefix(text[i+1:], "'"):
			i++
		case c == '\'':
			return string(out), i + 1
		}
		out = append(out, c)
	}
	return "", 0
}

func (s *splitter) setTiming(args []string) error {
	switch value := strings.ToLower(strings.TrimRight(strings.Join(args, ""), ";")); value {
	case "":
		s.timing = !s.timing
	case "on", "true", "yes", "1":
		s.timing = true
	case "off", "false", "no", "0":
		s.timing = false
	default:
		return s.errorf(`\timing takes on or off, not %q`, value)
	}
	return nil
}

// longestValue stops a few lines of \set a :a:a from filling memory.
const longestValue = 1 << 20

func (s *splitter) set(command string, args []string) error {
	if len(args) == 0 {
		return nil
	}
	value := strings.Join(args[1:], "")
	switch {
	case command == "unset":
		delete(s.Vars, args[0])
	case pgbenchRandom.MatchString(value):
		return s.errorf(
			`this is pgbench's \set; for a new random value each time, ` +
				`use the key "random" in an experiment file (see splab new)`)
	case args[0] == "AUTOCOMMIT" && value != "on":
		return s.errorf(`splab does not imitate \set AUTOCOMMIT; write BEGIN and COMMIT`)
	case len(value) > longestValue:
		return s.errorf("the value of %s is longer than %d bytes", args[0], longestValue)
	default:
		s.Vars[args[0]] = value
	}
	return nil
}

func (s *splitter) include(command string, args []string) error {
	switch {
	case s.Include == nil:
		return s.errorf(`\%s cannot be used here; paste the file's text instead`, command)
	case len(args) != 1:
		return s.errorf(`\%s takes one file name`, command)
	case s.depth >= deepestInclude:
		return s.errorf("files include each other more than %d deep", deepestInclude)
	}
	path, text, err := s.Include(s.file, args[0])
	if err != nil {
		return s.errorf("%v", err)
	}
	s.Budget.includes++
	s.depth++
	included, err := s.Split(path, 1, text)
	s.depth--
	s.done = append(s.done, included...)
	return err
}
