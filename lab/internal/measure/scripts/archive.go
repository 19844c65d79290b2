package scripts

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os/exec"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/process"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
)

// part is the step as SQL. pg_restore makes that of an archive, with any further options.
func (j Job) part(ctx context.Context, options ...string) sqlscript.Part {
	if !j.Step.Archive {
		return j.Step.Part
	}
	open := func() (io.ReadCloser, error) { return j.restore(ctx, options) }
	return sqlscript.Part{Source: sqlscript.Source{Name: j.Step.Name + " (as SQL)", Line: 1, Open: open}}
}

var errFound = errors.New("found")

// Locale is that of the database which the step was written for. It is zero if the step does not say.
func (j Job) Locale(ctx context.Context) (record.Locale, error) {
	if !j.Step.Archive {
		return j.Step.Locale, nil
	}
	var locale record.Locale
	_, err := j.part(ctx, "--create", "--schema-only").Scan(func(p sqlscript.Piece) error {
		if locale = p.Locale(); p.Begins("create") {
			return errFound
		}
		return nil
	})
	if errors.Is(err, errFound) {
		err = nil
	}
	return locale, err
}

// restorer prepares one pg_restore to read the step's archive.
type restorer func(ctx context.Context, args ...string) (*exec.Cmd, error)

func (j Job) serversRestorer(ctx context.Context, args ...string) (*exec.Cmd, error) {
	if j.Step.Open == nil {
		directory, err := j.Server.Lend(ctx, j.Step.Name)
		if err != nil {
			return nil, err
		}
		args = append(args, directory)
	}
	return j.Server.Client(ctx, "pg_restore", "", args...)
}

func (j Job) installedRestorer(program string) restorer {
	return func(ctx context.Context, args ...string) (*exec.Cmd, error) {
		if j.Step.Open == nil {
			args = append(args, "--", j.Step.Name)
		}
		return process.Command(ctx, program, args...), nil
	}
}

func (j Job) start(ctx context.Context, prepare restorer, args ...string) (*restoring, error) {
	cmd, err := prepare(ctx, args...)
	if err != nil {
		return nil, err
	}
	r := &restoring{cmd: cmd, archive: j.Step.Name, input: io.NopCloser(nil)}
	if j.Step.Open != nil {
		if r.input, err = j.Step.Open(); err != nil {
			return nil, err
		}
		cmd.Stdin = r.input
	}
	cmd.Stderr = &r.stderr
	if r.ReadCloser, err = cmd.StdoutPipe(); err != nil {
		return nil, err
	}
	return r, cmd.Start()
}

// canRead has pg_restore list the archive. It then warns if it was built without the archive's
// compression, as splab's source builds are, and fails if the archive is from a newer version.
func (j Job) canRead(ctx context.Context, prepare restorer) bool {
	r, err := j.start(ctx, prepare, "--list")
	if err != nil {
		return false
	}
	defer r.Close() //nolint:errcheck // it never fails
	_, err = io.Copy(io.Discard, r)
	return err == nil && r.stderr.Len() == 0
}

// restore prefers the server's own pg_restore, whose SQL suits the server best.
func (j Job) restore(ctx context.Context, options []string) (io.ReadCloser, error) {
	chosen := restorer(j.serversRestorer)
	if !j.canRead(ctx, chosen) {
		for _, program := range build.InstalledClients("pg_restore") {
			if installed := j.installedRestorer(program); j.canRead(ctx, installed) {
				chosen = installed
				break
			}
		}
	}
	return j.start(ctx, chosen, append(options, "--file", "-")...)
}

// restoring is the output of pg_restore, which ends in an error if that fails.
type restoring struct {
	io.ReadCloser
	cmd     *exec.Cmd
	input   io.ReadCloser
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
		err = fault.Inputf("pg_restore failed:\n%s\n  If %s is from a newer pg_dump, or has a compression "+
			"that this one lacks, put that pg_dump's pg_restore on PATH",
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
	_ = r.input.Close() // it is only read
	return nil
}
