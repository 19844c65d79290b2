//go:build slow

package container_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"splab/lab/internal/labtest"
	"splab/lab/internal/record"
	"splab/lab/internal/record/rundir"
	"splab/lab/internal/server/build"
)

// brief makes an example of compare quick.
var brief = []string{"--set", "rows=20000", "--time", "1s"}

// TestSlowServersManual runs each line of the sh blocks in docs/servers.md.
func TestSlowServersManual(t *testing.T) {
	labtest.Need(t, "conda:18")
	image := "docker:" + need(t, postgresImage)
	running := labtest.Server(t, "local")
	socket := need(t, func() (string, error) {
		return labtest.Connect(t, running, "postgres").Value(t.Context(), "show unix_socket_directories")
	})
	standIns := map[string]string{
		"/usr/lib/postgresql/15": filepath.Dir(need(t, func() (string, error) {
			return build.FindLocal(t.Context(), "")
		})),
		"docker:18":                             image,
		"docker:17-bookworm":                    image,
		"postgres://me@db.example.com/postgres": "postgres://postgres@/postgres?host=" + socket,
	}
	page := need(t, func() ([]byte, error) {
		return os.ReadFile(filepath.Join(checkout, "docs", "servers.md"))
	})
	var examples []string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)\n```").FindAllSubmatch(page, -1) {
		examples = append(examples, strings.Split(string(block[1]), "\n")...)
	}
	if !slices.Contains(examples, "splab clean") {
		t.Fatalf("examples = %q", examples)
	}
	for _, example := range examples {
		t.Run(example, func(t *testing.T) {
			args := strings.Fields(example)
			for i, arg := range args {
				if standIn, ok := standIns[arg]; ok {
					args[i] = standIn
				}
			}
			if slices.Contains(args, "compare") {
				args = append(args, brief...)
				if !slices.Contains(args, "--variant") {
					args = append(args, "--variant", "sql,spi")
				}
			}
			switch args[1] {
			case "compose":
				testCompose(t, args[2:])
			case "clean":
				testClean(t)
			case "doctor":
				if said := succeed(t, splab(t, args[1:]...)); !strings.Contains(said, "ok    extension") {
					t.Error(said)
				}
			default:
				cmd := splab(t, args[1:]...)
				succeed(t, cmd)
				checkRun(t, cmd.Dir, slices.Contains(args, "perf"))
			}
		})
	}
}

// checkRun returns the directory of the one run under dir, having checked that it
// is whole and, unless the server was only timed, that SPI's cost is explained.
func checkRun(t *testing.T, dir string, perf bool) string {
	t.Helper()
	runs, _ := filepath.Glob(filepath.Join(dir, "splab-runs", "*-norm"))
	if len(runs) != 1 {
		t.Fatalf("runs = %q, want one", runs)
	}
	run := need(t, func() (*record.Run, error) { return rundir.Load(runs[0]) })
	if !run.Complete || len(run.Results) != 2*len(run.Servers) {
		t.Errorf("complete: %v, with %d results; skipped %v", run.Complete, len(run.Results), run.Skipped)
	}
	for _, result := range run.Results {
		if result.Variant != "spi" {
			continue
		}
		if !slices.ContainsFunc(result.Costs, func(c record.Cost) bool { return c.Category == "allocset" }) {
			t.Errorf("%s has no cost in the allocator; warnings: %q", result.Name, run.Warnings)
		}
		if run.Servers[0].Kind == record.Docker && perf != (result.Sampler == "perf") {
			t.Errorf("%s was profiled by %s", result.Name, result.Sampler)
		}
	}
	return runs[0]
}

// composeCommand finds Compose, or installs conda-forge's. Version 2 is the last
// that speaks to Debian 12's engine.
func composeCommand() ([]string, error) {
	if _, err := shell("docker compose version"); err == nil {
		return []string{"docker", "compose"}, nil
	}
	tool, err := build.CondaTool()
	if err != nil {
		return nil, missing{errors.New("docker compose, or micromamba to fetch it")}
	}
	_, err = shell(
		`MAMBA_ROOT_PREFIX="$PWD/mamba" MAMBA_REGISTER_ENVS=false CONDA_REGISTER_ENVS=false \
			"$1" create --yes --quiet \
		--prefix "$PWD/compose" --override-channels --channel conda-forge docker-compose=2`, tool)
	return []string{filepath.Join(scratch, "compose", "bin", "docker-compose")}, err
}

// testCompose runs Compose in a copy of the checkout that an ordinary user owns.
func testCompose(t *testing.T, args []string) {
	dir := filepath.Join(scratch, testImageName())
	owner := os.Getuid()
	if owner == 0 {
		owner = 4321
	}
	need(t, func() (string, error) {
		source, err := filepath.Abs(checkout)
		if err != nil {
			return "", err
		}
		return shell(
			`mkdir "$2" && cd "$1" &&
			cp -R .dockerignore Dockerfile docker-compose.yml go.* cmd extension lab scripts "$2" &&
			chown -R "$3" "$2"`, source, dir, fmt.Sprint(owner))
	})
	tool := need(t, composeCommand)
	compose := func(args ...string) *exec.Cmd {
		cmd := exec.Command(tool[0], slices.Concat(tool[1:], args)...)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "SPLAB_POSTGRES_IMAGE="+need(t, postgresImage),
			"SPLAB_GO_IMAGE="+need(t, goImage))
		return cmd
	}
	t.Cleanup(func() { succeed(t, compose("down", "--rmi", "local")) })
	succeed(t, compose(args...))
	saved := need(t, func() (os.FileInfo, error) {
		return os.Stat(filepath.Join(checkRun(t, dir, false), "run.json"))
	})
	if got := int(saved.Sys().(*syscall.Stat_t).Uid); got != owner {
		t.Errorf("the run belongs to user %d, want %d", got, owner)
	}
}
