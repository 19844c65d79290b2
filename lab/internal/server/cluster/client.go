package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"splab/lab/internal/fault"
	"splab/lab/internal/process"
	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// ErrNoClient matches the error for a client program that is not installed.
var ErrNoClient = errors.New("is not installed")

func noClient(program string) error {
	return fmt.Errorf("%s %w; on Debian or Ubuntu: %s", program, ErrNoClient,
		fault.AptInstall("postgresql-client"))
}

func (c *private) Client(ctx context.Context, program, database string, args ...string) (*exec.Cmd, error) {
	if _, err := os.Stat(c.program(program)); err != nil && c.build.Kind != record.Docker {
		return nil, noClient(program)
	}
	if database != "" {
		args = append(args, "--host", c.host.PlainDir(), "--port", wire.Port, "--username", wire.Superuser,
			"--dbname", database)
	}
	return c.host.Observer(ctx, c.program(program), args...), nil
}

func (r *running) Client(ctx context.Context, program, database string, args ...string) (*exec.Cmd, error) {
	found, err := exec.LookPath(program)
	if err != nil {
		return nil, noClient(program)
	}
	if database != "" {
		// A later key wins over the URL's own. The password stays off the command line.
		target := wire.Redact(r.build.Target)
		separator := "?"
		if strings.Contains(target, "?") {
			separator = "&"
		}
		args = append(args, "--no-password", "--dbname",
			target+separator+url.Values{"dbname": {database}, "application_name": {r.id}}.Encode())
	}
	cmd := process.Command(ctx, found, args...)
	cmd.Env = append(os.Environ(), "LC_ALL=C", "PGCLIENTENCODING=UTF8", "PGPASSWORD="+r.config.Password)
	return cmd, nil
}

func (r *running) Lend(_ context.Context, file string) (string, error) { return filepath.Abs(file) }

func (c *private) Lend(ctx context.Context, file string) (string, error) {
	file, err := filepath.Abs(file)
	if err != nil || c.build.Kind != record.Docker {
		return file, err
	}
	lent := path.Join(c.host.Dir(), "lent", file)
	return lent, fs.WalkDir(os.DirFS(file), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			return nil
		}
		in, err := os.Open(filepath.Join(file, name)) // which is file itself, if that is no directory
		if err != nil {
			return err
		}
		defer in.Close() //nolint:errcheck // it is only read
		cmd := c.host.Command(ctx, "sh", "-c", `mkdir -p "${0%/*}" && cat >"$0"`, path.Join(lent, name))
		cmd.Stdin = in
		_, err = process.Combined(ctx, cmd)
		return err
	})
}
