package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"splab/lab/internal/server/wire"
)

// This file removes what a run has made on a running server, or what a killed run has left there.

const (
	// scratchComment marks the databases that splab made on someone's server.
	scratchComment = "splab scratch database; safe to drop when no splab is running"
	// scratchName matches their names: the id of the run, an underscore and a number.
	scratchName = `^splab_[a-z0-9]+_[0-9]+$`
)

// abandoned gives the ids of the runs whose databases or role this role may drop, and whose splab has
// gone. A live splab has a session outside its databases; one inside may be a dead splab's last query.
// A run stays if anyone else is using one of its databases.
const abandoned = `
select id from (
  select regexp_replace(datname, '_[0-9]+$', '') from pg_database
  where shobj_description(oid, 'pg_database') = '` + scratchComment + `'
    and datname ~ '` + scratchName + `' and pg_has_role(datdba, 'member')
  union select rolname::text from pg_roles
  where shobj_description(oid, 'pg_authid') = '` + runRoleComment + `' and rolname ~ '^splab_[a-z0-9]+$'
    and pg_has_role(oid, 'member')) as runs (id)
where not exists (select from pg_stat_activity a, starts_with(datname, id || '_') as inside
                  where application_name = id and not inside
                     or application_name <> id and inside and backend_type = 'client backend')`

// dropAbandoned removes what killed runs left. Tidying up must not stop a run.
func (r *running) dropAbandoned(ctx context.Context) {
	runs, _ := r.presence.Rows(ctx, abandoned)
	for _, run := range runs {
		if id := run[0]; r.dropDatabases(ctx, r.presence, id) == nil {
			_ = dropRoles(ctx, r.presence, id)
		}
	}
}

// dropDatabases ends the other sessions of the run with that id, and drops its databases.
func (r *running) dropDatabases(ctx context.Context, given *wire.Conn, id string) error {
	ofRun := "datname ~ " + wire.Literal("^"+id+"_[0-9]+$")
	err := given.Exec(ctx, "select pg_terminate_backend(pid) from pg_stat_activity "+
		"where pid <> pg_backend_pid() and pg_has_role(usesysid, 'member') "+
		"and (application_name = "+wire.Literal(id)+" or "+ofRun+")")
	if err != nil {
		return err
	}
	databases, err := wire.Select[struct {
		Name       string
		IsTemplate bool
	}](ctx, given, "select datname, datistemplate from pg_database where "+ofRun)
	for _, database := range databases {
		name := database.Name
		if database.IsTemplate {
			err = errors.Join(err,
				given.Exec(ctx, "alter database "+pgx.Identifier{name}.Sanitize()+" is_template false"))
		}
		if failed := r.dropScratch(ctx, given, name); failed != nil {
			err = errors.Join(err, fmt.Errorf("cannot drop the database %s: %w", name, failed))
		}
	}
	return err
}

// dropScratch first rolls back the transactions that scripts have prepared, which would keep the database.
func (r *running) dropScratch(ctx context.Context, given *wire.Conn, database string) error {
	prepared, err := wire.Select[struct{ Owner, ID string }](ctx, given,
		"select quote_ident(owner), gid from pg_prepared_xacts where database = "+wire.Literal(database))
	if err == nil && len(prepared) > 0 {
		var inside *wire.Conn
		if inside, err = r.connectAsGiven(ctx, database); err != nil {
			return err
		}
		for _, row := range prepared {
			err = errors.Join(err, inside.Exec(ctx, "set role "+row.Owner),
				inside.Exec(ctx, "rollback prepared "+wire.Literal(row.ID)))
		}
		inside.Close()
	}
	if err != nil {
		return err
	}
	return dropDatabase(ctx, given, database)
}

func (r *running) DropDatabase(ctx context.Context, name string) error {
	return r.dropScratch(ctx, r.presence, name)
}

func (r *running) Close() error {
	defer r.presence.Close()
	if r.role == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	// An interruption may have closed the presence, and a new password may keep a new connection out.
	given, err := r.connectAsGiven(ctx, r.config.Database)
	if err == nil {
		defer given.Close()
	} else if r.presence.Exec(ctx, "select") == nil {
		given = r.presence
		err = nil
	}
	if err == nil {
		err = errors.Join(r.dropDatabases(ctx, given, r.id), r.role.release(ctx, given))
	}
	r.role = nil
	if err != nil {
		return fmt.Errorf("cannot clean up %s; the next run there will try again: %w", r.info.Spec, err)
	}
	return nil
}
