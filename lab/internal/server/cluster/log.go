package cluster

import (
	"context"
	"errors"
	"strconv"
	"time"

	"splab/lab/internal/process"
	"splab/lab/internal/server/wire"
)

// loggedError is an error with the end of the server's log.
type loggedError struct {
	error
	log string
}

func (e *loggedError) Unwrap() error { return e.error }
func (e *loggedError) Error() string { return e.error.Error() + "\nThe server's log ends:\n" + e.log }

// WithLog adds the end of the server's log, once, to an error that the server itself
// may be behind: a crash, a full disk, an internal error.
func WithLog(srv Server, err error) error {
	reported, isReported := errors.AsType[*wire.SQLError](err)
	inTrouble := isReported && reported.IsServerTrouble()
	_, hasLog := errors.AsType[*loggedError](err)
	c, isPrivate := srv.(*private)
	if hasLog || !isPrivate || !inTrouble && !errors.Is(err, wire.ErrLost) {
		return err
	}
	if !inTrouble {
		c.awaitExit()
	}
	log := srv.Log()
	if log == "" {
		return err
	}
	return &loggedError{error: err, log: log}
}

// awaitExit gives the postmaster time to reap a backend that has crashed. It then
// logs the crash and, as restart_after_crash is off, exits.
func (c *private) awaitExit() {
	const patience = time.Second
	if c.postmaster == nil {
		return
	}
	select {
	case <-c.postmaster.exited:
	case <-time.After(patience):
	}
}

func (c *private) Log() string {
	const lines = 12
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	text, _ := c.host.Command(ctx, "tail", "-n", strconv.Itoa(lines), c.logPath()).Output()
	return process.LastLines(string(text), lines)
}
