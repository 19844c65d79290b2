package cluster

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strconv"
	"sync"
	"time"

	"splab/lab/internal/cache"
	"splab/lab/internal/process"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/wire"
)

// snapshots are whole data directories with users' data in them.
var snapshots = cache.Shelf{Kind: "setup", Limit: 8 << 30}

// ErrNotSaved matches the errors of Snapshot.Save after which the server runs as before.
var ErrNotSaved = errors.New("not kept for later runs")

// Snapshot is a place in the cache for a private cluster's data directory, as it is after a clean stop, and
// for a Note about that data. A Note must suit encoding/gob.
type Snapshot[Note any] struct {
	cluster *private
	key     string
}

// snapshotHeader comes before the tar file, and after its own length.
type snapshotHeader[Note any] struct {
	Databases int
	Buffered  Pages
	Note      Note
}

// TakesSnapshots reports whether splab has started the server, and can tell it from any other.
func TakesSnapshots(srv Server) bool {
	c, isPrivate := srv.(*private)
	return isPrivate && c.installation != "" && ownProgramID() != "" &&
		(c.info.ModulesDigest != "" || c.build.Kind == record.Source)
}

// ownProgramID identifies splab itself, whose code decides how data is loaded and what a Note means.
var ownProgramID = sync.OnceValue(func() string {
	name, err := os.Executable()
	if err != nil {
		return ""
	}
	return contentID(name)
})

// SnapshotOf needs a server that TakesSnapshots. content identifies all that is done to its fresh cluster.
func SnapshotOf[Note any](srv Server, content string) Snapshot[Note] {
	c := srv.(*private)
	parts := []string{
		content, ownProgramID(), c.installation, c.info.ModulesDigest, c.build.SourceKey(),
		fmt.Sprintf("%q %t", c.settings, c.allowOutside),
	}
	for _, e := range c.compiled {
		parts = append(parts, e.Name, strconv.FormatBool(c.missing[e.Name] == nil))
	}
	for _, e := range c.info.Extensions {
		parts = append(parts, e.BuildID)
	}
	return Snapshot[Note]{cluster: c, key: cache.Key(parts...)}
}

// Key is equal for two snapshots only if they are the same.
func (s Snapshot[Note]) Key() string { return s.key }

// Remove takes it out of the cache.
func (s Snapshot[Note]) Remove() error { return snapshots.Remove(s.key) }

// DataBytes is the size of all the databases in a private cluster.
func DataBytes(ctx context.Context, srv Server) (int64, error) {
	conn, err := srv.Connect(ctx, "postgres")
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	data, err := wire.SelectOne[struct{ Bytes int64 }](ctx, conn,
		"select sum(pg_database_size(oid))::int8 from pg_database")
	return data.Bytes, err
}

// beyondDataDir names what a cluster has that a copy of its data directory would lack or would share.
const beyondDataDir = `
select 'it has a tablespace' from pg_tablespace where oid >= 16384
union all select 'it has a replication slot' from pg_replication_slots
union all select 'it has started ' || backend_type from pg_stat_activity where datname is not null
  and backend_type not in ('client backend', 'parallel worker', 'autovacuum worker')`

// checkSelfContained returns an ErrNotSaved if the data directory may not hold all of the cluster's state.
func (c *private) checkSelfContained(ctx context.Context) error {
	if c.info.Settings[preloadSetting] != "" {
		return fmt.Errorf("%w, as a preloaded library may hold a part of it in memory", ErrNotSaved)
	}
	conn, err := c.Connect(ctx, "postgres")
	if err != nil {
		return err
	}
	defer conn.Close()
	reasons, err := wire.Select[struct{ Text string }](ctx, conn, beyondDataDir)
	if err != nil || len(reasons) == 0 {
		return err
	}
	return fmt.Errorf("%w, as %s", ErrNotSaved, reasons[0].Text)
}

// trimWALScript removes the recycled WAL files of a stopped cluster, which may be larger than its data. It
// keeps the file after the last checkpoint's, as that record may end there. $0 is pg_controldata.
const trimWALScript = `set -e
last=$("$0" "$1" | sed -n 's/.*REDO WAL file: *//p')
[ -n "$last" ] && cd "$1/pg_wal" || { echo "$0 names no WAL file" >&2; exit 1; }
ls | awk -v last="$last" '/^[0-9A-F]+$/ && "x" $0 > "x" last && later++' | xargs rm -f`

// Save takes the cluster's DataBytes. It restarts the server, and so leaves that as Restore would.
func (s Snapshot[Note]) Save(ctx context.Context, dataBytes int64, note Note) error {
	c := s.cluster
	if err := c.checkSelfContained(ctx); err != nil {
		return err
	}
	if err := snapshots.CheckRoom(dataBytes); err != nil {
		return fmt.Errorf("%w, as %w", ErrNotSaved, err)
	}
	const leastToStop = 10 * time.Minute // as all the data is written to the disk
	if err := c.stopCleanly(ctx, leastToStop); err != nil {
		return err
	}
	failure := snapshots.Put(ctx, s.key, dataBytes, func(to io.Writer) error {
		trim := c.host.Command(ctx, "sh", "-c", trimWALScript, c.program("pg_controldata"), c.dataDir())
		if _, err := process.Output(ctx, trim); err != nil {
			return err
		}
		header := snapshotHeader[Note]{Databases: c.databases, Buffered: c.buffered, Note: note}
		if err := header.write(to); err != nil {
			return err
		}
		return c.pack(ctx, to)
	})
	if err := c.resume(ctx, build.AsLinked); err != nil || failure == nil {
		return err
	}
	return fmt.Errorf("%w, as saving it failed: %w", ErrNotSaved, failure)
}

// replaceScript takes the data directory, the one to put in its place, and the file that is to stay.
const replaceScript = `mv "$0/$2" "$1" && rm -rf "$0" && mv "$1" "$0"`

// Restore replaces all of the server's data by the snapshot's, if accept takes its Note. It reports false,
// and changes nothing, if the cache has no such snapshot or that cannot be unpacked.
func (s Snapshot[Note]) Restore(ctx context.Context, accept func(Note) bool) (bool, error) {
	c := s.cluster
	file, err := snapshots.Open(s.key)
	if err != nil {
		return false, context.Cause(ctx)
	}
	defer file.Close() //nolint:errcheck // it is only read
	var header snapshotHeader[Note]
	unpacked := path.Join(c.host.Dir(), "restored")
	if header.read(file) != nil || !accept(header.Note) || c.unpack(ctx, file, unpacked) != nil {
		return false, context.Cause(ctx)
	}
	limited, cancel := wire.Within(ctx, c.timeout, wire.LeastForOwnWork, notStopped)
	defer cancel()
	if err := c.stop(limited, immediateShutdown); err != nil {
		return false, err
	}
	replace := c.host.Command(ctx, "sh", "-c", replaceScript, c.dataDir(), unpacked, configuration)
	if _, err = process.Combined(ctx, replace); err == nil {
		c.databases, c.buffered = header.Databases, header.Buffered
		err = c.resume(ctx, build.AsLinked)
	}
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("the cached data cannot be used, and the next run will load it again: %w",
			errors.Join(err, s.Remove()))
	}
	return err == nil, err
}

func (h *snapshotHeader[Note]) write(to io.Writer) error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(h); err != nil {
		return err
	}
	if err := binary.Write(to, binary.BigEndian, int64(encoded.Len())); err != nil {
		return err
	}
	_, err := encoded.WriteTo(to)
	return err
}

// read takes no byte beyond the header.
func (h *snapshotHeader[Note]) read(from io.Reader) error {
	var length int64
	if err := binary.Read(from, binary.BigEndian, &length); err != nil {
		return err
	}
	return gob.NewDecoder(io.LimitReader(from, length)).Decode(h)
}
