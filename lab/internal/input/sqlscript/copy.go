package sqlscript

import (
	"regexp"
	"strings"
)

// Copy is a \copy, cut around the name of its file.
type Copy struct {
	// Table is a table with its columns, or a query. Options follow the file's name.
	Table, Options string
	Out            bool
	// Name is the file as written, or empty for stdin and stdout. Path is where it is
	// found for reading, or empty if it is not there yet.
	Name, Path string
}

// copyEnd matches what follows the table. The table's own parentheses are passed over first.
var copyEnd = regexp.MustCompile(`(?is)^\s(from|to)\s*('(?:[^']|'')*'|[^\s;(']+)(.*)`)

func parseCopy(text string) *Copy {
	depth := 0
	var quote rune
	for i, r := range text {
		switch {
		case r == quote:
			quote = 0
		case quote != 0:
		case r == '\'' || r == '"':
			quote = r
		case r == '(':
			depth++
		case r == ')':
			depth--
		}
		if depth > 0 || quote != 0 || r != ' ' && r != '\t' && r != ')' {
			continue
		}
		if m := copyEnd.FindStringSubmatch(" " + strings.TrimSpace(text[i+1:])); m != nil {
			return &Copy{Table: text[:i+1], Out: strings.EqualFold(m[1], "to"), Name: m[2], Options: m[3]}
		}
	}
	return nil
}

// copy reads a \copy, which takes the rest of its line and no variables.
func (f *file) copy(c Piece) error {
	c.Copy = parseCopy(strings.TrimSpace(f.rest))
	f.rest = ""
	if c.Copy == nil {
		return c.Errorf(`write this as \copy TABLE from 'FILE', all on one line`)
	}
	if err := f.endStatement(); err != nil {
		return err
	}
	c.Words = Words{"copy"}
	switch name := c.Copy.Name; strings.ToLower(name) {
	case "program":
		return c.Errorf("splab does not run shell commands; save the program's output, " +
			"and copy from that file")
	case "pstdin":
		return c.Errorf("splab has no input to copy from; name a file")
	case "stdin", "stdout", "pstdout":
		c.Copy.Name = ""
	default:
		if name[0] == '\'' {
			c.Copy.Name = strings.ReplaceAll(name[1:len(name)-1], "''", "'")
		}
		if f.Files == nil {
			return c.Errorf(`\copy cannot name a file here; use COPY ... FROM stdin with the rows below it`)
		}
		if !c.Copy.Out {
			c.Copy.Path, _ = f.Files.Data(f.name, c.Copy.Name) // whoever gets as far as this says so
		}
	}
	if err := f.emit(c); err != nil || c.Copy.Out || c.Copy.Name != "" {
		return err
	}
	return f.rows(namesCSV.MatchString(c.Copy.Options))
}

// With gives the command, less its backslash, for another file: a quoted name, or stdin or stdout.
func (c *Copy) With(file string) string {
	direction := "from"
	if c.Out {
		direction = "to"
	}
	return "copy " + strings.TrimSpace(c.Table) + " " + direction + " " + file + " " +
		strings.TrimRight(strings.TrimSpace(c.Options), ";")
}

// WithFile is With for a path.
func (c *Copy) WithFile(path string) string {
	return c.With("'" + strings.ReplaceAll(path, "'", "''") + "'")
}
