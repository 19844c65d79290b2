// Package repeat writes repeat.sql, which does with psql alone what a run timed: the set-up, and then each
// variant at each point. server.go has the part that is about the server as a whole.
package repeat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/measure/dataset"
	"splab/lab/internal/measure/pgbench"
	"splab/lab/internal/measure/scripts"
	"splab/lab/internal/record"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/cluster"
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

// Result is a variant on a server, as it was run.
type Result struct {
	experiment.Variant
	Key   record.Key
	Store *dataset.Store
	Data  *dataset.Setup
	// Database is one in which the result can run.
	Database string
	// Sent are its scripts, with one execution's random values written in.
	Sent experiment.Scripts
	// Cold is set if the caches were emptied, and RunsOnce if the data was renewed, before each execution.
	Cold, RunsOnce bool
	// Load is nil unless pgbench ran it.
	Load *Load
}

// Load is what pgbench was given.
type Load struct {
	Script   pgbench.Script
	Settings scripts.Settings
	Threads  int
}

type repeater struct {
	scripts.Transcript
	// settable are the server's settings that a database can be given.
	settable scripts.Settings
	// shared is the stage that sharedDatabase holds, or nil.
	shared *dataset.Stage
	// variables has the names of all that any result sets.
	variables map[string]bool
}

// Script takes the results in the plan's order. Their servers must be running.
func Script(ctx context.Context, plan *experiment.Plan, results []*Result) (record.Script, error) {
	w := &repeater{variables: map[string]bool{}}
	for _, r := range results {
		for name := range r.Data.VarsAfter(r.Data.Last()) {
			w.variables[name] = true
		}
	}
	w.Secrets = plan.Secrets
	configured, dropRoles, err := w.begin(ctx, results[0])
	if err != nil {
		return record.Script{}, err
	}
	var values []string
	done := map[record.Key]bool{}
	for _, r := range results {
		if done[r.Key.OnAnyBuild()] {
			continue
		}
		done[r.Key.OnAnyBuild()] = true
		if err := w.variant(ctx, r); err != nil {
			return record.Script{}, err
		}
		if err := w.Err(); err != nil {
			return record.Script{}, err
		}
		for name, value := range r.Data.TakenFromData() {
			if strings.Contains(w.String(), value) {
				values = append(values, name)
			}
		}
	}
	w.Line("")
	w.drop(sharedDatabase)
	w.Script(dropRoles)
	script := record.Script{Needs: installationsNeeded(results), Files: append([]string{}, w.Files...)}
	script.Values = slices.Compact(slices.Sorted(slices.Values(values)))
	script.Text = w.head(plan.Title, script.Needs, configured) + w.String()
	return script, nil
}

func installationsNeeded(results []*Result) []string {
	var needs []string
	for _, r := range results {
		needs = append(needs, r.Requires...)
		for _, e := range r.Store.Server.Info().Extensions {
			needs = append(needs, e.Name)
		}
		if r.Load != nil {
			needs = append(needs, "pgbench")
		}
	}
	slices.Sort(needs)
	return slices.Compact(needs)
}

// create stops the script if it fails, so that a database of the reader's is never used or dropped.
// Any other error lets the script go on, and clean up.
func (w *repeater) create(database, options string, settings scripts.Settings) {
	w.Line(`\set ON_ERROR_STOP on`)
	w.Line("create database %s %s;", database, options)
	w.Line(`\set ON_ERROR_STOP off`)
	w.Settings(database, settings)
}

func (w *repeater) goHome() { w.Line(`\connect :"splab_home"`) }

func (w *repeater) drop(database string) {
	w.goHome()
	w.Line("drop database %s;", database)
}

// steps runs those of the stages from that index of r's set-up to the one before end.
func (w *repeater) steps(r *Result, database string, from, end int) error {
	for i := from; i < end; i++ {
		step := r.Data.Stages[i].Step
		w.Line(`\connect %s`, database)
		w.Script(r.Data.Stages[i-1].Left.Session())
		w.setVariables(r, step, r.Data.Stages[i-1])
		job := scripts.Job{Sender: r.Store.Sender, Database: database, Step: step,
			Seed: dataset.SeedOfStep(i)}
		if err := w.Step(job); err != nil {
			return fmt.Errorf("%s: %w", step.Name, err)
		}
	}
	return nil
}

// share makes sharedDatabase hold r's stages before that index, unless it does.
func (w *repeater) share(r *Result, end int) error {
	if w.shared == r.Data.Stages[end-1] {
		return nil
	}
	w.Line("")
	if w.shared != nil {
		w.drop(sharedDatabase)
	}
	w.shared = r.Data.Stages[end-1]
	w.Comment("The set-up")
	locale := r.Data.Stages[0].Locale
	locale.Encoding = cmp.Or(locale.Encoding, "UTF8")
	locale.Collate = cmp.Or(locale.Collate, "C")
	locale.CType = cmp.Or(locale.CType, "C")
	w.create(sharedDatabase, "template template0"+cluster.LocaleOptions(locale, build.OldestMajor),
		w.settable.With(r.Settings))
	err := w.steps(r, sharedDatabase, 1, end)
	w.copyVariables(r.computedAt(w.shared), sharedPrefix, "")
	w.goHome()
	return err
}

func (w *repeater) variant(ctx context.Context, r *Result) error {
	own := len(r.Data.Shared()) // the index of the first stage that is not shared
	settings, err := w.settingsOf(ctx, r)
	if err == nil {
		err = w.share(r, own)
	}
	if err != nil {
		return err
	}
	name := r.Key.OnAnyBuild().String()
	w.Line("")
	w.Comment(strings.TrimSuffix(name+": "+r.Description, ": "))
	w.Line(`\echo %s`, sqlscript.Quote(name))
	w.copyVariables(r.computedAt(w.shared), "", sharedPrefix)
	w.create(ownDatabase, "template "+sharedDatabase, settings)
	if r.Requires != nil {
		w.Line(`\connect %s`, ownDatabase)
	}
	for _, extension := range r.Requires {
		w.Line("create extension if not exists %s cascade;", pgx.Identifier{extension}.Sanitize())
	}
	if err := w.steps(r, ownDatabase, own, len(r.Data.Stages)); err != nil {
		return err
	}
	if r.Load == nil {
		w.time(r)
	} else if err := w.load(r); err != nil {
		return err
	}
	w.drop(ownDatabase)
	return nil
}

func (w *repeater) time(r *Result) {
	executions := executionsToRepeat
	if r.RunsOnce {
		w.Comment("It is run once, as it changes its own data.")
		executions = 1
	}
	if r.Protocol != experiment.Simple {
		w.Comment("splab sent it with the " + r.Protocol + " protocol, which psql does not use.")
	}
	if sendings := r.Repeat * max(1, r.Copies); sendings > 1 {
		w.Comment(fmt.Sprintf("Each time in the report is for sending it %d times.", sendings))
	}
	if r.Cold {
		w.Comment("splab emptied the caches before each execution, which this does not.")
	}
	w.Line(`\connect %s`, ownDatabase)
	withVariables := r.withVariables()
	w.Script(withVariables(r.Sent.Session))
	timed := withVariables(r.Sent.SQL)
	if len(r.Sent.Reset)+len(r.Sent.After) == 0 {
		timed = slices.Repeat(timed, executions)
		executions = 1
	}
	for range executions {
		w.Script(withVariables(r.Sent.Reset))
		w.Line(`\timing on`)
		w.Script(timed)
		w.Line(`\timing off`)
		w.Script(withVariables(r.Sent.After))
	}
}

// load has psql hand the script to pgbench, which is the only way to have several clients.
func (w *repeater) load(r *Result) error {
	arguments := w.Secrets.HideAssignments(r.Load.Script.Arguments("-"))
	command := shell.Join(slices.Concat([]string{"pgbench"}, arguments, []string{
		"--no-vacuum", "--protocol", r.Protocol, "--time", strconv.Itoa(pgbenchSeconds),
		"--client", strconv.Itoa(r.Clients), "--jobs", strconv.Itoa(r.Load.Threads), ownDatabase,
	})...)
	if strings.ContainsAny(command, "\r\n") {
		return errors.New("psql cannot give pgbench a variable that has a line break")
	}
	w.goHome()
	w.Settings(ownDatabase, r.Load.Settings.With(r.Settings))
	w.ShareConnection()
	if r.Pgbench != nil && r.Pgbench.Builtin != "" {
		w.Line(`\! %s`, command)
		return nil
	}
	w.Line(`\pset format unaligned`)
	w.Line(`\pset tuples_only on`)
	w.Line(`select %s \g |%s`, r.literalWithVariables(w.Secrets.Hide(r.Load.Script.Text)), command)
	return nil
}
