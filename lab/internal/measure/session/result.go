package session

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/measure/dataset"
	"splab/lab/internal/measure/outcome"
	"splab/lab/internal/measure/recipe"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

// site is a server with its data.
type site struct {
	*dataset.Store
	// pgbench is nil unless that runs the results.
	pgbench *placedPgbench
	// mapped names the files that the trials' backends had in memory, as /proc does.
	mapped string
	// spool keeps the rows of outcomes. It is nil unless they are to be compared.
	spool *outcome.Spool
}

// result is a variant on a server, with its data and all that its trial has taught.
type result struct {
	experiment.Variant
	// Scripts come to hold splab's own statements too, which keep the session as it should be.
	experiment.Scripts
	// shown are the scripts as reports give them, and fromData has the variables and the settings
	// whose values those leave out.
	shown    experiment.Scripts
	fromData map[string]string
	setup    *dataset.Setup
	site     *site
	key      record.Key
	position int  // of the variant in the plan
	cold     bool // as in Options

	// data is as the set-up left it. A result that only reads runs there, and one that writes runs in own,
	// unless its recipe gives it new copies. copyTimes has the time that each of those took.
	data      *dataset.Database
	own       *dataset.Database
	copyTimes []time.Duration
	// touched is the pages that a writer's first execution had in shared buffers.
	touched cluster.Pages

	// load is nil unless pgbench runs it.
	load *load

	first record.Check
	// outcome is that of its first execution. It is nil for a pgbench script.
	outcome *outcome.Outcome
	// facts decide its recipe, together with those of the results that it is compared with.
	facts  recipe.Facts
	recipe recipe.Recipe
	// secondWork is that of its trial's second execution, and writesTemporary is set if that changed a
	// temporary table. Each backend then has data of its own to use up.
	secondWork      record.Work
	writesTemporary bool
	// walPerSecond is the bytes of WAL that it wrote for each second of its trial.
	walPerSecond float64
	// triedOnCopy is set on a result that may write. Its trial counts the work of each execution.
	triedOnCopy bool
	// resetRestoresSession is set once Reset has the statements that fill a session again after it is wiped.
	resetRestoresSession bool
	custom               []string // as in scripts.Left
	cachesPlans          bool
	reparse              bool // the reset script discards the prepared protocol's statements
}

// sendings is how many times one execution has the timed SQL.
func (r *result) sendings() int { return r.Repeat * max(1, r.Copies) }

// home is where a result runs whose data is not renewed.
func (r *result) home() *dataset.Database {
	if r.own != nil {
		return r.own
	}
	return r.data
}

// describe gives the result as it is saved, without any figures.
func (r *result) describe() record.Result {
	described := record.Result{
		Name:        r.key.String(),
		Variant:     r.Name,
		Server:      r.site.Server.Info().Name,
		Params:      r.Params,
		Description: r.Description,
		Preparation: r.Excerpt(false),
		Session:     experiment.Beginning(r.shown.Session),
		Reset:       experiment.Beginning(r.shown.Reset),
		After:       experiment.Beginning(r.shown.After),
		SQL:         r.shown.SQL.String(),
		Units:       r.Units,
		Rate:        r.Rate,
		Published:   r.Published,
	}
	if r.Protocol != experiment.Simple || r.sendings() > 1 || r.Random != nil {
		described.Sending = &record.Sending{
			Protocol: r.Protocol, Repeat: r.Repeat, Copies: r.Copies, Random: map[string][2]int64{},
		}
		for _, random := range r.Random {
			described.Sending.Random[random.Name] = [2]int64{random.Low, random.High}
		}
	}
	if r.load != nil {
		described.Load = &record.Load{Clients: r.Clients, Pgbench: r.describePgbench()}
	}
	if r.Pgbench != nil {
		described.SQL = cmp.Or(r.load.script.Text, "-- "+r.Pgbench.Name)
		described.Settings = r.shownSettings(r.load.settings)
	}
	return described
}

// connect opens a backend with r's settings.
func (r *result) connect(ctx context.Context, database string) (*wire.Conn, error) {
	conn, err := r.site.Server.Connect(ctx, database)
	if err != nil {
		return nil, cluster.WithLog(r.site.Server, err)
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

// answerSQL is the same for all results that get the same seed.
func (r *result) answerSQL(seed int64) sqlscript.Script {
	return r.drawn(r.draw(rand.New(rand.NewPCG(uint64(seed), 3))))
}

// drawn is the timed SQL with one execution's random values written in.
func (r *result) drawn(values []string) sqlscript.Script {
	statements := slices.Clone(r.SQL)
	for i := range statements {
		statements[i].Text = r.literal(statements[i].Text, values)
	}
	return statements
}
