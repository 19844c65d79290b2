package scripts

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
	"splab/lab/internal/textfile"
)

// Sender sends statements to one server.
type Sender struct {
	Server cluster.Server
	// Timeout limits each statement. Zero means no limit.
	Timeout time.Duration
}

// Own is a statement that splab wrote, to stand in for some of the user's.
func Own(sql string) sqlscript.Statement {
	return sqlscript.Statement{Text: sql, File: "(the session, as the scripts left it)", Line: 1}
}

// Send runs a script, and drops its rows.
func (s Sender) Send(ctx context.Context, conn *wire.Conn, script sqlscript.Script) error {
	for _, statement := range script {
		if err := s.SendOne(ctx, conn, statement); err != nil {
			return s.Failed(ctx, statement, err)
		}
	}
	return nil
}

// SendOne leaves it to the caller to give an error its place.
func (s Sender) SendOne(ctx context.Context, conn *wire.Conn, statement sqlscript.Statement) error {
	ctx, cancel := conn.Limit(ctx, s.Timeout)
	defer cancel()
	switch {
	case s.isDone(statement.Words):
		return nil
	case s.isDelegated(statement.Words):
		return conn.Exec(ctx, s.Delegated(statement.Text))
	case statement.CopyIn:
		return conn.Copy(ctx, statement.Text, strings.NewReader(statement.Data))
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

// NeedsClient reports whether it takes more to run a statement than to send its text.
func (s Sender) NeedsClient(statement sqlscript.Statement) bool {
	return s.isDone(statement.Words) || s.isDelegated(statement.Words) || statement.CopyIn || statement.Gexec
}

// isDone reports whether a statement creates splab's extension, whose functions are there already.
func (s Sender) isDone(words sqlscript.Words) bool {
	return words.Begins("create", "extension") && words.Has(experiment.Extension) &&
		s.Server.Extension(build.SPITest) == nil
}

// isDelegated reports whether the server has a function to run such a statement for the scripts' role.
func (s Sender) isDelegated(words sqlscript.Words) bool {
	return s.Server.Delegate() != "" && (words.DefinesRole() || words.Defines("extension"))
}

// Delegated gives SQL that runs a statement about an extension, a role or a custom setting,
// with the rights that it needs.
func (s Sender) Delegated(statement string) string {
	if s.Server.Delegate() == "" {
		return statement
	}
	return "select " + s.Server.Delegate() + "(" + wire.Literal(statement) + ")"
}

// isDenial reports whether a running server has kept a script within its database.
func (s Sender) isDenial(state wire.State) bool {
	return s.Server.Host() == nil && (state == wire.NoPrivilege || state.IsDeniedGrant())
}

// Failed gives an error its statement's place, and whatever else may explain it.
func (s Sender) Failed(ctx context.Context, statement sqlscript.Statement, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	position := 0
	if reported, ok := errors.AsType[*wire.SQLError](err); ok {
		position = int(reported.Position)
	}
	if wire.StateOf(err) == wire.ActiveTransaction && statement.Begins("set") {
		err = fmt.Errorf("%w\n  splab may run a query of its own just before the timed part, "+
			"so put this before \\timing", err)
	}
	return fmt.Errorf("%s: %w", statement.Place(position), s.withAdvice(err, statement.Unset))
}

// withAdvice takes the names of what may be unset variables in the statement.
func (s Sender) withAdvice(err error, unset []string) error {
	reported, ok := errors.AsType[*wire.SQLError](err)
	missing := s.Server.Extension(build.SPITest)
	switch state := wire.StateOf(err); {
	case !ok:
	case cluster.IsOutsideWrite(reported):
		err = fault.Inputf("%w\n  %s", withoutOwnContext(reported), experiment.OutsideAdvice)
	case s.isDenial(state):
		err = fault.Inputf("%w\n  %s", withoutOwnContext(wire.Denied(*reported.PgError)),
			cluster.DeniedAdvice)
	case state == wire.CannotConnect && ofLoopbackOrPooler.MatchString(reported.Detail):
		err = fmt.Errorf("%w\n  A loopback reaches splab's own cluster if it names no host and no port; any "+
			"other server needs a host, and must take the option default_transaction_read_only", err)
	case state == wire.UndefinedFunction && missing != nil:
		err = fmt.Errorf("%w\n  If it is one of splab's functions: %w", err, missing)
	case state == wire.UndefinedFunction && len(s.Server.Build().Given()) > 0:
		err = fmt.Errorf("%w\n  If it is one of %s's functions, the set-up needs CREATE EXTENSION",
			err, s.Server.Build().Given()[0].Name)
	case lacksControlFile(reported) && s.Server.Host() != nil:
		err = fmt.Errorf("%w\n  To build it from its source, add --extension DIR", err)
	case state == wire.SyntaxError && len(unset) > 0:
		err = fmt.Errorf("%w\n  The variable :%s is not set; give it with --set %[2]s=VALUE, or with \\set",
			err, unset[0])
	case state == wire.BadEncoding:
		err = fault.Inputf("%w\n  To mend that, %s", err, sqlscript.EncodingAdvice)
	case textfile.HasOddSpace(reported.Message): // which quotes the word that the server stumbled on
		err = fmt.Errorf("%w\n  The text has %s", err, textfile.OddSpaceAdvice)
	}
	return cluster.WithLog(s.Server, err)
}

// ofLoopbackOrPooler matches libpq's words for a socket, for a private cluster's port, and for a pooler
// that refuses splab's options.
var ofLoopbackOrPooler = regexp.MustCompile(`\.s\.PGSQL\.\d+" failed: No such|port 1\b|startup parameter`)

// withoutOwnContext leaves out a context that has splab's functions, which the user did not write.
func withoutOwnContext(reported *wire.SQLError) error {
	plain := *reported.PgError
	if strings.Contains(plain.Where, "splab.") {
		plain.Where = ""
	}
	return &wire.SQLError{PgError: &plain}
}

// lacksControlFile goes by the server's function, as the state differs between versions.
func lacksControlFile(reported *wire.SQLError) bool {
	return reported.Routine == "parse_extension_control_file" && wire.State(reported.Code) != wire.SyntaxError
}
