package build

import (
	"bytes"
	"context"
	_ "embed" // for the build script
	"fmt"
	"os"
	"path/filepath"
	"regexp"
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

// toolchainScript prints all that a build depends on besides its sources, or one word for what
// is missing. $1 is the bin directory. Only on macOS is a module linked against the server.
const toolchainScript = `
include=$("$1/pg_config" --includedir-server 2>/dev/null) pgxs=$("$1/pg_config" --pgxs 2>/dev/null)
[ -f "$include/postgres.h" ] && [ -f "$pgxs" ] || { echo headers; exit; }
command -v make >/dev/null || { echo compiler; exit; }
cc=$("$1/pg_config" --cc)
$cc --version 2>/dev/null || cc --version 2>/dev/null || { echo compiler; exit; }
"$1/pg_config"
[ "$(uname)" != Darwin ] || cksum <"$1/postgres"
{
	find -L "$include" "${pgxs%/makefiles/*}" \( -name '*.h' -o -name '*.mk' -o -name 'Makefile*' \) \
		-exec cksum {} +
	cksum "$("$1/pg_config" --libdir)"/libp[gq]*.a "$("$1/pg_config" --pkglibdir)"/libpg*.a \
		"$("$1/pg_config" --sharedir)/errcodes.txt" 2>/dev/null
} | sort | cksum`

// Toolchain compiles extensions against one installation, on the host that runs it.
type Toolchain struct {
	host host.Host
	// bin has the server, and configBin the pg_config that extensions are built with.
	bin, configBin string
	server         record.Server
	// identity changes whenever a library that was built with it would.
	identity string
}

// FindToolchain inspects the installation in bin, or says how to get what it lacks.
func FindToolchain(ctx context.Context, h host.Host, bin string, server record.Server) (*Toolchain, error) {
	configBin := bin
	if server.Kind == record.Source {
		var err error
		if configBin, err = develBin(ctx, bin); err != nil {
			return nil, fmt.Errorf("cannot inspect %s: %w", bin, err)
		}
	}
	identity, err := process.Combined(ctx, h.Command(ctx, "sh", "-c", toolchainScript, "sh", configBin))
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot inspect %s: %w", bin, err)
	case identity == "headers":
		return nil, noHeaders(server)
	case identity == "compiler":
		return nil, fault.Install("building the extension needs a C compiler and make", "gcc libc6-dev make")
	}
	return &Toolchain{host: h, bin: bin, configBin: configBin, server: server, identity: identity}, nil
}

// Compile builds an extension, or takes it from the cache if it is whole there and still holds.
func (t *Toolchain) Compile(ctx context.Context, e Extension, status Status) (*Compiled, error) {
	key := cache.Key(e.Name, t.identity, buildScript, e.sources.digest(everyFile))
	isNew := false
	build := func() ([]byte, error) {
		isNew = true
		return t.make(ctx, e, key, status)
	}
	for {
		archive, err := cache.File(ctx, extensionKind, key, build)
		if err != nil {
			return nil, err
		}
		compiled, err := unpack(e, archive)
		if err != nil || isNew || e.Given == nil {
			return compiled, err
		}
		if !compiled.worksIn(e.buildDir(t.host)) {
			if archive, err = build(); err != nil {
				return nil, err
			}
			return unpack(e, archive)
		}
		sums, err := t.checksums(ctx, compiled.files[outsideFiles].data)
		if err != nil || bytes.Equal(sums, compiled.files[outsideSums].data) {
			return compiled, err
		}
		key = cache.Key(key, string(sums))
	}
}

// checksumsScript reads paths, one a line. A file that has gone is a difference like any other.
const checksumsScript = `tr '\n' '\0' | xargs -0 cksum /dev/null 2>&1 || true`

func (t *Toolchain) checksums(ctx context.Context, paths []byte) ([]byte, error) {
	cmd := t.host.Command(ctx, "sh", "-c", checksumsScript)
	cmd.Stdin = bytes.NewReader(paths)
	return process.Output(ctx, cmd)
}

// make returns the build directory, packed.
func (t *Toolchain) make(ctx context.Context, e Extension, key string, status Status) ([]byte, error) {
	status("building " + e.Name + " for PostgreSQL " + t.server.Version)
	sources, err := e.sources.archive()
	if err != nil {
		return nil, err
	}
	work := e.buildDir(t.host)
	cmd := t.host.Command(ctx, "sh", "-c", buildScript, "sh", t.configBin, work, e.dir, e.buildAlias(),
		checksumsScript)
	cmd.Stdin = bytes.NewReader(sources)
	log, err := cmd.CombinedOutput()
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, t.compileFailure(e, key, string(log))
	}
	return t.host.ReadFile(ctx, work+".tar")
}

// compileFailure keeps the whole log in the cache. It quotes the first errors in the user's
// code, and only one in splab's, as that goes into a report.
func (t *Toolchain) compileFailure(e Extension, key, log string) error {
	logs, err := cache.WorkDir(extensionKind, logsKey)
	if err != nil {
		return err
	}
	file := filepath.Join(logs, e.Name+"-"+key+".log")
	if err := os.WriteFile(file, []byte(log), 0o644); err != nil {
		return err
	}
	if e.Given != nil {
		failed := &ExtensionError{Summary: fmt.Sprintf("%s (%s) does not build against PostgreSQL %s (%s)",
			e.Name, e.Given.Spec, t.server.Version, t.server.Spec)}
		return fmt.Errorf("%w:\n%s\nThe full log is %s%s", failed, firstErrors(log), file, outsideAdvice(log))
	}
	lines := strings.Split(strings.TrimSpace(log), "\n")
	first := max(0, slices.IndexFunc(lines, errorLine.MatchString))
	return &ExtensionError{
		Summary: fmt.Sprintf("%s does not build against %s", e.Name, t.server.Name),
		Details: fmt.Sprintf("%s. The full log is %s", lines[first], file),
	}
}

var missingAbove = regexp.MustCompile(`\.\./\S+: No such file|No rule to make target .\.\./`)

func outsideAdvice(log string) string {
	if !missingAbove.MatchString(log) {
		return ""
	}
	return "\nThe build sees only the extension's directory; bring in what lies above it by a symbolic link."
}
