package server

import (
	"archive/tar"
	"bytes"
	"context"
	_ "embed" // for the build script
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"splab/extension"
	"splab/lab/internal/cache"
)

//go:embed build_module.sh
var buildScript string

// toolchainScript prints all that a build depends on besides its sources, or
// one word for what is missing. $1 is the bin directory.
const toolchainScript = `
include=$("$1/pg_config" --includedir-server 2>/dev/null)
[ -f "$include/postgres.h" ] && [ -f "$("$1/pg_config" --pgxs)" ] || { echo headers; exit; }
command -v make >/dev/null || { echo compiler; exit; }
cc=$("$1/pg_config" --cc)
$cc --version 2>/dev/null || cc --version 2>/dev/null || { echo compiler; exit; }
"$1/pg_config"
cksum <"$1/postgres"
find -L "$include" -name '*.h' -exec cksum {} + | sort | cksum`

// toolchain identifies what the modules are built with, or says how to get it.
func (c *cluster) toolchain(ctx context.Context) (string, error) {
	toolchain, err := output(ctx, c.host.Command(ctx, "sh", "-c", toolchainScript, "sh", c.bin))
	switch {
	case err != nil:
		return "", fmt.Errorf("cannot inspect %s: %w", c.bin, err)
	case toolchain == "headers":
		return "", fmt.Errorf("this server has no headers to build the extension with; %s", headersAdvice(c.info))
	case toolchain == "compiler":
		return "", errors.New("building the extension needs a C compiler and make; " +
			"on Debian or Ubuntu: sudo apt-get install gcc libc6-dev make")
	}
	return toolchain, nil
}

// library returns a module's shared library, from the cache if it is whole there.
func (c *cluster) library(ctx context.Context, m Module, toolchain string, opts Options) ([]byte, error) {
	sources, err := sourceArchive()
	if err != nil {
		return nil, err
	}
	key := cache.Key(m.Name, toolchain, buildScript, string(sources))
	return cache.File(ctx, "extension", key, func() ([]byte, error) {
		opts.status("building " + m.Name + " for PostgreSQL " + c.info.Version)
		work := path.Join(c.plainDir, "build-"+m.Name)
		cmd := c.host.Command(ctx, "sh", "-c", buildScript, "sh", c.bin, work, m.dir)
		cmd.Stdin = bytes.NewReader(sources)
		log, err := cmd.CombinedOutput()
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil:
			return nil, c.compileFailure(m, key, string(log))
		}
		return c.host.ReadFile(ctx, path.Join(work, m.dir, m.Name+".so"))
	})
}

// compileFailure keeps the whole log in the cache, and quotes its first error.
func (c *cluster) compileFailure(m Module, key, log string) error {
	logs, err := cache.WorkDir("extension", "logs")
	if err != nil {
		return err
	}
	file := filepath.Join(logs, m.Name+"-"+key+".log")
	if err := os.WriteFile(file, []byte(log), 0o644); err != nil {
		return err
	}
	lines := strings.Split(strings.TrimSpace(log), "\n")
	first := max(0, slices.IndexFunc(lines, errorLine.MatchString))
	return &BuildError{
		summary: fmt.Sprintf("%s does not build against %s", m.Name, c.info.Name),
		details: fmt.Sprintf("%s. The full log is %s", lines[first], file),
	}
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
