package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"splab/lab/internal/fault"
)

// packagedBins are where packages put servers that are not on PATH.
var packagedBins = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/usr/local/pgsql/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
}

// oldestMajor is the first release with table access methods, which the
// extension uses.
const oldestMajor = 12

// FindLocal returns the bin directory of an installed server. path is a prefix, a
// bin directory or a pg_config. An empty path takes the server on PATH, else the
// newest packaged one, and prefers one that has its headers.
func FindLocal(ctx context.Context, path string) (string, error) {
	if path != "" {
		return binAt(ctx, path)
	}
	var bins []string
	for _, program := range []string{"pg_config", "postgres"} {
		if found, err := exec.LookPath(program); err == nil {
			if bin, err := binAt(ctx, found); err == nil {
				bins = append(bins, bin)
			}
		}
	}
	var packaged []string
	for _, pattern := range packagedBins {
		matches, _ := filepath.Glob(pattern)
		packaged = append(packaged, matches...)
	}
	packaged = slices.DeleteFunc(packaged, func(bin string) bool { return !hasServer(bin) })
	slices.SortStableFunc(packaged, func(a, b string) int { return localMajor(ctx, b) - localMajor(ctx, a) })
	bins = append(bins, packaged...)
	if len(bins) == 0 {
		return "", errors.New("no PostgreSQL server is installed; install one " +
			"(Debian or Ubuntu: sudo apt-get install postgresql postgresql-server-dev-all), or use --pg conda:18")
	}
	for _, bin := range bins {
		if hasHeaders(ctx, bin) && localMajor(ctx, bin) >= oldestMajor {
			return bin, nil
		}
	}
	return bins[0], nil
}

func binAt(ctx context.Context, path string) (string, error) {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		path = filepath.Join(home, path[2:]) // shells leave the ~ of NAME=~/pg alone
	}
	info, err := os.Stat(path)
	if err != nil {
		if condaVersion.MatchString(path) {
			return "", fault.Inputf("--pg %s: no such directory; for that version write conda:%[1]s or docker:%[1]s", path)
		}
		return "", fault.Inputf("--pg %s: no such file or directory; give local, the path of an installation, "+
			"conda:18, docker:18, src:DIR or a postgres:// URL", path)
	}
	if path, err = filepath.Abs(path); err != nil {
		return "", err
	}
	candidates := []string{filepath.Join(path, "bin"), path}
	if !info.IsDir() {
		candidates = nil
		if strings.HasPrefix(filepath.Base(path), "pg_config") {
			if out, err := exec.CommandContext(ctx, path, "--bindir").Output(); err == nil {
				candidates = append(candidates, strings.TrimSpace(string(out)))
			}
		}
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			candidates = append(candidates, filepath.Dir(resolved))
		}
	}
	if i := slices.IndexFunc(candidates, hasServer); i >= 0 {
		return candidates[i], nil
	}
	if _, err := os.Stat(filepath.Join(path, "src", "backend")); err == nil {
		return "", fault.Inputf("--pg %s is a source tree; to build it write --pg src:%[1]s", path)
	}
	return "", fault.Inputf("--pg %s has no postgres and initdb programs; "+
		"give an installation's prefix, its bin directory or its pg_config", path)
}

func hasServer(bin string) bool {
	for _, program := range []string{"postgres", "initdb"} {
		if info, err := os.Stat(filepath.Join(bin, program)); err != nil || info.IsDir() {
			return false
		}
	}
	return true
}

func hasHeaders(ctx context.Context, bin string) bool {
	out, err := exec.CommandContext(ctx, filepath.Join(bin, "pg_config"), "--includedir-server").Output()
	if err != nil {
		return false
	}
	_, err = os.Stat(filepath.Join(strings.TrimSpace(string(out)), "postgres.h"))
	return err == nil
}

func localMajor(ctx context.Context, bin string) int {
	out, _ := exec.CommandContext(ctx, filepath.Join(bin, "postgres"), "--version").Output()
	return majorVersion(string(out))
}

var versionLine = regexp.MustCompile(`\) (\d+)`)

// majorVersion reads the output of postgres --version; 0 if it is something else.
func majorVersion(line string) int {
	m := versionLine.FindStringSubmatch(line)
	if m == nil {
		return 0
	}
	major, _ := strconv.Atoi(m[1])
	return major
}

// startLocal starts a private cluster from the installation in bin.
func startLocal(ctx context.Context, spec Spec, bin string, opts Options) (Server, error) {
	Reap()
	host, err := newLocalHost(ctx)
	if err != nil {
		return nil, err
	}
	if warning := host.shutOutOfTMPDIR(); warning != "" {
		opts.warn(warning)
	}
	if spec.Kind == Source && runtime.GOOS == "darwin" {
		// There a program names its libpq by the path in the build directory, which
		// later builds replace. This has each copy load its own.
		host.env = []string{"DYLD_LIBRARY_PATH=" + filepath.Join(filepath.Dir(bin), "lib")}
	}
	if host.user != nil && hasServer(bin) && host.Command(ctx, "sh", "-c", `test -x "$0"`, filepath.Join(bin, "postgres")).Run() != nil && ctx.Err() == nil {
		_ = host.close()
		return nil, fmt.Errorf("PostgreSQL does not run as root, and user %s cannot reach %s; run splab as an ordinary user, "+
			"or keep the installation (for conda and src, SPLAB_CACHE) in a directory that all can enter", host.user.name, bin)
	}
	return startCluster(ctx, spec, site{
		host:       host,
		bin:        bin,
		plainDir:   host.plain.path,
		fileSystem: localFileSystem(ctx, host.Dir()),
		dial:       dialSocket,
		release:    host.close,
	}, opts)
}
