package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"splab/lab/internal/fault"
	"splab/lab/internal/record"
)

const (
	superuser = "postgres"
	// port only names the socket file: no TCP port is opened.
	port = "5432"
)

// site is a place where a private cluster can be made.
type site struct {
	host Host
	bin  string // the installation's programs, on host
	// plainDir is a private folder on host with a short path and no spaces.
	plainDir string
	// dial connects to the Unix socket of that path on host.
	dial func(ctx context.Context, socket string) (net.Conn, error)
	// relayed says that dial's connections end in a relay, which does the timing.
	relayed bool
	// release removes everything on host. The cluster calls it once, also when
	// it fails to start.
	release func() error
}

// cluster is a server that splab made, and so may do anything to.
type cluster struct {
	site
	major        int
	info         record.Server
	postmaster   *postmaster // nil while stopped
	extensionErr error
	databases    int
	closed       bool
}

// startCluster makes a cluster at s, starts it and installs the extensions.
func startCluster(ctx context.Context, spec Spec, s site, opts Options) (Server, error) {
	c := &cluster{site: s}
	if err := c.create(ctx, spec, opts); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *cluster) create(ctx context.Context, spec Spec, opts Options) error {
	version, err := output(ctx, c.host.Command(ctx, c.program("postgres"), "--version"))
	if err != nil {
		return fmt.Errorf("%s does not run: %w", c.program("postgres"), err)
	}
	if c.major = majorVersion(version); c.major < oldestMajor {
		return fmt.Errorf("%s is %q, but splab needs %d or later; try --pg conda:18", spec.Text, version, oldestMajor)
	}
	opts.status("starting " + spec.Name)
	args := []string{"--pgdata", c.dataDir(), "--username", superuser, "--auth", "trust",
		"--encoding", "UTF8", "--locale", "C", "--no-sync"}
	if c.major >= 18 {
		args = append(args, "--no-data-checksums") // as earlier releases have it
	}
	if _, err := output(ctx, c.host.Command(ctx, c.program("initdb"), args...)); err != nil {
		return fmt.Errorf("initdb failed in %s: %w", c.host.Dir(), err)
	}
	settings, err := configuration(c.major, opts)
	if err != nil {
		return err
	}
	if err := c.host.WriteFile(ctx, path.Join(c.dataDir(), "postgresql.auto.conf"), []byte(settings)); err != nil {
		return err
	}
	if err := c.start(ctx); err != nil {
		return err
	}
	conn, err := c.Connect(ctx, "template1")
	if err != nil {
		return err
	}
	defer conn.Close()
	if c.info, err = describe(ctx, conn, spec); err != nil {
		return err
	}
	c.extensionErr = c.installExtensions(ctx, conn, opts)
	return context.Cause(ctx)
}

var settingName = regexp.MustCompile(`^[A-Za-z_][\w$]*(\.[A-Za-z_][\w$]*)*$`)

// ownSettings keep the cluster private and its log readable.
var ownSettings = []string{"listen_addresses", "port", "unix_socket_directories", "data_directory",
	"config_file", "hba_file", "external_pid_file", "include", "include_dir", "include_if_exists"}

// CheckSetting refuses a name that is malformed, or that splab must set itself.
func CheckSetting(name string) error {
	if !settingName.MatchString(name) {
		return fault.Inputf("%q is not the name of a setting; write it as in work_mem=64MB", name)
	}
	if slices.Contains(ownSettings, strings.ToLower(name)) {
		return fault.Inputf("the setting %s is splab's own, as it keeps the cluster private; leave it out", name)
	}
	return nil
}

// configuration writes splab's defaults, then the user's settings, which win.
// docs/method.md gives the reason for each default.
func configuration(major int, opts Options) (string, error) {
	defaults := map[string]string{
		"autovacuum":          "off",
		"checkpoint_timeout":  "1h",
		"max_wal_size":        "4GB",
		"shared_buffers":      "512MB",
		"max_connections":     strconv.Itoa(max(100, opts.Connections+20)),
		"restart_after_crash": "off",
		"timezone":            "GMT",
		"log_timezone":        "GMT",
		"log_checkpoints":     "off",
	}
	if major >= 18 {
		defaults["io_method"] = "sync"
	}
	quote := strings.NewReplacer(`'`, `''`, `\`, `\\`, "\n", `\n`, "\r", `\r`)
	var text strings.Builder
	for _, settings := range []map[string]string{defaults, opts.Settings} {
		for _, name := range slices.Sorted(maps.Keys(settings)) {
			if err := CheckSetting(name); err != nil {
				return "", err
			}
			fmt.Fprintf(&text, "%s = '%s'\n", name, quote.Replace(settings[name]))
		}
	}
	return text.String(), nil
}

func (c *cluster) program(name string) string { return path.Join(c.bin, name) }
func (c *cluster) dataDir() string            { return path.Join(c.host.Dir(), "data") }
func (c *cluster) logPath() string            { return path.Join(c.host.Dir(), "server.log") }

func (c *cluster) Info() record.Server { return c.info }
func (c *cluster) Extension() error    { return c.extensionErr }
func (c *cluster) Host() Host          { return c.host }

func (c *cluster) Connect(ctx context.Context, database string) (*Conn, error) {
	config, err := privateConfig()
	if err != nil {
		return nil, err
	}
	config.Database = database
	config.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) {
		return c.dial(ctx, path.Join(c.plainDir, ".s.PGSQL."+port))
	}
	via := overSocket
	if c.relayed {
		via = overRelay
	}
	return connect(ctx, config, via)
}

func (c *cluster) CreateDatabase(ctx context.Context, template string) (string, error) {
	conn, err := c.Connect(ctx, "postgres")
	if err != nil {
		return "", err
	}
	defer conn.Close()
	c.databases++
	name := "splab_" + strconv.Itoa(c.databases)
	sql := "create database " + name
	if template != "" {
		sql += " template " + Identifier(template)
		if c.major >= 15 {
			sql += " strategy file_copy" // as earlier releases do, and without filling WAL
		}
	}
	return name, conn.Exec(ctx, sql)
}

func (c *cluster) Restart(ctx context.Context) error {
	if err := c.stop(ctx, fastShutdown); err != nil {
		return err
	}
	return c.start(ctx)
}

func (c *cluster) Log() string {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	text, _ := c.host.Command(ctx, "tail", "-n", "12", c.logPath()).Output()
	return lastLines(string(text), 12)
}

func (c *cluster) Close() error {
	if c.closed {
		return nil
	}
	c.closed = true
	// The postmaster kills a child that ignores it after 5 s.
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Second)
	defer cancel()
	return errors.Join(c.stop(ctx, immediateShutdown), c.release())
}
