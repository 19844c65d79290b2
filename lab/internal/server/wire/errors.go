package wire

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// ErrLost matches errors after which the backend can no longer be reached.
var ErrLost = errors.New("lost the connection to the backend")

// SQLError is an error that the server reported. Unlike the pgconn.PgError
// that it wraps, it prints the detail, the hint and the context.
type SQLError struct{ *pgconn.PgError }

func (e *SQLError) Unwrap() error { return e.PgError }

func (e *SQLError) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s (SQLSTATE %s)", e.Severity, e.Message, e.Code)
	for _, field := range [][2]string{{"DETAIL", e.Detail}, {"HINT", e.Hint}, {"CONTEXT", e.Where}} {
		if field[1] != "" {
			fmt.Fprintf(&text, "\n  %s: %s", field[0], strings.ReplaceAll(field[1], "\n", "\n    "))
		}
	}
	return text.String()
}

// Denied gives the warning for a GRANT or a REVOKE that did nothing as the error that it amounts to.
func Denied(warning pgconn.PgError) *SQLError {
	warning.Severity = "ERROR"
	warning.SeverityUnlocalized = "ERROR"
	warning.Code = string(NoPrivilege)
	return &SQLError{&warning}
}

// Failed reports whether err came of the server or a statement on it: an SQL
// error, a crash or a timeout.
func Failed(err error) bool {
	_, reported := errors.AsType[*SQLError](err)
	return reported || errors.Is(err, ErrLost) || errors.Is(err, ErrTimeout)
}

// IsRefusal reports whether err is one that the server reported, and that is the statement's fault.
func IsRefusal(err error) bool {
	reported, ok := errors.AsType[*SQLError](err)
	return ok && !reported.IsServerTrouble()
}

// explain sorts a connection's error into cancelled, reported or lost.
func explain(ctx context.Context, err error) error {
	var reported *pgconn.PgError
	var connecting *pgconn.ConnectError
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.As(err, &reported):
		return &SQLError{reported}
	case errors.As(err, &connecting):
		return err
	}
	return fmt.Errorf("%w: %w", ErrLost, err)
}
