package scripts

import (
	"bytes"
	"context"
	"io"
	"os/exec"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/process"
)

// part is the step as SQL. pg_restore makes that of an archive.
func (j Job) part(ctx context.Context) sqlscript.Part {
	if !j.Step.Archive {
		return j.Step.Part
	}
	open := func() (io.ReadCloser, error) { return j.restore(ctx) }
	return sqlscript.Part{Source: sqlscript.Source{Name: j.Step.Name + " (as SQL)", Line: 1, Open: open}}
}

func (j Job) restore(ctx context.Context) (io.ReadCloser, error) {
	args := []string{"--file", "-"}
	var archive io.Reader
	var err error
	if j.Step.Open == nil {
		var directory string
		directory, err = j.Server.Lend(ctx, j.Step.Name)
		args = append(args, directory)
	} else {
		archive, err = j.Step.Open() // which holds nothing to close
	}
	if err != nil {
		return nil, err
	}
	cmd, err := j.Server.Client(ctx, "pg_restore", "", args...)
	if err != nil {
		return nil, err
	}
	r := &restoring{cmd: cmd, archive: j.Step.Name}
	cmd.Stdin = archive
	cmd.Stderr = &r.stderr
	if r.ReadCloser, err = cmd.StdoutPipe(); err != nil {
		return nil, err
	}
	return r, cmd.Start()
}

// restoring is the output of pg_restore, which ends in an error if that fails.
type restoring struct {
	io.ReadCloser
	cmd     *exec.Cmd
	archive string
	stderr  bytes.Buffer
	ended   error
}

func (r *restoring) Read(p []byte) (int, error) {
	if r.ended != nil {
		return 0, r.ended
	}
	n, err := r.ReadCloser.Read(p)
	if err != nil && r.cmd.Wait() != nil {
		err = fault.Inputf("the server's pg_restore failed:\n%s\n  If a newer pg_dump wrote %s, "+
			"use a server as new, or that version's `pg_restore -f FILE.sql`",
			process.LastLines(r.stderr.String(), 3), r.archive)
	}
	r.ended = err
	return n, err
}

func (r *restoring) Close() error {
	if r.ended == nil {
		_ = r.ReadCloser.Close() // which ends pg_restore
		_ = r.cmd.Wait()
	}
	return nil
}
