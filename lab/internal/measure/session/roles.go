package session

import (
	"context"

	"splab/lab/internal/fault"
)

// roles describes each one, and under "all" the settings that all have. A superuser's
// memberships change nothing.
const roles = `
select rolname, (rolsuper, rolinherit, rolbypassrls, rolconfig, array(
         select roleid::regrole::text from pg_auth_members
         where member = r.oid and not rolsuper order by 1))::text
from pg_roles r
union all select 'all', array(
  select setconfig::text from pg_db_role_setting where setdatabase = 0 and setrole = 0)::text`

// checkRoles finds a change, at any depth, to a role that other variants have too. A running
// server has refused it already, and there others may change the roles.
func (s *site) checkRoles(ctx context.Context, culprit string, allowed bool) error {
	if s.Server.Host() == nil || len(s.plan.Variants) == 1 {
		return nil
	}
	rows, err := s.ask(ctx, "postgres", roles)
	was := s.roles
	s.roles = map[string]string{}
	for _, row := range rows {
		name := row[0]
		s.roles[name] = row[1]
		if before, known := was[name]; known && before != row[1] && !allowed {
			return fault.Inputf("%s changes the role %s, which belongs to the whole server, "+
				"and so that would reach every variant; use SET for a setting, or make a second role",
				culprit, name)
		}
	}
	return err
}

func (s *site) noteFirstOID(ctx context.Context, database string) error {
	if s.firstOID != "" {
		return nil
	}
	rows, err := s.ask(ctx, database,
		"select oid from pg_catalog.pg_database where datname = current_database()")
	if err == nil {
		s.firstOID = rows[0][0]
	}
	return err
}
