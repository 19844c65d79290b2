package outcome

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"splab/lab/internal/server/wire"
)

// A set-up that runs once for each side does not make the same data twice if it calls now() or
// gen_random_uuid(), or random() on two major versions. Outcomes that differ are then compared again, with
// the baseline's rows in the other side's tables.

// tableColumns gives each table's columns that COPY can fill: all of them, those of a type that a clock or a
// generator of UUIDs gives, and the others.
const tableColumns = `
select name, source, relkind = 'm', string_agg(quoted, ', ' order by attnum),
       string_agg(quoted, ', ' order by attnum) filter (where is_generated),
       string_agg(quoted, ', ' order by attnum) filter (where not is_generated)
from (` + userTables + `) as tables (id, name, source, temporary)
  join pg_class c on c.oid = id
  join pg_attribute on attrelid = id and attnum > 0 and not attisdropped and attgenerated = ''
  join pg_type t on t.oid = atttypid,
  lateral (select quote_ident(attname) as quoted,
                  typcategory = 'D' or 'uuid'::regtype in (atttypid, typbasetype) as is_generated
  ) as described
group by name, source, relkind order by relkind = 'm', min(id)`

// SetupTable is a table that a set-up has made.
type SetupTable struct {
	Name, Source   string
	IsMaterialized bool
	// These are lists of columns, as in tableColumns.
	Columns, Generated, Others string
}

// UnlikeTables gives those to which two runs of one set-up have given other rows. If the two set-ups are not
// the same script, it gives only those that differ in nothing but times and UUIDs.
func UnlikeTables(ctx context.Context, base, new *wire.Conn, sameScript bool) (unlike []SetupTable, _ error) {
	err := reading(ctx, base, func() error {
		return reading(ctx, new, func() error {
			inBase, err := wire.Select[SetupTable](ctx, base, tableColumns)
			if err != nil {
				return err
			}
			inNew, err := wire.Select[SetupTable](ctx, new, tableColumns)
			for _, table := range inBase {
				i := slices.IndexFunc(inNew, func(other SetupTable) bool {
					return other.Name == table.Name && other.Columns == table.Columns
				})
				if err != nil || i < 0 || !sameScript && table.Generated == "" {
					continue
				}
				var a, b tableDigests
				if a, err = table.digests(ctx, base); err == nil {
					b, err = inNew[i].digests(ctx, new)
				}
				if a != b && (sameScript || a.Others == b.Others) {
					unlike = append(unlike, table)
				}
			}
			return err
		})
	})
	return unlike, err
}

type tableDigests struct{ Generated, Others string }

func (t SetupTable) digests(ctx context.Context, conn *wire.Conn) (tableDigests, error) {
	const digest = "sum(hashtextextended(row(%s)::text, 0))::text"
	return wire.SelectOne[tableDigests](ctx, conn,
		fmt.Sprintf("select "+digest+", "+digest+" from %s", t.Generated, t.Others, t.Source))
}

// CopyTables replaces the rows of those tables in one database with their rows in another. It fires no
// trigger, and checks no foreign key.
func CopyTables(ctx context.Context, from, to *wire.Conn, tables []SetupTable) error {
	if err := to.Exec(ctx, "set session_replication_role = replica"); err != nil {
		return err
	}
	for _, table := range tables {
		if err := table.copy(ctx, from, to); err != nil {
			return err
		}
	}
	return nil
}

func (t SetupTable) copy(ctx context.Context, from, to *wire.Conn) error {
	name := strings.TrimPrefix(t.Source, "only ")
	if t.IsMaterialized {
		return to.Exec(ctx, "refresh materialized view "+name)
	}
	if err := to.Exec(ctx, "delete from "+t.Source); err != nil {
		return err
	}
	return copyIn(ctx, to, fmt.Sprintf("copy %s (%s) from stdin", name, t.Columns),
		func(out io.Writer) error {
			return reading(ctx, from, func() error {
				return from.CopyOut(ctx,
					fmt.Sprintf("copy (select %s from %s) to stdout", t.Columns, t.Source),
					out)
			})
		})
}
