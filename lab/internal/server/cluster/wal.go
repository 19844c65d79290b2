package cluster

import (
	"context"
	"fmt"
	"path"

	"splab/lab/internal/server/wire"
)

// A server that has run for a while writes its WAL into old segment files, which it recycles. A new cluster
// has none, and must fill a file with zeroes for each 16 MB. That stalls whichever execution comes next, for
// as long as dozens of small writes take. So splab makes those files beforehand.

// mostReservedWAL bounds the disk space that goes to that.
const mostReservedWAL = 1 << 30

// makeSegments takes a size in pages, and then the files to make unless they exist. It writes a page at a
// time, as the server will.
const makeSegments = `pages=$1; shift
for file; do
  [ -e "$file" ] ||
    { dd if=/dev/zero of=splab.tmp bs=8192 count="$pages" conv=fsync && ln splab.tmp "$file"; }
  rm -f splab.tmp
done`

// ReserveWAL makes the files for the next so many bytes of WAL. It returns the position of the next byte.
func (c *private) ReserveWAL(ctx context.Context, bytes int64) (int64, error) {
	conn, err := c.Connect(ctx, "postgres")
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	wal, err := wire.SelectOne[struct{ Position, Segment int64 }](ctx, conn,
		`select pg_current_wal_insert_lsn() - '0/0' as position, setting::int8 as segment
		 from pg_settings where name = 'wal_segment_size'`)
	if err != nil {
		return 0, err
	}
	const timeline = 1
	inLog := 1 << 32 / wal.Segment
	var files []string
	for n := wal.Position/wal.Segment + 1; n*wal.Segment < wal.Position+min(bytes, mostReservedWAL); n++ {
		files = append(files, fmt.Sprintf("%08X%08X%08X", timeline, n/inLog, n%inLog))
	}
	if files != nil {
		args := []string{"-c", `cd "$0" || exit; ` + makeSegments, path.Join(c.dataDir(), "pg_wal")}
		// The server makes any file that this fails to.
		_ = c.host.Command(ctx, "sh", append(append(args, fmt.Sprint(wal.Segment/8192)), files...)...).Run()
	}
	return wal.Position, nil
}

// ReserveWAL leaves a running server's files alone.
func (*running) ReserveWAL(context.Context, int64) (int64, error) { return 0, nil }
