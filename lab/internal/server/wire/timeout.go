package wire

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// ErrTimeout matches the errors of work that outlasted --timeout.
var ErrTimeout = errors.New("raise --timeout")

const (
	// A short --timeout is meant for the user's statements. splab's own work, such
	// as copying a database or stopping the server, always gets this long.
	LeastForOwnWork = 30 * time.Second
	LeastToConnect  = 5 * time.Second
	// lookAtWait bounds the question of what an overdue backend is waiting for.
	lookAtWait = 2 * time.Second
)

// atLeast lengthens a timeout, unless it is zero, which means none.
func atLeast(timeout, least time.Duration) time.Duration {
	if timeout == 0 {
		return 0
	}
	return max(timeout, least)
}

// Within ends ctx after timeout, if there is one, but no sooner than least. The
// error begins with what.
func Within(
	ctx context.Context, timeout, least time.Duration, what string,
) (context.Context, context.CancelFunc) {
	timeout = atLeast(timeout, least)
	if timeout == 0 {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, timeout,
		fmt.Errorf("%s after %s; if it needs longer, %w", what, timeout, ErrTimeout))
}

// Limit ends ctx after timeout, if there is one, with an error that says what
// the backend was waiting for. That is asked first, as ending ctx ends the wait.
func (c *Conn) Limit(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(timeout, func() {
		cancel(c.Overdue(ctx, c.PID(), timeout))
	})
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

// Overdue is the error for a backend in c's database whose statement has outlasted timeout.
func (c *Conn) Overdue(ctx context.Context, pid int, timeout time.Duration) error {
	return fmt.Errorf("still running after %s%s; if it needs longer, %w",
		timeout, c.describeWait(ctx, pid), ErrTimeout)
}

// waitQuery gives a backend's wait event and the first process that blocks it.
// A relation's name is known only within the relation's database.
const waitQuery = `
select a.wait_event_type, a.wait_event, l.mode,
       case when l.database in (0, a.datid) and a.datname = current_database() then l.relation::regclass end,
       (pg_blocking_pids(a.pid))[1]::text, b.state, left(b.query, 200)
from pg_stat_activity a
left join pg_locks l on l.pid = a.pid and not l.granted
left join pg_stat_activity b on b.pid = (pg_blocking_pids(a.pid))[1]
where a.wait_event is not null and a.pid = `

// describeWait returns a clause for Limit's error, or "" for a backend that is working.
func (c *Conn) describeWait(ctx context.Context, pid int) string {
	ctx, cancel := context.WithTimeout(ctx, lookAtWait)
	defer cancel()
	observer, err := Connect(ctx, c.config, c.via, 0)
	if err != nil {
		return ", and the server takes no new connection"
	}
	defer observer.Close()
	waits, err := Select[wait](ctx, observer, waitQuery+strconv.Itoa(pid))
	if err != nil || len(waits) == 0 {
		return ""
	}
	return ", " + waits[0].String()
}

// wait is a row of waitQuery. What does not apply is empty.
type wait struct {
	Class, Event, Mode, Relation        string
	Blocker, BlockerState, BlockerQuery string
}

func (w wait) String() string {
	text := "waiting for " + w.Class + ":" + w.Event
	if w.Relation != "" {
		text += " (" + w.Mode + " on " + w.Relation + ")"
	}
	switch {
	case w.Blocker == "":
		return text
	case w.Blocker == "0":
		return text + ", behind a prepared transaction"
	case w.BlockerState == "": // another role's, on a running server
		return text + ", behind process " + w.Blocker
	}
	return fmt.Sprintf("%s, behind process %s, which is %s and last sent `%s`",
		text, w.Blocker, w.BlockerState, strings.Join(strings.Fields(w.BlockerQuery), " "))
}
