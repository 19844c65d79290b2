package cluster

import (
	"context"
	"errors"
	"fmt"
	"path"
	"sync"

	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/host"
	"splab/lab/internal/server/wire"
)

// MissingExtension returns the reason for the first extension that srv lacks, or nil.
func MissingExtension(srv Server) error {
	for _, e := range srv.Build().Extensions {
		if err := srv.Extension(e.Name); err != nil {
			return err
		}
	}
	return nil
}

// WithExtensionFailures is for an error that leaves no report to show them in.
func WithExtensionFailures(srv Server, err error) error {
	for _, failure := range ExtensionFailures(srv) {
		err = fmt.Errorf("%w\n%s", err, failure)
	}
	return err
}

// ExtensionFailures tells in full of each extension that did not compile or load.
func ExtensionFailures(srv Server) []record.Diagnostic {
	var failures []record.Diagnostic
	for _, e := range srv.Build().Extensions {
		if failed, ok := errors.AsType[*build.ExtensionError](srv.Extension(e.Name)); ok {
			text := failed.Summary + ": " + failed.Details
			failures = append(failures, record.Diagnostic{Code: record.ExtensionFailed, Text: text})
		}
	}
	return failures
}

// compileExtensions comes before the first start, which may preload one of the user's. Without
// those there is nothing to run. For splab's own it only notes why any cannot be had.
func (c *private) compileExtensions(ctx context.Context, status build.Status) error {
	c.missing = map[string]error{}
	toolchain, noToolchain := build.FindToolchain(ctx, c.host, c.bin, c.info)
	results := make([]*build.Compiled, len(c.build.Extensions))
	errs := make([]error, len(c.build.Extensions))
	var wait sync.WaitGroup
	for i, e := range c.build.Extensions {
		if errs[i] = noToolchain; noToolchain == nil {
			wait.Go(func() { results[i], errs[i] = toolchain.Compile(ctx, e, status) })
		}
	}
	wait.Wait()
	var given []*build.Compiled
	for i, e := range c.build.Extensions {
		compiled, err := results[i], errs[i]
		c.missing[e.Name] = err
		switch {
		case err != nil && e.Given != nil:
			return err
		case err != nil:
			continue
		case e.Given != nil:
			given = append(given, compiled)
		}
		c.compiled = append(c.compiled, compiled)
	}
	if len(given) == 0 {
		return context.Cause(ctx)
	}
	var err error
	c.overlay, err = toolchain.NewOverlay(ctx, given)
	return err
}

// checkOverlay makes sure that an installed version of an extension is not timed in place of the user's.
func (c *private) checkOverlay(ctx context.Context, conn *wire.Conn) error {
	if c.overlay == nil {
		return nil
	}
	rows, err := conn.Rows(ctx,
		"select setting from pg_config() where name in ('PKGLIBDIR', 'SHAREDIR') order by name")
	if err != nil {
		return err
	}
	for i, dir := range []string{c.overlay.Lib, c.overlay.Share} {
		// The server may name it with its links resolved.
		if c.host.Command(ctx, "sh", "-c", `test "$0" -ef "$1"`, rows[i][0], dir).Run() != nil {
			return fmt.Errorf("%s looks for extensions in %s even when it is moved, and splab writes "+
				"nothing there; use another server, such as --pg conda:18", c.build.Text, rows[i][0])
		}
	}
	return nil
}

// loadExtensions gives every database the functions of splab's own, or notes why it cannot.
func (c *private) loadExtensions(ctx context.Context) error {
	for _, e := range c.compiled {
		if e.Given != nil {
			c.info.Extensions = append(c.info.Extensions, e.Describe())
		}
		if e.Schema == "" {
			continue
		}
		err := c.placeLibrary(ctx, e)
		if err == nil {
			err = c.load(ctx, e, "template1")
		}
		if err == nil && e.Name == build.Probe { // for Restart
			err = c.load(ctx, e, "postgres")
			c.hasProbe = err == nil
		}
		c.missing[e.Name] = err
	}
	return context.Cause(ctx)
}

// LibraryPath is where a private cluster has the module of one of splab's own extensions.
func LibraryPath(h host.Host, extension string) string {
	return path.Join(h.PlainDir(), extension+".so")
}

// modulesLink lies beside the data directory, and leads to the directory of splab's own modules.
const modulesLink = "modules"

// portableLibrary is LibraryPath as seen from the data directory, in which every backend works. The catalogs
// name modules in this way, so that a copy of the data works in another run's directory.
func portableLibrary(extension string) string { return path.Join("..", modulesLink, extension+".so") }

// library is the path from which the server can load an extension's module.
func (c *private) library(e *build.Compiled) string {
	if e.Given != nil {
		return "$libdir/" + e.Name
	}
	return portableLibrary(e.Name)
}

// placeLibrary puts the module there, unless the overlay has it.
func (c *private) placeLibrary(ctx context.Context, e *build.Compiled) error {
	if e.Given != nil {
		return nil
	}
	return c.host.WriteFile(ctx, LibraryPath(c.host, e.Name), e.Library())
}

// load puts an extension's functions into a database.
func (c *private) load(ctx context.Context, e *build.Compiled, database string) error {
	conn, err := c.Connect(ctx, database)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err = conn.Exec(ctx, e.Script(c.library(e))); err == nil {
		return nil
	}
	failed := &build.ExtensionError{Summary: fmt.Sprintf("%s does not load into %s", e.Name, c.info.Name)}
	if !errors.Is(err, wire.ErrLost) {
		failed.Details = fmt.Sprintf("%v. If %s is mounted noexec, set TMPDIR to another directory.",
			err, path.Dir(c.host.PlainDir()))
		return failed
	}
	failed.Details = "it crashes the backend. `splab clean` has it built again."
	return errors.Join(failed, c.Restart(ctx, build.AsLinked)) // a crash ends the whole server
}

func (c *private) SourceFile(name string) (record.SourceFile, bool) {
	return c.build.SourceFile(name, c.compiled)
}
