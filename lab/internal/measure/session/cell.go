// Package session runs an experiment's cases on servers: it prepares their
// databases, checks their answers, and times them in paired rounds.
package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/server"
)

// Cell is one case on one server, with its database ready. It gives one result.
type Cell struct {
	experiment.Case
	Name     string
	Server   server.Server
	Database string
	// Timeout limits each statement and each sample. Zero means no limit.
	Timeout time.Duration
	// Chill, if set, runs last before each sample, to empty the caches.
	Chill func(ctx context.Context, conn *server.Conn) error
}

// run executes a script, untimed.
func (c *Cell) run(ctx context.Context, conn *server.Conn, statements sqlscript.Script) error {
	for _, statement := range statements {
		if err := c.runOne(ctx, conn, statement); err != nil {
			return c.failed(ctx, statement, err)
		}
	}
	return nil
}

func (c *Cell) runOne(ctx context.Context, conn *server.Conn, statement sqlscript.Statement) error {
	ctx, cancel := conn.Limit(ctx, c.Timeout)
	defer cancel()
	switch {
	case statement.Begins("create", "extension") && slices.Contains(statement.Words, experiment.Extension) && c.Server.Extension(server.SPITest) == nil:
		return nil // its functions are there already
	case statement.CopyIn:
		return conn.Copy(ctx, statement.Text, statement.Data)
	case !statement.Gexec:
		return conn.Exec(ctx, statement.Text)
	}
	rows, err := conn.Rows(ctx, statement.Text)
	for _, sql := range slices.Concat(rows...) {
		if err == nil {
			err = conn.Exec(ctx, sql)
		}
	}
	return err
}

// failed gives an error its statement's place, and whatever else may explain it.
func (c *Cell) failed(ctx context.Context, statement sqlscript.Statement, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	position := 0
	var reported *server.SQLError
	if errors.As(err, &reported) {
		position = int(reported.Position)
		missing := c.Server.Extension(server.SPITest)
		if reported.Code == undefinedFunction && missing != nil {
			err = fmt.Errorf("%w\n  If it is one of splab's functions: %w", err, missing)
		}
		if reported.Code == activeTransaction && statement.Timing && statement.Begins("set") {
			err = fmt.Errorf("%w\n  splab may run a query of its own just before the timed part, so put this before \\timing", err)
		}
		if strings.Contains(reported.Message, "\u00a0") {
			err = fmt.Errorf("%w\n  The text has no-break spaces (U+00A0), as mail programs write; replace them with spaces", err)
		}
	}
	return fmt.Errorf("%s: %w", statement.Place(position), WithLog(c.Server, err))
}

// SQLSTATEs that failed has advice for.
const (
	undefinedFunction = "42883"
	activeTransaction = "25001"
)

// WithLog adds the end of the server's log to an error that the server itself
// may be behind: a crash, a full disk, an internal error.
func WithLog(srv server.Server, err error) error {
	var reported *server.SQLError
	trouble := errors.As(err, &reported) && (reported.SeverityUnlocalized != "ERROR" ||
		slices.Contains([]string{"53", "58", "XX"}, reported.Code[:min(2, len(reported.Code))]))
	if !trouble && !errors.Is(err, server.ErrLost) || srv.Host() == nil || strings.Contains(err.Error(), logHeading) {
		return err
	}
	// The postmaster writes of a crash only once it has reaped the backend.
	var log string
	for range 20 {
		if log = srv.Log(); trouble || strings.Contains(log, "was terminated") || strings.Contains(log, "exited with") {
			break
		}
		time.Sleep(50 * time.Millisecond)
	}
	if log == "" {
		return err
	}
	return fmt.Errorf("%w\n%s\n%s", err, logHeading, log)
}

const logHeading = "The server's log ends:"
