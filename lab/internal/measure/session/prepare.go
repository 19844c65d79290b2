package session

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

// Prepare loads the data on every server, and says what can be measured there.
// It must be called once, before any pass.
func (s *Session) Prepare(ctx context.Context) (record.Setup, error) {
	var setup record.Setup
	for _, srv := range s.servers {
		skipped, err := s.prepareServer(ctx, srv)
		if err != nil {
			return setup, err
		}
		setup.Servers = append(setup.Servers, srv.Info())
		setup.Skipped = append(setup.Skipped, skipped...)
		setup.Diagnostics = append(setup.Diagnostics, srv.Diagnostics()...)
	}
	if len(s.results) == 0 {
		var reasons strings.Builder
		for _, skip := range setup.Skipped {
			fmt.Fprintf(&reasons, "\n  %s: %s", skip.Variant, skip.Reason)
		}
		return setup, fmt.Errorf("no variant can run here:%s", reasons.String())
	}
	slices.SortStableFunc(s.results, func(a, b *result) int { return a.position - b.position })
	for _, r := range s.results {
		setup.Results = append(setup.Results, r.describe())
		if r.cold && (r.Repeat > 1 || r.Copies > 1) {
			setup.Diagnostics = append(setup.Diagnostics, record.Diagnostic{
				Code:    record.NotCold,
				Results: record.Names(r.key),
				Text: r.Name +
					" runs its SQL many times in a sample, and only the first time is the cache cold.",
			})
		}
	}
	return setup, nil
}

// prepareServer adds a result for each variant that srv can run, and returns the others.
func (s *Session) prepareServer(ctx context.Context, srv cluster.Server) ([]record.Skipped, error) {
	if missing := srv.Extension(build.Probe); missing != nil && s.opts.Cold {
		return nil, fmt.Errorf("--cache cold needs splab's extension: %w", missing)
	}
	s.opts.Progress.Stage("preparing data on " + srv.Info().Name)
	made := databases{}
	var ready []*result
	var skipped []record.Skipped
	for position, variant := range s.plan.Variants {
		r := &result{
			Variant:  variant,
			key:      record.AxisFor(len(s.servers)).Key(variant.Name, srv.Info().Name, variant.Point),
			position: position,
			server:   srv,
			timeout:  s.opts.Timeout,
			cold:     s.opts.Cold,
		}
		skip, err := r.prepare(ctx, made)
		switch {
		case err != nil:
			return nil, cluster.WithLog(srv, err)
		case skip == nil:
			ready = append(ready, r)
		case !slices.Contains(skipped, *skip):
			skipped = append(skipped, *skip)
		}
	}
	s.results = append(s.results, ready...)
	if len(ready) == 0 || srv.Host() == nil {
		return skipped, nil
	}
	// Otherwise the set-up's dirty pages would be written during the samples.
	return skipped, cluster.WithLog(srv, ready[0].checkpoint(ctx))
}

// recipe is what decides a database's content.
type recipe struct {
	settings string // which can shape the data
	shared   string // the digest of the shared set-up
	// variant and own, the digest of its set-up, are for a variant's own copy.
	variant, own string
}

// databases are those of one server.
type databases map[recipe]string

// prepare gives r its database, or says why it cannot run.
func (r *result) prepare(ctx context.Context, made databases) (*record.Skipped, error) {
	if skip := r.unsupported(); skip != nil {
		return skip, nil
	}
	from := recipe{settings: fmt.Sprint(r.Settings), shared: r.SharedDigest}
	if err := r.useDatabase(ctx, made, from, r.Shared); err != nil {
		return nil, err
	}
	for _, name := range r.Requires {
		if skip, err := r.require(ctx, name); skip != nil || err != nil {
			return skip, err
		}
	}
	if !r.Isolated {
		return nil, nil
	}
	from.variant = r.Name
	from.own = r.Setup.Digest()
	return nil, r.useDatabase(ctx, made, from, r.Setup)
}

func (r *result) unsupported() *record.Skipped {
	if info := r.server.Info(); info.Major() < r.MinVersion {
		return r.skip(record.Unsupported, fmt.Sprintf("needs PostgreSQL %d or later, and this is %s; %s",
			r.MinVersion, info.Version, build.VersionAdvice(r.MinVersion)))
	}
	missing := r.server.Extension(build.SPITest)
	switch {
	case missing == nil || !slices.Contains(r.Requires, experiment.Extension):
		return nil
	case r.server.Host() == nil:
		return r.skip(record.Unsupported, missing.Error())
	}
	return r.skip(record.BuildFailed, missing.Error())
}

func (r *result) skip(cause record.SkipCause, reason string) *record.Skipped {
	return &record.Skipped{Variant: r.Name, Server: r.server.Info().Name, Reason: reason, Cause: cause}
}

// useDatabase moves r to the database of that recipe. A new one is a copy of the one
// that r has so far, if any, in which setup has run.
func (r *result) useDatabase(ctx context.Context, made databases, from recipe, setup sqlscript.Script) error {
	if name, ok := made[from]; ok {
		r.database = name
		return nil
	}
	name, err := r.server.CreateDatabase(ctx, r.database)
	if err != nil {
		return err
	}
	made[from] = name
	r.database = name
	conn, err := r.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	// A set-up that calls random() then makes the same data on every server.
	if err := conn.Exec(ctx, "select pg_catalog.setseed(0.5)"); err != nil {
		return err
	}
	return r.run(ctx, conn, setup)
}

// require creates an extension that r needs, or says how to get it.
func (r *result) require(ctx context.Context, name string) (*record.Skipped, error) {
	if name == experiment.Extension {
		return nil, nil
	}
	conn, err := r.server.Connect(ctx, r.database)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	available, err := conn.Rows(ctx,
		"select 1 from pg_catalog.pg_available_extensions where name = "+wire.Literal(name))
	if err != nil {
		return nil, err
	}
	if len(available) == 0 {
		advice := build.InstallAdvice(name, r.server.Info())
		return r.skip(record.NotInstalled, fmt.Sprintf("this server has no %s; %s", name, advice)), nil
	}
	err = conn.Exec(ctx, "create extension if not exists "+pgx.Identifier{name}.Sanitize()+" cascade")
	if reported, ok := errors.AsType[*wire.SQLError](err); ok {
		reason := fmt.Sprintf("cannot create the extension %s: %s", name, reported.Message)
		return r.skip(record.CreateFailed, reason), nil
	}
	return nil, err
}

func (r *result) checkpoint(ctx context.Context) error {
	conn, err := r.server.Connect(ctx, r.database)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Exec(ctx, "checkpoint")
}

// connect opens a backend with r's settings.
func (r *result) connect(ctx context.Context) (*wire.Conn, error) {
	conn, err := r.server.Connect(ctx, r.database)
	if err != nil {
		return nil, cluster.WithLog(r.server, err)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Settings)) {
		if err := conn.Set(ctx, name, r.Settings[name]); err != nil {
			conn.Close()
			return nil, fault.Inputf("only a setting that SET can change may vary in a sweep, "+
				"and %s failed: %w",
				name, err)
		}
	}
	return conn, nil
}
