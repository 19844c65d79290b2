package wire

import (
	"errors"
	"slices"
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

	ReadOnlyTransaction State = "25006"
	InvalidPassword     State = "28P01"
	CannotConnect       State = "08001" // sqlclient_unable_to_establish_sqlconnection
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

// InClass reports whether the state is in one of these classes, which are its first two characters.
func (s State) InClass(classes ...string) bool {
	return len(s) >= 2 && slices.Contains(classes, string(s[:2]))
}

// IsRefusedLogin reports whether the state says that pg_hba.conf or a password kept a role out.
func (s State) IsRefusedLogin() bool { return s.InClass("28") }

// IsDeniedGrant reports whether the state is the warning for a GRANT or a REVOKE that the role
// had no right to, and that so did nothing.
func (s State) IsDeniedGrant() bool { return s == "01006" || s == "01007" }

// namingOnlyObjects are the classes whose messages name objects, and keep any values for their details.
var namingOnlyObjects = []string{
	"01", "0A", "23", "25", "2B", "3D", "3F", "40", "42", "53", "54", "55", "57",
}

// WithoutData is the error's message, or only its state if the message may quote the user's data.
func (e *SQLError) WithoutData() string {
	if State(e.Code).InClass(namingOnlyObjects...) && e.Routine != "exec_stmt_raise" {
		return e.Message
	}
	return "SQLSTATE " + e.Code
}

// IsServerTrouble reports whether the server is at fault rather than the statement.
func (e *SQLError) IsServerTrouble() bool {
	return e.SeverityUnlocalized != "ERROR" || State(e.Code).InClass(troubles...)
}
