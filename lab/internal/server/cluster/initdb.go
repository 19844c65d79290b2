package cluster

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"splab/lab/internal/cache"
	"splab/lab/internal/process"
	"splab/lab/internal/progress"
	"splab/lab/internal/server/wire"
)

// The cache keeps what initdb has made, and later clusters of the same installation are copies of that. They
// have one system identifier, which only replication reads. A server takes the keys of its shared memory from
// its data directory's inode, or else looks for free ones.

// freshClusters has room for about a dozen.
var freshClusters = cache.Shelf{Kind: "cluster", Limit: 512 << 20}

// freshClusterBytes is the usual size of one.
const freshClusterBytes = 40 << 20

var initdbArgs = []string{
	"--username", wire.Superuser, "--auth", "trust", "--encoding", "UTF8", "--locale", "C", "--no-sync",
}

// installationScript prints all that decides what initdb makes: the programs, the modules and the files that
// they read, and the system's libraries and locales, from which the collations come. $0 is the bin directory.
const installationScript = `set -e
ldd "$0/postgres" 2>/dev/null | sed -n 's|.*=> \(/.*\) (.*|\1|p' | tr '\n' '\0' |
  xargs -0 ls -lLn "$0/postgres"
locale -a 2>/dev/null || true
"$0/pg_config" --sharedir --pkglibdir | {
  read -r share; read -r lib
  cksum "$0/postgres" "$0/initdb" "$share/postgres.bki" "$lib"/plpgsql.* "$lib"/dict_snowball.*
  find -L "$share" "$share/tsearch_data" "$share/timezonesets" -maxdepth 1 -type f -exec cksum {} + | sort
  cksum "$share"/extension/plpgsql[.-]*
}`

// identifyInstallation returns "" if the installation's files cannot be found, as without pg_config.
func (c *private) identifyInstallation(ctx context.Context) string {
	printed, err := process.Output(ctx, c.host.Command(ctx, "sh", "-c", installationScript, c.bin))
	if err != nil {
		return ""
	}
	return cache.Key(string(printed), strings.Join(initdbArgs, " "))
}

// makeDataDir copies a fresh cluster from the cache, or else runs initdb and keeps the result there.
func (c *private) makeDataDir(ctx context.Context, news progress.Func) error {
	if c.installation = c.identifyInstallation(ctx); c.installation == "" {
		return c.initdb(ctx, news)
	}
	if kept, err := freshClusters.Open(c.installation); err == nil {
		defer kept.Close() //nolint:errcheck // it is only read
		if c.unpack(ctx, kept, c.dataDir()) == nil {
			return nil
		}
	}
	if err := c.initdb(ctx, news); err != nil {
		return err
	}
	pack := func(to io.Writer) error { return c.pack(ctx, to) }
	_ = freshClusters.Put(ctx, c.installation, freshClusterBytes, pack) // the next run then needs initdb too
	return nil
}

func (c *private) initdb(ctx context.Context, news progress.Func) error {
	news.Stage("making a cluster for " + c.build.Name)
	args := append([]string{"--pgdata", c.dataDir()}, initdbArgs...)
	// The option came in the middle of a cycle, so the version cannot tell.
	help, _ := c.host.Command(ctx, c.program("initdb"), "--help").Output()
	if bytes.Contains(help, []byte("--no-data-checksums")) {
		args = append(args, "--no-data-checksums") // as releases before 18 have it
	}
	if _, err := process.Combined(ctx, c.host.Command(ctx, c.program("initdb"), args...)); err != nil {
		return c.build.WithCacheAdvice(fmt.Errorf("initdb failed in %s: %w", c.host.Dir(), err))
	}
	return nil
}
