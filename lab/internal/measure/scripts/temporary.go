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
// is run, and is kept if the server says that it wrote nothing else. The objects must then
// be as psql left them.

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
select txid_current_if_assigned() is not null, coalesce(bool_or(own), false), coalesce(bool_or(not own), false)
from pg_locks, lateral (select relation = any (%s::oid[] || (` + temporaryRelations + `)) as own) o
where pid = pg_backend_pid() and relation >= 16384 and mode not in ('AccessShareLock', 'RowShareLock')`

// learnTemporary returns the statements, of all steps so far, that make left's temporary objects.
func (j Job) learnTemporary(ctx context.Context, left Left) (script sqlscript.Script, err error) {
	expander := sqlscript.NewExpander(j.Vars)
	expander.Learned = left.Vars
	candidates, err := j.statements(expander)
	if err != nil {
		return nil, err
	}
	database, err := j.Server.CreateDatabase(ctx, j.Database)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, j.Server.DropDatabase(ctx, database)) }()
	conn, err := j.Server.Connect(ctx, database)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	script = slices.Clone(j.Before.temporary)
	if err := j.Send(ctx, conn, slices.Concat(left.loads, Change(nil, left.Settings), script)); err != nil {
		return nil, err
	}
	var mentions *regexp.Regexp
	for _, statement := range candidates {
		if mentions == nil {
			if mentions, err = mentionsTemporary(ctx, conn); err != nil {
				return nil, err
			}
		}
		if !mayMakeTemporary(statement, mentions) {
			continue
		}
		keep, err := j.tryTemporary(ctx, conn, statement)
		if err != nil {
			return nil, err
		}
		if keep {
			script = append(script, statement)
			mentions = nil
		}
	}
	now, err := ReadState(ctx, conn, nil, nil)
	if err != nil {
		return nil, err
	}
	rest, err := j.finishTemporary(left.Temporary, now.Temporary)
	return append(script, rest...), err
}

func mentionsTemporary(ctx context.Context, conn *wire.Conn) (*regexp.Regexp, error) {
	rows, err := conn.Ask(ctx, temporaryNames)
	names := []string{"temp", "temporary", "pg_temp"}
	for _, row := range rows {
		names = append(names, regexp.QuoteMeta(row[0]))
	}
	return regexp.MustCompile(`(?i)(^|\W)(` + strings.Join(names, "|") + `)($|\W)`), err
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
	if reported, ok := errors.AsType[*wire.SQLError](err); ok && !reported.IsServerTrouble() {
		return false, conn.Exec(ctx, "rollback") // as what makes a lasting object does, the second time
	} else if err != nil {
		return false, j.Failed(ctx, statement, err)
	}
	rows, err := conn.Ask(ctx, fmt.Sprintf(written, wire.Literal(before)))
	if err != nil {
		return false, err
	}
	wrote := rows[0][0] == "t"
	temporary := rows[0][1] == "t"
	lasting := rows[0][2] == "t"
	switch {
	case wrote && !lasting:
		return true, conn.Exec(ctx, "commit")
	case temporary && lasting && !statement.Begins("analyze"):
		return false, fault.Inputf("%s: %s, and this statement writes to those and to others; "+
			"make them ordinary tables", statement.Place(0), manyConnections)
	}
	return false, conn.Exec(ctx, "rollback")
}

const manyConnections = "splab uses many connections, each of which must make the temporary tables again"

// finishTemporary compares what the trial made with what psql left. It returns what
// is still to do, as VACUUM and ANALYZE need name no table.
func (j Job) finishTemporary(want, got []Temporary) (rest sqlscript.Script, err error) {
	const slack = 0.1 // for values of random length
	for _, wanted := range want {
		i := slices.IndexFunc(got, func(t Temporary) bool { return t.Name == wanted.Name })
		if i < 0 || float64(max(got[i].Bytes, wanted.Bytes))*(1-slack) > float64(min(got[i].Bytes, wanted.Bytes)) {
			return nil, fault.Inputf("%s: %s, and cannot tell which statements make %s; make it an ordinary table",
				j.Step.Name, manyConnections, wanted.Name)
		}
		name := pgx.Identifier{"pg_temp", wanted.Name}.Sanitize()
		if wanted.Vacuumed && !got[i].Vacuumed {
			rest = append(rest, Own("vacuum "+name))
		}
		if wanted.Analyzed && !got[i].Analyzed {
			rest = append(rest, Own("analyze "+name))
		}
	}
	return rest, nil
}
