package scripts

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/server/wire"
)

// State is what a session holds that a new one would not.
type State struct {
	// Settings are those that were SET, role and session_authorization among them.
	Settings Settings
	// Watched has the settings that were asked for, however they got their values.
	Watched Settings
	// Stored names the settings that come from ALTER DATABASE or ALTER ROLE.
	Stored        []string
	Prepared      []Prepared
	Temporary     []Temporary
	InTransaction bool
}

// Settings are values by name, as SHOW gives them.
type Settings map[string]string

// Only gives those of these names.
func (s Settings) Only(names []string) iter.Seq2[string, string] {
	only := maps.Clone(s)
	maps.DeleteFunc(only, func(name, _ string) bool { return !slices.Contains(names, name) })
	return maps.All(only)
}

// With gives a copy in which more's values win.
func (s Settings) With(more Settings) Settings {
	all := Settings{}
	maps.Copy(all, s)
	maps.Copy(all, more)
	return all
}

// Prepared is a statement that PREPARE made.
type Prepared struct{ Name, SQL string }

// Temporary is a relation or a routine in the session's own schema.
type Temporary struct {
	Name string
	// Kind is "table" or "sequence" for one that has a Digest of its contents, as of
	// the last digestTemporary.
	Kind, Digest       string
	Bytes              int64
	Analyzed, Vacuumed bool
}

// customName finds a name with a dot where it is set, in Go's syntax and in PostgreSQL's.
const customName = `(?i)(?:set_config\s*\(\s*'+|set\s+(?:session\s+|local\s+)?)"?([a-z_]\w*(?:\.\w+)+)`

var setsCustom = regexp.MustCompile(customName)

// WithCustom adds to names those of the custom settings that sql may give.
func WithCustom(names []string, sql string) []string {
	for _, m := range setsCustom.FindAllStringSubmatch(sql, -1) {
		if name := strings.ToLower(m[1]); !slices.Contains(names, name) {
			names = append(slices.Clip(names), name)
		}
	}
	return names
}

// stateQuery gives a State as JSON in hex, which no client encoding alters. Objects from
// 16384 on are not PostgreSQL's own. It follows wire.Unhindered, which it must see through.
// ALTER DATABASE leaves a custom setting empty in its own session, which must not hide the stored value.
const stateQuery = `
with known as (
  select name, coalesce(nullif(current_setting('splab.source_of_' || name, true), ''), source) as source
  from pg_settings),
custom (name) as (
  select unnest(%s) union
  select lower((regexp_matches(prosrc, %s, 'g'))[1]) from pg_proc
  where oid >= 16384 and pronamespace::regnamespace::text <> 'splab'),
given (name) as (
  select name from known where source = 'session'
    and name not in ('transaction_isolation', 'transaction_read_only', 'transaction_deferrable')
  union select name from custom
    where name not in (select lower(name) from known) and current_setting(name, true) is not null
      and (current_setting(name, true) <> '' or name not in (
        select lower(split_part(unnest(setconfig), '=', 1)) from pg_db_role_setting where setdatabase in (
          select 0 union select oid from pg_database where datname = current_database())))
  union select 'role' where current_setting('role') <> 'none'
  union select 'session_authorization' from pg_stat_activity
    where pid = pg_backend_pid() and usename <> session_user)
select encode(convert_to(json_build_object(
  'Settings', (select json_object_agg(lower(name), ` + shown + `) from given),
  'Watched', (select json_object_agg(name, ` + shown + `) from unnest(%s) name),
  'Stored', array(select lower(name) from known
                  where source in ('database', 'user', 'database user', 'global')),
  'Prepared', array(select json_build_object('Name', name, 'SQL', statement) from pg_prepared_statements
                    where from_sql order by prepare_time),
  'Temporary', array(
    select json_build_object('Name', name, 'Bytes', bytes, 'Analyzed', analyzed, 'Vacuumed', vacuumed,
             'Kind', kind, 'Digest', nullif(current_setting('splab.digests', true), '')::json ->> name) from (
      select relname, case relkind when 'S' then 'sequence' else 'table' end, pg_relation_size(oid),
             exists (select from pg_stats where tablename = relname and schemaname ~ '^pg_temp'
                     and to_regnamespace(schemaname::text) = relnamespace),
             relkind = 'r' and pg_relation_size(oid, 'vm') > 0
      from pg_class where relnamespace = pg_my_temp_schema()
      union all select proname, '', 0, false, false from pg_proc where pronamespace = pg_my_temp_schema()
      union all select typname, '', 0, false, false from pg_type
        where typnamespace = pg_my_temp_schema() and typtype in ('d', 'e', 'r')
    ) o (name, kind, bytes, analyzed, vacuumed) where pg_my_temp_schema() <> 0 order by name),
  'InTransaction', now() <> statement_timestamp())::text, 'UTF8'), 'hex') as splab_state`

// digestTemporary reads all temporary tables, which is too slow to be part of stateQuery.
const digestTemporary = `do $$
declare r record; digest text; digests jsonb := '{}';
begin
  for r in select oid::regclass as id, relname, relkind from pg_catalog.pg_class
           where relnamespace = pg_my_temp_schema() and relkind in ('r', 'S')
             and has_table_privilege(oid, 'select')
  loop
    execute format(case r.relkind when 'S' then 'select last_value from %s'
                   else 'select (count(*), sum(hashtext((t.*)::text))) from only %s t' end, r.id) into digest;
    digests := digests || jsonb_build_object(r.relname, digest);
  end loop;
  perform set_config('splab.digests', digests::text, false);
end $$`

const shown = "coalesce(nullif(current_setting('splab.value_of_' || name, true), ''), " +
	"current_setting(name, true))"

func stateSQL(custom, watched []string) string {
	return fmt.Sprintf(stateQuery, textArray(custom), wire.Literal(customName), textArray(watched))
}

func textArray(items []string) string {
	literals := make([]string, len(items))
	for i, item := range items {
		literals[i] = wire.Literal(item)
	}
	return "array[" + strings.Join(literals, ", ") + "]::text[]"
}

func parseState(encoded string) (State, error) {
	var state State
	text, err := hex.DecodeString(encoded)
	if err == nil {
		err = json.Unmarshal(text, &state)
	}
	if state.Settings == nil {
		state.Settings = Settings{}
	}
	return state, err
}

// ReadState takes the names of the custom settings to look for, and of those to watch.
func ReadState(ctx context.Context, conn *wire.Conn, custom, watched []string) (State, error) {
	rows, err := conn.Ask(ctx, stateSQL(custom, watched))
	if err != nil {
		return State{}, fmt.Errorf("reading the session's settings: %w", err)
	}
	return parseState(rows[0][0])
}

// identities are the settings that decide which others may be changed.
var identities = []string{"session_authorization", "role"}

// Change takes a session from one set of settings to another.
func Change(from, to Settings) sqlscript.Script {
	if maps.Equal(from, to) {
		return nil
	}
	var script sqlscript.Script
	for _, name := range identities {
		if from[name] != "" {
			script = append(script, Own("reset "+name))
		}
	}
	var calls []string
	set := func(name, value string) {
		calls = append(calls, "pg_catalog.set_config("+wire.Literal(name)+", "+value+", false)")
	}
	for _, name := range slices.Sorted(maps.Keys(from)) {
		if _, kept := to[name]; !kept && !slices.Contains(identities, name) {
			set(name, "null")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(to)) {
		if was, had := from[name]; (!had || was != to[name]) && !slices.Contains(identities, name) {
			set(name, wire.Literal(to[name]))
		}
	}
	for _, name := range identities {
		if to[name] != "" {
			set(name, wire.Literal(to[name]))
		}
	}
	if calls != nil {
		script = append(script, Own("select "+strings.Join(calls, ", ")))
	}
	return script
}
