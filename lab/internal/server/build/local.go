package build

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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
		return "", &fault.Fixable{
			Cause:   "no PostgreSQL server is installed",
			Lead:    "use --pg conda:18, or on Debian or Ubuntu",
			Command: fault.AptInstall("postgresql postgresql-server-dev-all"),
		}
	}
	for _, bin := range bins {
		if hasHeaders(ctx, bin) && localMajor(ctx, bin) >= OldestMajor {
			return bin, nil
		}
	}
	return bins[0], nil
}

// InstalledClients lists the copies of a client program on this machine, the one on PATH first.
func InstalledClients(program string) []string {
	var found []string
	if onPath, err := exec.LookPath(program); err == nil {
		found = append(found, onPath)
	}
	for _, bin := range packagedBins {
		matches, _ := filepath.Glob(filepath.Join(bin, program))
		found = append(found, matches...)
	}
	return found
}

func binAt(ctx context.Context, path string) (string, error) {
	path = withHome(path)
	info, err := os.Stat(path)
	if err != nil {
		if condaVersion.MatchString(path) {
			return "", fault.Inputf("--pg %s: no such directory; for that version write conda:%[1]s or "+
				"docker:%[1]s", path)
		}
		return "", fault.Inputf("--pg %s: no such file or directory; give local, "+
			"the path of an installation, conda:18, docker:18, src:DIR or a postgres:// URL", path)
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
	return MajorVersion(string(out))
}

var versionLine = regexp.MustCompile(`\) ((\d+)\S*)`)

// Version reads the output of postgres --version; "" if it is something else.
func Version(line string) string { return append(versionLine.FindStringSubmatch(line), "", "")[1] }

// MajorVersion reads the output of postgres --version; 0 if it is something else.
func MajorVersion(line string) int {
	m := versionLine.FindStringSubmatch(line)
	if m == nil {
		return 0
	}
	major, _ := strconv.Atoi(m[2])
	return major
}
