package effects

import (
	"maps"
	"slices"
)

// WrittenTable is a table that has been written, by itself or through its partitions.
type WrittenTable struct {
	OID int64
	// Rebuilt is set unless its old rows are known to be where they were, and to have the columns that they
	// had. It is not known of a temporary table, whose rows are another session's in each execution.
	Rebuilt bool
	// Created is set if the table is new. Refilled is set if it is new or has a new file, as after TRUNCATE,
	// and rows were inserted into it but none was updated or deleted.
	Created, Refilled bool
}

// WrittenSince gives the tables that have been written after an earlier tally, or may have been.
func (t Tally) WrittenSince(earlier Tally) (written []WrittenTable) {
	type changes struct {
		existed, rebuilt, newFile bool
		rows, inserted            int64
		isWritten                 bool
	}
	tables := map[int64]*changes{}
	of := func(table int64) *changes {
		if tables[table] == nil {
			tables[table] = &changes{}
		}
		return tables[table]
	}
	for oid, before := range earlier {
		c := of(before.Table)
		c.existed = true
		c.rebuilt = c.rebuilt || t[oid].Table != before.Table // It has been dropped, attached or detached.
	}
	for oid, now := range t {
		before, c := earlier[oid], of(now.Table)
		isWritten := now.Rows != before.Rows || now.Uncounted
		c.isWritten = c.isWritten || isWritten
		c.newFile = c.newFile || now.File != before.File
		c.rebuilt = c.rebuilt || now.Table != before.Table || now.Columns != before.Columns ||
			isWritten && now.Temporary
		c.rows += now.Rows - before.Rows
		c.inserted += now.Inserted - before.Inserted
	}
	delete(tables, 0)
	for _, oid := range slices.Sorted(maps.Keys(tables)) {
		if c := tables[oid]; c.isWritten || c.rebuilt || c.newFile {
			written = append(written, WrittenTable{
				OID: oid, Rebuilt: c.rebuilt || c.newFile, Created: !c.existed,
				Refilled: c.newFile && c.inserted > 0 && c.inserted == c.rows,
			})
		}
	}
	return written
}
