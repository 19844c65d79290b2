package counter

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"splab/lab/internal/server"
)

const invalidSchemaName = "3F000"

// Evict empties the server's shared buffers and drops its files from the page
// cache. The warning is empty when both were seen to be cold afterwards. Its
// text does not vary between calls, so that a caller can show it once.
func Evict(ctx context.Context, conn *server.Conn) (warning string, err error) {
	// Buffers go first, as writing them out fills the page cache. It is one
	// statement because a second would read catalogs back in.
	rows, err := conn.Rows(ctx, "select splab.evict_buffers(), splab.evict_files()")
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == invalidSchemaName {
		return "", errors.New("--cache cold needs a server that splab started, with its extension; " +
			"use --pg conda:N, docker:N, or local with the server's headers installed")
	}
	if err != nil {
		return "", fmt.Errorf("making the cache cold: %w", err)
	}

	var obstacles []string
	if pinned := rows[0][0]; pinned != "0" {
		obstacles = append(obstacles, "some shared buffers were in use, as by an open cursor, and had to stay")
	}
	if files := rows[0][1]; files != "" {
		obstacles = append(obstacles, files)
	}
	if len(obstacles) == 0 {
		return "", nil
	}
	return "the cache is not wholly cold: " + strings.Join(obstacles, "; also, "), nil
}
