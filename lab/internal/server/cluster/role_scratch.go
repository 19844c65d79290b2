package cluster

import (
	"context"
	"crypto/rand"
	_ "embed" // for the functions that act with the given role's rights
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"splab/lab/internal/fault"
	"splab/lab/internal/server/wire"
)

// scratchRole is a role that splab makes for one run. Its name is the run's id.
type scratchRole struct {
	config *pgconn.Config
	// given is the name of the role that made it.
	given string
	// withoutACL is an array of the databases whose rights were the default, which a NULL stands for.
	withoutACL string
}

// The comments that mark the role of a run, and a role that a script has made. Runs on one server share
// the second kind, as their scripts name it alike. Each run's own role is a member while it needs that.
const (
	runRoleComment    = "splab scratch role; safe to drop when no splab is running"
	scriptRoleComment = "splab scratch role of a script; safe to drop when no splab is running"
)

func (r *running) makeScratchRole(ctx context.Context, opts Options) (scriptRole, error) {
	role := &scratchRole{config: r.config.Copy(), given: r.config.User}
	role.config.User = r.id
	role.config.Password = rand.Text() + "-aA1" // of all the kinds that a password policy may ask for
	// A role that is no superuser must be a member, to give databases to the new one and to drop them.
	const firstToChooseInheritance = 16
	grant := "grant " + r.id + " to current_user"
	if r.info.Major() >= firstToChooseInheritance {
		grant += " with inherit true"
	}
	inherits, err := r.presence.Value(ctx, fmt.Sprintf(
		"create role %s login password %s; comment on role %[1]s is %[3]s; %s; "+
			"select pg_has_role('%[1]s', 'usage')",
		r.id, wire.Literal(role.config.Password), wire.Literal(runRoleComment), grant))
	if err != nil {
		return role, fmt.Errorf("cannot make a role for the scripts on %s; use %s\n%w",
			r.info.Spec, roleAdvice, err)
	}
	if inherits != "t" {
		return role, fault.Inputf("the role %s has NOINHERIT, and so could not drop the databases of a role "+
			"that it makes for the scripts; give it INHERIT, or use %s", role.given, roleAdvice)
	}
	// The scripts must see the rows that the given role would.
	if bypasses, _ := r.presence.Value(ctx,
		"select rolsuper or rolbypassrls from pg_roles where rolname = current_user"); bypasses == "t" {
		if err := r.presence.Exec(ctx, "alter role "+r.id+" bypassrls"); err != nil {
			return role, fault.Inputf("the role %s bypasses row security, and cannot pass that on to a role "+
				"for the scripts (%w); use %s", role.given, err, roleAdvice)
		}
	}
	role.withoutACL, err = r.presence.Value(ctx,
		"select array(select oid from pg_database where datacl is null)")
	if err != nil {
		return role, err
	}
	stored, err := storedSettings(ctx, r.presence, "setdatabase = 0 and "+ofSessionUser)
	for _, setting := range stored {
		if setting.Role = r.id; setting.Name != "role" && setting.Name != "session_authorization" {
			_ = setting.store(ctx, r.presence) // one that only a superuser may give is left out
		}
	}
	// From 15 on, a role can be allowed the settings that are otherwise for superusers.
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(opts.Settings)), opts.Swept) {
		_ = r.presence.Exec(ctx, "grant set on parameter "+pgx.Identifier{name}.Sanitize()+" to "+r.id)
	}
	return role, err
}

func (s *scratchRole) login() *pgconn.Config { return s.config }
func (s *scratchRole) delegate() string      { return "splab.run" }

func (s *scratchRole) explainLogin(err error) error {
	if !wire.StateOf(err).IsRefusedLogin() {
		return err
	}
	return fault.Inputf("the role %s can change more than splab's scratch databases, so splab made one "+
		"without such rights for the scripts, but that one cannot log in:\n  %w\n"+
		"Connect by a way on which pg_hba.conf takes any role's password, or use %s",
		s.given, err, roleAdvice)
}

//go:embed role_scratch.sql
var delegatingFunctions string

func (s *scratchRole) prepare(ctx context.Context, given *wire.Conn) error {
	id := s.config.User
	// Before 15, the owner of a database does not own this schema.
	_ = given.Exec(ctx, "alter schema public owner to "+id)
	filled := strings.NewReplacer("${role}", "'"+id+"'", "${mark}", "'"+scriptRoleComment+"'")
	if err := given.Exec(ctx, "set standard_conforming_strings = on"); err != nil {
		return err
	}
	return given.Exec(ctx, filled.Replace(delegatingFunctions))
}

func (s *scratchRole) release(ctx context.Context, given *wire.Conn) error {
	// A GRANT on a database that the server denies still spells the default rights out. That changes
	// no right, so it is left if the given role is no superuser.
	spelledOut := " where oid = any (" + wire.Literal(s.withoutACL) + ") and datacl = acldefault('d', datdba)"
	if changed, _ := given.Rows(ctx, "select from pg_database"+spelledOut); len(changed) > 0 {
		_ = given.Exec(ctx, "update pg_database set datacl = null"+spelledOut)
	}
	return dropRoles(ctx, given, s.config.User)
}

// unneededRoles are those that scripts have made, and of which no run's role is a member.
const unneededRoles = `select quote_ident(rolname) from pg_roles r
	where shobj_description(oid, 'pg_authid') = '` + scriptRoleComment + `'
	  and not exists (select from pg_auth_members where roleid = r.oid
	                    and shobj_description(member, 'pg_authid') = '` + runRoleComment + `')
	order by oid desc`

// dropRoles drops the role of the run with that id, and then the scripts' roles that no run needs.
func dropRoles(ctx context.Context, given *wire.Conn, id string) error {
	_ = given.Exec(ctx, "drop owned by "+id) // which are only its rights to settings, and its grants
	if err := given.Exec(ctx, "drop role if exists "+id); err != nil {
		return fmt.Errorf("cannot drop the role %s: %w", id, err)
	}
	roles, err := given.Rows(ctx, unneededRoles)
	for _, role := range roles {
		// If another run has granted something to the role, that run drops it.
		_ = given.Exec(ctx, "drop role if exists "+role[0])
	}
	return err
}
