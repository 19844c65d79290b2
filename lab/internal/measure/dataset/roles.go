package dataset

import (
	"context"

	"splab/lab/internal/fault"
)

// roles describes each one that the scripts can become, and under "all" the settings that all
// have. A superuser's memberships change nothing, and the scripts' role joins each role that they make.
const roles = `
select rolname, (rolsuper, rolinherit, rolbypassrls, rolconfig, array(
         select roleid::regrole::text from pg_auth_members
         where member = r.oid and not rolsuper and rolname <> session_user order by 1))::text
from pg_roles r where pg_has_role(oid, 'member')
union all select 'all', array(
  select setconfig::text from pg_db_role_setting where setdatabase = 0 and setrole = 0)::text`

// CheckRoles finds a change, at any depth, to a role that other variants have too.
func (s *Store) CheckRoles(ctx context.Context, in *Database, culprit string) error {
	return s.checkRoles(ctx, in, culprit, false)
}

func (s *Store) checkRoles(ctx context.Context, in *Database, culprit string, allowed bool) error {
	if len(s.Plan.Variants) == 1 {
		return nil
	}
	name := in.Name
	if s.Server.Host() != nil { // whose scripts may have given their database another role
		name = "postgres"
	}
	rows, err := Select[struct{ Name, Description string }](ctx, s, name, roles)
	was := s.roles
	s.roles = map[string]string{}
	for _, row := range rows {
		name := row.Name
		s.roles[name] = row.Description
		if before, known := was[name]; known && before != row.Description && !allowed {
			return fault.Inputf("%s changes the role %s, which belongs to the whole server, "+
				"and so that would reach every variant; use SET for a setting, or make a second role",
				culprit, name)
		}
	}
	return err
}

func (s *Store) noteFirstOID(ctx context.Context, database string) (err error) {
	if s.FirstOID == "" {
		s.FirstOID, err = s.Value(ctx, database,
			"select oid from pg_catalog.pg_database where datname = current_database()")
	}
	return err
}
