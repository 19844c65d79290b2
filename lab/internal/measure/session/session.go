// Package session holds an experiment's servers and data, and runs the passes on them.
//
// [Start] brings the servers up. [Session.Prepare] loads the data (package dataset) and tries each
// variant (trial.go). It compares what those trials leave behind (agreement.go), and their facts decide each
// result's recipe (recipes.go). After that, [Session.Time], [Session.Profile] and [Session.Count] may be
// called in any order, and again. Each opens backends of its own and returns what it
// saw as a value, which the session does not keep.
package session

import (
	"context"
	"maps"
	"slices"
	"time"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/measure/dataset"
	"splab/lab/internal/measure/profiler"
	"splab/lab/internal/progress"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
)

// Options say how to measure.
type Options struct {
	// Budget is for the timing pass. The profiling pass takes its own from that.
	Budget time.Duration
	// Timeout limits each statement and each execution. Zero means no limit.
	Timeout time.Duration
	Sampler profiler.Mode
	// Cold empties the caches before each execution.
	Cold bool
	// Revisions are those of the user's extensions. Each build runs once with each.
	Revisions []build.Revision
	// Layouts is how many each source build or compared extension is timed in, or zero for a
	// number that suits Budget.
	Layouts int
	// NoPinning leaves clients and backends to the scheduler, and never pauses pgbench.
	NoPinning bool
	// Setups says how the shared set-up is cached. The zero value always runs it.
	Setups   dataset.CacheOptions
	Seed     int64
	Progress progress.Func
}

// Session is servers with an experiment's data on them. Whoever starts one must Close it.
type Session struct {
	plan    *experiment.Plan
	opts    Options
	servers []cluster.Server
	sites   []*site
	// results are in the plan's order, with each variant's builds side by side.
	results []*result
	// relinked are the servers that have layouts.
	relinked []cluster.Server
	// layoutOrder is that in which a timing pass runs them.
	layoutOrder []int
	// phase is nil unless this is a part of a survey's session.
	phase *phase
	// timed is how long the last timing pass took.
	timed time.Duration
}

// Start brings up a server for each build and revision. Without builds, it takes the first that works.
// Even with an error it returns a session, which holds the servers that did start.
func Start(
	ctx context.Context, plan *experiment.Plan, builds []*build.Build, opts Options,
) (*Session, error) {
	s := &Session{plan: plan, opts: opts}
	serverOptions := cluster.Options{
		Settings:    plan.Settings,
		Mentions:    plan.Mentions,
		Swept:       swept(plan),
		Connections: connections(plan),
		Timeout:     opts.Timeout,
		Perf:        opts.Sampler == profiler.Perf,
		Progress:    opts.Progress,

		AllowOutsideWrites: plan.AllowOutsideWrites,
	}
	revisions := opts.Revisions
	if len(revisions) == 0 {
		revisions = []build.Revision{{}}
	}
	if len(builds) == 0 {
		srv, err := cluster.StartDefault(ctx, revisions[0], serverOptions)
		if err != nil {
			return s, err
		}
		s.servers = append(s.servers, srv)
		builds = []*build.Build{srv.Build()}
		revisions = revisions[1:]
	}
	var revised []*build.Build
	for _, b := range builds {
		for _, revision := range revisions {
			revised = append(revised, b.With(revision, len(builds) > 1))
		}
	}
	started, err := cluster.StartAll(ctx, revised, serverOptions)
	s.servers = append(s.servers, started...)
	return s, err
}

// swept names the settings that differ between the points of a sweep.
func swept(plan *experiment.Plan) []string {
	var names []string
	for _, v := range plan.Variants {
		names = slices.AppendSeq(names, maps.Keys(v.Settings))
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// connections is how many the results may have at once. pgbench's have an observer too.
func connections(plan *experiment.Plan) int {
	atPoint := map[record.Point]int{}
	most := len(plan.Variants)
	for _, v := range plan.Variants {
		atPoint[v.Point] += v.Clients + 1
		if v.Clients > 0 {
			most = max(most, atPoint[v.Point])
		}
	}
	return most
}

// Servers are in the order of their builds.
func (s *Session) Servers() []cluster.Server { return s.servers }

// Builds are those of the servers.
func (s *Session) Builds() []*build.Build {
	builds := make([]*build.Build, len(s.servers))
	for i, srv := range s.servers {
		builds[i] = srv.Build()
	}
	return builds
}

// Close stops the servers and removes their data.
func (s *Session) Close() error {
	if len(s.servers) > 0 {
		s.opts.Progress.Stage("cleaning up")
	}
	return cluster.InParallel(s.servers, cluster.Server.Close)
}

func (s *Session) keys() []record.Key {
	keys := make([]record.Key, len(s.results))
	for i, r := range s.results {
		keys[i] = r.key
	}
	return keys
}

func (s *Session) result(key record.Key) *result {
	return s.results[slices.IndexFunc(s.results, func(r *result) bool { return r.key == key })]
}
