package session

import (
	"context"
	"fmt"
	"slices"
	"time"

	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// This file asks the server what an execution did, so that nothing rests on the words of
// its SQL: a function, a trigger or a foreign key may write at any depth.

// serverWrites is what the whole server has written, or the difference between two such counts. On a
// running server others write too, which costs only a needless copy.
type serverWrites struct {
	// Transactions are those that wrote anything and have ended, even if by rolling back.
	Transactions int64
	// WAL is in bytes. VACUUM writes it without a transaction, and so may a query that prunes pages.
	WAL int64
}

func readWrites(ctx context.Context, observer *wire.Conn) (serverWrites, error) {
	return wire.SelectOne[serverWrites](ctx, observer, `
		select pg_catalog.txid_snapshot_xmax(pg_catalog.txid_current_snapshot()) as transactions,
		       pg_catalog.pg_current_wal_insert_lsn() - '0/0' as wal`)
}

func (w serverWrites) since(earlier serverWrites) serverWrites {
	return serverWrites{Transactions: w.Transactions - earlier.Transactions, WAL: w.WAL - earlier.WAL}
}

// idleWAL is above what a server writes by itself within an execution.
const idleWAL = 256

func (w serverWrites) plus(more serverWrites) serverWrites {
	return serverWrites{Transactions: w.Transactions + more.Transactions, WAL: w.WAL + more.WAL}
}

func (w serverWrites) any() bool { return w.Transactions > 0 || w.WAL > idleWAL }

func watchWrites(ctx context.Context, observer *wire.Conn, work func() error) (serverWrites, error) {
	before, err := readWrites(ctx, observer)
	if err == nil {
		err = work()
	}
	if err != nil {
		return serverWrites{}, err
	}
	after, err := readWrites(ctx, observer)
	return after.since(before), err
}

// mustNotWrite runs work, and returns errSpoiled if a transaction wrote meanwhile.
func (s *site) mustNotWrite(ctx context.Context, database string, work func() error) error {
	read := func() (serverWrites, error) {
		observer, err := s.Server.Connect(ctx, database) // and go again, as work may copy the database
		if err != nil {
			return serverWrites{}, err
		}
		defer observer.Close()
		return readWrites(ctx, observer)
	}
	before, err := read()
	if err == nil {
		err = work()
	}
	if err != nil {
		return err
	}
	after, err := read()
	if err == nil && after.since(before).Transactions > 0 {
		return errSpoiled
	}
	return err
}

// tally is what has been done to each relation of a database so far, by oid.
type tally map[int64]relation

type relation struct {
	OID     int64
	Catalog bool
	// File changes when a relation is rewritten. It is zero for a temporary one.
	File                   int64
	Rows, Inserted, Blocks int64
}

// tallies adds what this backend has not yet reported to what all have, so that the sum
// holds whenever it reports. TOAST tables and indexes have no rows of their own. Its argument
// is the middle of the names of the functions that count an index's pages.
const tallies = `
select oid::int8, oid < 16384 as catalog,
       case when relpersistence <> 't' then relfilenode::int8 end as file,
       case when relkind in ('r', 'm') then
         pg_stat_get_tuples_inserted(oid) + pg_stat_get_xact_tuples_inserted(oid) +
         pg_stat_get_tuples_updated(oid) + pg_stat_get_xact_tuples_updated(oid) +
         pg_stat_get_tuples_deleted(oid) + pg_stat_get_xact_tuples_deleted(oid) end as rows,
       case when relkind in ('r', 'm') then
         pg_stat_get_tuples_inserted(oid) + pg_stat_get_xact_tuples_inserted(oid) end as inserted,
       case when relkind = 'i' then pg_stat_get_%[1]s_fetched(oid) + pg_stat_get_xact_%[1]s_fetched(oid)
            else pg_stat_get_blocks_fetched(oid) + pg_stat_get_xact_blocks_fetched(oid) end as blocks
from pg_catalog.pg_class
where not relisshared and (relkind = 'r' or oid >= 16384 and relkind in ('m', 'i', 't'))
  and not pg_is_other_temp_schema(relnamespace)`

// indexCounter gives the argument for tallies. Newer servers count indexes apart from tables.
const indexCounter = `select pg_catalog.pg_stat_clear_snapshot(),
	case when pg_catalog.to_regproc('pg_stat_get_xact_idx_blocks_fetched') is null
	     then 'blocks' else 'idx_blocks' end as name`

// sharedStatistics is the first version without a collector. Before it, a reader may be
// given what the collector knew up to staleStatistics ago.
const (
	sharedStatistics = 15
	staleStatistics  = 520 * time.Millisecond
)

func (s *site) readTally(ctx context.Context, conn *wire.Conn) (tally, error) {
	if s.Server.Info().Major() < sharedStatistics {
		time.Sleep(staleStatistics)
	}
	counter, err := wire.SelectOne[struct{ Cleared, Name string }](ctx, conn, indexCounter)
	if err != nil {
		return nil, err
	}
	relations, err := wire.Select[relation](ctx, conn, fmt.Sprintf(tallies, counter.Name))
	t := tally{}
	for _, r := range relations {
		t[r.OID] = r
	}
	return t, err
}

// since leaves out what was done to a relation that has been dropped.
func (t tally) since(earlier tally) record.Work {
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

func (t tally) wroteTemporary(earlier tally) bool {
	for oid, now := range t {
		if !now.Catalog && now.File == 0 && now.Rows > earlier[oid].Rows {
			return true
		}
	}
	return false
}

// hasNewFiles reports whether a permanent relation has been made or rewritten.
func (t tally) hasNewFiles(earlier tally) bool {
	for oid, now := range t {
		if now.File != earlier[oid].File {
			return true
		}
	}
	return false
}

// deferred times the triggers that wait for the open transaction's commit, and leaves them
// waiting. It gives 0 unless they always outlast the round trip that measures them.
func (b *backend) deferred(ctx context.Context) (time.Duration, error) {
	const attempts = 5 // as one may be held up by chance
	fire := func() time.Duration {
		start := time.Now()
		_ = b.conn.Exec(ctx, "set constraints all immediate") // a check that fails was left too
		return time.Since(start)
	}
	var costs []time.Duration
	for range attempts {
		if err := b.conn.Exec(ctx, "savepoint splab"); err != nil {
			return 0, err
		}
		withTriggers := fire()
		roundTrip := fire()
		cost := withTriggers - roundTrip
		if err := b.conn.Exec(ctx, "rollback to splab; release splab"); err != nil || cost < roundTrip {
			return 0, err
		}
		costs = append(costs, cost)
	}
	return slices.Min(costs), nil
}
