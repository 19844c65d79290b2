package sqlscript

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"splab/lab/internal/textfile"
)

// Vars are psql's variables.
type Vars map[string]string

// Modes are the variables that change how psql runs a script. They hold for one file.
var Modes = []string{"AUTOCOMMIT", "ON_ERROR_STOP", "ON_ERROR_ROLLBACK"}

// These limits keep a few lines of \set a :a:a from filling memory.
const (
	longestValue = 1 << 20
	// MostExpanded is for the text that variables or parameters stand for.
	MostExpanded = 64 << 20
)

var errExpanded = fmt.Errorf("variables expand to more than the limit of %d MiB; put long values in a table",
	MostExpanded>>20)

// lookUp returns what a reference such as :name, :'name', :"name" or :{?name} at the
// start of text stands for, and its length. An unset name is no reference.
func (v Vars) lookUp(text string) (value string, length int) {
	m := leadingReference.FindStringSubmatch(text)
	if m == nil {
		return "", 0
	}
	value, set := v[m[1]+m[2]+m[3]+m[4]]
	switch {
	case m[4] != "":
		value = strings.ToUpper(strconv.FormatBool(set))
	case !set:
		return "", 0
	case m[2] != "" && strings.Contains(value, `\`):
		value = " E'" + strings.NewReplacer(`'`, `''`, `\`, `\\`).Replace(value) + "'"
	case m[2] != "":
		value = "'" + strings.ReplaceAll(value, "'", "''") + "'"
	case m[3] != "":
		value = `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
	}
	return value, len(m[0])
}

// assign carries out \set or \unset, and returns the name. It adds to expanded.
func (v Vars) assign(c Piece, expanded *int) (string, error) {
	args, err := v.arguments(c, expanded)
	if err != nil || len(args) == 0 {
		return "", err
	}
	switch value := strings.Join(args[1:], ""); {
	case c.Name == "unset":
		delete(v, args[0])
	case len(value) > longestValue:
		return "", c.Errorf("the value of %s is longer than %d bytes", args[0], longestValue)
	default:
		v[args[0]] = value
	}
	return args[0], nil
}

var quotedName = regexp.MustCompile(`^"[^"\n]*"`)

// cutArguments cuts a line where a command's arguments end: at a backslash, or at a
// comment, which psql would take for one of them. shell says that they hold a shell command.
func cutArguments(line string) (args, rest string, shell bool) {
	var text strings.Builder
	fresh := true
	for line != "" && line[0] != '\\' && line[0] != '\n' {
		if n := textfile.LeadingOddSpace(line); n > 0 {
			line = " " + line[n:]
		}
		if fresh && strings.HasPrefix(line, "--") && text.Len() > 1 {
			line = "\n"
			break
		}
		n := max(1, len(quotedName.FindString(line)))
		if line[0] == '\'' {
			_, n = unquote(line)
			n = cmp.Or(n, len(strings.TrimSuffix(line, "\n")))
		}
		shell = shell || line[0] == '`' || line[0] == '|' && strings.TrimSpace(text.String()) == ""
		fresh = line[0] == ' ' || line[0] == '\t'
		text.WriteString(line[:n])
		line = line[n:]
	}
	return strings.TrimSpace(text.String()), strings.TrimPrefix(line, `\\`), shell
}

// arguments reads those of a command. It adds to expanded.
func (v Vars) arguments(c Piece, expanded *int) ([]string, error) {
	var args [][]byte
	fresh := true
	for line := c.Text; line != ""; {
		part, n := v.lookUp(line)
		*expanded += len(part)
		switch {
		case *expanded > MostExpanded:
			return nil, c.Errorf("%v", errExpanded)
		case n > 0:
		case line[0] == ' ' || line[0] == '\t' || line[0] == '\r':
			line = line[1:]
			fresh = true
			continue
		case line[0] == '\'':
			if part, n = unquote(line); n == 0 {
				return nil, c.Errorf("the quoted text on this line has no closing '")
			}
		default:
			part = cmp.Or(quotedName.FindString(line), line[:1])
			n = len(part)
		}
		if fresh {
			args = append(args, nil)
			fresh = false
		}
		args[len(args)-1] = append(args[len(args)-1], part...)
		line = line[n:]
	}
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = string(arg)
	}
	return words, nil
}

var numericEscape = regexp.MustCompile(`^\\([0-7]{3}|x[[:xdigit:]]{2})`)

// unquote reads a command's 'argument'. The length is 0 if it is not closed.
func unquote(text string) (value string, length int) {
	var out []byte
	for i := 1; i < len(text) && text[i] != '\n'; i++ {
		c := text[i]
		switch {
		case c == '\\' && numericEscape.MatchString(text[i:]):
			code, _, _, _ := strconv.UnquoteChar(text[i:i+4], 0)
			c = byte(code)
			i += 3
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

// Quote writes value as one argument of a command.
func Quote(value string) string {
	return "'" + strings.NewReplacer(`'`, `''`, `\`, `\\`, "\n", `\n`, "\r", `\r`).Replace(value) + "'"
}

// Truth reads a Boolean as psql does, which takes any part of a word that tells.
func Truth(text string) (value, ok bool) {
	text = strings.ToLower(strings.TrimSuffix(text, ";"))
	begins := func(word string) bool { return strings.HasPrefix(word, text) }
	yes := slices.ContainsFunc([]string{"true", "yes", "on", "1"}, begins)
	no := slices.ContainsFunc([]string{"false", "no", "off", "0"}, begins)
	return yes, yes != no
}
