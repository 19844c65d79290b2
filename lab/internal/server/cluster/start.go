package cluster

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/host"
	"splab/lab/internal/server/host/container"
	"splab/lab/internal/server/wire"
)

// Start brings up a server from b.
func Start(ctx context.Context, b *build.Build, opts Options) (Server, error) {
	servers, err := StartAll(ctx, []*build.Build{b}, opts)
	if err != nil {
		return nil, err
	}
	return servers[0], nil
}

// StartSpec is Start for a server that is compared with no other.
func StartSpec(ctx context.Context, spec build.Spec, opts Options) (Server, error) {
	builds, err := build.Pin(ctx, []build.Spec{spec}, opts.Progress.Stage)
	if err != nil {
		return nil, err
	}
	return Start(ctx, builds[0], opts)
}

// StartAll brings up a server from each build. Builds are installed in turn, as they may share a build
// directory, and their clusters start side by side. A failure stops only the later builds, so the error is
// that of the first which cannot start. Even then it returns the servers that did start.
func StartAll(ctx context.Context, builds []*build.Build, opts Options) ([]Server, error) {
	opts.Progress = opts.Progress.Serialized()
	servers := make([]Server, len(builds))
	errs := make([]error, len(builds))
	var wait sync.WaitGroup
	for i, b := range builds {
		own, stopLater := context.WithCancel(ctx)
		defer stopLater()
		ctx = own
		if runtime.GOOS == "darwin" { // where a source build replaces the libpq that an earlier one loads
			wait.Wait()
		}
		var installed build.Installation
		if b.Kind == record.URL {
			servers[i], errs[i] = reach(own, b, opts)
		} else if installed, errs[i] = b.Install(own, opts.Progress.Stage); errs[i] == nil {
			wait.Go(func() {
				if servers[i], errs[i] = startPrivate(own, b, installed, opts); errs[i] != nil {
					stopLater()
				}
			})
			continue
		}
		if errs[i] != nil {
			break
		}
	}
	wait.Wait()
	return slices.DeleteFunc(servers, func(srv Server) bool { return srv == nil }), cmp.Or(errs...)
}

func startPrivate(
	ctx context.Context, b *build.Build, installed build.Installation, opts Options,
) (_ Server, err error) {
	c := &private{
		build: b, bin: installed.Bin, timeout: opts.Timeout, allowOutside: opts.AllowOutsideWrites,
		settings: opts.Settings, lent: map[string]bool{},
	}
	if b.Kind == record.Docker {
		c.via = wire.OverRelay
		c.host, err = container.Run(ctx, installed.Image, opts.Perf)
	} else {
		c.via = wire.OverSocket
		c.host, err = host.NewLocal(ctx, c.program("postgres"), installed.Env)
	}
	if err != nil {
		return nil, err
	}
	if err := c.begin(ctx, opts); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}
