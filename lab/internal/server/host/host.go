// Package host is the place where a server's processes run: this machine, or a
// container. Samplers and counters reach a server only through a Host and a
// connection, and never assume that its files or process ids are this machine's.
// That is why they work unchanged in a container inside a virtual machine.
package host

import (
	"context"
	"net"
	"os/exec"

	"splab/lab/internal/record"
)

// Host is a machine or a container, with private directories for one server. Paths
// and process ids mean what they mean there. Whoever makes one must Close it.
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
	// Dial connects to the Unix socket of that path.
	Dial(ctx context.Context, socket string) (net.Conn, error)

	// Dir is for the data. PlainDir has a short path without spaces, for the socket,
	// make and libraries. The server's user owns both, and they may be the same.
	Dir() string
	PlainDir() string
	// FileSystem names the type of the one that Dir is on, or is empty.
	FileSystem(ctx context.Context) string
	// Diagnostics say how the host falls short of what was asked for.
	Diagnostics() []record.Diagnostic
	// Close removes the directories, and a container with them.
	Close() error
}
