package dataset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"splab/lab/internal/measure/scripts"
	"splab/lab/internal/progress"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
)

// A slow shared set-up is kept as a snapshot of the whole cluster. That has the roles, the statistics and the
// very pages that the set-up left, which a dump would not.

// Policy says whether to keep a set-up that took so long to make so many bytes.
type Policy func(took time.Duration, bytes int64) bool

// KeepSlow keeps a set-up that takes clearly longer than a restore would.
func KeepSlow(took time.Duration, bytes int64) bool {
	const (
		leastSeconds   = 2
		leastGain      = 3
		bytesPerSecond = 500e6
	)
	return took.Seconds() >= max(leastSeconds, leastGain*float64(bytes)/bytesPerSecond)
}

// KeepAll keeps even a quick one.
func KeepAll(time.Duration, int64) bool { return true }

// CacheOptions say how a run uses the cache of set-ups.
type CacheOptions struct {
	// Keep is nil if set-ups are neither kept nor taken from the cache.
	Keep Policy
	// Reload discards what earlier runs have kept of this run's set-ups.
	Reload bool
}

// Cache is one run's use of it. The stores of all its servers share one.
type Cache struct {
	CacheOptions
	news progress.Func
	// saved has the keys of the snapshots that this run has made.
	saved map[string]bool
}

// NewCache takes a Func that is told when a slow set-up is not kept, and why.
func NewCache(opts CacheOptions, news progress.Func) *Cache {
	return &Cache{CacheOptions: opts, news: news, saved: map[string]bool{}}
}

// learnt is what a store knows of the data in a snapshot.
type learnt struct {
	Loaded time.Time
	// Wanted names the variables that psql was asked for.
	Wanted []string
	// Stages are in the order of sharedTree.
	Stages      []learntStage
	Databases   []string
	Diagnostics []record.Diagnostic
}

type learntStage struct {
	Database string
	Pages    cluster.Pages
	Left     scripts.Left
	Alone    bool
}

// LoadShared runs the shared steps of those set-ups, or takes their data from the cache. It comes before any
// variant's own step.
func (s *Store) LoadShared(ctx context.Context, setups []*Setup) error {
	for _, setup := range setups { // whose locales are a part of the key
		if _, err := setup.load(ctx, setup.Stages[:1]); err != nil {
			return err
		}
	}
	tree := newSharedTree(s, setups)
	if s.cache.Keep == nil || !tree.hasSteps() || !cluster.TakesSnapshots(s.Server) {
		return tree.load(ctx)
	}
	digest, unknown := tree.digest(ctx)
	if unknown != nil {
		return tree.load(ctx)
	}
	snapshot := cluster.SnapshotOf[learnt](s.Server, digest)
	if restored, err := s.restore(ctx, snapshot, tree); restored || err != nil {
		return err
	}
	began, earlier := time.Now(), len(s.Diagnostics)
	if err := tree.load(ctx); err != nil {
		return err
	}
	if s.AssumesWrites { // and so the cluster may have roles from the variants' own steps
		return nil
	}
	known := learnt{
		Loaded: began, Wanted: s.Plan.Variables, Databases: s.databases, Diagnostics: s.Diagnostics[earlier:],
	}
	err := s.save(ctx, snapshot, tree, digest, known)
	if errors.Is(err, cluster.ErrNotSaved) {
		s.cache.news.Notef("The set-up's data on %s is %v.", s.Server.Info().Name, err)
		return nil
	}
	return err
}

// save does nothing if the policy does not keep the set-up. digest is the tree's from before it was loaded.
func (s *Store) save(
	ctx context.Context, snapshot cluster.Snapshot[learnt], tree sharedTree, digest string, known learnt,
) error {
	took := time.Since(known.Loaded)
	if !s.cache.Keep(took, 0) {
		return nil
	}
	bytes, err := cluster.DataBytes(ctx, s.Server)
	if err != nil || !s.cache.Keep(took, bytes) {
		return err
	}
	if reason := tree.checkRepeatable(ctx, digest); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if reason != nil {
		return fmt.Errorf("%w, as %w", cluster.ErrNotSaved, reason)
	}
	s.cache.news.Stage("keeping the data of " + s.Server.Info().Name + " for later runs")
	for _, at := range tree.stages {
		known.Stages = append(known.Stages,
			learntStage{Database: at.data.Name, Pages: at.data.pages, Left: at.Left, Alone: at.alone})
	}
	err = snapshot.Save(ctx, bytes, known)
	s.cache.saved[snapshot.Key()] = err == nil
	return err
}

// restore leaves the store as loading the tree would, if it reports true.
func (s *Store) restore(
	ctx context.Context, snapshot cluster.Snapshot[learnt], tree sharedTree,
) (bool, error) {
	isOwn := s.cache.saved[snapshot.Key()]
	if s.cache.Reload && !isOwn {
		return false, snapshot.Remove()
	}
	var known learnt
	restored, err := snapshot.Restore(ctx, func(found learnt) bool {
		known = found
		return found.hasVariables(s.Plan.Variables)
	})
	if !restored {
		return false, err
	}
	databases := map[string]*Database{} // as stages may share one
	for i, stage := range known.Stages {
		if databases[stage.Database] == nil {
			databases[stage.Database] = &Database{Name: stage.Database, pages: stage.Pages}
		}
		at := tree.stages[i]
		at.data, at.alone = databases[stage.Database], stage.Alone
		at.Left = stage.Left.Wanting(s.Plan.Variables)
	}
	s.databases = known.Databases
	s.Diagnostics = append(s.Diagnostics, known.Diagnostics...)
	if !isOwn {
		s.CachedSince = known.Loaded.UTC().Truncate(time.Second)
	}
	s.rolesSettled = true
	return true, s.checkRoles(ctx, tree.stages[0].data, "", true)
}

// hostVariable is psql's for the directory of the server's socket.
const hostVariable = "HOST"

// hasVariables reports whether it is known what the set-up would leave in those variables in this run.
func (l learnt) hasVariables(wanted []string) bool {
	lacksSome := slices.ContainsFunc(l.Stages, func(s learntStage) bool { return s.Left.LacksUnwanted })
	return !slices.ContainsFunc(wanted, func(name string) bool {
		return name == hostVariable || lacksSome && !slices.Contains(l.Wanted, name)
	})
}
