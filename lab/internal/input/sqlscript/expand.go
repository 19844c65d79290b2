package sqlscript

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"
)

// Expander makes statements of pieces, as psql would before sending them. It keeps
// its variables from one script to the next.
type Expander struct {
	Vars Vars
	// Learned, if it is set, has the variables as psql left them after running the same
	// pieces. They stand in for what only running them can give, such as \gset's.
	Learned Vars

	expanded int
	branches []branch
	buffer   Statement // Line is zero until it has begun
	altered  bool      // variables have been filled in there
	last     Statement // for \g, which sends it again when the buffer is empty
	done     Script
	rows     strings.Builder
}

// NewExpander starts with a copy of vars.
func NewExpander(vars Vars) *Expander {
	e := &Expander{Vars: Vars{}}
	maps.Copy(e.Vars, vars)
	return e
}

// branch is the state of one \if.
type branch int

const (
	taken   branch = iota
	waiting        // for a condition that is true
	passed         // one was, or the whole \if is within a branch that is not taken
)

// Expand returns the statements that pieces send.
func (e *Expander) Expand(pieces []Piece) (Script, error) {
	e.done = nil
	e.branches = nil
	for _, p := range pieces {
		if p.Name == "q" && e.active() {
			break
		}
		if err := e.piece(p); err != nil {
			return nil, err
		}
	}
	return e.done, nil
}

func (e *Expander) active() bool {
	return len(e.branches) == 0 || e.branches[len(e.branches)-1] == taken
}

func (e *Expander) piece(p Piece) error {
	switch {
	case slices.Contains([]string{"if", "elif", "else", "endif"}, p.Name):
		return e.branch(p)
	case !e.active(), p.Kind == Remark:
	case p.Kind == Command:
		return e.command(p)
	case p.Kind == Rows:
		e.rows.WriteString(p.Text)
		if p.Ended && len(e.done) > 0 {
			e.done[len(e.done)-1].CopyIn = true
			e.done[len(e.done)-1].Data = e.rows.String()
			e.done[len(e.done)-1].Dump = p.ofDump()
			e.rows.Reset()
		}
	default:
		if err := e.add(p); err != nil || !p.Ended {
			return err
		}
		return e.send()
	}
	return nil
}

func (e *Expander) branch(p Piece) error {
	if p.Name == "if" {
		state := passed
		if e.active() {
			state = waiting
		}
		e.branches = append(e.branches, state)
	}
	if len(e.branches) == 0 {
		return p.Errorf(`splab cannot begin to time within \if; put \timing outside it`)
	}
	switch state := &e.branches[len(e.branches)-1]; {
	case p.Name == "endif":
		e.branches = e.branches[:len(e.branches)-1]
	case *state != waiting:
		*state = passed
	case p.Name == "else":
		*state = taken
	default:
		args, err := e.Vars.arguments(p, &e.expanded)
		if err != nil {
			return err
		}
		holds, ok := Truth(strings.Join(args, " "))
		if !ok {
			return p.Errorf(
				`\%s takes true or false, not %q; a variable gets its value from --set, \set or \gset`,
				p.Name, strings.Join(args, " "))
		}
		if holds {
			*state = taken
		}
	}
	return nil
}

func (e *Expander) command(c Piece) error {
	switch c.Name {
	case "timing", "echo":
	case "set", "unset":
		name, err := e.Vars.assign(c, &e.expanded)
		if on, _ := Truth(e.Vars[name]); name == "AUTOCOMMIT" && !on && e.Learned == nil {
			return c.Errorf(`\set AUTOCOMMIT works only in a set-up; write BEGIN and COMMIT`)
		}
		return err
	case "r":
		e.buffer = Statement{}
	case "g", "gexec":
		return e.sendAgain(c.Name == "gexec")
	case "encoding":
		if c.Text != "" {
			e.done = append(e.done,
				c.statement("set client_encoding to '"+strings.Trim(c.Text, "'")+"'", "set"))
		}
	case "copy":
		return e.copy(c)
	case "i":
		return c.Errorf("cannot read %s", c.Text)
	default:
		if e.Learned == nil {
			return c.Errorf(
				`\%s is left to psql, which runs only set-ups; put it in --setup, or before \timing. `+
					`If this is a pgbench script, add --pgbench`,
				c.Name)
		}
		e.buffer = Statement{}
		maps.Copy(e.Vars, e.Learned)
	}
	return nil
}

// ofDump gives Statement.Dump for a statement that ends with p.
func (p Piece) ofDump() *Piece {
	if !p.InDump {
		return nil
	}
	return &Piece{File: p.File, Line: p.LastLine(), Unpacker: p.Unpacker}
}

func (p Piece) statement(text string, words ...string) Statement {
	return Statement{Text: text, File: p.File, Line: p.Line, Words: words}
}

// copy makes the COPY that \copy would send. What goes out is not kept.
func (e *Expander) copy(c Piece) error {
	if c.Copy.Out {
		e.done = append(e.done, c.statement(c.Copy.With("stdout"), "copy", "to", "stdout"))
		return nil
	}
	statement := c.statement(c.Copy.With("stdin"), "copy", "from", "stdin")
	statement.CopyIn = true
	if c.Copy.Name != "" {
		data, err := os.ReadFile(cmp.Or(c.Copy.Path, c.Copy.Name))
		if err != nil {
			return c.Errorf("%v", err)
		}
		statement.Data = string(data)
		statement.FromFile = c.Copy
	}
	e.done = append(e.done, statement)
	return nil
}

// add puts SQL into the buffer.
func (e *Expander) add(p Piece) error {
	text, err := e.fill(p.Text, p.variables, nil)
	if err != nil {
		return p.Errorf("%v", err)
	}
	if e.buffer.Line != 0 {
		e.buffer.Text += "\n" + text
		e.altered = true
		return nil
	}
	e.buffer = Statement{Text: text, File: p.File, Line: p.Line, Words: p.Words, Unset: e.buffer.Unset}
	e.buffer.Dump = p.ofDump()
	return nil
}

// fill replaces the variables in SQL. A value's own are replaced too, but for those
// that it is within.
func (e *Expander) fill(sql string, variables []span, within []string) (string, error) {
	if len(variables) == 0 {
		return sql, nil
	}
	var text strings.Builder
	from := 0
	for _, at := range variables {
		written := sql[at.start:at.end]
		value, n := e.Vars.lookUp(written)
		e.expanded += len(value) + 1
		switch {
		case e.expanded > MostExpanded:
			return "", errExpanded
		case written[0] == '\\':
			continue
		case n == 0 || slices.Contains(within, written):
			e.buffer.Unset = append(e.buffer.Unset, strings.Trim(written, `:'"`))
			continue
		}
		value, err := e.fill(value, variablesIn(value), append(within, written))
		if err != nil {
			return "", err
		}
		text.WriteString(sql[from:at.start] + value)
		from = at.end
		e.altered = true
	}
	return text.String() + sql[from:], nil
}

// variablesIn finds the references outside quotes and comments, and any \; or \:.
func variablesIn(sql string) []span {
	l := lexer{line: 1, begun: 1}
	for line := range strings.Lines(sql) {
		l.rest = line
		for l.advance(); l.rest != ""; l.advance() {
			l.take(1)
		}
	}
	if len(l.text) != len(sql) { // an odd space has been made plain
		return nil
	}
	return l.variables
}

func (e *Expander) sendAgain(gexec bool) error {
	if e.buffer.Line == 0 {
		e.buffer = e.last
	}
	before := len(e.done)
	if err := e.send(); err != nil || len(e.done) == before {
		return err
	}
	e.done[len(e.done)-1].Gexec = gexec
	return nil
}

// send empties the buffer. A variable can be any part of a script, so a buffer that
// had any is read again, and may give several statements.
func (e *Expander) send() error {
	sent := e.buffer
	altered := e.altered
	e.buffer = Statement{}
	e.altered = false
	if !altered {
		e.keep(sent)
		return nil
	}
	_, err := Part{Source: Text(sent.File, sent.Line, sent.Text)}.Scan(func(p Piece) error {
		switch p.Kind {
		case SQL:
			statement := p.statement(p.Text, p.Words...)
			statement.Unset = sent.Unset
			e.keep(statement)
		case Command:
			if p.Name != "g" {
				return p.Errorf(`a variable holds the command \%s; write that in the script itself`, p.Name)
			}
		}
		return nil
	})
	return err
}

// keep takes the backslash off \; and \:, which are there only to be hidden from psql.
func (e *Expander) keep(statement Statement) {
	if statement.Text == "" {
		return
	}
	e.last = statement
	if strings.Contains(statement.Text, `\`) {
		for _, at := range slices.Backward(variablesIn(statement.Text)) {
			if statement.Text[at.start] == '\\' {
				statement.Text = statement.Text[:at.start] + statement.Text[at.start+1:]
			}
		}
	}
	e.done = append(e.done, statement)
}
