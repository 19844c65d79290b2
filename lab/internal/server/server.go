// Package server brings up the PostgreSQL under test. Local, conda, container,
// source and URL servers all stand behind Server.
package server

import (
	"context"
	"os/exec"
	"time"

	"splab/lab/internal/record"
)

// Server is a running PostgreSQL. Whoever starts one must Close it.
type Server interface {
	// Info describes the build and its settings.
	Info() record.Server
	// CreateDatabase makes a scratch database that Close removes, and returns
	// its name. It is a copy of template, or else empty but for splab's
	// extensions, when Extension reports that they are there.
	CreateDatabase(ctx context.Context, template string) (string, error)
	// Connect starts a fresh backend in a database made by CreateDatabase.
	Connect(ctx context.Context, database string) (*Conn, error)
	// Extension returns nil when scratch databases have that module's functions,
	// else the cause.
	Extension(m Module) error
	// Host is where the backends run. It is nil for a server that splab did not start.
	Host() Host
	// Restart stops and starts the server. It does nothing when Host is nil.
	Restart(ctx context.Context) error
	// Log returns the last lines of the server's log, if splab can read it.
	Log() string
	// Close stops and removes everything that was made for this server.
	Close() error
}

// Host is the machine or container in which a server's processes run. Paths
// and process ids mean what they mean there, which need not be where splab runs.
type Host interface {
	// Command prepares a command that runs as the server's own user.
	Command(ctx context.Context, name string, args ...string) *exec.Cmd
	// Observer prepares a command with the most rights that splab has there,
	// for tools such as perf.
	Observer(ctx context.Context, name string, args ...string) *exec.Cmd
	// ReadFile reads a whole file, those under /proc included. A missing file
	// gives an error that wraps fs.ErrNotExist.
	ReadFile(ctx context.Context, path string) ([]byte, error)
	// WriteFile writes a file that the server's user owns.
	WriteFile(ctx context.Context, path string, data []byte) error
	// Dir is a private directory, owned by the server's user, that goes when the
	// server is closed.
	Dir() string
}

// Options shape a server that is about to start.
type Options struct {
	// Settings are applied over splab's defaults.
	Settings map[string]string
	// Connections is how many must be open at once.
	Connections int
	// Timeout limits every wait for the server. Zero means none. splab's own work
	// always gets some seconds; Conn.Limit gives a statement less.
	Timeout time.Duration
	// Perf asks for whatever rights perf needs, where splab can grant them.
	Perf bool
	// Status is told of each slow step, and Warn of each doubt. Both may be nil.
	Status func(step string)
	Warn   func(warning string)
}

func (o Options) status(step string) {
	if o.Status != nil {
		o.Status(step)
	}
}

func (o Options) warn(warning string) {
	if o.Warn != nil {
		o.Warn(warning)
	}
}
