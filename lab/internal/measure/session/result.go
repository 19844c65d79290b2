package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
	"splab/lab/internal/textfile"
)

// result is a variant on a server, with its database.
type result struct {
	experiment.Variant
	key      record.Key
	position int // of the variant in the plan
	server   cluster.Server
	database string
	timeout  time.Duration // as in Options
	cold     bool          // as in Options
}

// describe gives the result as it is saved, without any figures.
func (r *result) describe() record.Result {
	return record.Result{
		Name:        r.key.String(),
		Variant:     r.Name,
		Server:      r.server.Info().Name,
		Params:      r.Params,
		Description: r.Description,
		SQL:         r.SQL.String(),
		Units:       r.Units,
		Rate:        r.Rate,
		Published:   r.Published,
	}
}

// run executes a script, untimed.
func (r *result) run(ctx context.Context, conn *wire.Conn, statements sqlscript.Script) error {
	for _, statement := range statements {
		if err := r.runOne(ctx, conn, statement); err != nil {
			return r.failed(ctx, statement, err)
		}
	}
	return nil
}

func (r *result) runOne(ctx context.Context, conn *wire.Conn, statement sqlscript.Statement) error {
	ctx, cancel := conn.Limit(ctx, r.timeout)
	defer cancel()
	switch {
	case statement.Begins("create", "extension") && slices.Contains(statement.Words, experiment.Extension) &&
		r.server.Extension(build.SPITest) == nil:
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
func (r *result) failed(ctx context.Context, statement sqlscript.Statement, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	position := 0
	if reported, ok := errors.AsType[*wire.SQLError](err); ok {
		position = int(reported.Position)
		err = r.withAdvice(statement, reported, err)
	}
	return fmt.Errorf("%s: %w", statement.Place(position), cluster.WithLog(r.server, err))
}

func (r *result) withAdvice(statement sqlscript.Statement, reported *wire.SQLError, err error) error {
	missing := r.server.Extension(build.SPITest)
	switch state := wire.StateOf(reported); {
	case state == wire.UndefinedFunction && missing != nil:
		return fmt.Errorf("%w\n  If it is one of splab's functions: %w", err, missing)
	case state == wire.ActiveTransaction && statement.Timing && statement.Begins("set"):
		return fmt.Errorf("%w\n  splab may run a query of its own just before the timed part, "+
			"so put this before \\timing", err)
	case textfile.HasOddSpace(reported.Message): // which quotes the word that the server stumbled on
		return fmt.Errorf("%w\n  The text has %s", err, textfile.OddSpaceAdvice)
	}
	return err
}
