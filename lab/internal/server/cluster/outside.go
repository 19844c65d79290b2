package cluster

import (
	"context"
	_ "embed" // for the block that confines foreign tables
	"fmt"
	"regexp"
	"strings"

	"splab/lab/internal/server/build"
	"splab/lab/internal/server/wire"
)

// splab repeats its work, and no copy of a database undoes a write that has left it. So the server
// refuses such writes. outside.sql does that for foreign tables, on every kind of server. In a private
// cluster, the module in extension/guard does it for COPY and dblink. On a running server, the scripts'
// role has no right to those.

const (
	// RunsOnce is the setting by which a session of a private cluster says that its script is
	// not repeated. It may then write outside, but still runs no shell command.
	RunsOnce = "splab.runs_once"
	// allowVariable is in the environment of a postmaster that may do both.
	allowVariable = "SPLAB_ALLOW_OUTSIDE_WRITES"
	// refusalName is the constraint that the server names when it refuses.
	refusalName = "splab_outside_write"
)

// IsOutsideWrite reports whether an error is the refusal of a write that would leave the database.
// A running server cannot tell a dblink that reads from one that writes.
func IsOutsideWrite(reported *wire.SQLError) bool {
	switch wire.State(reported.Code) {
	case wire.ReadOnlyTransaction: // on another server
		return strings.HasPrefix(reported.Routine, "dblink") || strings.HasPrefix(reported.Routine, "pgfdw")
	case wire.NoPrivilege: // as outside.sql revokes the right to call dblink
		return dblinkDenied.MatchString(reported.Message)
	}
	return reported.ConstraintName == refusalName
}

var dblinkDenied = regexp.MustCompile(`\bdblink(_connect|_exec)?\b`)

//go:embed outside.sql
var confiningBlock string

// Boundary keeps the work in a server's scratch databases inside them.
type Boundary struct {
	// connect opens a connection with all the rights that splab has.
	connect   func(ctx context.Context, database string) (*wire.Conn, error)
	isPrivate bool
	// guard is the path of that module, if the server has loaded it.
	guard string
	// open is Options.AllowOutsideWrites. Loopbacks are still led to their own database.
	open bool
}

// block gives outside.sql as a literal. sealed is a condition in SQL.
func (b Boundary) block(sealed string) string {
	constants := fmt.Sprintf("declare sealed constant bool := %t and %s; "+
		"no_programs constant bool := %[1]t; is_private constant bool := %[3]t; guard constant text := %s;",
		!b.open, sealed, b.isPrivate, wire.Literal(b.guard))
	return wire.Literal(constants + "\n" + confiningBlock)
}

// exec runs sql whatever settings the scripts have given to the database.
func (b Boundary) exec(ctx context.Context, database, sql string) error {
	conn, err := b.connect(ctx, database)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Exec(ctx, "begin read write; set local role none; set local search_path = pg_catalog; "+
		"set local statement_timeout = 0; set local jit = off; "+sql+"; commit")
}

const watch = `create schema if not exists splab;
create function splab.confine() returns event_trigger language plpgsql security definer
  set search_path = pg_catalog, pg_temp as %s;
create event trigger splab_confine on ddl_command_end when tag in ('create extension', 'create user mapping',
  'alter server', 'create foreign table', 'alter foreign table', 'import foreign schema')
  execute function splab.confine();
alter event trigger splab_confine enable always`

// Watch confines each foreign table as soon as a script makes it, in a new database and in its copies.
func (b Boundary) Watch(ctx context.Context, database string) error {
	repeated := "current_setting('" + RunsOnce + "', true) is distinct from 'on'"
	err := b.exec(ctx, database, fmt.Sprintf(watch, b.block(repeated)))
	if wire.StateOf(err) == wire.NoPrivilege { // and such a role cannot make a foreign data wrapper either
		return nil
	}
	return err
}

// Seal confines the foreign tables that a script with RunsOnce has made.
func (b Boundary) Seal(ctx context.Context, database string) error {
	return b.exec(ctx, database, "do "+b.block("true"))
}

// EndWatch must come before timing, as an event trigger adds a little work to all DDL.
func (b Boundary) EndWatch(ctx context.Context, database string) error {
	return b.exec(ctx, database, "drop event trigger if exists splab_confine")
}

// leadLoopbacks points the loopback servers in a new copy of a database at that copy.
func (b Boundary) leadLoopbacks(ctx context.Context, database string) error {
	return b.exec(ctx, database, "do "+b.block("false"))
}

// libpqDefaults is the postmaster's environment for dblink and postgres_fdw. Without a host they
// reach this cluster, and not the one that the machine has. The guard module refines PGOPTIONS.
func (c *private) libpqDefaults() []string {
	env := []string{"PGHOST=" + c.host.PlainDir(), "PGUSER=" + wire.Superuser}
	if c.allowOutside {
		return append(env, allowVariable+"=on")
	}
	return append(env, "PGOPTIONS=-c default_transaction_read_only=on")
}

func (c *private) Boundary() Boundary {
	b := Boundary{connect: c.Connect, isPrivate: true, open: c.allowOutside}
	if c.missing[build.Guard] == nil {
		b.guard = portableLibrary(build.Guard)
	}
	return b
}

func (r *running) Boundary() Boundary {
	return Boundary{connect: r.connectAsGiven, open: r.allowOutside}
}
