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

var (
	// These match within DO and \gexec too, where the name may be anything.
	changesShared = regexp.MustCompile(`(?i)\b(?:(?:alter|drop)\s+(?:role|user|group|tablespace|database)|` +
		`(?:drop|reassign)\s+owned\s+by)\s+(?:if\s+exists\s+)?((?:"[^"]+"|[\w$]+)(?:\s*,\s*(?:"[^"]+"|[\w$]+))*)?`)
	outlives      = regexp.MustCompile(`(?i)\b(create\s+(tablespace|subscription)|alter\s+system)\b`)
	createsShared = regexp.MustCompile(`(?i)\bcreate\s+(role|user|group|database)\s`)
	membership    = regexp.MustCompile(
		`(?i)^(?:grant|revoke)\s+("[^"]+"|[\w$]+)\s+(?:to|from)\s+("[^"]+"|[\w$]+)`)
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
	for _, m := range changesShared.FindAllStringSubmatch(sql, -1) {
		// ALTER DATABASE with a name worked out as it runs is how scripts reach their own.
		ownDatabase := m[1] == "" && strings.Contains(sql, "current_database()") &&
			slices.Equal(strings.Fields(strings.ToLower(m[0])), []string{"alter", "database"})
		if !ownDatabase && slices.ContainsFunc(strings.Split(m[1], ","), r.wasThere) {
			return refuse(m[0])
		}
	}
	if m := membership.FindStringSubmatch(sql); m != nil && r.wasThere(m[1]) && r.wasThere(m[2]) {
		return refuse(m[0])
	}
	if found := outlives.FindString(sql); found != "" {
		return refuse(found)
	}
	if createsShared.MatchString(sql) && !slices.Contains(r.creations, sql) {
		r.creations = append(r.creations, sql)
	}
	return nil
}

// wasThere takes a name as SQL writes it.
func (r *running) wasThere(written string) bool {
	written = strings.TrimSpace(written)
	name := strings.ToLower(written)
	if strings.HasPrefix(written, `"`) {
		name = strings.Trim(written, `"`)
	}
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
		named := regexp.MustCompile(`(?i)(^|[^\w$])` + regexp.QuoteMeta(o.name) + `($|[^\w$])`)
		if slices.Contains(r.found, o) || !slices.ContainsFunc(r.creations, named.MatchString) {
			continue
		}
		if failed := conn.Exec(ctx, "drop "+o.kind+" "+pgx.Identifier{o.name}.Sanitize()); failed != nil {
			err = errors.Join(err, fmt.Errorf("cannot drop the %s %s that a script made on %s: %w",
				o.kind, o.name, r.info.Spec, failed))
		}
	}
	return err
}
