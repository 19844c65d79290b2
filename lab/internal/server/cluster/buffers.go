package cluster

import (
	"context"

	"splab/lab/internal/server/build"
	"splab/lab/internal/server/wire"
)

// Pages lists what was in shared buffers, in a form that only the probe reads. It is
// empty on a server without the probe.
type Pages string

const (
	thisDatabase = "(select oid from pg_catalog.pg_database where datname = pg_catalog.current_database())"
	allDatabases = "0"
)

// BufferedPages lists those of conn's database.
func BufferedPages(ctx context.Context, srv Server, conn *wire.Conn) (Pages, error) {
	return listPages(ctx, srv, conn, thisDatabase)
}

func listPages(ctx context.Context, srv Server, conn *wire.Conn, database string) (Pages, error) {
	if srv.Extension(build.Probe) != nil {
		return "", nil
	}
	list, err := conn.Value(ctx, "select pg_catalog.encode(splab.list_buffers("+database+"), 'hex')")
	return Pages(list), err
}

// Load reads the same pages of conn's database, which may be a copy of theirs.
func (p Pages) Load(ctx context.Context, conn *wire.Conn) error {
	return p.load(ctx, conn, thisDatabase)
}

func (p Pages) load(ctx context.Context, conn *wire.Conn, database string) error {
	if p == "" {
		return nil
	}
	return conn.Exec(ctx,
		"select splab.load_buffers(pg_catalog.decode('"+string(p)+"', 'hex'), "+database+")")
}

// noteBuffers keeps the last list that it could make, as the server may have crashed.
func (c *private) noteBuffers(ctx context.Context) {
	if !c.hasProbe {
		return
	}
	conn, err := c.Connect(ctx, "postgres")
	if err != nil {
		return
	}
	defer conn.Close()
	if pages, err := listPages(ctx, c, conn, allDatabases); err == nil {
		c.buffered = pages
	}
}
