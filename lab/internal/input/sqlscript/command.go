package sqlscript

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var (
	// longNames are the other spellings of commands.
	longNames = map[string]string{
		"include": "i", "include_relative": "i", "ir": "i", "quit": "q", "connect": "c", "reset": "r",
		"gx": "g", "crosstabview": "g", "out": "o", "qecho": "echo", "warn": "echo",
	}
	// displays change only what psql shows, and so does any command that begins with d.
	displays = []string{
		"a", "C", "conninfo", "copyright", "echo", "errverbose", "f", "h", "H", "help", "html", "l", "l+",
		"list",
		"o", "p", "print", "pset", "restrict", "sf", "sf+", "sv", "sv+", "t", "T", "unrestrict", "x", "z",
		"?",
	}
	// displayVariables do the same.
	displayVariables = []string{"ECHO", "ECHO_HIDDEN", "QUIET", "SHOW_CONTEXT", "SINGLESTEP", "VERBOSITY"}
	// senders end a statement, as a semicolon does.
	senders = []string{"g", "gset", "gexec", "gdesc", "parse", "sendpipeline"}
	// harmless reach nothing but the server, and need no attention.
	harmless = []string{
		"bind", "bind_named", "close_prepared", "startpipeline", "syncpipeline", "endpipeline", "flush",
		"flushrequest", "getresults", "lo_list", "lo_unlink",
	}
	// instead says what to write for the other commands that people are likely to try.
	instead = map[string]string{
		"!":      "splab does not run shell commands; run that one first",
		".":      "it ends the rows of a COPY ... FROM stdin, and none comes before it",
		"cd":     "write the files' paths in full",
		"getenv": "give the value with --set",
		"prompt": "give the value with --set",
		"sleep":  "it is pgbench's; use pg_sleep()",
	}
	commandName = regexp.MustCompile(`^\\([^\s\p{Zs}\\;]*)`)
)

// command reads the backslash command at the start of f.rest.
func (f *file) command() error {
	written := commandName.FindStringSubmatch(f.rest)[1]
	f.rest = f.rest[1+len(written):]
	c := f.here()
	c.Kind = Command
	c.Name = cmp.Or(longNames[written], written)
	if c.Name == "copy" {
		return f.copy(c)
	}
	var shell bool
	c.Text, f.rest, shell = cutArguments(f.rest)
	switch {
	case c.Name == "":
		return nil
	case slices.Contains(displays, c.Name) || c.Name[0] == 'd':
		return f.display(c, shell)
	case shell:
		return c.Errorf("splab does not run shell commands, in backquotes or after a pipe; " +
			"write the value itself, or give it with --set")
	case slices.Contains(senders, c.Name), c.Name == "watch":
		return f.sender(c)
	case c.Name == "timing", c.Name == "i", c.Name == "q" && len(f.conditions) == f.outer:
		if err := f.endStatement(); err != nil { // people leave out the semicolon before these
			return err
		}
	}
	if err := f.emitSQL(false, false); err != nil {
		return err
	}
	return f.control(c, written)
}

// control follows the commands that bear on how the rest is read.
func (f *file) control(c Piece, written string) error {
	switch c.Name {
	case "timing": // which the user has added
		f.inDump = false
	case "c":
	case "i":
		return f.include(c)
	case "q":
		return f.leave(c)
	case "set", "unset":
		return f.set(c)
	case "if", "elif", "else", "endif":
		return f.branch(c)
	case "encoding":
		f.encoded = true
	case "r":
		f.forget()
		f.continued = false
	default:
		if !slices.Contains(harmless, c.Name) {
			return c.Errorf(`the psql command \%s cannot be used here; %s`, written,
				cmp.Or(instead[c.Name], "leave it out"))
		}
	}
	return f.emit(c)
}

func (f *file) display(c Piece, shell bool) error {
	if c.Name == "echo" {
		f.echo = cmp.Or(undecorated(strings.ReplaceAll(c.Text, `\n`, " ")), f.echo)
	}
	switch {
	case shell:
		return f.remark(`the shell command in \%s is not run`, c.Name)
	case c.Name == "o" && c.Text != "" && c.Text != "/dev/null":
		return f.remark(`\o writes no file`)
	}
	return nil
}

func (f *file) sender(c Piece) error {
	if c.Name == "watch" {
		if err := f.remark(`\watch only ends its statement`); err != nil {
			return err
		}
		c.Name = "g"
	}
	if c.Name == "g" {
		c.Text = "" // which says only where and how to show the rows
	}
	return f.send(&c)
}

func (f *file) leave(c Piece) error {
	switch {
	case len(f.conditions) == f.outer:
		f.quit = true
		return nil
	case f.depth > 0:
		return c.Errorf(`splab cannot follow \q within \if in an included file; put the rest in \else`)
	}
	return f.emit(c)
}

func (f *file) branch(c Piece) error {
	if c.Name == "if" {
		f.conditions = append(f.conditions, f.line)
	}
	if len(f.conditions) == f.outer {
		return c.Errorf(`this \%s has no \if`, c.Name)
	}
	err := f.emit(c)
	if c.Name == "endif" {
		f.conditions = f.conditions[:len(f.conditions)-1]
	}
	return err
}

// set keeps track of the variables whose values are sure.
func (f *file) set(c Piece) error {
	if pgbenchRandom.MatchString(c.Text) {
		return c.Errorf(`this is pgbench's \set, and psql reads this script; for a new random value ` +
			`each time, give the timed part as a file of its own without psql's commands, ` +
			`or use the key "random" in an experiment file (see splab new)`)
	}
	name, err := f.Vars.assign(c, &f.expanded)
	switch {
	case err != nil:
		return err
	case name == "", slices.Contains(displayVariables, name):
		return nil
	case len(f.conditions) > 0:
		delete(f.Vars, name)
	}
	return f.emit(c)
}

// These limits keep a few files that include each other from being read for ever.
const (
	deepestInclude = 16
	mostIncludes   = 50_000
)

func (f *file) include(c Piece) error {
	args, err := f.Vars.arguments(c, &f.expanded)
	switch {
	case err != nil:
		return err
	case f.Files == nil:
		return c.Errorf(`\i cannot be used here; paste the file's text instead`)
	case len(args) != 1:
		return c.Errorf(`\i takes one file name`)
	case f.depth >= deepestInclude:
		return c.Errorf("files include each other more than %d deep", deepestInclude)
	case f.includes >= mostIncludes:
		return c.Errorf("files are included more than the limit of %d times; "+
			"look for ones that include each other", mostIncludes)
	}
	source, err := f.Files.Script(f.name, strings.TrimSuffix(args[0], ";"))
	switch {
	case err != nil && reference.MatchString(args[0]):
		return c.Errorf(`%v; splab reads files before psql runs, so give the variable with --set, `+
			`or with \set outside \if`, err)
	case err != nil && len(f.conditions) > 0:
		return f.emit(c) // to fail only if its branch is taken
	case err != nil:
		return c.Errorf("%v", err)
	}
	if c.Variables() != nil { // which the including script is then known to use
		if err := f.emit(Piece{Kind: Command, Name: "echo", Text: c.Text}); err != nil {
			return err
		}
	}
	f.includes++
	f.depth++
	defer func(inDump bool) {
		f.depth--
		f.inDump = inDump // as a dump ends with its file
	}(f.inDump)
	return f.read(source)
}
