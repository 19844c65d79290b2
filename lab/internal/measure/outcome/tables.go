package outcome

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"splab/lab/internal/measure/effects"
	"splab/lab/internal/server/wire"
)

// An execution may change one row of a very large table. So only the rows that it has inserted or updated are
// read, which are those with a late xmin. The others are known by their places in the table: two copies of
// the same data that still have the same old rows can differ only in their new ones.

// Table holds the contents of a table after an execution.
type Table struct {
	// Rows are those that the execution wrote, or all of them if the table was read whole.
	*Rows
	// old describes any other rows.
	old []oldRows
	// scratch is set on a temporary table that the execution has made, which may be only its means to an end.
	scratch bool
	// renumbered names the columns whose keys come from a sequence that may have begun anew.
	renumbered []string
	references []reference
}

// oldRows are those that an execution has left as they were, in one table or partition.
type oldRows struct {
	Partition string
	Count     int64
	// Places is a digest of their ctids, and Versions the sum of their xmins.
	Places, Versions string
}

// oldRowsQuery takes the execution's first transaction id, the SQL for how much older a row is, and a table.
const oldRowsQuery = `
select tableoid::regclass::text, count(*), sum(hashtid(ctid))::text, (%d * count(*) - sum(%[2]s))::text
from %[3]s where %[2]s > 0 group by tableoid order by 1`

func (t *Table) oldCount() (count int64) {
	for _, old := range t.old {
		count += old.Count
	}
	return count
}

// Written says where to look for the data that an execution has left.
type Written struct {
	// Tables gives those that it has written so far.
	Tables func(context.Context) ([]effects.WrittenTable, error)
	// FirstXID is below all its transactions' ids, and above all earlier ones.
	FirstXID int64
	// Whole names tables of which all rows are wanted, whether it wrote them or not.
	Whole []string
}

// readingSettings let the session's owner read every row, and fix the text of values and the plans.
const readingSettings = `set local session authorization default; set local role none;
	set local row_security = off; set local search_path = pg_catalog; set local time zone 0;
	set local datestyle = 'ISO, YMD'; set local intervalstyle = postgres; set local extra_float_digits = 1;
	set local bytea_output = hex; set local enable_seqscan = on; set local enable_hashagg = on; ` +
	wire.Unhindered

// reading runs work with those settings, and leaves the session and any open transaction as they were.
func reading(ctx context.Context, conn *wire.Conn, work func() error) error {
	if err := conn.Exec(ctx, ""); err != nil { // which tells the connection whether a transaction is open
		return err
	}
	begin, end := "begin", "rollback"
	if conn.InTransaction() {
		begin, end = "savepoint splab_read; set constraints all immediate",
			"rollback to splab_read; release splab_read"
	}
	err := conn.Exec(ctx, begin+"; "+readingSettings)
	if err == nil {
		err = work()
	}
	return cmp.Or(conn.Exec(ctx, end), err)
}

// catalogTable is a table as the catalogs describe it.
type catalogTable struct {
	OID int64
	// Name is as reports give it, and Source as a FROM clause needs it.
	Name, Source string
	Temporary    bool
}

// userTables lists those that are no partition, and none of splab's own. A name has its schema unless that is
// public, or is the temporary one and public has no such table.
const userTables = `
select c.oid::int8,
       case when nspname = 'public' or
                 relpersistence = 't' and to_regclass('public.' || quote_ident(relname)) is null
            then '' when relpersistence = 't' then 'pg_temp.' else nspname || '.' end || relname,
       case when relkind = 'r' and relhassubclass then 'only ' else '' end ||
         format('%I.%I', nspname, relname),
       relpersistence = 't'
from pg_class c join pg_namespace n on n.oid = relnamespace
where c.oid >= 16384 and relkind in ('r', 'm', 'p') and not relispartition and relispopulated
  and nspname <> 'splab' and not pg_is_other_temp_schema(relnamespace)`

// TakeTables adds the tables to an outcome. It must run on the execution's own connection, which may have
// temporary tables or an open transaction. Triggers that wait for the commit are fired first, and undone.
func (o *Outcome) TakeTables(ctx context.Context, conn *wire.Conn, spool *Spool, written Written) error {
	err := reading(ctx, conn, func() error {
		changed, err := written.Tables(ctx)
		if err != nil || len(changed)+len(written.Whole) == 0 {
			return err
		}
		o.Tables = map[string]*Table{}
		tables, err := wire.Select[catalogTable](ctx, conn, userTables)
		if err != nil {
			return err
		}
		for _, table := range tables {
			if err := o.takeTable(ctx, conn, spool, table, written, changed); err != nil {
				return err
			}
		}
		o.Sequences, err = wire.Select[Sequence](ctx, conn, usedSequences)
		return err
	})
	if wire.IsRefusal(err) { // as when a deferred constraint fails
		o.Tables, o.Unreadable = nil, []string{allTables}
		return nil
	}
	return err
}

func (o *Outcome) takeTable(
	ctx context.Context, conn *wire.Conn, spool *Spool, from catalogTable, written Written,
	changed []effects.WrittenTable,
) error {
	i := slices.IndexFunc(changed, func(t effects.WrittenTable) bool { return t.OID == from.OID })
	isAskedFor := slices.Contains(written.Whole, from.Name)
	var how effects.WrittenTable
	if i >= 0 {
		how = changed[i]
	} else if !isAskedFor {
		return nil
	}
	table := &Table{scratch: from.Temporary && how.Created}
	err := reading(ctx, conn, func() (err error) {
		if table.references, err = references(ctx, conn, from.OID); err != nil {
			return err
		}
		if how.Refilled {
			if table.renumbered, err = renumbered(ctx, conn, from.OID, changed); err != nil {
				return err
			}
		}
		query := "select * from " + from.Source
		if !isAskedFor && !how.Rebuilt {
			// This is how many transactions a row is older than the execution, even if their ids have
			// wrapped.
			earlier := fmt.Sprintf("(age(xmin)::int8 - (select age('%d'::xid)))", uint32(written.FirstXID))
			query += " where " + earlier + " <= 0"
			table.old, err = wire.Select[oldRows](ctx, conn,
				fmt.Sprintf(oldRowsQuery, written.FirstXID, earlier, from.Source))
			if err != nil {
				return err
			}
		}
		return table.read(ctx, conn, spool, query)
	})
	if wire.IsRefusal(err) {
		o.Unreadable = append(o.Unreadable, from.Name)
		return nil
	}
	o.Tables[from.Name] = table
	return err
}

func (t *Table) read(ctx context.Context, conn *wire.Conn, spool *Spool, query string) error {
	t.Rows = spool.newRows(nil)
	defer t.finish()
	return conn.Each(ctx, query, func(columns []wire.Column) { t.columns = columns }, t.add)
}
