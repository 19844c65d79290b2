package cluster

import (
	"context"

	"github.com/jackc/pgx/v5/pgconn"

	"splab/lab/internal/server/wire"
)

// On a running server, splab does not judge what a statement will do. The scripts log in as a
// role that owns the scratch databases and nothing else, and the server denies them the rest.
// SET ROLE would not do, as any script can undo that.

// scriptRole is such a role. In its methods, given is a connection of the role that the URL names.
type scriptRole interface {
	// login is the configuration that connects as the role.
	login() *pgconn.Config
	// explainLogin adds advice to an error from connecting.
	explainLogin(err error) error
	// prepare readies a new, empty database for the role.
	prepare(ctx context.Context, given *wire.Conn) error
	// delegate is Server.Delegate.
	delegate() string
	// release leaves the server's roles as they were, once the scratch databases are gone.
	release(ctx context.Context, given *wire.Conn) error
}

// DeniedAdvice follows the error for a statement that a running server has denied.
const DeniedAdvice = "On a running server, scripts have only the rights of a role that owns splab's " +
	"scratch database. If this needs more, use a private server, such as --pg local"

// roleAdvice names the role that needs no other to be made.
const roleAdvice = "a role that is only for splab, as from: create role splab login createdb password '...'"

// chooseRole makes a role for this run if the given one is able to, and else checks the given one.
// It returns a role that must be released, even with an error.
func (r *running) chooseRole(ctx context.Context, opts Options) (scriptRole, error) {
	canMakeRoles, err := r.presence.Value(ctx,
		"select rolsuper or rolcreaterole from pg_catalog.pg_roles where rolname = current_user")
	switch {
	case err != nil:
		return nil, err
	case canMakeRoles == "t":
		return r.makeScratchRole(ctx, opts)
	}
	return r.adoptGivenRole(ctx, opts)
}
