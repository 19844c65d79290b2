package session

import (
	"context"
	"slices"

	"splab/lab/internal/measure/pgbench"
	"splab/lab/internal/measure/scripts"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
)

// A result that pgbench runs has its data and its session prepared like any other. After that:
//
//	load_drive.go    one pgbench, in a database that is ready for it
//	load_trial.go    what its script does, and at what pace
//	load_runner.go   the timing pass; load_account.go keeps what the logs show besides times
//	load_writing.go  whether its work runs out
//	load_profile.go  the profiling pass

// load is what a result has that pgbench runs.
type load struct {
	script pgbench.Script
	// settings are those that the set-up left, for a script that cannot be given a session.
	settings scripts.Settings

	pace    pgbench.Pace
	writing writing
	// overfull is the database that was last found too large for shared buffers.
	overfull string
	account
}

// placedPgbench is a server's pgbench.
type placedPgbench struct {
	*pgbench.Program
	placing pgbench.Placing
}

// findPgbench gives nothing unless the plan needs it. All servers get the same placing.
func (s *Session) findPgbench(ctx context.Context) (map[cluster.Server]*placedPgbench, error) {
	if !s.plan.UsesPgbench() {
		return nil, nil
	}
	programs, err := pgbench.Find(ctx, s.servers)
	if err != nil {
		return nil, err
	}
	cannotPin := func(srv cluster.Server) bool {
		return srv.Extension(build.Probe) != nil || !programs[srv].CanPin(ctx)
	}
	placing := pgbench.ByCPU
	if s.opts.NoPinning || slices.ContainsFunc(s.servers, cannotPin) {
		placing = pgbench.Unpinned
	} else if s.plan.UsesClientID() {
		placing = pgbench.ByClient
	}
	runners := map[cluster.Server]*placedPgbench{}
	for srv, program := range programs {
		runners[srv] = &placedPgbench{Program: program, placing: placing}
	}
	return runners, nil
}

// planLoad follows readScripts.
func (r *result) planLoad(ctx context.Context, left scripts.Left) (err error) {
	r.load = &load{}
	if r.Pgbench == nil {
		r.load.script, err = pgbench.FromSQL(r.Session, r.SQL, r.Protocol)
		return err
	}
	r.load.script = r.site.pgbench.Script(ctx, r.Pgbench, r.setup.VarsAfter(r.setup.Last()))
	r.load.settings = left.Settings
	if !left.IsOnlySettings() {
		r.site.Diagnostics = append(r.site.Diagnostics, record.Diagnostic{
			Code: record.LeftOut,
			Text: "A pgbench script gets the set-up's settings, but no temporary object, PREPARE or LOAD",
			Fix:  "if it needs a module, add --setting session_preload_libraries=NAME",
		})
	}
	return nil
}
