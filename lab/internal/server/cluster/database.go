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
	err := admin.Exec(ctx, "create database "+name+" template "+pgx.Identifier{template}.Sanitize()+options)
	if err != nil {
		return err
	}
	settings, err := storedSettings(ctx, admin, "datname = "+wire.Literal(template))
	for _, setting := range settings {
		if setting.Database = name; err == nil {
			err = setting.store(ctx, admin)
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
// them too, but looks only ten times a second. It then ends any background worker that the
// scripts have started there, as no database can be copied or dropped while it has one.
func awaitUnused(ctx context.Context, admin *wire.Conn, database string) error {
	const attempts = 100
	for range attempts {
		rows, err := admin.Rows(ctx, "select from pg_stat_activity where datname = "+wire.Literal(database))
		if err != nil || len(rows) == 0 {
			return err
		}
		time.Sleep(time.Millisecond)
	}
	// On a running server this may not be allowed, and the server's own error then says what is wrong.
	_ = admin.Exec(ctx, "select pg_terminate_backend(pid) from pg_stat_activity "+
		"where backend_type <> 'client backend' and datname = "+wire.Literal(database))
	return nil
}
