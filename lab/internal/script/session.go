package script

import (
	"regexp"
	"slices"
	"strings"

	"splab/lab/internal/fault"
)

// SessionPart returns the statements of a set-up script whose effect ends with
// the connection, and which each new connection must therefore repeat: SET,
// PREPARE, LOAD, and all that makes or fills a temporary object.
func (s Script) SessionPart() (Script, error) {
	var part Script
	var temporary, tables []string
	for i, statement := range s {
		name := statement.temporaryName()
		onTemporary := slices.ContainsFunc(statement.targets(), func(t string) bool { return slices.Contains(temporary, t) })
		if name != "" && !statement.CreatesRoutine() {
			tables = append(tables, name)
		}
		switch {
		case name != "":
			temporary = append(temporary, name)
		case onTemporary && statement.Begins("create"):
			temporary = append(temporary, statement.qualifiedName()...)
		case onTemporary || statement.setsSession():
		case statement.BeginsAny("analyze", "vacuum") && len(statement.qualifiedName()) == 0 && tables != nil:
			// Of a command for all tables, only the temporary ones' share is repeated.
			statement.Text = "select '" + strings.ReplaceAll(statement.Text, "'", "''") + " ' || oid::regclass from pg_class " +
				"where relnamespace = pg_my_temp_schema() and relkind = 'r'"
			statement.Gexec = true
		default:
			if hidden := s[:i].hiddenUse(statement, tables); hidden != "" {
				return nil, fault.Inputf("%s: splab uses many connections, and cannot tell whether each must repeat this statement, "+
					"which uses the temporary %s; make that an ordinary table", statement.Place(0), hidden)
			}
			continue
		}
		part = append(part, statement)
	}
	return part, nil
}

// CreatesRoutine reports whether the statement creates a function or a procedure.
func (s Statement) CreatesRoutine() bool {
	return s.Begins("create") && (slices.Contains(s.Words, "function") || slices.Contains(s.Words, "procedure"))
}

// hiddenUse returns one of tables that statement may change from inside code:
// its own, or that of a routine which s creates.
func (s Script) hiddenUse(statement Statement, tables []string) string {
	if len(tables) == 0 || !statement.BeginsAny("do", "with", "select", "call") {
		return ""
	}
	var code string
	if statement.BeginsAny("do", "with") || statement.Gexec {
		code = statement.Text
	}
	for _, maker := range s {
		if maker.CreatesRoutine() && slices.ContainsFunc(maker.qualifiedName(), mentionedIn(statement.Text)) {
			code += "\n" + maker.Text
		}
	}
	if i := slices.IndexFunc(tables, mentionedIn(code)); i >= 0 {
		return tables[i]
	}
	return ""
}

func mentionedIn(text string) func(name string) bool {
	return func(name string) bool {
		return regexp.MustCompile(`(?i)\b` + regexp.QuoteMeta(strings.ToValidUTF8(name, "")) + `\b`).MatchString(text)
	}
}

func (s Statement) setsSession() bool {
	switch {
	case s.Begins("set", "local"), s.Begins("set", "transaction"), s.Begins("set", "constraints"), s.Begins("prepare", "transaction"):
		return false
	case s.BeginsAny("set", "reset", "prepare", "deallocate", "load"):
		return true
	}
	// pg_dump empties the search path for its own statements, not for the user's.
	return (s.Begins("select", "set_config") || s.Begins("select", "pg_catalog", "set_config")) &&
		!strings.Contains(s.Text, "('search_path', '', false)")
}

// noise are the words that can stand between a command and its object's name.
var noise = []string{"or", "replace", "global", "local", "temp", "temporary", "recursive", "table", "view", "sequence",
	"function", "procedure", "type", "if", "not", "exists", "only", "into", "from", "pg_temp", "analyze", "freeze", "full", "verbose",
	"index", "unique", "concurrently", "materialized", "unlogged", "trigger", "statistics", "extension", "schema"}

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
	if slices.Contains(lead, "temp") || slices.Contains(lead, "temporary") || slices.Contains(lead, "pg_temp") {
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
	case on > 0 && (s.Begins("create", "index") || s.Begins("create", "unique") || s.Begins("create", "trigger")):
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
		case statement.BeginsAny("commit", "end", "abort", "rollback") && !slices.Contains(statement.Words, "to"):
			open = len(s)
		}
	}
	return open
}
