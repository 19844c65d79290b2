package sqlscript

import (
	"regexp"
	"slices"
	"strings"
)

// This file finds, among the user's statements, what a server says that it ran.

var createsFunction = regexp.MustCompile(`(?i)\bcreate\s+(or\s+replace\s+)?(function|procedure)\s`)

// MayDefineFunction reports whether p creates a function or a procedure, or has such a statement
// in a string, as for \gexec.
func (p Piece) MayDefineFunction() bool {
	return p.Kind == SQL && p.BeginsAny("create", "select", "do") && createsFunction.MatchString(p.Text)
}

// Definition is where a function was written.
type Definition struct {
	File string
	// Line is that of its statement, and SourceLine the one on which its source begins.
	Line, SourceLine int
}

// FindFunction finds the statement that last gave a function its source. name is the function's, with
// its schema, as SQL quotes them; a DO block has none. It fails if the statements leave that in doubt.
func (s Script) FindFunction(name, source string) (Definition, bool) {
	var named, others []Definition
	arguments := map[string]bool{}
	quotings := []string{"$" + source + "$", "'" + strings.ReplaceAll(source, "'", "''") + "'"}
	if source == "" { // as that of a function with BEGIN ATOMIC is
		quotings = []string{""}
	}
	for _, statement := range s {
		at := -1
		for _, quoted := range quotings {
			at = max(at, strings.Index(statement.Text, quoted))
		}
		if at < 0 {
			continue
		}
		found := Definition{File: statement.File, Line: statement.Line}
		found.SourceLine = found.Line + strings.Count(statement.Text[:at], "\n")
		written, list := createdFunction(statement.Text)
		if written != "" && strings.HasSuffix("."+unquoted(name), "."+written) {
			named = append(named, found)
			arguments[list] = true
		} else if source != "" {
			others = append(others, found)
		}
	}
	switch {
	case len(arguments) == 1:
		return named[len(named)-1], true
	case len(named) == 0 && len(others) == 1: // as it was renamed, or made by a statement in a string
		return others[0], true
	}
	return Definition{}, false
}

// createdFunction gives the name in a CREATE FUNCTION or PROCEDURE, as unquoted does, and its arguments.
// They are empty for any other statement.
func createdFunction(sql string) (name, arguments string) {
	tokens := tokensOf(sql)
	kind := slices.IndexFunc(tokens, func(t token) bool { return !t.is("create", "or", "replace") })
	open := slices.IndexFunc(tokens, func(t token) bool { return t.is("(") })
	if kind < 1 || open < kind || !tokens[kind].is("function", "procedure") {
		return "", ""
	}
	list := tokens[open : open+outsideParentheses(tokens[open:], ")")]
	return unquoted(oneLine(tokens[kind+1 : open])), strings.ToLower(oneLine(list))
}

// unquoted gives a name, which may have a schema, as the catalog has its parts.
func unquoted(name string) string {
	parts := strings.Split(name, `"`)
	for i := 0; i < len(parts); i += 2 {
		parts[i] = strings.ToLower(parts[i])
	}
	return strings.Join(parts, "")
}

// Finder returns a function that finds the statement of s which a server ran as some SQL. If no statement
// has that very text, it takes the only one that differs from it in nothing but its values.
func (s Script) Finder() func(sql string) (Statement, bool) {
	byText := map[string]Statement{}
	byShape := map[string][]Statement{}
	for _, statement := range slices.Backward(s) {
		text, shape := textAndShape(statement.Text)
		byText[text] = statement
		byShape[shape] = append(byShape[shape], statement)
	}
	return func(sql string) (Statement, bool) {
		text, shape := textAndShape(sql)
		if statement, found := byText[text]; found {
			return statement, true
		}
		if alike := byShape[shape]; len(alike) == 1 {
			return alike[0], true
		}
		return Statement{}, false
	}
}

// textAndShape gives a statement on one line, and its keywords and names alone.
func textAndShape(sql string) (text, shape string) {
	tokens := tokensOf(placeholder.ReplaceAllString(sql, "?"))
	text = strings.TrimRight(oneLine(tokens), "; ")
	words := slices.DeleteFunc(tokens, func(t token) bool { return leadingWord(t.text) != t.text })
	return text, oneLine(words)
}
