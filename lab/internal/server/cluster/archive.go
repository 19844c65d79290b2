package cluster

import (
	"context"
	"io"
	"os"

	"splab/lab/internal/process"
)

// The cache keeps data directories as tar files. They travel through tar's standard input and output, so the
// server's user needs no right to the cache, and a container needs no path into it.

// tarBlocks has tar read and write a megabyte at a time.
const tarBlocks = "2048"

// pack writes the data directory, in which no server may be running.
func (c *private) pack(ctx context.Context, to io.Writer) error {
	tar := c.host.Command(ctx, "tar", "-c", "-b", tarBlocks, "-f", "-", "-C", c.dataDir(), ".")
	return process.Into(ctx, tar, to)
}

// unpackScript takes a directory to make. It leaves none if it fails.
const unpackScript = `mkdir -m 700 "$0" && tar -x -b "$1" -f - -C "$0" || { rm -rf "$0"; exit 1; }`

// unpack reads from a file's present position.
func (c *private) unpack(ctx context.Context, from *os.File, dir string) error {
	tar := c.host.Command(ctx, "sh", "-c", unpackScript, dir, tarBlocks)
	tar.Stdin = from
	_, err := process.Combined(ctx, tar)
	return err
}
