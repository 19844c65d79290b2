package exttest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"splab/extension"
	"splab/lab/internal/labtest"
	"splab/lab/internal/server"
)

func TestInstallcheck(t *testing.T) {
	labtest.Need(t, server.Local)
	bin, err := server.FindLocal(t.Context(), "")
	must(t, err)
	installcheck(t, bin)
}

// installcheck runs `make install` and `make installcheck`, with warnings as
// errors, on a private mirror of the installation in bin. It returns the
// folder that it built in, and the arguments that it gave make.
func installcheck(t *testing.T, bin string) (sources string, flags []string) {
	config := func(option string) string { return run(t, "", filepath.Join(bin, "pg_config"), option) }
	if _, err := os.Stat(filepath.Join(config("--includedir-server"), "postgres.h")); err != nil {
		labtest.Missing(t, "the server's headers")
	}

	// t.TempDir is closed to the user that root's server runs as.
	root, err := os.MkdirTemp("/tmp", "splab-install-")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(root)) })
	must(t, os.Chmod(root, 0o755))

	// PostgreSQL finds its folders from where its program really is, so that is
	// copied, and the rest is links. What `make install` writes to is our own.
	for _, dir := range []string{config("--sharedir") + "/extension", config("--sharedir"), config("--pkglibdir"), bin} {
		mirror(t, dir, root+dir)
	}
	for _, program := range []string{"/postgres", "/initdb"} {
		must(t, os.Remove(root+bin+program))
		run(t, "", "cp", bin+program, root+bin+program)
	}

	sources = filepath.Join(root, "build")
	must(t, os.CopyFS(sources, extension.Sources))
	for _, dir := range []string{"sql", "expected"} {
		must(t, os.CopyFS(filepath.Join(sources, dir), os.DirFS(filepath.Join("../../../extension", dir))))
	}
	flags = []string{"-s", "-j2", "with_llvm=no", "PG_CONFIG=" + filepath.Join(bin, "pg_config"), "COPT=-Werror"}
	if _, err := exec.LookPath(strings.Fields(config("--cc"))[0]); err != nil {
		// conda names a compiler that it does not install, and flags for that one.
		must(t, os.WriteFile(filepath.Join(root, "xlocale.h"), []byte("#include <locale.h>\n"), 0o644))
		flags = append(flags, "CC=cc", "CFLAGS=-O2 -fPIC -fno-strict-aliasing -fwrapv -Werror -Wall "+
			"-Wmissing-prototypes -Wpointer-arith -Wdeclaration-after-statement -Wvla -idirafter "+root)
	}
	run(t, sources, "make", append(flags, "install", "DESTDIR="+root)...)

	srv, err := server.Start(t.Context(), server.Spec{Kind: server.Local, Target: root + bin}, server.Options{
		Settings: map[string]string{"fsync": "off"},
	})
	must(t, err)
	defer func() { must(t, srv.Close()) }()
	socket := value(t, labtest.Connect(t, srv, "postgres"), "show unix_socket_directories")

	check := exec.CommandContext(t.Context(), "make", append(flags, "installcheck")...)
	check.Dir = sources
	check.Env = []string{"PATH=" + os.Getenv("PATH"), "PGHOST=" + socket, "PGPORT=5432", "PGUSER=postgres"}
	out, err := check.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "tests passed") {
		diffs, _ := os.ReadFile(filepath.Join(sources, "regression.diffs"))
		t.Fatalf("make installcheck: %v\n%s\n%s", err, out, diffs)
	}
	return sources, flags
}

// mirror links to each entry of from that to lacks, but for an installed spi_test.
func mirror(t *testing.T, from, to string) {
	must(t, os.MkdirAll(to, 0o755))
	entries, err := os.ReadDir(from)
	must(t, err)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "spi_test") {
			continue
		}
		if err := os.Symlink(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); !os.IsExist(err) {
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
