package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/measure/dataset"
	"splab/lab/internal/measure/outcome"
	"splab/lab/internal/measure/scripts"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

// Prepare loads the data on every server, and tries each variant there to learn what it
// needs. It says what can be measured, and what the first executions showed.
// It must be called once, before any pass.
func (s *Session) Prepare(ctx context.Context) (record.Setup, record.Checks, error) {
	var setup record.Setup
	programs, err := s.findPgbench(ctx)
	if err != nil {
		return setup, nil, err
	}
	var spool *outcome.Spool
	if s.comparesOutcomes() {
		if spool, err = outcome.NewSpool(); err != nil {
			return setup, nil, err
		}
		defer spool.Close() //nolint:errcheck // nothing in it is needed afterwards
	}
	setups := dataset.NewCache(s.opts.Setups, s.opts.Progress)
	for _, srv := range s.servers {
		at := &site{pgbench: programs[srv], spool: spool}
		at.Store = dataset.New(scripts.Sender{Server: srv, Timeout: s.opts.Timeout}, s.plan, setups,
			len(s.servers) == 1)
		skipped, diagnostics, err := s.prepareServer(ctx, at)
		if err != nil {
			return setup, nil, cluster.WithLog(srv, err)
		}
		setup.Servers = append(setup.Servers, at.describe())
		setup.Skipped = append(setup.Skipped, skipped...)
		setup.Diagnostics = slices.Concat(setup.Diagnostics, srv.Diagnostics(), diagnostics)
	}
	if len(s.results) == 0 {
		var reasons strings.Builder
		for _, skip := range setup.Skipped {
			fmt.Fprintf(&reasons, "\n  %s: %s", skip.Variant, skip.Reason)
		}
		return setup, nil, fmt.Errorf("no variant can run here:%s", reasons.String())
	}
	slices.SortStableFunc(s.results, func(a, b *result) int { return a.position - b.position })
	if err := s.compareOutcomes(ctx); err != nil {
		return setup, nil, err
	}
	setup.Diagnostics = append(setup.Diagnostics, s.idleIgnores()...)
	if err := s.begin(ctx); err != nil {
		return setup, nil, err
	}
	if err := s.linkLayouts(ctx, &setup); err != nil {
		return setup, nil, err
	}
	checks := record.Checks{}
	for _, r := range s.results {
		setup.Results = append(setup.Results, r.describe())
		checks[r.key] = r.shownCheck()
		if r.cold && (r.Repeat > 1 || r.Copies > 1) {
			setup.Diagnostics = append(setup.Diagnostics, record.Diagnostic{
				Code:    record.NotCold,
				Results: record.Names(r.key),
				Text: r.Name +
					" runs its SQL many times in an execution, and only the first time is the cache cold.",
			})
		}
	}
	return setup, checks, nil
}

// describe gives the server's own description, with what is known of its data.
func (at *site) describe() record.Server {
	info := at.Server.Info()
	if at.Locale != (record.Locale{}) {
		info.Locale = at.Locale.String()
	}
	info.CachedSince = at.CachedSince
	return info
}

// prepareServer adds a result for each variant that the site's server can run, and returns the others. It
// gives the site its data.
//
// A copy of large data is costly, so what seems only to read is tried on the data itself.
// If it turns out to write, all is done again without that trust.
func (s *Session) prepareServer(
	ctx context.Context, at *site,
) ([]record.Skipped, []record.Diagnostic, error) {
	if missing := at.Server.Extension(build.Probe); missing != nil && s.opts.Cold {
		return nil, nil, fmt.Errorf("--cache cold needs splab's extension: %w", missing)
	}
	results, skipped, err := s.prepareSite(ctx, at)
	if errors.Is(err, dataset.ErrSpoiled) {
		if at.Store, err = at.StartOver(ctx); err != nil {
			return nil, nil, err
		}
		results, skipped, err = s.prepareSite(ctx, at)
	}
	s.sites = append(s.sites, at)
	s.results = append(s.results, results...)
	return skipped, at.Diagnostics, err
}

func (s *Session) prepareSite(ctx context.Context, at *site) ([]*result, []record.Skipped, error) {
	name := at.Server.Info().Name
	s.opts.Progress.Stage("preparing data on " + name)
	var all, ready []*result
	var supported, loaded []*dataset.Setup
	var skipped []record.Skipped
	for position, variant := range s.plan.Variants {
		r := &result{
			Variant:  variant,
			site:     at,
			key:      record.AxisFor(len(s.servers)).Key(variant.Name, name, variant.Point),
			position: position,
			cold:     s.opts.Cold,
		}
		all = append(all, r)
		r.setup = at.Add(&r.Variant)
		if r.unsupported() == nil {
			supported = append(supported, r.setup)
		}
	}
	if err := at.LoadShared(ctx, supported); err != nil {
		return nil, nil, err
	}
	for _, r := range all {
		switch skip, err := r.prepare(ctx); {
		case err != nil:
			return nil, nil, err
		case skip == nil:
			ready = append(ready, r)
			loaded = append(loaded, r.setup)
		case !slices.Contains(skipped, *skip):
			skipped = append(skipped, *skip)
		}
	}
	if err := at.Seal(ctx, loaded); err != nil {
		return nil, nil, err
	}
	s.opts.Progress.Stage("checking answers")
	if err := at.tryAll(ctx, ready, s.opts); err != nil {
		return nil, nil, err
	}
	return ready, skipped, at.EndWatch(ctx, loaded)
}

// prepare gives r its data and its scripts, or says why it cannot run.
func (r *result) prepare(ctx context.Context) (_ *record.Skipped, err error) {
	if skip := r.unsupported(); skip != nil {
		return skip, nil
	}
	r.data = r.setup.SharedData()
	for _, name := range r.Requires {
		if skip, err := r.require(ctx, name); skip != nil || err != nil {
			return skip, err
		}
	}
	if r.data, err = r.setup.Load(ctx); err != nil {
		return nil, err
	}
	left := r.setup.Last().Left
	r.fromData = r.setup.TakenFromData()
	if r.Pgbench == nil {
		if err := r.readScripts(left); err != nil || r.Clients == 0 {
			return nil, err
		}
	}
	return nil, r.planLoad(ctx, left)
}

func (r *result) readScripts(left scripts.Left) (err error) {
	if r.Scripts, err = r.Variant.Scripts(r.setup.VarsAfter(r.setup.Last())); err != nil {
		return err
	}
	own := slices.Concat(r.Session, r.Reset, r.SQL, r.Check, r.After)
	r.custom = left.Custom
	for _, statement := range own {
		r.custom = scripts.WithCustom(r.custom, statement.Text)
	}
	for name := range r.setup.Settings() { // as SET has given these, and the timed part may reset them
		_, swept := r.Settings[name]
		if strings.Contains(name, ".") && (swept || r.site.Server.Host() == nil) {
			r.custom = append(slices.Clip(r.custom), name)
		}
	}
	r.shown = r.Scripts
	if len(r.fromData) > 0 {
		r.shown = r.setup.ScriptsWithout(r.fromData)
	}
	if err := left.CheckLost(r.Name, own.String()); err != nil {
		return err
	}
	r.Session = slices.Concat(left.Session(), r.Session)
	return nil
}

func (r *result) unsupported() *record.Skipped {
	srv := r.site.Server
	if info := srv.Info(); info.Major() < r.MinVersion {
		return r.skip(record.Unsupported, fmt.Sprintf("needs PostgreSQL %d or later, and this is %s; %s",
			r.MinVersion, info.Version, build.VersionAdvice(r.MinVersion)))
	}
	missing := srv.Extension(build.SPITest)
	switch {
	case missing == nil || !slices.Contains(r.Requires, experiment.Extension):
		return nil
	case srv.Host() == nil:
		return r.skip(record.Unsupported, missing.Error())
	}
	return r.skip(record.BuildFailed, missing.Error())
}

func (r *result) skip(cause record.SkipCause, reason string) *record.Skipped {
	return &record.Skipped{Variant: r.Name, Server: r.site.Server.Info().Name, Reason: reason, Cause: cause}
}

// require creates an extension that r needs, or says how to get it.
func (r *result) require(ctx context.Context, name string) (*record.Skipped, error) {
	if name == experiment.Extension {
		return nil, nil
	}
	conn, err := r.site.Server.Connect(ctx, r.data.Name)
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
		advice := build.InstallAdvice(name, r.site.Server.Info())
		return r.skip(record.NotInstalled, fmt.Sprintf("this server has no %s; %s", name, advice)), nil
	}
	create := "create extension if not exists " + pgx.Identifier{name}.Sanitize() + " cascade"
	err = conn.Exec(ctx, r.site.Delegated(create))
	if reported, ok := errors.AsType[*wire.SQLError](err); ok {
		reason := fmt.Sprintf("cannot create the extension %s: %s", name, reported.Message)
		return r.skip(record.CreateFailed, reason), nil
	}
	return nil, err
}
