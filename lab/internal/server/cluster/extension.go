package cluster

import (
	"context"
	"errors"
	"fmt"
	"path"

	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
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

// installExtensions notes why any cannot be had, which does not stop the server.
func (c *private) installExtensions(ctx context.Context, status build.Status) error {
	c.missing = map[string]error{}
	toolchain, noToolchain := build.FindToolchain(ctx, c.host, c.bin, c.info)
	for _, e := range c.build.Extensions {
		if noToolchain != nil {
			c.missing[e.Name] = noToolchain
			continue
		}
		library, err := toolchain.Compile(ctx, e, status)
		if err == nil {
			err = c.load(ctx, e, library, "template1")
		}
		if err == nil && e.Name == build.Probe { // for Restart
			err = c.load(ctx, e, nil, "postgres")
			c.hasProbe = err == nil
		}
		c.missing[e.Name] = err
	}
	return context.Cause(ctx)
}

// load puts an extension's functions into a database. Its library is nil if it is there already.
func (c *private) load(ctx context.Context, e build.Extension, library []byte, database string) error {
	file := path.Join(c.host.PlainDir(), e.Name+".so")
	if library != nil {
		if err := c.host.WriteFile(ctx, file, library); err != nil {
			return err
		}
	}
	sql, err := e.Script(file)
	if err != nil {
		return err
	}
	conn, err := c.Connect(ctx, database)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err = conn.Exec(ctx, sql); err == nil {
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
