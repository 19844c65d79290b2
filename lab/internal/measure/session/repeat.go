package session

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/measure/scripts"
	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
	"splab/lab/internal/shell"
)

// The script's databases: one with the shared set-up, and a copy of that for each variant in turn.
const (
	sharedDatabase = "splab_repeat"
	ownDatabase    = "splab_repeat_copy"
)

const (
	// executionsToRepeat show how much the first, on a new backend, differs from the others.
	executionsToRepeat = 3
	pgbenchSeconds     = 5
)

// repeater writes the script that repeats a run.
type repeater struct {
	scripts.Transcript
	seed int64
	// settable are the server's settings that a session can give itself.
	settable scripts.Settings
	// shared is the stage that sharedDatabase holds, or nil.
	shared *stage
}

// Script gives one that does with psql alone what was timed: the set-up, then each variant at
// each point. It must follow Prepare.
func (s *Session) Script(ctx context.Context) (string, error) {
	w := &repeater{seed: s.opts.Seed}
	if err := w.begin(ctx, s.results[0]); err != nil {
		return "", err
	}
	done := map[record.Key]bool{}
	for _, r := range s.results {
		if done[r.key.OnAnyBuild()] {
			continue
		}
		done[r.key.OnAnyBuild()] = true
		if err := w.variant(ctx, r); err != nil {
			return "", err
		}
		if w.IsTooLong() {
			return "", scripts.ErrTooLong
		}
	}
	w.Line("")
	w.drop(sharedDatabase)
	return w.String(), nil
}

func (w *repeater) begin(ctx context.Context, r *result) error {
	rows, err := r.site.ask(ctx, r.home().name,
		"select lower(name) from pg_catalog.pg_settings where context not in ('user', 'superuser')")
	if err != nil {
		return err
	}
	info := r.site.Server.Info()
	w.settable = scripts.Settings{}
	if info.Kind != record.URL { // whose settings are its owner's, and no part of the experiment
		maps.Copy(w.settable, info.Settings)
	}
	maps.Copy(w.settable, r.site.plan.Settings)
	var configured []string
	for _, name := range slices.Sorted(maps.Keys(w.settable)) {
		if slices.Contains(slices.Concat(rows...), strings.ToLower(name)) {
			configured = append(configured, "  "+name+" = "+w.settable[name])
			delete(w.settable, name)
		}
	}
	w.Comment(r.site.plan.Title)
	w.Line("--")
	w.Comment("Run it as a superuser, on a server that is for testing: psql -X -f " + record.ScriptFile)
	w.Comment("It makes the databases " + sharedDatabase + " and " + ownDatabase + ", and drops them again.")
	w.Comment("Its times are of single executions, and so are rougher than those of the report.")
	if configured != nil {
		w.Comment("The server had these in postgresql.conf:\n" + strings.Join(configured, "\n"))
	}
	w.Line(`\set QUIET on`)
	w.Line(`\set splab_home :DBNAME`)
	w.Line(`\setenv PGCLIENTENCODING UTF8`)
	w.Line(`\timing off`)
	w.Line(`\o /dev/null`)
	return nil
}

// create stops the script if it fails, so that a database of the reader's is never used or dropped.
// Any other error lets the script go on, and clean up.
func (w *repeater) create(database, options string) {
	w.Line(`\set ON_ERROR_STOP on`)
	w.Line(`\connect :"splab_home"`)
	w.Line("create database %s %s;", database, options)
	w.Line(`\set ON_ERROR_STOP off`)
}

func (w *repeater) drop(database string) {
	w.Line(`\connect :"splab_home"`)
	w.Line("drop database %s;", database)
}

// connect begins a session like one of splab's.
func (w *repeater) connect(database string, r *result, session sqlscript.Script) {
	w.Line(`\connect %s`, database)
	w.Settings(w.settable.With(r.Settings))
	w.Script(session)
}

// steps runs those of the stages from that index of r's path to the one before end.
func (w *repeater) steps(ctx context.Context, r *result, database string, from, end int) error {
	for i := from; i < end; i++ {
		step := r.path[i].step
		before := r.path[i-1].left
		w.connect(database, r, before.Session())
		vars := r.varsAfter(before)
		for _, name := range step.Uses {
			if value, given := vars[name]; given && !experiment.IsPsqlVariable(name) {
				w.Line(`\set %s %s`, sqlscript.Quote(name), sqlscript.Quote(value))
			}
		}
		job := scripts.Job{Sender: r.site.Sender, Database: database, Step: step, Seed: seedOfStep(i)}
		if err := w.Step(ctx, job); err != nil {
			return fmt.Errorf("%s: %w", step.Name, err)
		}
	}
	return nil
}

// share makes sharedDatabase hold r's stages before that index, unless it does.
func (w *repeater) share(ctx context.Context, r *result, end int) error {
	if w.shared == r.path[end-1] {
		return nil
	}
	w.Line("")
	if w.shared != nil {
		w.drop(sharedDatabase)
	}
	w.shared = r.path[end-1]
	w.Comment("The set-up")
	w.create(sharedDatabase, "template template0 encoding 'UTF8' lc_collate 'C' lc_ctype 'C'")
	return w.steps(ctx, r, sharedDatabase, 1, end)
}

func (w *repeater) variant(ctx context.Context, r *result) error {
	own := 1 // the index of the first stage that is not shared
	for own < len(r.path) && r.path[own].step.Shared {
		own++
	}
	if err := w.share(ctx, r, own); err != nil {
		return err
	}
	name := r.key.OnAnyBuild().String()
	w.Line("")
	w.Comment(strings.TrimSuffix(name+": "+r.Description, ": "))
	w.Line(`\echo %s`, sqlscript.Quote(name))
	w.create(ownDatabase, "template "+sharedDatabase)
	stored, err := r.site.ask(ctx, r.home().name, storedSettings)
	if err != nil {
		return err
	}
	if len(stored) > 0 {
		w.Line(copySettings, ownDatabase, sharedDatabase)
	}
	if r.Requires != nil {
		w.Line(`\connect %s`, ownDatabase)
	}
	for _, extension := range r.Requires {
		w.Line("create extension if not exists %s cascade;", pgx.Identifier{extension}.Sanitize())
	}
	if err := w.steps(ctx, r, ownDatabase, own, len(r.path)); err != nil {
		return err
	}
	if r.load == nil {
		w.time(r)
	} else if err := w.load(r); err != nil {
		return err
	}
	w.drop(ownDatabase)
	return nil
}

// copySettings gives a copy those of ALTER DATABASE, which it does not get from its template.
const copySettings = `select format(
    'select set_config(%%L, %%L, true); alter database %s set %%1$I from current',
    split_part(c, '=', 1), substr(c, strpos(c, '=') + 1))
  from pg_db_role_setting join pg_database d on d.oid = setdatabase, unnest(setconfig) c
  where datname = '%s' and setrole = 0 \gexec`

func (w *repeater) time(r *result) {
	executions := executionsToRepeat
	if r.restored {
		w.Comment("It is run once, as it changes its own data.")
		executions = 1
	}
	if r.Protocol != experiment.Simple {
		w.Comment("splab sent it with the " + r.Protocol + " protocol, which psql does not use.")
	}
	if r.executions() > 1 {
		w.Comment(fmt.Sprintf("One of splab's samples was %d executions.", r.executions()))
	}
	if r.cold {
		w.Comment("splab emptied the caches before each sample, which this does not.")
	}
	w.connect(ownDatabase, r, r.Session)
	timed := r.answerSQL(w.seed)
	if len(r.Reset)+len(r.After) == 0 {
		timed = slices.Repeat(timed, executions)
		executions = 1
	}
	for range executions {
		w.Script(r.Reset)
		w.Line(`\timing on`)
		w.Script(timed)
		w.Line(`\timing off`)
		w.Script(r.After)
	}
}

// load has psql hand the script to pgbench, which is the only way to have several clients.
func (w *repeater) load(r *result) error {
	command := shell.Join(slices.Concat([]string{"pgbench"}, r.load.script.Arguments("-"), []string{
		"--no-vacuum", "--protocol", r.Protocol, "--time", strconv.Itoa(pgbenchSeconds),
		"--client", strconv.Itoa(r.Clients), "--jobs", strconv.Itoa(r.describePgbench().Threads), ownDatabase,
	})...)
	if strings.ContainsAny(command, "\r\n") {
		return errors.New("psql cannot give pgbench a variable that has a line break")
	}
	w.Line(`\connect %s`, ownDatabase)
	settings := w.settable.With(r.Settings).With(r.load.settings)
	w.Settings(settings)
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		w.Line("alter database %s set %s from current;", ownDatabase, pgx.Identifier{name}.Sanitize())
	}
	for _, variable := range []string{"HOST", "PORT", "USER"} {
		w.Line(`\setenv PG%s :%[1]s`, variable)
	}
	if r.Pgbench != nil && r.Pgbench.Builtin != "" {
		w.Line(`\! %s`, command)
		return nil
	}
	w.Line(`\pset format unaligned`)
	w.Line(`\pset tuples_only on`)
	w.Line(`select %s \g |%s`, wire.Literal(r.load.script.Text), command)
	return nil
}
