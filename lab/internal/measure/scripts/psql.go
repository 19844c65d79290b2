package scripts

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	"splab/lab/internal/process"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

var psqlFlags = []string{
	"--no-psqlrc", "--no-password", "--quiet", "--output", "/dev/null", "--file", "-",
	"--set", "ON_ERROR_STOP=on", "--set", "VERBOSITY=verbose",
}

func (j Job) withPsql(ctx context.Context) (Left, []record.Diagnostic, error) {
	running, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var settings Settings
	if j.RunsOnce {
		settings = Settings{cluster.RunsOnce: "on"}
	}
	psql, err := j.Server.Client(running, "psql", "",
		append([]string{"--dbname", j.Server.Address(j.Database, settings)}, psqlFlags...)...)
	if err != nil {
		return Left{}, nil, err
	}
	var stdout bytes.Buffer
	psql.Stdout = &stdout
	stderr, toStderr := io.Pipe()
	psql.Stderr = toStderr
	stdin, err := process.Start(psql)
	if err != nil {
		return Left{}, nil, fmt.Errorf("cannot start psql: %w", err)
	}
	f := newFeed(running, j, stdin)
	var failures []failure
	var helpers sync.WaitGroup
	helpers.Go(func() { failures = readFailures(stderr) })
	helpers.Go(func() { j.watch(running, cancel) })
	if err := f.all(); err != nil && !errors.Is(err, errPsqlGone) {
		cancel(err) // before the input ends, which psql would take for the end of a statement
	}
	_ = stdin.Close() // fails only if psql has gone
	exit := psql.Wait()
	stopped := context.Cause(running)
	cancel(nil)
	_ = toStderr.Close() // always nil
	helpers.Wait()

	if ctx.Err() != nil {
		return Left{}, nil, context.Cause(ctx)
	}
	if err := f.judge(failures, exit, stopped); err != nil {
		return Left{}, nil, err
	}
	left, err := f.read(stdout.String())
	return left, f.leftOut.diagnostics(), err
}

// canRestrict reports whether psql has \restrict, which came in the middle of five release series.
func (j Job) canRestrict(ctx context.Context) bool {
	help, err := j.Server.Client(ctx, "psql", "", "--help=commands")
	if err != nil {
		return false
	}
	text, _ := help.Output() // a psql that does not run says so soon enough
	return bytes.Contains(text, []byte(`\restrict`))
}

// overdue finds psql's backend, if its statement has run for longer than so many seconds.
const overdue = `select pid, left(query, 80) from pg_stat_activity
	where datname = current_database() and pid <> pg_backend_pid() and backend_type = 'client backend'
	  and state = 'active' and extract(epoch from now() - query_start) > `

// watch holds psql to the timeout, from outside, as a script can change statement_timeout.
func (j Job) watch(ctx context.Context, stop context.CancelCauseFunc) {
	if j.Timeout == 0 {
		return
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(max(time.Second, j.Timeout/10)):
		}
		if err := j.lookAtPsql(ctx); errors.Is(err, wire.ErrTimeout) {
			stop(err)
		}
	}
}

func (j Job) lookAtPsql(ctx context.Context) error {
	conn, err := j.Server.Connect(ctx, j.Database)
	if err != nil {
		return err
	}
	defer conn.Close()
	rows, err := conn.Rows(ctx, overdue+fmt.Sprint(j.Timeout.Seconds()))
	if err != nil || len(rows) == 0 {
		return err
	}
	pid, _ := strconv.Atoi(rows[0][0])
	return fmt.Errorf("%s: `%s`: %w", j.Step.Name, strings.Join(strings.Fields(rows[0][1]), " "),
		conn.Overdue(ctx, pid, j.Timeout))
}
