package build

import (
	"archive/tar"
	"bytes"
	"context"
	_ "embed" // for the build script
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"splab/lab/internal/cache"
	"splab/lab/internal/fault"
	"splab/lab/internal/process"
	"splab/lab/internal/record"
	"splab/lab/internal/server/host"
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

// Toolchain compiles extensions against one installation, on the host that runs it.
type Toolchain struct {
	host   host.Host
	bin    string
	server record.Server
	// identity changes whenever a library that was built with it would.
	identity string
}

// FindToolchain inspects the installation in bin, or says how to get what it lacks.
func FindToolchain(ctx context.Context, h host.Host, bin string, server record.Server) (*Toolchain, error) {
	identity, err := process.Combined(ctx, h.Command(ctx, "sh", "-c", toolchainScript, "sh", bin))
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot inspect %s: %w", bin, err)
	case identity == "headers":
		return nil, noHeaders(server)
	case identity == "compiler":
		return nil, fault.Install("building the extension needs a C compiler and make", "gcc libc6-dev make")
	}
	return &Toolchain{host: h, bin: bin, server: server, identity: identity}, nil
}

// Compile returns an extension's shared library, from the cache if it is whole there.
func (t *Toolchain) Compile(ctx context.Context, e Extension, status Status) ([]byte, error) {
	sources, err := archive(e.Sources)
	if err != nil {
		return nil, err
	}
	key := cache.Key(e.Name, t.identity, buildScript, string(sources))
	return cache.File(ctx, "extension", key, func() ([]byte, error) {
		status("building " + e.Name + " for PostgreSQL " + t.server.Version)
		work := path.Join(t.host.PlainDir(), "build-"+e.Name)
		cmd := t.host.Command(ctx, "sh", "-c", buildScript, "sh", t.bin, work, e.Dir)
		cmd.Stdin = bytes.NewReader(sources)
		log, err := cmd.CombinedOutput()
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil:
			return nil, t.compileFailure(e, key, string(log))
		}
		return t.host.ReadFile(ctx, path.Join(work, e.Dir, e.Name+".so"))
	})
}

// compileFailure keeps the whole log in the cache, and quotes its first error.
func (t *Toolchain) compileFailure(e Extension, key, log string) error {
	logs, err := cache.WorkDir("extension", "logs")
	if err != nil {
		return err
	}
	file := filepath.Join(logs, e.Name+"-"+key+".log")
	if err := os.WriteFile(file, []byte(log), 0o644); err != nil {
		return err
	}
	lines := strings.Split(strings.TrimSpace(log), "\n")
	first := max(0, slices.IndexFunc(lines, errorLine.MatchString))
	return &ExtensionError{
		Summary: fmt.Sprintf("%s does not build against %s", e.Name, t.server.Name),
		Details: fmt.Sprintf("%s. The full log is %s", lines[first], file),
	}
}

// archive is not tar's AddFS, which would keep an embedded directory read-only.
func archive(sources fs.FS) ([]byte, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	err := fs.WalkDir(sources, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(sources, name)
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
