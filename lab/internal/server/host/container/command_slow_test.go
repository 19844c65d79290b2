//go:build slow

package container_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"splab/internal/testenv"
	"splab/lab/internal/labtest"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/host/container"
)

// checkout is the top of the repository.
const checkout = "../../../../.."

// program builds the splab command.
var program = sync.OnceValues(func() (string, error) {
	dir, err := filepath.Abs(checkout)
	if err != nil {
		return "", err
	}
	path := filepath.Join(scratch, "bin", "splab")
	_, err = shell(`go build -C "$1" -o "$2" ./cmd/splab`, dir, path)
	return path, err
})

// splab prepares the command, in a new directory.
func splab(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(need(t, program), args...)
	cmd.Dir = t.TempDir()
	return cmd
}

func succeed(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// The container's psql and pg_restore cannot see this machine's files, and its relay holds the clock.
func TestSlowContainerTakesTheUsersFiles(t *testing.T) {
	image := need(t, postgresImage)
	cmd := splab(t, "compare", "q.sql", "--setup", "dump", "--setup", "fill.sql", "--pg", "docker:"+image,
		"--time", "1ms", "--profile", "off", "--format", "json")
	local := labtest.Server(t, "local")
	database := labtest.Database(t, local)
	dump, err := local.Client(t.Context(), "pg_dump", database, "--format=d", "--table=t", "--file",
		filepath.Join(cmd.Dir, "dump"))
	err = errors.Join(err,
		labtest.Connect(t, local, database).Exec(t.Context(), "create table t as select 1 as a"))
	for name, text := range map[string]string{
		"rows.csv": "20\n300\n",
		"fill.sql": `\copy t from rows.csv`,
		"q.sql":    "select pg_sleep(0.2); with d as (delete from t returning a) select sum(a) from d",
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(cmd.Dir, name), []byte(text), 0o644))
	}
	if err != nil {
		t.Fatal(err)
	}
	succeed(t, dump)
	var run record.Run
	if err := json.Unmarshal(need(t, cmd.Output), &run); err != nil {
		t.Fatal(err)
	}
	if got := run.Results[0]; got.Answer != "321" || got.Restore == nil || len(got.Statements) != 2 ||
		got.Statements[1].Ns <= 0 || got.Statements[0].Ns <= got.Statements[1].Ns {
		t.Errorf("got %+v", got)
	}
}

// pg_restore runs several times for one archive, which may be large.
func TestSlowContainerCopiesAFileOnce(t *testing.T) {
	srv, err := start(t, need(t, postgresImage), cluster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "rows.csv")
	for _, text := range []string{"first", "second"} {
		if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		lent, err := srv.Lend(t.Context(), file)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := srv.Host().ReadFile(t.Context(), lent); string(got) != "first" {
			t.Errorf("the container has %q: %v", got, err)
		}
	}
}

// Whatever has the CPU meanwhile, the time of work that only computes is its CPU time.
func TestSlowContainerLeavesOutStolenTime(t *testing.T) {
	const cpu = 100 * time.Millisecond
	cmd := splab(t, "compare", "q.sql", "--pg", "docker:"+need(t, postgresImage), "--time", "1ms",
		"--profile", "off", "--format", "json")
	if err := os.WriteFile(filepath.Join(cmd.Dir, "q.sql"), []byte(testenv.BusySQL(cpu)), 0o644); err != nil {
		t.Fatal(err)
	}
	testenv.OccupyCPUs(t)
	var run record.Run
	if err := json.Unmarshal(need(t, cmd.Output), &run); err != nil {
		t.Fatal(err)
	}
	if took := time.Duration(run.Results[0].Ns()); (took - cpu).Abs() > cpu/5 {
		t.Errorf("an execution that uses %s of CPU time took %s", cpu, took)
	}
}

// pgbench runs in the container, and is paused and timed from outside.
func TestSlowPgbenchInContainer(t *testing.T) {
	cmd := splab(t, "compare", "pgbench:select-only", "nap.sql", "--clients", "2", "--time", "1ms",
		"--pg", "docker:"+need(t, postgresImage), "--format", "json")
	const nap = "\\set unused random(1, 2)\nselect pg_sleep(0.002)"
	if err := os.WriteFile(filepath.Join(cmd.Dir, "nap.sql"), []byte(nap), 0o644); err != nil {
		t.Fatal(err)
	}
	var run record.Run
	if err := json.Unmarshal(need(t, cmd.Output), &run); err != nil {
		t.Fatal(err)
	}
	if got := run.Result("nap"); got.Latency.P50 < 2e6 || got.Ratio.Value < 2 || !got.Pgbench.Pinned ||
		got.Wait == nil || got.Wait.Event != "Timeout:PgSleep" {
		t.Errorf("got a ratio of %v, %+v and %+v", got.Ratio, got.Load, got.Wait)
	}
}

func TestSlowContainerEndsWithSplab(t *testing.T) {
	image := need(t, postgresImage)
	for _, test := range []struct {
		name, stage string
		signal      syscall.Signal
		exit        int
	}{
		{"Ctrl-C while starting", "starting", syscall.SIGINT, 130},
		{"Ctrl-C while timing", "timing", syscall.SIGINT, 130},
		{"kill -9 while timing", "timing", syscall.SIGKILL, -1},
	} {
		t.Run(test.name, func(t *testing.T) {
			var volumes []string
			cmd := splab(t, "compare", "--pg", "docker:"+image, "--variant", "sql,spi", "--set", "rows=1000",
				"--time", "5m")
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // as a terminal's job
			progress := need(t, cmd.StderrPipe)
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			var said []string
			signalled := false
			for lines := bufio.NewScanner(progress); lines.Scan(); {
				said = append(said, lines.Text())
				if !signalled && strings.HasPrefix(lines.Text(), test.stage) {
					if own := containersOf(t, image); len(own) == 1 {
						signalled = true
						volumes = strings.Fields(docker(t, "inspect", "--format",
							"{{range .Mounts}}{{.Name}} {{end}}", own[0]))
					}
					_ = syscall.Kill(-cmd.Process.Pid, test.signal)
				}
			}
			_ = cmd.Wait()
			if !signalled || cmd.ProcessState.ExitCode() != test.exit {
				t.Fatalf("had a container: %v; %v:\n%s",
					signalled, cmd.ProcessState, strings.Join(said, "\n"))
			}
			if test.signal == syscall.SIGKILL {
				eventually(t, "the container to go", func() bool { return len(containersOf(t, image)) == 0 })
			}
			if left := containersOf(t, image); len(left) > 0 {
				t.Errorf("containers left: %q", left)
			}
			if len(volumes) == 0 {
				t.Error("the container had no volume")
			}
			for _, volume := range volumes {
				eventually(t, "its volumes to go", func() bool {
					return !strings.Contains(docker(t, "volume", "ls", "--quiet"), volume)
				})
			}
		})
	}
}

// testClean leaves no derived image. It runs last, which saves building one again.
func testClean(t *testing.T) {
	base := need(t, postgresImage)
	srv, err := start(t, base, cluster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	// This spares the real cache, and leaves the engine alone to say what is in use.
	t.Setenv("SPLAB_CACHE", t.TempDir())
	derived, _ := container.Find(t.Context(), base)
	theirs := testImageName()
	leftover := testImageName()
	for name, label := range map[string]string{theirs: "theirs=1", leftover: "splab.container=1"} {
		docker(t, "run", "--name", name, "--label", label, "--network", "none", "--entrypoint", "true",
			derived.Tag)
		t.Cleanup(func() { _, _ = shell(`docker rm --volumes "$1"`, name) })
	}

	said := succeed(t, splab(t, "clean"))
	left := containersOf(t, base)
	if len(left) != 2 || !slices.Contains(left, theirs) ||
		!strings.Contains(said, "removed container "+leftover) ||
		!strings.Contains(said, "kept image "+derived.Tag) {
		t.Errorf("containers left: %q, after:\n%s", left, said)
	}
	if _, err := srv.CreateDatabase(t.Context(), record.Locale{}); err != nil {
		t.Errorf("the server in use was harmed: %v", err)
	}

	_ = srv.Close()
	docker(t, "rm", "--volumes", theirs)
	theirImage := imageFrom(t, derived.Tag, "ENV THEIRS=1")
	said = succeed(t, splab(t, "clean"))
	if _, built := container.Find(t.Context(), base); built {
		t.Errorf("the derived image is still there, after:\n%s", said)
	}
	docker(t, "image", "inspect", base, theirImage)
}
