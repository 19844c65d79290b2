package sqlscript

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// PgbenchCommand is a statement or a meta-command of a pgbench script. splab runs none of
// them. It needs their lines, as pgbench's errors give only a command's number.
type PgbenchCommand struct {
	Line int
	// Name is a meta-command's, and empty for SQL. Text is its arguments, or the SQL.
	Name, Text string
	Words

	variables []span
}

// PgbenchScript has the commands in the order in which pgbench numbers them.
type PgbenchScript []PgbenchCommand

// ReadPgbench takes any text, as it is for pgbench to say what is wrong with one. It also gives
// the names of all the meta-commands, since \gset and \aset are only part of their statement.
func ReadPgbench(text string) (script PgbenchScript, names []string) {
	var r pgbenchReader
	for line := range strings.Lines(text) {
		r.readLine(line)
	}
	r.endSQL(false)
	return r.script, r.names
}

type pgbenchReader struct {
	lexer
	script PgbenchScript
	names  []string
	// commented is the line of a /* that nothing has followed yet. pgbench sends even that alone.
	commented int
	// continued is set after a meta-command's line that ends in a backslash.
	continued bool
}

func (r *pgbenchReader) readLine(line string) {
	r.line++
	r.rest = line
	if r.continued {
		r.addArguments(&r.script[len(r.script)-1])
	}
	for r.rest != "" {
		if r.begun == 0 && r.comments == 0 && strings.HasPrefix(strings.TrimSpace(r.rest), "/*") {
			r.commented = r.line
		}
		r.advance()
		if rest, ended := strings.CutPrefix(r.rest, ";"); ended {
			r.rest = rest
			r.endSQL(true)
		} else if r.rest != "" {
			r.endSQL(false)
			r.metaCommand()
		}
	}
}

// endSQL makes a command even of a semicolon alone.
func (r *pgbenchReader) endSQL(bySemicolon bool) {
	if r.begun != 0 || r.commented != 0 || bySemicolon {
		p := r.cut()
		r.script = append(r.script, PgbenchCommand{
			Line: cmp.Or(p.Line, r.commented, r.line), Text: p.Text, Words: p.Words, variables: p.variables,
		})
	}
	r.commented = 0
	r.forget()
}

func (r *pgbenchReader) metaCommand() {
	written := commandName.FindString(r.rest)
	r.rest = r.rest[len(written):]
	c := PgbenchCommand{Line: r.line, Name: cmp.Or(strings.ToLower(written[1:]), `\`)}
	r.names = append(r.names, c.Name)
	if c.Name == "gset" || c.Name == "aset" {
		r.rest = ""
		return
	}
	r.addArguments(&c)
	r.script = append(r.script, c)
}

func (r *pgbenchReader) addArguments(c *PgbenchCommand) {
	var arguments string
	arguments, r.continued = strings.CutSuffix(r.rest, "\\\n")
	c.Text = strings.TrimSpace(c.Text + " " + arguments)
	r.rest = ""
}

// WordsOf gives the words of one statement.
func WordsOf(sql string) Words {
	script, _ := ReadPgbench(sql)
	if len(script) == 0 {
		return nil
	}
	return script[0].Words
}

var (
	// PgbenchVariables are those that pgbench sets itself.
	PgbenchVariables = []string{"scale", "client_id", "default_seed", "random_seed"}

	onlyOfPgbench = []string{"aset", "sleep", "shell", "setshell", "setrandom", "startpipeline"}
	ofBoth        = []string{"set", "gset", "if", "elif", "else", "endif", "syncpipeline", "endpipeline"}
	// pgbenchRandom matches a call that only pgbench's \set can make.
	pgbenchRandom = regexp.MustCompile(`^[^']*\b(?i:random(_\w+)?)\s*\([^)]+\)`)
	// operator is in no condition of psql's, which is one word.
	operator = regexp.MustCompile(`^[^'` + "`" + `]*([<>=%]|\s(?i:and|or|is)\s)|^(?i:not)\s`)
	// pgbenchReference is a variable as pgbench finds one: anywhere, within quotes too.
	pgbenchReference = regexp.MustCompile(`(?:^|[^:]):([A-Za-z_\x{80}-\x{10FFFF}][\w\x{80}-\x{10FFFF}]*)`)
)

// PgbenchReferences names the variables that pgbench would look for in text.
func PgbenchReferences(text string) []string {
	var names []string
	for _, m := range pgbenchReference.FindAllStringSubmatch(text, -1) {
		names = append(names, m[1])
	}
	return names
}

// readIfForPgbench returns nothing for a text that has what only psql knows.
func readIfForPgbench(text string) (PgbenchScript, []string) {
	script, names := ReadPgbench(text)
	isPsqls := func(name string) bool {
		return !slices.Contains(onlyOfPgbench, name) && !slices.Contains(ofBoth, name)
	}
	if slices.ContainsFunc(names, isPsqls) || strings.Contains(text, ":{?") {
		return nil, nil
	}
	return script, names
}

// MayBeForPgbench reports whether text has meta-commands, all of which pgbench may take. They
// need not mean there what they do in psql, which pastes \set n 1 + 1 in as it stands.
func MayBeForPgbench(text string) bool {
	script, names := readIfForPgbench(text)
	quotesVariable := func(c PgbenchCommand) bool {
		return slices.ContainsFunc(c.references(),
			func(name string) bool { return strings.ContainsAny(name, `'"`) })
	}
	return names != nil && !slices.ContainsFunc(script, quotesVariable)
}

// IsOnlyForPgbench reports whether text is a script that pgbench may take, and psql could not.
// isSet says whether psql would have a variable.
func IsOnlyForPgbench(text string, isSet func(name string) bool) bool {
	script, names := readIfForPgbench(text)
	needsPgbench := slices.ContainsFunc(names,
		func(name string) bool { return slices.Contains(onlyOfPgbench, name) })
	var assigned []string
	isLacking := func(name string) bool {
		return slices.Contains(PgbenchVariables, name) && !isSet(name) && !slices.Contains(assigned, name)
	}
	for _, c := range script {
		switch c.Name {
		case "set":
			assigned = append(assigned, leadingWord(c.Text))
			needsPgbench = needsPgbench || pgbenchRandom.MatchString(c.Text)
		case "if", "elif":
			needsPgbench = needsPgbench || operator.MatchString(c.Text)
		}
		needsPgbench = needsPgbench || slices.ContainsFunc(c.references(), isLacking)
	}
	return needsPgbench
}

// references leaves out what is in quotes, and the end of a slice such as a[1:scale].
func (c PgbenchCommand) references() []string {
	if c.Name != "" {
		return PgbenchReferences(c.Text)
	}
	var names []string
	var brackets, from int // which are open at that offset
	for _, at := range c.variables {
		passed := c.Text[from:at.start]
		brackets += strings.Count(passed, "[") - strings.Count(passed, "]")
		from = at.start
		if brackets == 0 {
			names = append(names, c.Text[at.start+1:at.end])
		}
	}
	return names
}
