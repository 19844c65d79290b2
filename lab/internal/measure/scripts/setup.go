// Package scripts runs the user's untimed scripts.
//
// A set-up goes to the server's own psql, a piece at a time, so it may be of any size.
// It then leaves two things: the data, and a session that ends with psql. splab times on
// many connections, so it asks the server what that session held, and [Left.Session]
// gives each new one the same.
//
// Scripts that must run on the timed connection itself go through a [Sender].
package scripts

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
)

// Job is one step of a set-up, to be run in a database.
type Job struct {
	Sender
	Database string
	Step     *experiment.Step
	// Before is what the earlier steps left, and Vars are the variables that psql starts with.
	Before Left
	Vars   sqlscript.Vars
	// Wanted names the variables that later scripts use.
	Wanted []string
	// Settings are the experiment's, where the server does not have them by itself.
	Settings Settings
	// Claimed names all of the experiment's settings. A shared step's SET of one is only for loading.
	Claimed []string
	// Seed makes random() give the same data on every server.
	Seed float64
	// RunsOnce is set if nothing makes splab run the step again. It may then write outside the database.
	RunsOnce bool
}

// Left is what the steps so far leave beside their data. The cache keeps it, so all its fields are exported.
type Left struct {
	// Vars are the wanted variables that they set.
	Vars sqlscript.Vars
	// Unwanted are the others, unless LacksUnwanted says that psql's list of them was ambiguous.
	Unwanted      sqlscript.Vars
	LacksUnwanted bool
	State
	// Custom names the settings of no module that they may have given, which no view lists.
	Custom []string
	// Lost names the temporary objects that a new session does not get.
	Lost []string
	// Loads are the LOAD statements, and MakeTemporary those that make the temporary objects again.
	Loads, MakeTemporary sqlscript.Script
}

// Session gives a new connection what psql's had at the end.
func (l Left) Session() sqlscript.Script {
	script := slices.Concat(l.Loads, Change(nil, l.Settings), l.MakeTemporary)
	if len(l.MakeTemporary) > 0 { // which are made from a fixed seed
		script = append(script, Own("select pg_catalog.setseed(1.0 / pg_catalog.pg_backend_pid())"))
	}
	for _, prepared := range l.Prepared {
		script = append(script, Own(prepared.SQL))
	}
	return script
}

// IsOnlySettings reports whether Session has nothing else to give.
func (l Left) IsOnlySettings() bool { return len(l.Loads)+len(l.Temporary)+len(l.Prepared) == 0 }

// Run also returns what it left out.
func (j Job) Run(ctx context.Context) (Left, []record.Diagnostic, error) {
	if j.Step.Scale > 0 {
		return j.Before, nil, j.initializePgbench(ctx)
	}
	left, leftOut, err := j.withPsql(ctx)
	if errors.Is(err, cluster.ErrNoClient) && !j.Step.Archive {
		left, err = j.withoutPsql(ctx, err)
	}
	if err != nil {
		return left, nil, err
	}
	if left.InTransaction {
		return left, nil, fault.Inputf("%s: the set-up never commits its last transaction; add COMMIT",
			j.Step.Name)
	}
	left.Settings = j.lasting(left.Settings)
	if j.Step.Shared {
		maps.DeleteFunc(left.Vars, func(name, _ string) bool {
			return slices.Contains(sqlscript.Modes, name)
		})
	}
	left.MakeTemporary = nil
	if len(left.Temporary) > 0 {
		err = j.learnTemporary(ctx, &left)
	}
	return left, leftOut, err
}

// lasting leaves out the settings that were only for loading the data.
func (j Job) lasting(settings Settings) Settings {
	// pg_dump is known by its empty search path.
	if path, set := settings["search_path"]; set && (path == "" || path == `""`) {
		maps.DeleteFunc(settings, func(name, _ string) bool { return slices.Contains(ofPgDump, name) })
		maps.Insert(settings, j.Before.Settings.Only(ofPgDump))
	}
	if j.Step.Shared {
		maps.DeleteFunc(settings, func(name, _ string) bool {
			return name == "client_encoding" || slices.Contains(j.Claimed, name)
		})
	}
	return settings
}

var ofPgDump = []string{
	"search_path", "row_security", "check_function_bodies", "client_min_messages", "xmloption",
	"statement_timeout", "lock_timeout", "idle_in_transaction_session_timeout", "transaction_timeout",
	"standard_conforming_strings", "default_tablespace", "default_table_access_method",
	"session_authorization",
}

// opening is what a new session needs, whatever the earlier steps did.
func (j Job) opening() sqlscript.Script { return append(Change(nil, j.Settings), j.seed()) }

func (j Job) seed() sqlscript.Statement {
	return Own(fmt.Sprintf("select pg_catalog.setseed(%v)", j.Seed))
}

// statements are the step's, as far as they can be known without psql.
func (j Job) statements(expander *sqlscript.Expander) (sqlscript.Script, error) {
	pieces, _, err := j.Step.Pieces()
	if err != nil {
		return nil, err
	}
	return expander.Expand(pieces)
}

// withoutPsql is for a machine that has only a URL. It does all that an Expander can.
func (j Job) withoutPsql(ctx context.Context, why error) (Left, error) {
	left := j.Before
	expander := sqlscript.NewExpander(j.Vars)
	script, err := j.statements(expander)
	if err != nil {
		return left, errors.Join(err, why)
	}
	left.Vars = j.changed(expander.Vars)
	for _, statement := range script {
		left.noteCustom(statement)
		if statement.Begins("load") {
			left.Loads = append(slices.Clip(left.Loads), statement)
		}
	}
	conn, err := j.Server.Connect(ctx, j.Database)
	if err != nil {
		return left, err
	}
	defer conn.Close()
	if err := j.Send(ctx, conn, slices.Concat(j.opening(), j.Before.Session(), script)); err != nil {
		return left, err
	}
	if err := conn.Exec(ctx, digestTemporary); err != nil {
		return left, err
	}
	left.State, err = ReadState(ctx, conn, left.Custom, nil)
	return left, err
}

// changed gives the variables that any step so far has set. The others may differ
// between the points that share this step.
func (j Job) changed(now sqlscript.Vars) sqlscript.Vars {
	changed := sqlscript.Vars{}
	for name, value := range now {
		_, earlier := j.Before.Vars[name]
		if was, given := j.Vars[name]; earlier || !given || was != value {
			changed[name] = value
		}
	}
	return changed
}

func (l *Left) noteCustom(statement sqlscript.Statement) {
	if !statement.Begins("insert") { // whose text is data
		l.Custom = WithCustom(l.Custom, statement.Text)
	}
}
