package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"splab/extension"
)

// Module is one of splab's C extensions. Each is built and loaded by itself, so
// that a patch which breaks one costs nothing of the other.
type Module struct {
	Name   string
	dir    string // in extension.Sources
	schema string // of its functions
}

var (
	// SPITest has the functions that experiments time.
	SPITest = Module{"spi_test", ".", "public"}
	// Probe has the self sampler, the counters and the eviction of caches.
	Probe = Module{"splab_probe", "probe", "splab"}

	modules = []Module{SPITest, Probe}
)

// BuildError says that a module does not compile or load. Its text is one short
// line, as it is given for everything that needs the module.
type BuildError struct {
	summary string
	details string
}

func (e *BuildError) Error() string { return e.summary }

// BuildFailures gives each BuildError of srv in full, to be shown once.
func BuildFailures(srv Server) []string {
	var failures []string
	for _, m := range modules {
		if failed, ok := errors.AsType[*BuildError](srv.Extension(m)); ok {
			failures = append(failures, failed.summary+": "+failed.details)
		}
	}
	return failures
}

// MissingModule returns the reason for the first module that srv lacks, or nil.
func MissingModule(srv Server) error {
	for _, m := range modules {
		if err := srv.Extension(m); err != nil {
			return err
		}
	}
	return nil
}

// installModules notes why any module cannot be had, which does not stop the server.
func (c *cluster) installModules(ctx context.Context, opts Options) error {
	c.missing = map[Module]error{}
	toolchain, noToolchain := c.toolchain(ctx)
	for _, m := range modules {
		if noToolchain != nil {
			c.missing[m] = noToolchain
			continue
		}
		library, err := c.library(ctx, m, toolchain, opts)
		if err == nil {
			err = c.load(ctx, m, library)
		}
		c.missing[m] = err
	}
	return context.Cause(ctx)
}

var psqlCommand = regexp.MustCompile(`(?m)^\\.*$`)

// load puts a module's functions into the template of the scratch databases.
// CREATE EXTENSION would need files in the installation, so the library is
// loaded from the cluster's directory and its script is run directly.
func (c *cluster) load(ctx context.Context, m Module, library []byte) error {
	file := path.Join(c.plainDir, m.Name+".so")
	if err := c.host.WriteFile(ctx, file, library); err != nil {
		return err
	}
	script, err := fs.ReadFile(extension.Sources, path.Join(m.dir, m.Name+"--1.0.sql"))
	if err != nil {
		return err
	}
	sql := fmt.Sprintf("create schema if not exists %s; grant usage on schema %[1]s to public; set local search_path = %[1]s;\n", m.schema)
	sql += strings.ReplaceAll(psqlCommand.ReplaceAllString(string(script), ""), "MODULE_PATHNAME", file)

	conn, err := c.Connect(ctx, "template1")
	if err != nil {
		return err
	}
	defer conn.Close()
	if err = conn.Exec(ctx, sql); err == nil {
		return nil
	}
	failed := &BuildError{summary: fmt.Sprintf("%s does not load into %s", m.Name, c.info.Name)}
	if !errors.Is(err, ErrLost) {
		failed.details = fmt.Sprintf("%v. If %s is mounted noexec, set TMPDIR to another directory.", err, path.Dir(c.plainDir))
		return failed
	}
	failed.details = "it crashes the backend. `splab clean` has it built again."
	return errors.Join(failed, c.Restart(ctx)) // a crash ends the whole server
}
