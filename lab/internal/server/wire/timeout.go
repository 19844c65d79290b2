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
       (pg_blocking_pids(a.pid))[1], b.state, left(b.query, 200)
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
	rows, err := observer.Rows(ctx, waitQuery+strconv.Itoa(pid))
	if err != nil || len(rows) == 0 {
		return ""
	}
	row := rows[0]
	w := wait{
		class:        row[0],
		event:        row[1],
		mode:         row[2],
		relation:     row[3],
		blocker:      row[4],
		blockerState: row[5],
		blockerQuery: row[6],
	}
	return ", " + w.String()
}

// wait is a row of waitQuery. What does not apply is empty.
type wait struct {
	class, event, mode, relation        string
	blocker, blockerState, blockerQuery string
}

func (w wait) String() string {
	text := "waiting for " + w.class + ":" + w.event
	if w.relation != "" {
		text += " (" + w.mode + " on " + w.relation + ")"
	}
	switch {
	case w.blocker == "":
		return text
	case w.blocker == "0":
		return text + ", behind a prepared transaction"
	case w.blockerState == "": // another role's, on a running server
		return text + ", behind process " + w.blocker
	}
	return fmt.Sprintf("%s, behind process %s, which is %s and last sent `%s`",
		text, w.blocker, w.blockerState, strings.Join(strings.Fields(w.blockerQuery), " "))
}
