package server

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"splab/lab/internal/fault"
)

// supervisor runs a postmaster for as long as its own standard input is open.
// A line there names the signal to send. The end of input, which the kernel
// gives even after kill -9 of splab, means immediate shutdown.
const supervisor = `log=$1; shift
exec 3<&0
"$@" </dev/null >>"$log" 2>&1 3<&- &
server=$!
( while read -r signal <&3; do kill -s "$signal" $server; done; kill -s QUIT $server ) >/dev/null 2>&1 &
watcher=$!
wait $server
status=$?
kill $watcher 2>/dev/null
exit $status`

// The postmaster's shutdown signals.
const (
	fastShutdown      = "INT"
	immediateShutdown = "QUIT"
)

type postmaster struct {
	signals io.WriteCloser
	exited  chan struct{}
}

// start runs the postmaster and waits until it takes connections.
func (c *cluster) start(ctx context.Context) error {
	cmd := c.host.Command(context.WithoutCancel(ctx), "sh", "-c", supervisor, "splab-server", c.logPath(),
		c.program("postgres"), "-D", c.dataDir(), "-p", port, "-c", "listen_addresses=", "-k", c.plainDir)
	signals, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("cannot start the server: %w", err)
	}
	p := &postmaster{signals, make(chan struct{})}
	c.postmaster = p
	go func() {
		_ = cmd.Wait() // the log says more than the status
		close(p.exited)
	}()
	deadline := time.After(2 * time.Minute)
	for {
		conn, err := c.Connect(ctx, "postgres")
		if err == nil {
			conn.Close()
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-deadline:
			return fmt.Errorf("the server takes no connections: %w\n%s", err, c.Log())
		case <-p.exited:
			log := c.Log()
			if strings.Contains(log, "contains errors") {
				return fault.Inputf("the server refused a setting; mend --setting or [settings]:\n%s", log)
			}
			return fmt.Errorf("the server did not start:\n%s", log)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// stop signals the postmaster and waits for it to go.
func (c *cluster) stop(ctx context.Context, signal string) error {
	p := c.postmaster
	if p == nil {
		return nil
	}
	for {
		// A write fails only when the server has gone. A postmaster that has only
		// just begun still ignores the signal, so it is sent again.
		_, _ = io.WriteString(p.signals, signal+"\n")
		select {
		case <-p.exited:
			c.postmaster = nil
			return nil
		case <-ctx.Done():
			return fmt.Errorf("the server has not stopped: %w", context.Cause(ctx))
		case <-time.After(200 * time.Millisecond):
		}
	}
}
