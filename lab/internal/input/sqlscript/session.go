package sqlscript

import (
	"maps"
	"slices"
	"strings"

	"splab/lab/internal/fault"
)

// Session follows a set-up script, to find the statements whose effect ends with
// the connection, and which each new connection must therefore repeat: SET,
// PREPARE, LOAD, and all that makes or fills a temporary object.
// The zero value has read nothing.
type Session struct {
	Part Script

	temporary map[string]bool
	hidden    hiddenUses
}

// Add reads more of the script.
func (s *Session) Add(statements Script) error {
	if s.temporary == nil {
		s.temporary = map[string]bool{}
		s.hidden = newHiddenUses()
	}
	for _, statement := range statements {
		if err := s.add(statement); err != nil {
			return err
		}
		s.hidden.noteRoutine(statement)
	}
	return nil
}

// Further returns what Add would add to Part, and leaves s as it is.
func (s *Session) Further(statements Script) (Script, error) {
	if len(statements) == 0 {
		return nil, nil
	}
	fork := Session{temporary: maps.Clone(s.temporary), hidden: s.hidden.clone()}
	err := fork.Add(statements)
	return fork.Part, err
}

func (s *Session) add(statement Statement) error {
	name := statement.temporaryName()
	onTemporary := slices.ContainsFunc(statement.targets(), func(target string) bool {
		return s.temporary[target]
	})
	switch {
	case name != "":
		s.temporary[name] = true
		if !statement.CreatesRoutine() {
			s.hidden.noteTable(name)
		}
	case onTemporary && statement.Begins("create"):
		for _, part := range statement.qualifiedName() {
			s.temporary[part] = true
		}
	case onTemporary || statement.setsSession():
	case statement.BeginsAny("analyze", "vacuum") && len(statement.qualifiedName()) == 0 &&
		len(s.hidden.tables) > 0:
		// Of a command for all tables, only the temporary ones' share is repeated.
		statement.Text = "select '" + strings.ReplaceAll(statement.Text, "'", "''") +
			" ' || oid::regclass from pg_class " +
			"where relnamespace = pg_my_temp_schema() and relkind = 'r'"
		statement.Gexec = true
	default:
		if table := s.hidden.by(statement); table != "" {
			return fault.Inputf("%s: splab uses many connections, and cannot tell whether each must "+
				"repeat this statement, which uses the temporary %s; make that an ordinary table",
				statement.Place(0), table)
		}
		return nil
	}
	s.Part = append(s.Part, statement)
	return nil
}

// CreatesRoutine reports whether the statement creates a function or a procedure.
func (s Statement) CreatesRoutine() bool {
	return s.Begins("create") &&
		(slices.Contains(s.Words, "function") || slices.Contains(s.Words, "procedure"))
}

func (s Statement) setsSession() bool {
	switch {
	case s.Begins("set", "local"), s.Begins("set", "transaction"), s.Begins("set", "constraints"),
		s.Begins("prepare", "transaction"):
		return false
	case s.BeginsAny("set", "reset", "prepare", "deallocate", "load"):
		return true
	}
	// pg_dump empties the search path for its own statements, not for the user's.
	return (s.Begins("select", "set_config") || s.Begins("select", "pg_catalog", "set_config")) &&
		!strings.Contains(s.Text, "('search_path', '', false)")
}

// noise are the words that can stand between a command and its object's name.
var noise = []string{
	"or", "replace", "global", "local", "temp", "temporary", "recursive", "table", "view", "sequence",
	"function", "procedure", "type", "if", "not", "exists", "only", "into", "from", "pg_temp", "analyze",
	"freeze", "full", "verbose",
	"index", "unique", "concurrently", "materialized", "unlogged", "trigger", "statistics", "extension",
	"schema",
}

// object returns the first name in words, and the words that lead up to it.
func object(words []string) (name string, lead []string) {
	i := slices.IndexFunc(words, func(word string) bool { return !slices.Contains(noise, word) })
	if i < 0 {
		return "", nil
	}
	return words[i], words[:i]
}

// temporaryName is the temporary object that the statement makes, if any.
func (s Statement) temporaryName() string {
	var words []string
	if into := slices.Index(s.Words, "into"); s.Begins("select") && into > 0 {
		words = s.Words[into:]
	} else if s.Begins("create") {
		words = s.Words[1:]
	}
	name, lead := object(words)
	if slices.Contains(lead, "temp") || slices.Contains(lead, "temporary") ||
		slices.Contains(lead, "pg_temp") {
		return name
	}
	return ""
}

// targets are the objects that the statement changes, where its form tells.
func (s Statement) targets() []string {
	var words []string
	switch on := slices.Index(s.Words, "on"); {
	case s.BeginsAny("analyze", "vacuum", "truncate"):
		return s.Words[1:]
	case s.BeginsAny("insert", "update", "delete", "merge", "copy", "alter", "drop", "cluster"):
		words = s.Words[1:]
	case on > 0 &&
		(s.Begins("create", "index") || s.Begins("create", "unique") || s.Begins("create", "trigger")):
		words = s.Words[on+1:]
	}
	if name, _ := object(words); name != "" {
		return []string{name}
	}
	return nil
}

// OpenTransaction returns the index of a BEGIN that the script leaves open, or
// else the script's length.
func (s Script) OpenTransaction() int {
	open := len(s)
	for i, statement := range s {
		switch {
		case statement.Begins("begin"), statement.Begins("start", "transaction"):
			open = min(open, i)
		case statement.BeginsAny("commit", "end", "abort", "rollback") &&
			!slices.Contains(statement.Words, "to"),
			statement.Begins("prepare", "transaction"):
			open = len(s)
		}
	}
	return open
}
