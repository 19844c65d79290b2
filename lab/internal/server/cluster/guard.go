package cluster

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"splab/lab/internal/server/wire"
)

// Roles, databases and tablespaces lie outside the scratch databases, so dropping those
// does not undo a change to them. On someone's server a script may make new roles and
// databases, which go with the run, and may not change what was there.

const (
	sqlName  = `(?:"[^"]+"|[\w$]+)`
	sqlNames = sqlName + `(?:\s*,\s*` + sqlName + `)*`
)

// These match within DO and \gexec too, where a name may be worked out as they run.
var (
	changesShared = regexp.MustCompile(
		`(?i)\b((?:alter|drop|comment\s+on)\s+(?:role|user|group|tablespace|database)|` +
			`(?:drop|reassign)\s+owned\s+by)\s+(?:if\s+exists\s+)?(` + sqlNames +
			`)?(\s+in\s+database\s+\S+)?`)
	outlives = regexp.MustCompile(
		`(?i)\b(create\s+(tablespace|subscription)|alter\s+system|on\s+(parameter|tablespace))\b`)
	createsShared = regexp.MustCompile(
		`(?i)\bcreate\s+(?:role|user|group|database)\s+(` + sqlName + `)?(%|'\s*\|\|)?`)
	membership = regexp.MustCompile(`(?i)\b(?:grant|revoke)\s+(?:\w+\s+option\s+for\s+)?(` + sqlNames +
		`)\s+(?:to|from)\s+(` + sqlNames + `)`)
	// keywords stand for what was there before.
	keywords = []string{"", "all", "current_user", "current_role", "session_user"}
)

// sharedObjects lists the kinds and names of those that a script may make. Databases
// come first, as a role that owns one cannot be dropped.
const sharedObjects = `select 'database', datname from pg_database
	union all select 'role', rolname from pg_roles
	union all select 'tablespace', spcname from pg_tablespace order by 1`

type sharedObject struct{ kind, name string }

func listShared(ctx context.Context, conn *wire.Conn) ([]sharedObject, error) {
	rows, err := conn.Rows(ctx, sharedObjects)
	objects := make([]sharedObject, len(rows))
	for i, row := range rows {
		objects[i] = sharedObject{kind: row[0], name: row[1]}
	}
	return objects, err
}

func (c *private) Admit(string) error { return nil }

func (r *running) Admit(sql string) error {
	refuse := func(statement string) error {
		return fmt.Errorf("`%s` would change %s beyond splab's own databases; take it out, or use --pg local",
			strings.Join(strings.Fields(statement), " "), r.info.Spec)
	}
	anyWasThere := func(names string) bool {
		return slices.ContainsFunc(strings.Split(names, ","), r.wasThere)
	}
	for _, m := range changesShared.FindAllStringSubmatch(sql, -1) {
		// ALTER DATABASE with a name worked out as it runs is how scripts reach their own.
		ownDatabase := strings.Contains(m[3], r.id) ||
			m[2] == "" && strings.Contains(sql, "current_database()") &&
				slices.Equal(strings.Fields(strings.ToLower(m[1])), []string{"alter", "database"})
		if !ownDatabase && anyWasThere(m[2]) {
			return refuse(m[0])
		}
	}
	for _, m := range membership.FindAllStringSubmatch(sql, -1) {
		if anyWasThere(m[1]) && anyWasThere(m[2]) {
			return refuse(m[0])
		}
	}
	if found := outlives.FindString(sql); found != "" {
		return refuse(found)
	}
	for _, m := range createsShared.FindAllStringSubmatch(sql, -1) {
		if m[1] == "" || m[2] != "" {
			return fmt.Errorf("splab must drop what `%s` makes on %s; write its name in full, "+
				"or use --pg local",
				strings.TrimSpace(m[0]), r.info.Spec)
		}
		r.creations = append(r.creations, sqlFold(m[1]))
	}
	return nil
}

// sqlFold gives the name that SQL writes so.
func sqlFold(written string) string {
	written = strings.TrimSpace(written)
	if strings.HasPrefix(written, `"`) {
		return strings.Trim(written, `"`)
	}
	return strings.ToLower(written)
}

// wasThere takes a name as SQL writes it.
func (r *running) wasThere(written string) bool {
	name := sqlFold(written)
	return slices.Contains(keywords, name) ||
		slices.ContainsFunc(r.found, func(o sharedObject) bool { return o.name == name })
}

// dropCreations drops what is new on the server and was named by a statement that creates
// such things. Anything else that is new is someone else's.
func (r *running) dropCreations(ctx context.Context, conn *wire.Conn) error {
	if len(r.creations) == 0 {
		return nil
	}
	objects, err := listShared(ctx, conn)
	for _, o := range objects {
		if slices.Contains(r.found, o) || !slices.Contains(r.creations, o.name) {
			continue
		}
		if failed := conn.Exec(ctx, "drop "+o.kind+" "+pgx.Identifier{o.name}.Sanitize()); failed != nil {
			err = errors.Join(err, fmt.Errorf("cannot drop the %s %s that a script made on %s: %w",
				o.kind, o.name, r.info.Spec, failed))
		}
	}
	return err
}
