package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"splab/lab/internal/fault"
	"splab/lab/internal/process"
	"splab/lab/internal/server/host"
	"splab/lab/internal/server/wire"
)

// supervisor runs a postmaster for as long as its own standard input is open.
// A line there names the signal to send. The end of input, which the kernel
// gives even after kill -9 of splab, means immediate shutdown.
//
// It prints the postmaster's process id, and lends it its standard output, which
// so stays open until the server has gone, even if the supervisor is killed.
const supervisor = `log=$1; shift
exec 3<&0
"$@" 4>&1 </dev/null >>"$log" 2>&1 3<&- &
server=$!
( while read -r signal <&3; do kill -s "$signal" $server; done
  kill -s QUIT $server; kill -s CONT $server ) >/dev/null 2>&1 &
watcher=$!
echo $server
wait $server
status=$?
kill $watcher 2>/dev/null
exit $status`

// The postmaster's shutdown signals.
const (
	fastShutdown      = "INT"
	immediateShutdown = "QUIT"
)

var errOrphaned = errors.New("the shell that watches over the server was killed, so splab stopped the server")

type postmaster struct {
	host    host.Host
	signals io.WriteCloser
	pid     atomic.Int64 // on host; zero until it is known
	exited  chan struct{}
	// orphaned may be read once exited is closed.
	orphaned bool
}

// launch runs a postmaster under the supervisor. args begin with the log's path.
func launch(host host.Host, args ...string) (*postmaster, error) {
	cmd := host.Command(context.Background(), "sh",
		append([]string{"-c", supervisor, "splab-server"}, args...)...)
	signals, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	ours, theirs, err := os.Pipe() // not StdoutPipe, which Wait would close
	if err != nil {
		return nil, err
	}
	cmd.Stdout = theirs
	if err := errors.Join(cmd.Start(), theirs.Close()); err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	p := &postmaster{host: host, signals: signals, exited: make(chan struct{})}
	go p.watch(cmd, ours)
	return p, nil
}

// watch closes p.exited when the postmaster has gone.
func (p *postmaster) watch(cmd *exec.Cmd, stdout io.ReadCloser) {
	defer close(p.exited)
	defer stdout.Close() //nolint:errcheck // it is only read
	var pid int64
	_, _ = fmt.Fscanln(stdout, &pid) // fails if the supervisor never ran, as start then says
	p.pid.Store(pid)
	_ = cmd.Wait() // the log says more than the status
	if !cmd.ProcessState.Exited() {
		p.orphaned = true
		p.kill(immediateShutdown)
		_, _ = io.Copy(io.Discard, stdout)
	}
}

// kill signals the postmaster without the supervisor's help, and wakes it if it
// was stopped. Whether that worked shows in p.exited.
func (p *postmaster) kill(signal string) {
	pid := p.pid.Load()
	if pid == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	_ = p.host.Command(ctx, "sh", "-c", `kill -s "$1" "$2"; kill -s CONT "$2"`, "sh", signal,
		strconv.FormatInt(pid, 10)).Run()
}

// ownPort is the port that a private cluster says it has. No server listens on it, so a script
// that connects to localhost at current_setting('port') cannot reach the user's own cluster.
const ownPort = "1"

func (c *private) socket(port string) string { return path.Join(c.host.PlainDir(), ".s.PGSQL."+port) }

// makeLinks lets in the clients that name no port, and makes the link that portableLibrary goes through.
func (c *private) makeLinks(ctx context.Context) error {
	_, err := process.Combined(ctx, c.host.Command(ctx, "sh", "-c", `ln -s "$0" "$1" && ln -s "$2" "$3"`,
		c.socket(ownPort), c.socket(wire.Port), c.host.PlainDir(), path.Join(c.host.Dir(), modulesLink)))
	return err
}

// start runs the postmaster, and returns its first connection, to the database postgres.
// That one is slow to open, as it rebuilds the catalog caches, so it is worth using.
func (c *private) start(ctx context.Context, layout int) (*wire.Conn, error) {
	postgres, err := c.postgresIn(ctx, layout)
	if err != nil {
		return nil, err
	}
	p, err := launch(c.host, slices.Concat([]string{c.logPath(), "env"}, c.libpqDefaults(), []string{
		postgres, "-D", c.dataDir(), "-p", ownPort, "-c", "listen_addresses=", "-k", c.host.PlainDir(),
	})...)
	if err != nil {
		return nil, fmt.Errorf("cannot start the server: %w", err)
	}
	c.postmaster = p
	deadline := time.After(2 * time.Minute)
	for {
		conn, err := c.Connect(ctx, "postgres")
		if err == nil || errors.Is(err, wire.ErrTimeout) {
			return conn, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-deadline:
			return nil, fmt.Errorf("the server takes no connections: %w\n%s", err, c.Log())
		case <-p.exited:
			return nil, c.whyNotStarted(ctx)
		case <-time.After(2 * time.Millisecond):
		}
	}
}

// whyNotStarted tells a refused setting, which is the user's to fix, from the rest.
// With -C, postgres reads its configuration and does nothing else.
func (c *private) whyNotStarted(ctx context.Context) error {
	readConfiguration := c.host.Command(ctx, c.program("postgres"), "-D", c.dataDir(), "-C", "port")
	if exit, ok := errors.AsType[*exec.ExitError](readConfiguration.Run()); ok && exit.ExitCode() == 1 {
		return fault.Inputf("the server refused a setting; fix --setting or [settings]:\n%s", c.Log())
	}
	return fmt.Errorf("the server did not start:\n%s", c.Log())
}

// stop signals the postmaster and waits for it to go.
func (c *private) stop(ctx context.Context, signal string) error {
	p := c.postmaster
	if p == nil {
		return nil
	}
	_, _ = io.WriteString(p.signals, signal+"\n") // fails only when the supervisor has gone
	for {
		select {
		case <-p.exited:
			c.postmaster = nil
			if p.orphaned {
				return errOrphaned
			}
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(200 * time.Millisecond):
			// A postmaster that has only just begun still ignores the signal, one
			// that is stopped cannot act on it, and the supervisor may be dead.
			p.kill(signal)
		}
	}
}
