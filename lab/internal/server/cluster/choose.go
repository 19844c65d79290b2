package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"splab/lab/internal/fault"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
)

// candidate is a server to try when none is named.
type candidate struct {
	spec build.Spec
	why  string
}

// candidates are in the order of choice on that operating system. Only a server
// on Linux can be profiled, so elsewhere a container comes first.
func candidates(goos string) []candidate {
	local := candidate{build.Default(record.Local), "it is installed, with its headers"}
	docker := candidate{build.Default(record.Docker), "Docker answers"}
	conda := candidate{build.Default(record.Conda), "conda-forge's build can be installed"}
	if goos == "linux" {
		return []candidate{local, docker, conda}
	}
	return []candidate{docker, local, conda}
}

// StartDefault starts the first candidate that comes up with the user's extensions and splab's.
// Failing that, a server without splab's can still time SQL.
func StartDefault(ctx context.Context, with build.Revision, opts Options) (Server, error) {
	var tried []string
	var fallback *build.Build
	for _, c := range candidates(runtime.GOOS) {
		builds, err := build.Pin(ctx, []build.Spec{c.spec}, opts.Progress.Stage)
		if err != nil {
			return nil, err
		}
		srv, err := Start(ctx, builds[0].With(with, false), opts)
		if _, inUsersCode := errors.AsType[*build.ExtensionError](err); inUsersCode {
			return nil, err
		}
		if err == nil {
			err = MissingExtension(srv)
			if err == nil {
				opts.Progress.Notef("Using %s (PostgreSQL %s), as %s. --pg chooses another.",
					c.spec.Name, srv.Info().Version, c.why)
				return srv, nil
			}
			fallback = cmp.Or(fallback, srv.Build())
			err = errors.Join(err, srv.Close())
		}
		if ctx.Err() != nil || errors.Is(err, fault.ErrInput) {
			return nil, err
		}
		opts.Progress.Notef("Not using %s: %v", c.spec.Name, err)
		tried = append(tried, c.spec.Name)
	}
	if fallback == nil {
		return nil, fmt.Errorf("none of %s gave a server; `splab doctor` shows how to get one",
			strings.Join(tried, ", "))
	}
	opts.Progress.Notef("Using %s after all, without the extension, as nothing else works.",
		fallback.Spec.Name)
	return Start(ctx, fallback, opts)
}
