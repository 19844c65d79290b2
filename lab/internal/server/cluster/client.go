package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"splab/lab/internal/fault"
	"splab/lab/internal/process"
	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// ErrNoClient matches the error for a client program that is not installed.
var ErrNoClient = errors.New("is not installed")

func noClient(program string) error {
	debianPackage := "postgresql-client"
	if program == "pgbench" { // which Debian has with the server
		debianPackage = "postgresql"
	}
	return fmt.Errorf("%s %w; on Debian or Ubuntu: %s", program, ErrNoClient, fault.AptInstall(debianPackage))
}

func (c *private) findClient(program string) (string, error) {
	if _, err := os.Stat(c.program(program)); err != nil && c.build.Kind != record.Docker {
		return "", fmt.Errorf("in %s, %w", c.bin, noClient(program))
	}
	return c.program(program), nil
}

func (c *private) Client(ctx context.Context, program, database string, args ...string) (*exec.Cmd, error) {
	found, err := c.findClient(program)
	if err != nil {
		return nil, err
	}
	if database != "" {
		args = append(args, "--dbname", c.Address(database, nil))
	}
	return c.host.Observer(ctx, found, args...), nil
}

func (c *private) ClientUnder(
	ctx context.Context, script, program string, args ...string,
) (*exec.Cmd, error) {
	found, err := c.findClient(program)
	if err != nil {
		return nil, err
	}
	return c.host.Observer(ctx, "sh", append([]string{"-c", script, found}, args...)...), nil
}

func (c *private) Address(database string, settings map[string]string) string {
	keys := wire.Keys{"host": c.host.PlainDir(), "port": ownPort, "user": wire.Superuser, "dbname": database}
	return keys.WithSettings(settings).URL()
}

func (r *running) Client(ctx context.Context, program, database string, args ...string) (*exec.Cmd, error) {
	found, err := exec.LookPath(program)
	if err != nil {
		return nil, noClient(program)
	}
	if database != "" {
		args = append(args, "--no-password", "--dbname", r.Address(database, nil))
	}
	cmd := process.Command(ctx, found, args...)
	// The password stays off the command line.
	cmd.Env = append(os.Environ(), "LC_ALL=C", "PGCLIENTENCODING=UTF8", "PGPASSWORD="+r.role.login().Password)
	cmd.Env = slices.DeleteFunc(cmd.Env, func(variable string) bool { // the address has the service's keys
		return strings.HasPrefix(variable, "PGSERVICE=")
	})
	return cmd, nil
}

func (r *running) ClientUnder(
	ctx context.Context, script, program string, args ...string,
) (*exec.Cmd, error) {
	found, err := exec.LookPath(program)
	if err != nil {
		return nil, noClient(program)
	}
	return r.Client(ctx, "sh", "", append([]string{"-c", script, found}, args...)...)
}

func (r *running) Address(database string, settings map[string]string) string {
	keys := r.keys.WithSettings(r.forClients).WithSettings(settings)
	keys["user"] = r.role.login().User
	keys["dbname"] = database
	keys["application_name"] = r.id
	return keys.URL()
}

func (r *running) Lend(_ context.Context, file string) (string, error) { return filepath.Abs(file) }

func (c *private) Lend(ctx context.Context, file string) (string, error) {
	file, err := filepath.Abs(file)
	if err != nil || c.build.Kind != record.Docker {
		return file, err
	}
	lent := path.Join(c.host.Dir(), "lent", file)
	if c.lent[file] {
		return lent, nil
	}
	err = fs.WalkDir(os.DirFS(file), ".", func(name string, entry fs.DirEntry, err error) error {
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
	c.lent[file] = err == nil
	return lent, err
}
