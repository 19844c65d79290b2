package cluster

import (
	"context"
	"regexp"

	"github.com/jackc/pgx/v5"

	"splab/lab/internal/server/wire"
)

// storedSetting is one that ALTER DATABASE or ALTER ROLE has given. Its role or its database
// is empty if it holds for all.
type storedSetting struct{ Role, Database, Name, Value string }

// ofSessionUser is a condition for storedSettings.
const ofSessionUser = "rolname = session_user"

// storedSettings lists those that meet a condition on pg_db_role_setting, rolname and datname.
func storedSettings(ctx context.Context, conn *wire.Conn, condition string) ([]storedSetting, error) {
	return wire.Select[storedSetting](ctx, conn, `
		select rolname, datname, split_part(c, '=', 1), substr(c, strpos(c, '=') + 1)
		from pg_db_role_setting left join pg_roles r on r.oid = setrole
		     left join pg_database d on d.oid = setdatabase, unnest(setconfig) c where `+condition)
}

// alter is the beginning of a statement about the setting.
func (s storedSetting) alter() string {
	role := "role " + pgx.Identifier{s.Role}.Sanitize()
	database := "database " + pgx.Identifier{s.Database}.Sanitize()
	switch {
	case s.Role == "":
		return "alter " + database
	case s.Database == "":
		return "alter " + role
	}
	return "alter " + role + " in " + database
}

// isQuotedList matches the settings whose elements SET puts in quotes. An extension cannot have one.
var isQuotedList = regexp.MustCompile(`^(?i:search_path|temp_tablespaces|\w+_preload_libraries)$`)

// store takes a list such as search_path FROM CURRENT, as SET would quote it again. Other values need not be
// valid in conn's own database, as a text search configuration is not.
func (s storedSetting) store(ctx context.Context, conn *wire.Conn) error {
	set := s.alter() + " set " + pgx.Identifier{s.Name}.Sanitize()
	if !isQuotedList.MatchString(s.Name) {
		return conn.Exec(ctx, set+" to "+wire.Literal(s.Value))
	}
	return conn.Exec(ctx, "select pg_catalog.set_config("+wire.Literal(s.Name)+", "+wire.Literal(s.Value)+
		", true); "+set+" from current")
}

func (s storedSetting) reset(ctx context.Context, conn *wire.Conn) error {
	return conn.Exec(ctx, s.alter()+" reset "+pgx.Identifier{s.Name}.Sanitize())
}
