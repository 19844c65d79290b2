package repeat

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/measure/dataset"
	"splab/lab/internal/measure/scripts"
	"splab/lab/internal/record"
	"splab/lab/internal/secret"
)

// The script runs on someone else's server, so none of the set-up's statements about the server as a
// whole is in it: those could change the reader's roles, or give away the sender's passwords. splab
// asks its own server what came of them, and the script makes just that, and removes it again.

// head gives the beginning of the script, once the rest has been written. It stops a script that could
// not work before that has made anything.
func (w *repeater) head(title string, needs, configured []string) string {
	var h scripts.Transcript
	h.Comment(title)
	h.Line("--")
	h.Comment("Run it as a superuser, on a server that is for testing: psql -X -f " + record.ScriptFile)
	h.Comment("It makes the databases " + sharedDatabase + " and " + ownDatabase +
		", and any roles below, and drops them again.")
	h.Comment("Its times are of single executions, and so are rougher than those of the report.")
	if needs != nil {
		h.Comment("These must be installed: " + strings.Join(needs, ", "))
	}
	if w.Files != nil {
		h.Comment("It loads these files, which it does not hold: " + strings.Join(w.Files, ", "))
	}
	if strings.Contains(w.String(), secret.Hidden) {
		h.Comment("Each " + secret.Hidden + " stands for a password or a key that was left out.")
	}
	if configured != nil {
		h.Comment("The server had these in postgresql.conf:\n" + strings.Join(configured, "\n"))
	}
	h.Line(preamble, sharedDatabase, ownDatabase)
	for _, file := range w.Files {
		h.Line(`\set splab_file %s`, sqlscript.Quote(file))
		h.Line("%s", needFile)
	}
	return h.String()
}

const needFile = "\\if `test -r :'splab_file' && echo false || echo true`\n" +
	`  \echo Cannot read :splab_file
  do $$ begin raise 'Run this where the files are that its head names.'; end $$;
\endif`

// begin makes the set-up's roles. It gives the settings that only postgresql.conf can give, and the
// statements that drop those roles.
func (w *repeater) begin(ctx context.Context, r *Result) ([]string, sqlscript.Script, error) {
	configured, err := w.sortSettings(ctx, r)
	if err != nil {
		return nil, nil, err
	}
	roles, err := dataset.Select[struct{ Create, Drop string }](ctx, r.Store, r.Database,
		fmt.Sprintf(newRoles, r.Store.FirstOID))
	if err != nil {
		return nil, nil, err
	}
	var create, drop sqlscript.Script
	for _, row := range roles {
		create = append(create, scripts.Own(row.Create))
		if row.Drop != "" {
			drop = append(drop, scripts.Own(row.Drop))
		}
	}
	if create != nil {
		w.Script(slices.Concat(sqlscript.Script{scripts.Own("begin")}, create))
		w.Line("commit;")
	}
	return configured, drop, nil
}

const preamble = `\set QUIET on
\set splab_home :DBNAME
\setenv PGCLIENTENCODING UTF8
\timing off
\o /dev/null
\set ON_ERROR_STOP on
do $$ begin
  assert not exists (select from pg_database where datname in ('%s', '%s')),
    'A database has one of the names that this needs. If an interrupted run left it, drop it.';
end $$;`

// newRoles gives the statements that make those from an OID on, and that drop them. None can log in.
const newRoles = `
select make, undo from (
  select 1, oid, format('create role %%I', rolname) || concat(
           case when rolsuper then ' superuser' end, case when rolbypassrls then ' bypassrls' end,
           case when not rolinherit then ' noinherit' end), format('drop role %%I', rolname)
  from pg_catalog.pg_roles where oid > %[1]s and pg_has_role(oid, 'member')
  union
  select 2, member, format('grant %%s to %%s', roleid::regrole, member::regrole), ''
  from pg_catalog.pg_auth_members where member > %[1]s and pg_has_role(member, 'member')
    and (roleid > %[1]s or roleid::regrole::text ~ '^pg_')
) statements (step, role, make, undo) order by step, role, make`

// sortSettings notes those of the server that a database can be given, and lists the others.
func (w *repeater) sortSettings(ctx context.Context, r *Result) (configured []string, err error) {
	type setting struct{ Name string }
	fixed, err := dataset.Select[setting](ctx, r.Store, r.Database,
		"select lower(name) from pg_catalog.pg_settings where context not in ('user', 'superuser')")
	w.settable = scripts.Settings{}
	if info := r.Store.Server.Info(); info.Kind != record.URL { // whose settings are its owner's
		maps.Copy(w.settable, info.Settings)
	}
	maps.Copy(w.settable, r.Store.Plan.Settings)
	for _, name := range slices.Sorted(maps.Keys(w.settable)) {
		if slices.Contains(fixed, setting{strings.ToLower(name)}) {
			configured = append(configured, "  "+name+" = "+w.Secrets.HideValue(name, w.settable[name]))
			delete(w.settable, name)
		}
	}
	return configured, err
}

// storedValues are those of ALTER DATABASE and ALTER ROLE, the weakest first. On a running server,
// those that hold for all databases are its owner's.
const storedValues = `
select lower(split_part(c, '=', 1)), substr(c, strpos(c, '=') + 1)
from pg_catalog.pg_db_role_setting, unnest(setconfig) c
where setrole in (0, (select oid from pg_catalog.pg_roles where rolname = session_user))
  and (setdatabase = (select oid from pg_catalog.pg_database where datname = current_database())
       or setdatabase = 0 and %t)
order by setrole <> 0, setdatabase <> 0`

// settingsOf gives those that a new backend of r's starts with.
func (w *repeater) settingsOf(ctx context.Context, r *Result) (scripts.Settings, error) {
	rows, err := dataset.Select[struct{ Name, Value string }](ctx, r.Store, r.Database,
		fmt.Sprintf(storedValues, r.Store.Server.Host() != nil))
	stored := scripts.Settings{}
	for _, row := range rows {
		if _, ofExperiment := r.Store.Plan.Settings[row.Name]; !ofExperiment {
			stored[row.Name] = row.Value
		}
	}
	return w.settable.With(stored).With(r.Settings), err
}
