package lab

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"

	"splab/lab/internal/server"
)

// candidate is a server to try when none is named.
type candidate struct{ spec, why string }

// candidates are in the order of choice on that operating system. Only a server
// on Linux can be profiled, so elsewhere a container comes first.
func candidates(goos string) []candidate {
	local := candidate{"local", "it is installed, with its headers"}
	docker := candidate{"docker:18", "Docker answers"}
	conda := candidate{"conda:18", "conda-forge's build can be installed"}
	if goos == "linux" {
		return []candidate{local, docker, conda}
	}
	return []candidate{docker, local, conda}
}

func (c *comparison) startServers(ctx context.Context) error {
	if len(c.specs) == 0 {
		if err := c.chooseServer(ctx); err != nil {
			return err
		}
	}
	if err := server.PinSources(ctx, c.specs, c.serverOptions()); err != nil {
		return err
	}
	for _, spec := range c.specs[len(c.servers):] {
		srv, err := server.Start(ctx, spec, c.serverOptions())
		if err != nil {
			return err
		}
		c.servers = append(c.servers, srv)
	}
	run := c.run.record
	for _, srv := range c.servers {
		run.Servers = append(run.Servers, srv.Info())
		c.warn(server.BuildFailures(srv)...)
	}
	run.Command = c.opts.command(c.specs)
	c.warn(server.Doubts(run.Servers)...)
	return nil
}

// withBuildFailures is for an error that leaves no report to show them in.
func (c *comparison) withBuildFailures(err error) error {
	for _, srv := range c.servers {
		for _, failure := range server.BuildFailures(srv) {
			err = fmt.Errorf("%w\n%s", err, failure)
		}
	}
	return err
}

func (c *comparison) serverOptions() server.Options {
	return server.Options{
		Settings:    c.plan.Settings,
		Connections: len(c.plan.Cases),
		Timeout:     c.opts.Timeout,
		Perf:        c.opts.Profile == "perf",
		Status:      func(step string) { c.progress(Progress{Stage: step}) },
		Warn:        func(warning string) { c.warn(warning) },
	}
}

// chooseServer starts the first candidate that comes up with the extension.
// Failing that, a server without it can still time SQL.
func (c *comparison) chooseServer(ctx context.Context) error {
	var reasons []string
	for _, candidate := range candidates(runtime.GOOS) {
		spec, err := server.Parse(candidate.spec)
		if err != nil {
			return err
		}
		srv, err := server.Start(ctx, spec, c.serverOptions())
		if err == nil {
			if err = server.MissingModule(srv); err == nil {
				c.notef("Using %s (PostgreSQL %s), as %s. --pg chooses another.", spec.Name, srv.Info().Version, candidate.why)
				c.specs, c.servers = []server.Spec{spec}, []server.Server{srv}
				return nil
			}
			if len(c.specs) == 0 {
				c.specs = []server.Spec{spec}
			}
			err = errors.Join(err, srv.Close())
		}
		if ctx.Err() != nil || errors.Is(err, ErrInput) {
			return err
		}
		c.notef("Not using %s: %v", spec.Name, err)
		reasons = append(reasons, spec.Name)
	}
	if len(c.specs) == 0 {
		return fmt.Errorf("none of %s gave a server; `splab doctor` shows how to get one", strings.Join(reasons, ", "))
	}
	c.notef("Using %s after all, without the extension, as nothing else works.", c.specs[0].Name)
	return nil
}

func (c *comparison) closeServers() error {
	errs := make([]error, len(c.servers))
	var wait sync.WaitGroup
	for i, srv := range c.servers {
		wait.Go(func() { errs[i] = srv.Close() })
	}
	wait.Wait()
	return errors.Join(errs...)
}
