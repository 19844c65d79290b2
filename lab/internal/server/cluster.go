package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"path"
	"strconv"
	"time"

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
	// plainDir is a private directory on host with a short path and no spaces.
	plainDir string
	// fileSystem is the type of the one that host.Dir is on, if that is known.
	fileSystem string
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
	timeout    time.Duration // as in Options
	info       record.Server
	postmaster *postmaster      // nil while stopped
	missing    map[Module]error // why each cannot be had; nil if it is there
	databases  int
	closed     bool
}

// startCluster makes a cluster at s, starts it and installs the extensions.
func startCluster(ctx context.Context, spec Spec, s site, opts Options) (Server, error) {
	c := &cluster{site: s, timeout: opts.Timeout}
	if err := c.create(ctx, spec, opts); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *cluster) create(ctx context.Context, spec Spec, opts Options) error {
	if err := c.initdb(ctx, spec, opts); err != nil {
		return withCacheAdvice(spec, err)
	}
	if err := c.configure(ctx, opts); err != nil {
		return err
	}
	if err := c.start(ctx); err != nil {
		return err
	}
	conn, err := c.Connect(ctx, "postgres")
	if err != nil {
		return err
	}
	defer conn.Close()
	if c.info, err = describe(ctx, conn, spec); err != nil {
		return err
	}
	c.info.FileSystem = c.fileSystem
	if program, err := c.host.ReadFile(ctx, c.program("postgres")); err == nil { // it may be only executable
		c.info.BuildID = buildID(program)
	}
	return c.installModules(ctx, opts)
}

func (c *cluster) initdb(ctx context.Context, spec Spec, opts Options) error {
	version, err := output(ctx, c.host.Command(ctx, c.program("postgres"), "--version"))
	if err != nil {
		return fmt.Errorf("%s does not run: %w", c.program("postgres"), err)
	}
	if majorVersion(version) < oldestMajor {
		return fmt.Errorf("%s is %q, but splab needs %d or later; try --pg conda:18", spec.Text, version, oldestMajor)
	}
	opts.status("starting " + spec.Name)
	args := []string{"--pgdata", c.dataDir(), "--username", superuser, "--auth", "trust",
		"--encoding", "UTF8", "--locale", "C", "--no-sync"}
	// The option came in the middle of a cycle, so the version cannot tell.
	if help, _ := c.host.Command(ctx, c.program("initdb"), "--help").Output(); bytes.Contains(help, []byte("--no-data-checksums")) {
		args = append(args, "--no-data-checksums") // as releases before 18 have it
	}
	if _, err := output(ctx, c.host.Command(ctx, c.program("initdb"), args...)); err != nil {
		return fmt.Errorf("initdb failed in %s: %w", c.host.Dir(), err)
	}
	return nil
}

func (c *cluster) program(name string) string { return path.Join(c.bin, name) }
func (c *cluster) dataDir() string            { return path.Join(c.host.Dir(), "data") }
func (c *cluster) logPath() string            { return path.Join(c.host.Dir(), "server.log") }

func (c *cluster) Info() record.Server      { return c.info }
func (c *cluster) Extension(m Module) error { return c.missing[m] }
func (c *cluster) Host() Host               { return c.host }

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
	ctx, cancel := within(ctx, atLeast(c.timeout, leastToConnect), "the server has not answered a new connection")
	defer cancel()
	return connect(ctx, config, via, c.timeout)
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
	if template == "" {
		return name, conn.Exec(ctx, sql)
	}
	sql += " template " + Identifier(template)
	// This fills no WAL. A server that does not know the option has no other way.
	err = conn.Exec(ctx, sql+" strategy file_copy")
	if reported, ok := errors.AsType[*SQLError](err); ok && reported.Code == syntaxError {
		err = conn.Exec(ctx, sql)
	}
	return name, err
}

const syntaxError = "42601"

func (c *cluster) Restart(ctx context.Context) error {
	limited, cancel := within(ctx, atLeast(c.timeout, leastForOwnWork), "the server has not stopped for a restart")
	defer cancel()
	if err := c.stop(limited, fastShutdown); err != nil {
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
	ctx, cancel := context.WithTimeoutCause(context.Background(), 8*time.Second, errors.New("the server did not stop, and was killed"))
	defer cancel()
	err := c.stop(ctx, immediateShutdown)
	if c.postmaster != nil {
		c.postmaster.kill("KILL")
	}
	return errors.Join(err, c.release())
}
