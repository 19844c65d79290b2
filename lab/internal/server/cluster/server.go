// Package cluster runs the PostgreSQL under test. A private cluster is made from a
// build on a host, and splab may do anything to it. On someone's running server,
// splab owns only its scratch databases, and the scripts' role has no rights beyond those.
// Both stand behind [Server].
package cluster

import (
	"context"
	"errors"
	"os/exec"
	"sync"
	"time"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/progress"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/host"
	"splab/lab/internal/server/wire"
)

// Server is a running PostgreSQL. Whoever starts one must Close it.
type Server interface {
	// Build is what the server was started from.
	Build() *build.Build
	// Info describes the build as it runs, and its settings.
	Info() record.Server
	// Diagnostics are the doubts that came up while it was built and started.
	Diagnostics() []record.Diagnostic
	// CreateDatabase makes a scratch database that Close removes, and returns
	// its name. It is empty but for the build's extensions.
	CreateDatabase(ctx context.Context, locale record.Locale) (string, error)
	// CopyDatabase makes another, which is a copy of template.
	CopyDatabase(ctx context.Context, template string) (string, error)
	// DropDatabase removes one sooner.
	DropDatabase(ctx context.Context, name string) error
	// Connect starts a fresh backend in a scratch database, with the rights that scripts have.
	Connect(ctx context.Context, database string) (*wire.Conn, error)
	// Client prepares one of PostgreSQL's client programs, the server's own if splab
	// has that. It connects to database, unless that is empty.
	Client(ctx context.Context, program, database string, args ...string) (*exec.Cmd, error)
	// ClientUnder prepares a shell script that finds such a program in $0, where Client would run it.
	ClientUnder(ctx context.Context, script, program string, args ...string) (*exec.Cmd, error)
	// Address is a URL without a password, by which a Client connects to database with those settings.
	Address(database string, settings map[string]string) string
	// Lend returns the path at which a Client can read one of this machine's files or directories.
	// A container gets its copy only once.
	Lend(ctx context.Context, file string) (string, error)
	// Delegate names the function that runs a statement about an extension, a role or a custom
	// setting, for a script that has no right to. It is empty if scripts run those themselves.
	Delegate() string
	// Boundary keeps writes inside the scratch databases.
	Boundary() Boundary
	// Extension returns nil when scratch databases have the functions of the build's
	// extension of that name, else the cause.
	Extension(name string) error
	// SourceFile finds a file that debug information names, if splab compiled it.
	SourceFile(name string) (record.SourceFile, bool)
	// Host is where the backends run. It is nil for a server that splab did not start.
	Host() host.Host
	// Link gives link layouts to a source build, with the modules for which wanted is true, and to the
	// user's extensions. It links only the first few in the order in which they will run, which must not
	// be empty. Info then says which have layouts, even after an error.
	Link(ctx context.Context, order []int, wanted func(module string) bool, status build.Status) error
	// LinkAhead links one of those layouts, and the next few, unless it has been linked.
	// Restart does so too, so this is for a caller that keeps account of the time.
	LinkAhead(ctx context.Context, layout int) error
	// Restart stops and starts the server, and with the probe fills shared buffers as they
	// were. layout is build.AsLinked, or one that Link was given. It does nothing
	// when Host is nil.
	Restart(ctx context.Context, layout int) error
	// ReserveWAL readies the files for so many more bytes of WAL, and returns the bytes written so far.
	// It does nothing when Host is nil.
	ReserveWAL(ctx context.Context, bytes int64) (int64, error)
	// Log returns the last lines of the server's log, if splab can read it.
	Log() string
	// Close stops and removes everything that was made for this server.
	Close() error
}

// Options shape a server that is about to start.
type Options struct {
	// Settings are applied over splab's defaults.
	Settings map[string]string
	// Swept names the settings that only some connections will be given.
	Swept []string
	// Mentions says what a running server may have to be cleaned of.
	Mentions experiment.Mentions
	// AllowOutsideWrites lets scripts write to other servers and to files, and run shell commands.
	AllowOutsideWrites bool
	// Connections is how many must be open at once.
	Connections int
	// Timeout limits every wait for the server. Zero means none. splab's own work
	// always gets some seconds; Conn.Limit gives a statement less.
	Timeout time.Duration
	// Perf asks for whatever rights perf needs, where splab can grant them.
	Perf bool
	// Progress may be nil.
	Progress progress.Func
}

// InParallel does the same to several servers at once.
func InParallel(servers []Server, do func(Server) error) error {
	errs := make([]error, len(servers))
	var wait sync.WaitGroup
	for i, srv := range servers {
		wait.Go(func() { errs[i] = do(srv) })
	}
	wait.Wait()
	return errors.Join(errs...)
}
