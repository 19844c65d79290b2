package container

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"strings"
	"sync"
	"time"

	"splab/lab/internal/process"
	"splab/lab/internal/record"
	"splab/lab/internal/server/host"
)

// Paths in a derived image.
const (
	// BinDir holds the server's programs.
	BinDir = "/usr/local/share/splab/bin"

	relayPath    = "/usr/local/bin/splab-relay"
	warningsFile = "/usr/local/share/splab/warnings"
	workDir      = "/splab"
)

const (
	// containerLabel is given at run time and is not in the image, so a
	// container that the user makes from splab's image does not carry it.
	containerLabel = "splab.container"
	namePrefix     = "splab-"
	serverUser     = "postgres"
	removeTimeout  = 20 * time.Second
)

// perfCapabilities let root in the container run perf on a backend; the server
// itself, being another user, gains none. PERFMON would be narrower than
// SYS_ADMIN, but Debian's kernels and older engines' seccomp filters ignore it.
var perfCapabilities = []string{"SYS_ADMIN", "SYS_PTRACE", "IPC_LOCK", "SYSLOG"}

// Container is a running container. It is a host.Host.
//
// Its first process reads a pipe from splab until that closes, so the container
// ends, and the engine removes it, however splab ends.
type Container struct {
	name     string
	client   *exec.Cmd
	lifeline io.Closer
	close    func() error
	image    Image
	// notInstalled says what could not be installed in the image.
	notInstalled []string
}

func newName() string { return namePrefix + strings.ToLower(rand.Text()[:12]) }

// runFlags are those of every container that splab runs.
func runFlags(name string) []string {
	return []string{"run", "--rm", "--name", name, "--label", containerLabel + "=1", "--pull", "never",
		"--network", "none", "--no-healthcheck", "--log-driver", "none", "--security-opt",
		"no-new-privileges"}
}

// Run starts a container from a derived image. With perf, it has the
// capabilities that perf needs.
func Run(ctx context.Context, img Image, perf bool) (*Container, error) {
	c := &Container{name: newName(), image: img}
	c.close = sync.OnceValue(c.remove)
	// A volume keeps the overlay file system out of the measurements, and
	// parallel queries need more shared memory than the default 64 MB. Observer
	// has root's capabilities only if the first process does.
	args := append(runFlags(c.name), "--interactive", "--volume", workDir, "--shm-size", "2g", "--user", "0")
	if perf {
		for _, capability := range perfCapabilities {
			args = append(args, "--cap-add", capability)
		}
	}
	// The shell stays as the first process, to reap orphans.
	args = append(args, "--entrypoint", "/bin/sh", img.Tag, "-c",
		"cat "+warningsFile+"; echo; cat >/dev/null; exit")

	c.client = command(context.WithoutCancel(ctx), args...)
	var stderr bytes.Buffer
	c.client.Stderr = &stderr
	var err error
	if c.lifeline, err = c.client.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := c.client.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := c.client.Start(); err != nil {
		return nil, err
	}
	ready := make(chan bool, 1)
	go func() { ready <- c.readWarnings(stdout) }()
	select {
	case ok := <-ready:
		if ok {
			return c, nil
		}
		_ = c.Close() // the client's own message says more
		return nil, fmt.Errorf("cannot start a container from %s: %s",
			img.Tag, strings.TrimSpace(stderr.String()))
	case <-ctx.Done():
		return nil, errors.Join(context.Cause(ctx), c.Close())
	}
}

// readWarnings reports whether it reached the empty line that ends them.
func (c *Container) readWarnings(r io.Reader) bool {
	for lines := bufio.NewScanner(r); lines.Scan(); {
		if lines.Text() == "" {
			return true
		}
		c.notInstalled = append(c.notInstalled, lines.Text())
	}
	return false
}

// Close ends every process in the container and removes it with its volumes.
func (c *Container) Close() error { return c.close() }

func (c *Container) remove() error {
	_ = c.lifeline.Close()
	// The client of "run --rm" ends when the container has been removed.
	stuck := time.AfterFunc(removeTimeout, func() { _ = c.client.Process.Kill() })
	defer stuck.Stop()
	if c.client.Wait() == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), removeTimeout)
	defer cancel()
	_, err := docker(ctx, "rm", "--force", "--volumes", c.name)
	if err != nil && !said(err, "no such container") {
		return fmt.Errorf("cannot remove container %s: %w", c.name, err)
	}
	return nil
}

// Command prepares a command that runs as the server's user, in Dir. Its Env,
// Dir and signals reach only the docker client.
func (c *Container) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	return c.exec(ctx, serverUser, name, args)
}

// Observer prepares a command that runs as the container's root.
func (c *Container) Observer(ctx context.Context, name string, args ...string) *exec.Cmd {
	return c.exec(ctx, "0", name, args)
}

func (c *Container) exec(ctx context.Context, user, name string, args []string) *exec.Cmd {
	// The images' LANG would translate the messages that splab reads.
	flags := []string{
		"exec", "--interactive", "--user", user, "--workdir", workDir, "--env", "LC_ALL=C", "--env", "TZ=UTC",
		c.name, name,
	}
	return command(ctx, append(flags, args...)...)
}

// ReadFile reads as the server's user, who unlike the container's root may
// look at a backend under /proc.
func (c *Container) ReadFile(ctx context.Context, path string) ([]byte, error) {
	data, err := process.Output(ctx, c.Command(ctx, "cat", "--", path))
	if err == nil {
		return data, nil
	}
	if strings.HasSuffix(err.Error(), "No such file or directory") {
		err = fs.ErrNotExist
	}
	return nil, &fs.PathError{Op: "read", Path: c.name + ":" + path, Err: err}
}

// WriteFile writes a file that the server's user owns, making its directory.
func (c *Container) WriteFile(ctx context.Context, path string, data []byte) error {
	cmd := c.Command(ctx, "sh", "-c", `mkdir -p -- "$(dirname -- "$1")" && cat >"$1"`, "sh", path)
	cmd.Stdin = bytes.NewReader(data)
	if _, err := process.Output(ctx, cmd); err != nil {
		return &fs.PathError{Op: "write", Path: c.name + ":" + path, Err: err}
	}
	return nil
}

// Dir is a volume that goes with the container.
func (c *Container) Dir() string { return workDir }

// PlainDir is Dir.
func (c *Container) PlainDir() string { return workDir }

// FileSystem names the type of the volume's.
func (c *Container) FileSystem(ctx context.Context) string {
	return host.ReadFileSystem(c.Command(ctx, "df", host.FileSystemFlag, workDir))
}

// Diagnostics tell of an emulated image, and of what it lacks.
func (c *Container) Diagnostics() []record.Diagnostic {
	var diagnostics []record.Diagnostic
	if img := c.image; img.Arch != img.engineArch {
		diagnostics = append(diagnostics, record.Diagnostic{
			Code: record.Emulated,
			Text: fmt.Sprintf("%s is built for %s but the engine is %s, so its times are an emulator's",
				img.Base, img.Arch, img.engineArch),
			Fix: "use an image for " + img.engineArch,
		})
	}
	for _, lack := range c.notInstalled {
		text := "in " + c.image.Base + ", " + lack
		diagnostics = append(diagnostics, record.Diagnostic{Code: record.IncompleteImage, Text: text})
	}
	return diagnostics
}
