package effects

import (
	"context"
	"fmt"
	"time"

	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// Tally is what has been done to each relation of a database so far, by oid.
type Tally map[int64]relation

type relation struct {
	OID       int64
	Catalog   bool
	Temporary bool
	// File changes when a relation is rewritten.
	File                   int64
	Rows, Inserted, Blocks int64
	// Table is zero for an index or a TOAST table. It is the root of a partition, and else the relation
	// itself.
	Table   int64
	Columns int
	// Uncounted is set if track_counts is off.
	Uncounted bool
}

// tallies adds what this backend has not yet reported to what all have, so that the sum
// holds whenever it reports. TOAST tables and indexes have no rows of their own. Its argument
// is the middle of the names of the functions that count an index's pages.
const tallies = `
select oid::int8, oid < 16384 as catalog,
       relpersistence = 't' as temporary, relfilenode::int8 as file,
       case when relkind in ('r', 'm') then
         pg_stat_get_tuples_inserted(oid) + pg_stat_get_xact_tuples_inserted(oid) +
         pg_stat_get_tuples_updated(oid) + pg_stat_get_xact_tuples_updated(oid) +
         pg_stat_get_tuples_deleted(oid) + pg_stat_get_xact_tuples_deleted(oid) end as rows,
       case when relkind in ('r', 'm') then
         pg_stat_get_tuples_inserted(oid) + pg_stat_get_xact_tuples_inserted(oid) end as inserted,
       case when relkind = 'i' then pg_stat_get_%[1]s_fetched(oid) + pg_stat_get_xact_%[1]s_fetched(oid)
            else pg_stat_get_blocks_fetched(oid) + pg_stat_get_xact_blocks_fetched(oid) end as blocks,
       case when relkind in ('r', 'm') and oid >= 16384 then
         case when relispartition then pg_partition_root(oid)::oid else oid end::int8 end,
       relnatts, not current_setting('track_counts')::bool
from pg_catalog.pg_class
where not relisshared and (relkind = 'r' or oid >= 16384 and relkind in ('m', 'i', 't'))
  and not pg_is_other_temp_schema(relnamespace)`

// indexCounter gives the argument for tallies. Newer servers count indexes apart from tables.
const indexCounter = `select pg_catalog.pg_stat_clear_snapshot(),
	case when pg_catalog.to_regproc('pg_stat_get_xact_idx_blocks_fetched') is null
	     then 'blocks' else 'idx_blocks' end as name`

// SharedStatistics is the first version without a collector. Before it, a reader may be
// given what the collector knew up to staleStatistics ago.
const (
	SharedStatistics = 15
	staleStatistics  = 520 * time.Millisecond
)

// AwaitStatistics returns once a server of that major version gives statistics that are as recent as the
// call.
func AwaitStatistics(major int) {
	if major < SharedStatistics {
		time.Sleep(staleStatistics)
	}
}

// ReadTally takes a connection to the database, and the major version of its server.
func ReadTally(ctx context.Context, conn *wire.Conn, major int) (Tally, error) {
	AwaitStatistics(major)
	counter, err := wire.SelectOne[struct{ Cleared, Name string }](ctx, conn, indexCounter)
	if err != nil {
		return nil, err
	}
	relations, err := wire.Select[relation](ctx, conn, fmt.Sprintf(tallies, counter.Name))
	t := Tally{}
	for _, r := range relations {
		t[r.OID] = r
	}
	return t, err
}

// Since gives the work that followed an earlier tally. It leaves out what was done to a relation that has
// been dropped.
func (t Tally) Since(earlier Tally) record.Work {
	var work record.Work
	for oid, now := range t {
		rows := max(0, now.Rows-earlier[oid].Rows) // TRUNCATE forgets some
		if now.Catalog {
			work.CatalogRows += rows
			continue
		}
		work.Rows += rows
		work.Inserted += max(0, now.Inserted-earlier[oid].Inserted)
		work.Blocks += max(0, now.Blocks-earlier[oid].Blocks)
	}
	return work
}

// WroteTemporary reports whether rows of a temporary table have been written.
func (t Tally) WroteTemporary(earlier Tally) bool {
	for oid, now := range t {
		if !now.Catalog && now.Temporary && now.Rows > earlier[oid].Rows {
			return true
		}
	}
	return false
}

// HasNewFiles reports whether a permanent relation has been made or rewritten.
func (t Tally) HasNewFiles(earlier Tally) bool {
	for oid, now := range t {
		if !now.Temporary && now.File != earlier[oid].File {
			return true
		}
	}
	return false
}
