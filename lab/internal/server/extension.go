package server

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"splab/extension"
	"splab/lab/internal/cache"
)

// modules are the embedded extensions.
var modules = []struct{ name, dir, schema string }{
	{"spi_test", ".", "public"},
	{"splab_probe", "probe", "splab"},
}

// toolchainScript prints all that a build depends on besides its sources, or
// one word for what is missing. $1 is the bin folder.
const toolchainScript = `
include=$("$1/pg_config" --includedir-server 2>/dev/null)
[ -f "$include/postgres.h" ] && [ -f "$("$1/pg_config" --pgxs)" ] || { echo headers; exit; }
command -v make >/dev/null || { echo compiler; exit; }
cc=$("$1/pg_config" --cc)
$cc --version 2>/dev/null || cc --version 2>/dev/null || { echo compiler; exit; }
"$1/pg_config"
cksum <"$1/postgres"`

// buildScript unpacks the sources from standard input into $2 and builds them.
//
// PGXS repeats the server's own compiler and flags. That fails when the
// compiler is not here (conda) or the paths have spaces, so then cc gets
// PostgreSQL's usual flags and the installation is reached through a link.
// Some conda builds' headers want an xlocale.h, which glibc no longer has.
const buildScript = `
set -e
export SPLAB_BIN="$1" SPLAB_PREFIX="$(dirname "$("$1/pg_config" --bindir)")" SPLAB_LINK="$2/prefix"
mkdir "$2" && cd "$2" && tar -xf -
cc=$("$1/pg_config" --cc)
case "$SPLAB_PREFIX$1" in *[!A-Za-z0-9/._+@-]*) cc=false ;; esac
if $cc --version >/dev/null 2>&1; then
	set -- PG_CONFIG="$1/pg_config"
else
	ln -s "$SPLAB_PREFIX" prefix
	mkdir compat && echo '#include <locale.h>' >compat/xlocale.h
	cat >pg_config <<'END'
#!/bin/sh
value=$("$SPLAB_BIN/pg_config" "$@") || exit
case $value in "$SPLAB_PREFIX"*) value=$SPLAB_LINK${value#"$SPLAB_PREFIX"} ;; esac
printf '%s\n' "$value"
END
	chmod +x pg_config
	set -- PG_CONFIG="$2/pg_config" CC=cc LDFLAGS= rpath= \
		CFLAGS='-O2 -g -fPIC -fno-strict-aliasing -fwrapv' \
		CPPFLAGS="-D_GNU_SOURCE -I$2/prefix/include -idirafter $2/compat"
fi
make -s -j4 with_llvm=no "$@"
make -s -j4 -C probe with_llvm=no "$@"
for library in *.dylib probe/*.dylib; do
	if [ -f "$library" ]; then cp "$library" "${library%.dylib}.so"; fi
done`

var psqlCommand = regexp.MustCompile(`(?m)^\\.*$`)

// installExtensions puts the extensions' functions into conn's database.
// CREATE EXTENSION would need files in the installation, so the libraries are
// loaded from the cluster's folder and their scripts are run directly.
func (c *cluster) installExtensions(ctx context.Context, conn *Conn, opts Options) error {
	built, err := c.buildExtensions(ctx, opts)
	if err != nil {
		return err
	}
	var script strings.Builder
	for _, m := range modules {
		library, err := os.ReadFile(filepath.Join(built, m.name+".so"))
		if err != nil {
			return fmt.Errorf("the cache is damaged: %w; run `splab clean`", err)
		}
		target := path.Join(c.plainDir, m.name+".so")
		if err := c.host.WriteFile(ctx, target, library); err != nil {
			return err
		}
		sql, err := fs.ReadFile(extension.Sources, path.Join(m.dir, m.name+"--1.0.sql"))
		if err != nil {
			return err
		}
		fmt.Fprintf(&script, "create schema if not exists %s; grant usage on schema %[1]s to public; set local search_path = %[1]s;\n%s\n;", m.schema,
			strings.ReplaceAll(psqlCommand.ReplaceAllString(string(sql), ""), "MODULE_PATHNAME", target))
	}
	if err := conn.Exec(ctx, script.String()); err != nil {
		return fmt.Errorf("the extension was built but does not load (if %s is mounted noexec, set TMPDIR to another folder): %w",
			path.Dir(c.plainDir), err)
	}
	return nil
}

// buildExtensions returns a cache folder that holds the modules' libraries.
func (c *cluster) buildExtensions(ctx context.Context, opts Options) (string, error) {
	toolchain, err := output(ctx, c.host.Command(ctx, "sh", "-c", toolchainScript, "sh", c.bin))
	switch {
	case err != nil:
		return "", fmt.Errorf("cannot inspect %s: %w", c.bin, err)
	case toolchain == "headers":
		return "", fmt.Errorf("this server has no headers to build the extension with; "+
			"on Debian or Ubuntu: sudo apt-get install postgresql-server-dev-%d", c.major)
	case toolchain == "compiler":
		return "", fmt.Errorf("building the extension needs a C compiler and make; " +
			"on Debian or Ubuntu: sudo apt-get install gcc libc6-dev make")
	}
	sources, err := sourceArchive()
	if err != nil {
		return "", err
	}
	return cache.Entry(ctx, "extension", cache.Key(toolchain, buildScript, string(sources)), func(dir string) error {
		opts.status("building the extension for PostgreSQL " + c.info.Version)
		work := path.Join(c.plainDir, "build")
		cmd := c.host.Command(ctx, "sh", "-c", buildScript, "sh", c.bin, work)
		cmd.Stdin = bytes.NewReader(sources)
		if _, err := output(ctx, cmd); err != nil {
			return fmt.Errorf("the extension does not build against this server: %w", err)
		}
		for _, m := range modules {
			library, err := c.host.ReadFile(ctx, path.Join(work, m.dir, m.name+".so"))
			if err != nil {
				return err
			}
			if err := os.WriteFile(filepath.Join(dir, m.name+".so"), library, 0o644); err != nil {
				return err
			}
		}
		return nil
	})
}

func sourceArchive() ([]byte, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	err := fs.WalkDir(extension.Sources, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := extension.Sources.ReadFile(name)
		if err != nil {
			return err
		}
		if err := w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(data))}); err != nil {
			return err
		}
		_, err = w.Write(data)
		return err
	})
	if err == nil {
		err = w.Close()
	}
	return archive.Bytes(), err
}
