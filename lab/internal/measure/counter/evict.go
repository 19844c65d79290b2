package counter

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// EvictCaches empties the server's shared buffers and drops its files from the page
// cache. It returns a diagnostic unless both were seen to be cold afterwards. The
// text of that does not vary between calls, so that it is shown once.
func EvictCaches(ctx context.Context, conn *wire.Conn) ([]record.Diagnostic, error) {
	// Buffers go first, as writing them out fills the page cache. It is one
	// statement because a second would read catalogs back in.
	rows, err := conn.Rows(ctx, "select splab.evict_buffers(), splab.evict_files()")
	if wire.StateOf(err) == wire.InvalidSchemaName {
		return nil, errors.New("--cache cold needs a server that splab started, with its extension; " +
			"use --pg conda:N, docker:N, or local with the server's headers installed")
	}
	if err != nil {
		return nil, fmt.Errorf("making the cache cold: %w", err)
	}

	var obstacles []string
	if pinned := rows[0][0]; pinned != "0" {
		obstacles = append(obstacles,
			"some shared buffers were in use, as by an open cursor, and had to stay")
	}
	if files := rows[0][1]; files != "" {
		obstacles = append(obstacles, files)
	}
	if len(obstacles) == 0 {
		return nil, nil
	}
	text := "the cache is not wholly cold: " + strings.Join(obstacles, "; also, ")
	return []record.Diagnostic{{Code: record.NotCold, Text: text}}, nil
}
