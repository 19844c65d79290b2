package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/progress"
	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// givenRole is the role that the URL names, if it has nothing but CREATEDB. It cannot make another.
//
// The server still lets it change its own settings and password, and create databases. splab undoes such a
// change only if the scripts mention its kind, since otherwise it is the work of someone else.
type givenRole struct {
	server   *running
	mentions experiment.Mentions
	progress progress.Func
	// settings are those that it had at first.
	settings []storedSetting
}

// otherRights describes what else the session's role could change.
const otherRights = `
with me as (select oid, rolreplication from pg_roles where rolname = session_user)
select 'it has REPLICATION' from me where rolreplication
union all select format('it is a member of %s', roleid::regrole) from pg_auth_members, me
  where member = me.oid and roleid::regrole::text !~ '^pg_(monitor|read_all_|stat_scan_)'
union all select format('it owns the database %I', datname) from pg_database, me
  where datdba = me.oid and datname !~ '` + scratchName + `'
union all select format('it can grant rights to the database %I', datname)
  from pg_database, aclexplode(datacl), me where grantee = me.oid and is_grantable and datdba <> me.oid
union all select format('it has rights to the %s', pg_describe_object(classid, objid, 0)) from pg_shdepend, me
  where refobjid = me.oid and dbid = 0 and classid::regclass::text in ('pg_tablespace', 'pg_parameter_acl')
union all select format('it can end its session %s', pid) from pg_stat_activity, me
  where usesysid = me.oid and application_name !~ '^splab_' and datname !~ '` + scratchName + `'`

// outsideScratch is the condition for the role's settings that outlast a run.
const outsideScratch = ofSessionUser + " and coalesce(datname, '') !~ '" + scratchName + "'"

func (r *running) adoptGivenRole(ctx context.Context, opts Options) (scriptRole, error) {
	rights, err := r.presence.Rows(ctx, otherRights)
	if err != nil {
		return nil, err
	}
	if len(rights) > 0 {
		return nil, fault.Inputf("%s: a script could use the role %s to change more than splab's scratch "+
			"databases, as %s.\nUse a role with CREATEDB and CREATEROLE, so that splab can make one without "+
			"such rights, or %s", r.info.Spec, r.config.User, record.Some(slices.Concat(rights...), ", and "),
			roleAdvice)
	}
	settings, err := storedSettings(ctx, r.presence, outsideScratch)
	if err != nil {
		return nil, err
	}
	return &givenRole{server: r, mentions: opts.Mentions, progress: opts.Progress, settings: settings}, nil
}

func (g *givenRole) login() *pgconn.Config                     { return g.server.config }
func (g *givenRole) explainLogin(err error) error              { return err }
func (g *givenRole) prepare(context.Context, *wire.Conn) error { return nil }
func (g *givenRole) delegate() string                          { return "" }

// unusedDatabases are new, as the role had none at first. No script can connect to one that it has made.
const unusedDatabases = `select datname from pg_database
	where pg_get_userbyid(datdba) = session_user and datname !~ '` + scratchName + `'
	  and pg_stat_get_db_xact_commit(oid) = 0 and pg_stat_get_db_numbackends(oid) = 0`

func (g *givenRole) release(ctx context.Context, given *wire.Conn) (err error) {
	if g.mentions.CreateDatabase {
		err = g.dropNewDatabases(ctx, given)
	}
	if g.mentions.AlterRole {
		err = errors.Join(err, g.restoreSettings(ctx, given))
	}
	if g.mentions.AlterPassword {
		err = errors.Join(err, g.restorePassword(ctx, given))
	}
	if err != nil {
		return fmt.Errorf("cannot undo what a script did as the role %s: %w", g.login().User, err)
	}
	return nil
}

func (g *givenRole) dropNewDatabases(ctx context.Context, given *wire.Conn) error {
	made, err := given.Rows(ctx, unusedDatabases)
	for _, row := range made {
		g.progress.Notef("Dropping the database %s, which a script made.", row[0])
		err = errors.Join(err, given.Exec(ctx, "drop database "+pgx.Identifier{row[0]}.Sanitize()))
	}
	return err
}

func (g *givenRole) restoreSettings(ctx context.Context, given *wire.Conn) error {
	now, err := storedSettings(ctx, given, outsideScratch)
	if err != nil || slices.Equal(now, g.settings) {
		return err
	}
	g.progress.Notef("Restoring the settings of the role %s, which a script changed.", g.login().User)
	for _, setting := range now {
		if !slices.Contains(g.settings, setting) {
			err = errors.Join(err, setting.reset(ctx, given))
		}
	}
	for _, setting := range g.settings {
		if !slices.Contains(now, setting) {
			err = errors.Join(err, setting.store(ctx, given))
		}
	}
	return err
}

func (g *givenRole) restorePassword(ctx context.Context, given *wire.Conn) error {
	trial, err := g.server.connectAsGiven(ctx, g.login().Database)
	if err == nil {
		trial.Close()
	}
	if wire.StateOf(err) != wire.InvalidPassword {
		return nil
	}
	g.progress.Notef("Restoring the password of the role %s, which a script changed.", g.login().User)
	return given.Exec(ctx, "alter role session_user password "+wire.Literal(g.login().Password))
}
