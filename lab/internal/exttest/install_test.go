package exttest

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"splab/extension"
	"splab/internal/testenv"
	"splab/lab/internal/labtest"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
)

// TestInstallcheck installs into a private mirror of the local installation.
// PostgreSQL finds its directories from where its program really is, so that is
// copied, and the rest is links.
func TestInstallcheck(t *testing.T) {
	labtest.Need(t, "local")
	bin, err := build.FindLocal(t.Context(), "")
	must(t, err)
	if _, err := os.Stat(filepath.Join(config(t, bin, "--includedir-server"), "postgres.h")); err != nil {
		testenv.Missing(t, "the server's headers")
	}

	root := openTempDir(t)
	share := config(t, bin, "--sharedir")
	for _, dir := range []string{share + "/extension", share, config(t, bin, "--pkglibdir"), bin} {
		mirror(t, dir, root+dir)
	}
	for _, program := range []string{"/postgres", "/initdb"} {
		must(t, os.Remove(root+bin+program))
		run(t, "", "cp", bin+program, root+bin+program)
	}

	b := newCheckout(t, bin)
	b.install(t, "DESTDIR="+root)
	b.installcheck(t, labtest.Server(t, root+bin))
}

// checkout is a copy of extension/, and the arguments that make builds it with.
type checkout struct {
	dir   string
	flags []string
}

// newCheckout prepares a build against the installation in bin, with warnings as errors.
func newCheckout(t *testing.T, bin string) checkout {
	b := checkout{
		openTempDir(t),
		[]string{"-s", "-j2", "with_llvm=no", "PG_CONFIG=" + bin + "/pg_config", "COPT=-Werror"},
	}
	must(t, os.CopyFS(b.dir, extension.Sources))
	for _, dir := range []string{"sql", "expected", "probe/sql", "probe/expected"} {
		must(t, os.CopyFS(filepath.Join(b.dir, dir), os.DirFS(filepath.Join("../../../extension", dir))))
	}
	if _, err := exec.LookPath(strings.Fields(config(t, bin, "--cc"))[0]); err != nil {
		// conda names a compiler that it does not install, and flags for that one.
		must(t, os.WriteFile(filepath.Join(b.dir, "xlocale.h"), []byte("#include <locale.h>\n"), 0o644))
		b.flags = append(b.flags, "CC=cc", "CFLAGS=-O2 -fPIC -fno-strict-aliasing -fwrapv -Werror -Wall "+
			"-Wmissing-prototypes -Wpointer-arith -Wdeclaration-after-statement -Wvla -idirafter "+b.dir)
	}
	return b
}

// modules are the directories of the extensions. The probe's tests need Linux.
func modules() []string {
	if runtime.GOOS != "linux" {
		return []string{"."}
	}
	return []string{".", "probe"}
}

func (b checkout) install(t *testing.T, args ...string) {
	t.Helper()
	for _, module := range modules() {
		run(t, filepath.Join(b.dir, module), "make", slices.Concat(b.flags, args, []string{"install"})...)
	}
}

func (b checkout) installcheck(t *testing.T, srv cluster.Server) {
	socket := value(t, labtest.Connect(t, srv, "postgres"), "show unix_socket_directories")
	for _, module := range modules() {
		check := exec.CommandContext(t.Context(), "make", slices.Concat(b.flags, []string{"installcheck"})...)
		check.Dir = filepath.Join(b.dir, module)
		check.Env = []string{
			"PATH=" + os.Getenv("PATH"), "PGHOST=" + socket, "PGPORT=5432", "PGUSER=postgres",
		}
		out, err := check.CombinedOutput()
		if err != nil || !strings.Contains(string(out), "tests passed") {
			diffs, _ := os.ReadFile(filepath.Join(check.Dir, "regression.diffs"))
			t.Fatalf("make installcheck in %s: %v\n%s\n%s", module, err, out, diffs)
		}
	}
}

func config(t *testing.T, bin, option string) string {
	return run(t, "", filepath.Join(bin, "pg_config"), option)
}

// openTempDir is like t.TempDir, but the user that root's server runs as can enter it.
func openTempDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/tmp", "exttest-")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	must(t, os.Chmod(dir, 0o755))
	return dir
}

// mirror links to each entry of from that to lacks, but for splab's own extensions.
func mirror(t *testing.T, from, to string) {
	must(t, os.MkdirAll(to, 0o755))
	entries, err := os.ReadDir(from)
	must(t, err)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), build.SPITest) || strings.HasPrefix(entry.Name(), build.Probe) {
			continue
		}
		if err := os.Symlink(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); !os.IsExist(
			err) {
			must(t, err)
		}
	}
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return strings.TrimSpace(string(out))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
