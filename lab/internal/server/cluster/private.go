package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path"
	"slices"
	"strconv"
	"sync"
	"time"

	"splab/lab/internal/process"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/host"
	"splab/lab/internal/server/wire"
)

// private is a cluster that splab made, and so may do anything to.
type private struct {
	build   *build.Build
	host    host.Host
	bin     string // the installation's programs, on host
	via     wire.Transport
	timeout time.Duration // as in Options
	// allowOutside is Options.AllowOutsideWrites.
	allowOutside bool
	// settings are the user's.
	settings map[string]string

	// installation identifies all that went into the fresh cluster. It is empty if that is not known.
	installation string
	// knownSettings is the output of postgres --describe-config.
	knownSettings string

	info       record.Server
	postmaster *postmaster      // nil while stopped
	missing    map[string]error // why each extension cannot be had; nil if it is there
	compiled   []*build.Compiled
	overlay    *build.Overlay // nil without extensions of the user's
	pending    pendingLayouts
	hasProbe   bool            // in the database postgres
	buffered   Pages           // before the last restart
	lent       map[string]bool // the files that have been copied into a container
	databases  int
	closed     bool
}

// begin makes the cluster, starts it and installs the extensions. opts.Progress must be serialized.
func (c *private) begin(ctx context.Context, opts Options) error {
	var fileSystem, programID string
	err := sideBySide(
		func() error {
			if err := c.checkVersion(ctx); err != nil {
				return c.build.WithCacheAdvice(err)
			}
			return c.compileExtensions(ctx, opts.Progress.Stage)
		},
		func() error { return c.makeDataDir(ctx, opts.Progress) },
		func() error { return c.listSettings(ctx) },
		func() error { return c.makeLinks(ctx) },
		func() error {
			fileSystem, programID = c.host.FileSystem(ctx), c.programID(ctx)
			return nil
		},
	)
	if err != nil {
		return err
	}
	opts.Progress.Stage("starting " + c.build.Name)
	conn, err := c.startWithGuard(ctx, opts)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := CheckSettingsTaken(ctx, conn, opts.Settings); err != nil {
		return &loggedError{error: err, log: c.Log()}
	}
	if c.info, err = describe(ctx, conn, c.build); err != nil {
		return err
	}
	c.leaveOutGuard(opts)
	if err := c.checkOverlay(ctx, conn); err != nil {
		return err
	}
	c.info.FileSystem, c.info.BuildID = fileSystem, programID
	digest := make(chan string)
	go func() { digest <- c.modulesDigest(ctx, conn) }()
	err = c.loadExtensions(ctx)
	c.info.ModulesDigest = <-digest
	return err
}

// sideBySide runs all the tasks to their ends, and returns the error of the first in the list that has one.
func sideBySide(tasks ...func() error) error {
	errs := make([]error, len(tasks))
	var wait sync.WaitGroup
	for i, task := range tasks {
		wait.Go(func() { errs[i] = task() })
	}
	wait.Wait()
	return cmp.Or(errs...)
}

// checkVersion also describes the server enough for messages, until it can be asked.
func (c *private) checkVersion(ctx context.Context) error {
	version, err := process.Combined(ctx, c.host.Command(ctx, c.program("postgres"), "--version"))
	if err != nil {
		return fmt.Errorf("%s does not run: %w", c.program("postgres"), err)
	}
	if build.MajorVersion(version) < build.OldestMajor {
		return fmt.Errorf("%s is %q, but splab needs %d or later; try --pg conda:18",
			c.build.Text, version, build.OldestMajor)
	}
	c.info = c.build.Describe()
	c.info.Version = build.Version(version)
	c.info.VersionNum = build.MajorVersion(version) * 10000
	return nil
}

func (c *private) program(name string) string { return path.Join(c.bin, name) }
func (c *private) dataDir() string            { return path.Join(c.host.Dir(), "data") }
func (c *private) logPath() string            { return path.Join(c.host.Dir(), "server.log") }

func (c *private) Build() *build.Build         { return c.build }
func (c *private) Info() record.Server         { return c.info }
func (c *private) Extension(name string) error { return c.missing[name] }
func (c *private) Host() host.Host             { return c.host }

func (c *private) Diagnostics() []record.Diagnostic {
	return slices.Concat(c.build.Diagnostics, c.host.Diagnostics(), ExtensionFailures(c))
}

func (c *private) Connect(ctx context.Context, database string) (*wire.Conn, error) {
	config, err := wire.PrivateConfig()
	if err != nil {
		return nil, err
	}
	config.Database = database
	config.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) {
		return c.host.Dial(ctx, c.socket(ownPort))
	}
	ctx, cancel := wire.Within(ctx, c.timeout, wire.LeastToConnect,
		"the server has not answered a new connection")
	defer cancel()
	return wire.Connect(ctx, config, c.via, c.timeout)
}

func (c *private) Delegate() string { return "" }

func (c *private) create(ctx context.Context, template, options string) (string, error) {
	conn, err := c.Connect(ctx, "postgres")
	if err != nil {
		return "", err
	}
	defer conn.Close()
	c.databases++
	name := "splab_" + strconv.Itoa(c.databases)
	return name, copyDatabase(ctx, conn, name, template, options)
}

func (c *private) CreateDatabase(ctx context.Context, locale record.Locale) (string, error) {
	if locale == (record.Locale{}) {
		return c.create(ctx, "template1", "")
	}
	// Only this template can be given another locale, and it lacks splab's functions.
	name, err := c.create(ctx, "template0", LocaleOptions(locale, c.info.Major()))
	for _, e := range c.compiled {
		if err == nil && e.Schema != "" && c.missing[e.Name] == nil {
			err = c.load(ctx, e, name)
		}
	}
	return name, err
}

func (c *private) CopyDatabase(ctx context.Context, template string) (string, error) {
	// This strategy fills no WAL. A server that does not know the option has no other way.
	name, err := c.create(ctx, template, " strategy file_copy")
	if wire.StateOf(err) == wire.SyntaxError {
		name, err = c.create(ctx, template, "")
	}
	if err != nil {
		return "", err
	}
	return name, c.Boundary().leadLoopbacks(ctx, name)
}

func (c *private) DropDatabase(ctx context.Context, name string) error {
	conn, err := c.Connect(ctx, "postgres")
	if err != nil {
		return err
	}
	defer conn.Close()
	return dropDatabase(ctx, conn, name)
}

func (c *private) Restart(ctx context.Context, layout int) error {
	if err := c.stopCleanly(ctx, wire.LeastForOwnWork); err != nil {
		return err
	}
	return c.resume(ctx, layout)
}

const notStopped = "the server has not stopped for a restart"

// stopCleanly first lists the pages in shared buffers. It waits for at least that long, whatever the timeout.
func (c *private) stopCleanly(ctx context.Context, least time.Duration) error {
	c.noteBuffers(ctx)
	limited, cancel := wire.Within(ctx, c.timeout, least, notStopped)
	defer cancel()
	return c.stop(limited, fastShutdown)
}

// resume starts the server, and reads the listed pages into shared buffers.
func (c *private) resume(ctx context.Context, layout int) error {
	conn, err := c.start(ctx, layout)
	if err != nil {
		return err
	}
	defer conn.Close()
	return c.buffered.load(ctx, conn, allDatabases)
}

func (c *private) Close() error {
	if c.closed {
		return nil
	}
	c.closed = true
	// The postmaster kills a child that ignores it after 5 s.
	ctx, cancel := context.WithTimeoutCause(context.Background(), 8*time.Second,
		errors.New("the server did not stop, and was killed"))
	defer cancel()
	err := c.stop(ctx, immediateShutdown)
	if c.postmaster != nil {
		c.postmaster.kill("KILL")
	}
	return errors.Join(err, c.host.Close())
}
