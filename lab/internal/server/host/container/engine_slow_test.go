//go:build slow

package container_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"splab/internal/testenv"
	"splab/lab/internal/server/host/container"
)

// These tests use the engine that answers, else a private one. They pull
// nothing: see standin_slow_test.go.

var (
	// scratch is a directory for all the tests. Its path is short enough for sockets.
	scratch string
	// teardown is undone, last first, when all have run.
	teardown []func()
)

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("/tmp", "engine-"); err == nil {
		err = os.Chmod(scratch, 0o755)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer func() {
		for _, undo := range slices.Backward(teardown) {
			undo()
		}
		_ = os.RemoveAll(scratch)
	}()
	m.Run()
}

// missing is an error that means a tool is not here.
type missing struct{ error }

// need returns what get gives, or skips or fails the test.
func need[T any](t testing.TB, get func() (T, error)) T {
	t.Helper()
	value, err := get()
	if errors.As(err, new(missing)) {
		testenv.Missing(t, err.Error())
	} else if err != nil {
		t.Fatal(err)
	}
	return value
}

// shell runs a script in scratch, and returns what it printed.
func shell(script string, args ...string) (string, error) {
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir = scratch
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%.60s %q: %w\n%s%s", strings.TrimSpace(script), args, err, out, &stderr)
	}
	return strings.TrimSpace(string(out)), err
}

func docker(t testing.TB, args ...string) string {
	t.Helper()
	return need(t, func() (string, error) { return shell(`docker "$@"`, args...) })
}

var engine = sync.OnceValues(func() (container.Engine, error) {
	found, err := container.Ping(context.Background())
	if err == nil {
		return found, nil
	}
	if os.Geteuid() != 0 {
		return found, missing{fmt.Errorf("%w; or run as root, for a private engine", err)}
	}
	return startEngine()
})

// unpackEngine puts Debian's engine in scratch without installing it, which
// would start a service and could replace the machine's client.
const unpackEngine = `
if ! command -v dockerd; then
	mkdir debs && cd debs
	apt-get download docker.io containerd runc libdevmapper1.02.1 libseccomp2
	command -v docker || apt-get download docker-cli || true # apart, since Debian 13
	for deb in *.deb; do dpkg-deb --extract "$deb" ../engine; done
fi`

// runEngine runs an engine until its input closes, so that it ends even when
// the tests are killed. It changes no interface or firewall rule, and its
// mounts are in a namespace of their own.
const runEngine = `
echo '{}' >daemon.json
export LD_LIBRARY_PATH=$(echo "$PWD"/engine/lib/*-gnu* "$PWD"/engine/usr/lib/*-gnu* | tr ' ' :)
unshare --mount dockerd --config-file daemon.json --host "$DOCKER_HOST" --data-root "$PWD/data" \
	--exec-root "$PWD/exec" --pidfile "$PWD/engine.pid" \
	--bridge=none --iptables=false --ip-forward=false --ip-masq=false >engine.log 2>&1 &
cat >/dev/null
kill $! && wait`

func startEngine() (container.Engine, error) {
	if _, err := shell(unpackEngine); err != nil {
		return container.Engine{}, missing{
			fmt.Errorf("a Docker engine, or apt's package lists to fetch one: %w", err),
		}
	}
	err := errors.Join(
		os.Setenv("PATH",
			fmt.Sprintf("%s:%s/engine/usr/bin:%[2]s/engine/usr/sbin", os.Getenv("PATH"), scratch)),
		os.Setenv("DOCKER_HOST", "unix://"+filepath.Join(scratch, "docker.sock")),
		os.Unsetenv("DOCKER_CONTEXT"),
		os.Setenv("SPLAB_BUILD_NETWORK", "host"), // there is no bridge
	)
	cmd := exec.Command("sh", "-c", runEngine)
	cmd.Dir = scratch
	lifeline, pipeErr := cmd.StdinPipe()
	if err := errors.Join(err, pipeErr, cmd.Start()); err != nil {
		return container.Engine{}, err
	}
	teardown = append(teardown, func() {
		_ = lifeline.Close()
		_ = cmd.Wait()
	})
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(200 * time.Millisecond) {
		found, err := container.Ping(context.Background())
		if err == nil {
			return found, nil
		}
		if time.Now().After(deadline) {
			log, _ := shell("tail engine.log")
			return found, fmt.Errorf("the private engine did not start: %w\n%s", err, log)
		}
	}
}
