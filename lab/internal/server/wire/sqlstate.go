package wire

import (
	"errors"
	"slices"
	"strings"
)

// State is an SQLSTATE: the server's own word on what went wrong, which unlike its
// message is the same in every version and language.
type State string

// The states that splab acts on, by their names in PostgreSQL's errcodes.txt.
const (
	ActiveTransaction State = "25001"
	InvalidSchemaName State = "3F000"
	SyntaxError       State = "42601"
	UndefinedFunction State = "42883"
	BadEncoding       State = "22021" // character_not_in_repertoire
	NoPrivilege       State = "42501" // insufficient_privilege
	UndefinedObject   State = "42704"
)

var (
	// duplicates are unique_violation, and the duplicate_ states of class 42.
	duplicates = []State{"23505", "42701", "42710", "42723", "42P03", "42P04", "42P05", "42P06", "42P07"}
	// missing are the undefined_ states, and a schema's.
	missing = []State{"42703", "42P01", UndefinedFunction, UndefinedObject, InvalidSchemaName}
	// troubles are the classes insufficient_resources, system_error and internal_error.
	troubles = []string{"53", "58", "XX"}
)

// StateOf returns the state of an error that the server reported, or "".
func StateOf(err error) State {
	if reported, ok := errors.AsType[*SQLError](err); ok {
		return State(reported.Code)
	}
	return ""
}

// IsDuplicate reports whether the state says that something already exists.
func (s State) IsDuplicate() bool { return slices.Contains(duplicates, s) }

// IsMissing reports whether the state says that something does not exist.
func (s State) IsMissing() bool { return slices.Contains(missing, s) }

// IsServerTrouble reports whether the server is at fault rather than the statement.
func (e *SQLError) IsServerTrouble() bool {
	inClass := func(class string) bool { return strings.HasPrefix(e.Code, class) }
	return e.SeverityUnlocalized != "ERROR" || slices.ContainsFunc(troubles, inClass)
}
