package scripts

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/server/wire"
)

// Temporary objects end with psql, so each connection must make them again. The statements
// that do so are found by trial, in a copy of the database. Any that names such an object
// is run, and is kept if the server says that it wrote nothing else. An object that then
// differs from psql's, as when the table that it was made from has changed since, is lost.

// temporaryNames are those of the session's own objects, and of the routines that mention any.
const temporaryNames = `
with own (name) as (
  select relname from pg_class where relnamespace = pg_my_temp_schema()
  union select proname from pg_proc where pronamespace = pg_my_temp_schema())
select name from own union
select proname from pg_proc where oid >= 16384
  and (prosrc ~* '\mtemp(orary)?\M' or exists (select from own where strpos(lower(prosrc), lower(name)) > 0))`

const temporaryRelations = "select array(select oid from pg_class where relpersistence = 't')"

// written says whether the transaction wrote at all, and to which kinds of relation. Its
// argument is the temporary ones from before, as it may have dropped some.
const written = `
select txid_current_if_assigned() is not null,
       coalesce(bool_or(own), false), coalesce(bool_or(not own), false)
from pg_locks, lateral (select relation = any (%s::oid[] || (` + temporaryRelations + `)) as own) o
where pid = pg_backend_pid() and relation >= 16384 and mode not in ('AccessShareLock', 'RowShareLock')`

// learnTemporary gives left the statements, of all steps so far, that make its temporary objects.
func (j Job) learnTemporary(ctx context.Context, left *Left) (err error) {
	expander := sqlscript.NewExpander(j.Vars)
	expander.Learned = left.Vars
	candidates, err := j.statements(expander)
	if err != nil {
		return err
	}
	database, err := j.Server.CopyDatabase(ctx, j.Database)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, j.Server.DropDatabase(ctx, database)) }()
	if err := j.Server.Boundary().Seal(ctx, database); err != nil {
		return err
	}
	conn, err := j.Server.Connect(ctx, database)
	if err != nil {
		return err
	}
	defer conn.Close()
	t := &temporaryTrial{
		Job: j, conn: conn, custom: left.Custom, final: left.Settings, now: j.Before.Settings,
	}
	if err := j.Send(ctx, conn, slices.Concat(j.opening(), j.Before.Session(), left.Loads)); err != nil {
		return err
	}
	t.keep(j.Before.MakeTemporary...) // which end with the settings that they began with
	t.keep(j.seed())
	for _, statement := range candidates {
		if err := t.try(ctx, statement); err != nil {
			return err
		}
	}
	if err := conn.Exec(ctx, digestTemporary); err != nil {
		return err
	}
	made, err := ReadState(ctx, conn, nil, nil)
	t.finish(left, made.Temporary)
	return err
}

// temporaryTrial is a session that goes through a step's statements again.
type temporaryTrial struct {
	Job
	conn   *wire.Conn
	custom []string
	// now are the settings at the present statement, and final those that each connection will have.
	now, final Settings
	mentions   *regexp.Regexp // nil when the objects have changed
	kept       sqlscript.Script
}

// keep has statements run with the settings of their time, such as the search path.
func (t *temporaryTrial) keep(statements ...sqlscript.Statement) {
	if len(statements) > 0 {
		t.kept = slices.Concat(t.kept, Change(t.final, t.now), statements, Change(t.now, t.final))
		t.mentions = nil
	}
}

func (t *temporaryTrial) try(ctx context.Context, statement sqlscript.Statement) (err error) {
	if statement.BeginsAny("set", "reset") {
		_ = t.SendOne(ctx, t.conn, statement) // which may have failed in psql too
		state, err := ReadState(ctx, t.conn, t.custom, nil)
		t.now = t.lasting(state.Settings)
		return err
	}
	if t.mentions == nil {
		if t.mentions, err = mentionsTemporary(ctx, t.conn); err != nil {
			return err
		}
	}
	if !mayMakeTemporary(statement, t.mentions) {
		return nil
	}
	keep, err := t.tryTemporary(ctx, t.conn, statement)
	if keep {
		t.keep(statement)
	}
	return err
}

func mentionsTemporary(ctx context.Context, conn *wire.Conn) (*regexp.Regexp, error) {
	rows, err := conn.Ask(ctx, temporaryNames)
	names := []string{"temp", "temporary", "pg_temp"}
	for _, row := range rows {
		names = append(names, row[0])
	}
	return wordsPattern(names...), err
}

func mayMakeTemporary(s sqlscript.Statement, mentions *regexp.Regexp) bool {
	// Replacing a routine locks no relation, and so would pass for temporary.
	lastingRoutine := s.Begins("create", "or", "replace") && (s.Has("function") || s.Has("procedure")) &&
		!s.Has("pg_temp")
	return !lastingRoutine && !s.SetsSession() && mentions.MatchString(s.Text)
}

// tryTemporary runs a statement, and undoes it unless it is one to keep.
func (j Job) tryTemporary(ctx context.Context, conn *wire.Conn, statement sqlscript.Statement) (bool, error) {
	before, err := conn.Value(ctx, "begin; "+temporaryRelations)
	if err != nil {
		return false, err
	}
	err = j.SendOne(ctx, conn, statement)
	if wire.IsRefusal(err) {
		return false, conn.Exec(ctx, "rollback") // as what makes a lasting object does, the second time
	} else if err != nil {
		return false, j.Failed(ctx, statement, err)
	}
	did, err := wire.SelectOne[struct{ Wrote, Temporary, Lasting bool }](ctx, conn,
		fmt.Sprintf(written, wire.Literal(before)))
	if err != nil {
		return false, err
	}
	if (did.Wrote || did.Temporary) && !did.Lasting {
		return true, conn.Exec(ctx, "commit")
	}
	return false, conn.Exec(ctx, "rollback")
}

// volatile matches what gives other values each time, whatever splab does.
var volatile = regexp.MustCompile(`(?i)random|now\(|current_time|localtime|_timestamp\(|uuid`)

// finish compares what the trial made with what psql left. What is unlike is dropped, so
// that nothing can use it unawares.
func (t *temporaryTrial) finish(left *Left, made []Temporary) {
	const slack = 0.1 // for values of random length
	byChance := slices.ContainsFunc(t.kept, func(s sqlscript.Statement) bool {
		return volatile.MatchString(s.Text)
	})
	left.MakeTemporary = t.kept
	for _, want := range left.Temporary {
		left.Lost = slices.DeleteFunc(slices.Clone(left.Lost), func(name string) bool {
			return name == want.Name
		})
		i := slices.IndexFunc(made, func(o Temporary) bool { return o.Name == want.Name })
		if i < 0 {
			left.Lost = append(slices.Clip(left.Lost), want.Name)
			continue
		}
		got := made[i]
		name := pgx.Identifier{"pg_temp", want.Name}.Sanitize()
		alike := got.Digest == want.Digest ||
			byChance && float64(max(got.Bytes, want.Bytes))*(1-slack) <= float64(min(got.Bytes, want.Bytes))
		if !alike {
			left.Lost = append(slices.Clip(left.Lost), want.Name)
			left.MakeTemporary = append(left.MakeTemporary,
				Own("drop "+want.Kind+" if exists "+name+" cascade"))
		}
		// VACUUM and ANALYZE need name no table.
		if alike && want.Vacuumed && !got.Vacuumed {
			left.MakeTemporary = append(left.MakeTemporary, Own("vacuum "+name))
		}
		if alike && want.Analyzed && !got.Analyzed {
			left.MakeTemporary = append(left.MakeTemporary, Own("analyze "+name))
		}
	}
}

// CheckLost refuses SQL that names a temporary object which could not be made again.
func (l Left) CheckLost(variant, sql string) error {
	for _, name := range l.Lost {
		if wordsPattern(name).MatchString(sql) {
			return fault.Inputf("%s uses the temporary %s. splab has many connections, and repeating the "+
				"statements that name it does not give each the same; make it an ordinary table", variant,
				name)
		}
	}
	return nil
}

func wordsPattern(words ...string) *regexp.Regexp {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = regexp.QuoteMeta(word)
	}
	return regexp.MustCompile(`(?i)(^|\W)(` + strings.Join(quoted, "|") + `)($|\W)`)
}
