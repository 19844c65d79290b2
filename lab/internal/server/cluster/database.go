package cluster

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"splab/lab/internal/server/wire"
)

// copyDatabase makes name a copy of template, with the settings that ALTER DATABASE gave that.
func copyDatabase(ctx context.Context, admin *wire.Conn, name, template, options string) error {
	if err := awaitUnused(ctx, admin, template); err != nil {
		return err
	}
	sql := "create database " + name + " template " + pgx.Identifier{template}.Sanitize()
	err := admin.Exec(ctx, sql+options)
	if wire.StateOf(err) == wire.SyntaxError { // a server that does not know the options has no other way
		err = admin.Exec(ctx, sql)
	}
	if err != nil {
		return err
	}
	// FROM CURRENT takes a list such as search_path as it is, where SET would quote it again.
	statements, err := admin.Rows(ctx, `
		select format('select pg_catalog.set_config(%L, %L, true); alter %s database `+name+
		` set %1$I from current',
		              split_part(c, '=', 1), substr(c, strpos(c, '=') + 1),
		              'role ' || nullif(setrole, 0)::regrole || ' in')
		from pg_db_role_setting join pg_database d on d.oid = setdatabase, unnest(setconfig) c
		where datname = `+wire.Literal(template))
	for _, row := range statements {
		if err == nil {
			err = admin.Exec(ctx, row[0])
		}
	}
	return err
}

func dropDatabase(ctx context.Context, admin *wire.Conn, name string) error {
	if err := awaitUnused(ctx, admin, name); err != nil {
		return err
	}
	return admin.Exec(ctx, "drop database if exists "+pgx.Identifier{name}.Sanitize())
}

// awaitUnused waits for backends that have been told to go. The server would wait for
// them too, but looks only ten times a second.
func awaitUnused(ctx context.Context, admin *wire.Conn, database string) error {
	const attempts = 100
	for range attempts {
		rows, err := admin.Rows(ctx, "select from pg_stat_activity where datname = "+wire.Literal(database))
		if err != nil || len(rows) == 0 {
			return err
		}
		time.Sleep(time.Millisecond)
	}
	return nil
}
