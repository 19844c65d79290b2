package cluster

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"splab/lab/internal/server/build"
	"splab/lab/internal/server/wire"
)

const preloadSetting = "shared_preload_libraries"

// startWithGuard configures and starts a new cluster, with the guard module after the libraries that the
// user preloads. If the server does not start so, it runs without the module, and the run gets a warning.
func (c *private) startWithGuard(ctx context.Context, opts Options) (*wire.Conn, error) {
	start := func(opts Options) (*wire.Conn, error) {
		if err := c.configure(ctx, opts); err != nil {
			return nil, err
		}
		return c.start(ctx, build.AsLinked)
	}
	i := slices.IndexFunc(c.compiled, func(e *build.Compiled) bool { return e.Name == build.Guard })
	if i < 0 {
		return start(opts)
	}
	if err := c.placeLibrary(ctx, c.compiled[i]); err != nil {
		return nil, err
	}
	guarded := opts
	guarded.Settings = map[string]string{}
	maps.Copy(guarded.Settings, opts.Settings)
	guarded.Settings[preloadSetting] = strings.TrimLeft(
		opts.Settings[preloadSetting]+","+pgx.Identifier{c.library(c.compiled[i])}.Sanitize(), " ,")
	conn, err := start(guarded)
	if err == nil || ctx.Err() != nil {
		return conn, err
	}
	c.missing[build.Guard] = &build.ExtensionError{
		Summary: build.Guard + " does not load into " + c.info.Name, Details: err.Error(),
	}
	if err := c.stop(ctx, immediateShutdown); err != nil {
		return nil, err
	}
	return start(opts)
}

// leaveOutGuard has the server described with only the libraries that the user preloads.
func (c *private) leaveOutGuard(opts Options) {
	delete(c.info.Settings, preloadSetting)
	if libraries := opts.Settings[preloadSetting]; libraries != "" {
		c.info.Settings[preloadSetting] = libraries
	}
}
