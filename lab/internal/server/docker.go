package server

import (
	"context"
	"fmt"

	"splab/lab/internal/server/host/container"
)

// startDocker starts a private cluster in a container of its own.
func startDocker(ctx context.Context, spec Spec, opts Options) (Server, error) {
	base, err := container.BaseName(spec.Target)
	if err != nil {
		return nil, err
	}
	engine, err := container.Ping(ctx)
	if err != nil {
		return nil, err
	}
	_, _ = container.Reap(ctx) // another run's leftovers do not hinder this one
	image, err := container.Derive(ctx, base, opts.status)
	if err != nil {
		return nil, err
	}
	if image.Arch != engine.Arch {
		opts.warn(fmt.Sprintf("%s is built for %s but the engine is %s, so its times are an emulator's; use an image for %[3]s",
			base, image.Arch, engine.Arch))
	}
	c, err := container.Run(ctx, image, opts.Perf)
	if err != nil {
		return nil, err
	}
	for _, warning := range c.Warnings {
		opts.warn("in " + spec.Name + ", " + warning)
	}
	return startCluster(ctx, spec, site{
		host:       c,
		bin:        container.BinDir,
		plainDir:   c.Dir(),
		fileSystem: readFileSystem(c.Command(ctx, "df", fileSystemFlag, c.Dir())),
		dial:       c.Dial,
		relayed:    true,
		release:    c.Close,
	}, opts)
}
