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
       string_agg(quoted, ', ' order by attnum) filter (where is_time_or_uuid),
       string_agg(quoted, ', ' order by attnum) filter (where not is_time_or_uuid)
from (` + userTables + `) as tables (id, name, source, temporary)
  join pg_class c on c.oid = id
  join pg_attribute on attrelid = id and attnum > 0 and not attisdropped and attgenerated = ''
  join pg_type t on t.oid = atttypid,
  lateral (select quote_ident(attname) as quoted,
                  typcategory = 'D' or 'uuid'::regtype in (atttypid, typbasetype)
                    as is_time_or_uuid
  ) as described
group by name, source, relkind order by relkind = 'm', min(id)`

// SetupTable is a table that a set-up has made.
type SetupTable struct {
	Name, Source   string
	IsMaterialized bool
	// These are lists of columns, as in tableColumns.
	Columns, TimesAndUUIDs, Others string
}

// UnlikeTables gives those that have other rows in two databases, though they ought not to. That holds for
// any difference in a table that isAlike names, and else for one in nothing but times and UUIDs.
func UnlikeTables(
	ctx context.Context, base, new *wire.Conn, isAlike func(table string) bool,
) (unlike []SetupTable, _ error) {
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
				if err != nil || i < 0 || !isAlike(table.Name) && table.TimesAndUUIDs == "" {
					continue
				}
				var a, b tableDigests
				if a, err = table.digests(ctx, base); err == nil {
					b, err = inNew[i].digests(ctx, new)
				}
				if a != b && (isAlike(table.Name) || a.Others == b.Others) {
					unlike = append(unlike, table)
				}
			}
			return err
		})
	})
	return unlike, err
}

type tableDigests struct{ TimesAndUUIDs, Others string }

func (t SetupTable) digests(ctx context.Context, conn *wire.Conn) (tableDigests, error) {
	const digest = "sum(hashtextextended(row(%s)::text, 0))::text"
	return wire.SelectOne[tableDigests](ctx, conn,
		fmt.Sprintf("select "+digest+", "+digest+" from %s", t.TimesAndUUIDs, t.Others, t.Source))
}

// hindrances gives the statements that take away the foreign keys and the triggers of some tables, and those
// that put them back. Unlike session_replication_role, these need no superuser.
const hindrances = `
with tables as (select coalesce(relid, root) as id from unnest(array[%s]::regclass[]) as root
                  left join pg_partition_tree(root) on true)
select format('alter table %%s drop constraint %%I', conrelid::regclass, conname),
       format('alter table %%s add constraint %%I %%s', conrelid::regclass, conname,
              pg_get_constraintdef(oid))
from pg_constraint where contype = 'f' and conparentid = 0
  and (conrelid in (table tables) or confrelid in (table tables))
union all
select format('alter table only %%s disable trigger %%I', tgrelid::regclass, tgname),
       format('alter table only %%s enable trigger %%I', tgrelid::regclass, tgname)
from pg_trigger where tgrelid in (table tables) and not tgisinternal and tgenabled in ('O', 'A')`

// CopyTables replaces the rows of those tables in one database with their rows in another. It fires no
// trigger.
func CopyTables(ctx context.Context, from, to *wire.Conn, tables []SetupTable) error {
	var names []string
	for _, table := range tables {
		names = append(names, wire.Literal(table.qualified()))
	}
	type hindrance struct{ Remove, Restore string }
	found, err := wire.Select[hindrance](ctx, to, fmt.Sprintf(hindrances, strings.Join(names, ", ")))
	for i := 0; i < len(found) && err == nil; i++ {
		err = to.Exec(ctx, found[i].Remove)
	}
	for i := 0; i < len(tables) && err == nil; i++ {
		err = tables[i].copy(ctx, from, to)
	}
	for i := 0; i < len(found) && err == nil; i++ {
		err = to.Exec(ctx, found[i].Restore)
	}
	return err
}

func (t SetupTable) qualified() string { return strings.TrimPrefix(t.Source, "only ") }

func (t SetupTable) copy(ctx context.Context, from, to *wire.Conn) error {
	name := t.qualified()
	if t.IsMaterialized {
		return to.Exec(ctx, "refresh materialized view "+name)
	}
	if err := to.Exec(ctx, "truncate "+t.Source); err != nil {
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
