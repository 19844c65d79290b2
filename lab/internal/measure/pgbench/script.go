package pgbench

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/record"
)

// Script is what pgbench runs.
type Script struct {
	// Name is the file's, as on the command line.
	Name string
	// Text is only for showing, if the script is a built-in one.
	Text string
	// Statements are its SQL, without what splab has put before that.
	Statements []record.ScriptStatement

	builtin string
	vars    sqlscript.Vars
	// places has the file:line of each command, by pgbench's number for it.
	places []string
}

// Script readies one of pgbench's own kind, with those of vars that it uses.
func (p *Program) Script(ctx context.Context, given *experiment.PgbenchScript, vars sqlscript.Vars) Script {
	s := Script{Text: given.Text, Name: given.Name, builtin: given.Builtin, vars: maps.Clone(vars)}
	maps.DeleteFunc(s.vars, func(name, _ string) bool { return !slices.Contains(given.Uses, name) })
	commands := given.Commands
	if s.builtin != "" {
		shown, _ := p.say(ctx, "--show-script", s.builtin) // which came in 13
		_, s.Text, _ = strings.Cut(shown, "\n")            // after a heading
		commands, _ = sqlscript.ReadPgbench(s.Text)
	}
	for _, c := range commands {
		place := fmt.Sprintf("%s:%d", s.Name, c.Line)
		s.places = append(s.places, place)
		if c.Name == "" {
			s.Statements = append(s.Statements, record.ScriptStatement{Place: place, Words: c.Words})
		}
	}
	return s
}

// isNew is the variable by which a client knows its first transaction.
const isNew = "splab_is_new"

// FromSQL makes a script of plain SQL. Each client runs session once, within its warm-up.
func FromSQL(session, timed sqlscript.Script, protocol string) (Script, error) {
	s := Script{Name: timed[0].File, vars: sqlscript.Vars{isNew: "1"}}
	for _, name := range sqlscript.PgbenchVariables {
		s.vars[name] = ":" + name // as pgbench would fill these in even within a string
	}
	for _, statement := range slices.Concat(session, timed) {
		if err := checkForPgbench(statement, protocol); err != nil {
			return s, err
		}
	}
	if len(session) > 0 {
		s.add(`\if :`+isNew, s.Name)
		for _, statement := range session {
			s.add(statement.Text+"\n;", statement.Place(0))
		}
		s.add(`\set `+isNew+" 0", s.Name)
		s.add(`\endif`, s.Name)
	}
	for _, statement := range timed {
		place := statement.Place(0)
		s.add(statement.Text+"\n;", place)
		s.Statements = append(s.Statements, record.ScriptStatement{Place: place, Words: statement.Words})
	}
	return s, nil
}

func (s *Script) add(command, place string) {
	s.Text += command + "\n"
	s.places = append(s.places, place)
}

func checkForPgbench(statement sqlscript.Statement, protocol string) error {
	if statement.CopyIn || statement.CopiesOut() || statement.Gexec {
		return fault.Inputf(`%s: pgbench cannot run \gexec, or a COPY to or from its client; `+
			"leave out --clients", statement.Place(0))
	}
	if names := sqlscript.PgbenchReferences(statement.Text); names != nil && protocol != experiment.Simple {
		return fault.Inputf("%s: pgbench would make a parameter of :%s, even within quotes; "+
			"use --protocol simple", statement.Place(0), names[0])
	}
	return nil
}

// scriptFile is the name under which pgbench gets a script.
const scriptFile = "splab-script.sql"

// Arguments give pgbench the script, which it is to read from that file unless it is built in.
func (s Script) Arguments(file string) []string {
	args := []string{"--file", file}
	if s.builtin != "" {
		args = []string{"--builtin", s.builtin}
	}
	for _, name := range slices.Sorted(maps.Keys(s.vars)) {
		args = append(args, "--define", name+"="+s.vars[name])
	}
	return args
}

func (s Script) place(command int) string {
	if command >= len(s.places) {
		return s.Name
	}
	return s.places[command]
}
