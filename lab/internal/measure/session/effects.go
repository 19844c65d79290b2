package session

import (
	"context"
	"slices"
	"strconv"
	"time"

	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// This file asks the server what an execution did, so that nothing rests on the words of
// its SQL: a function, a trigger or a foreign key may write at any depth.

// position is how far the whole server has come. On a running server others move it too,
// which costs only a needless copy.
type position struct{ transactions, wal int64 }

const serverPosition = `select pg_catalog.txid_snapshot_xmax(pg_catalog.txid_current_snapshot()),
	pg_catalog.pg_current_wal_insert_lsn() - '0/0'`

func readPosition(ctx context.Context, observer *wire.Conn) (position, error) {
	rows, err := observer.Rows(ctx, serverPosition)
	if err != nil {
		return position{}, err
	}
	return position{transactions: integer(rows[0][0]), wal: integer(rows[0][1])}, nil
}

// integer reads what the server has printed as one.
func integer(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// writes is the way between two positions.
type writes struct {
	// transactions are those that wrote anything and have ended, even if by rolling back.
	transactions int64
	// wal is in bytes. VACUUM writes it without a transaction, and so may a query that prunes pages.
	wal int64
}

func (p position) since(earlier position) writes {
	return writes{transactions: p.transactions - earlier.transactions, wal: p.wal - earlier.wal}
}

// idleWAL is above what a server writes by itself within an execution.
const idleWAL = 256

func (w writes) plus(more writes) writes {
	return writes{transactions: w.transactions + more.transactions, wal: w.wal + more.wal}
}

func (w writes) any() bool { return w.transactions > 0 || w.wal > idleWAL }

func watchWrites(ctx context.Context, observer *wire.Conn, work func() error) (writes, error) {
	before, err := readPosition(ctx, observer)
	if err == nil {
		err = work()
	}
	if err != nil {
		return writes{}, err
	}
	after, err := readPosition(ctx, observer)
	return after.since(before), err
}

// mustNotWrite runs work, and returns errSpoiled if a transaction wrote meanwhile.
func (s *site) mustNotWrite(ctx context.Context, database string, work func() error) error {
	read := func() (position, error) {
		observer, err := s.Server.Connect(ctx, database) // and go again, as work may copy the database
		if err != nil {
			return position{}, err
		}
		defer observer.Close()
		return readPosition(ctx, observer)
	}
	before, err := read()
	if err == nil {
		err = work()
	}
	if err != nil {
		return err
	}
	after, err := read()
	if err == nil && after.since(before).transactions > 0 {
		return errSpoiled
	}
	return err
}

// tally is what has been done to each relation of a database so far, by oid.
type tally map[string]relation

type relation struct {
	name           string // empty for all of TOAST, whose names hold oids
	catalog        bool
	rows, inserted int64
	blocks, bytes  int64
}

// tallies adds what this backend has not yet reported to what all have, so that the sum
// holds whenever it reports. TOAST tables and indexes have no rows of their own.
const tallies = `select pg_catalog.pg_stat_clear_snapshot();
select oid, case when relnamespace <> 'pg_toast'::regnamespace then oid::regclass end, oid < 16384,
       case when relkind in ('r', 'm') then
         pg_stat_get_tuples_inserted(oid) + pg_stat_get_xact_tuples_inserted(oid) +
         pg_stat_get_tuples_updated(oid) + pg_stat_get_xact_tuples_updated(oid) +
         pg_stat_get_tuples_deleted(oid) + pg_stat_get_xact_tuples_deleted(oid) else 0 end,
       pg_stat_get_blocks_fetched(oid) + pg_stat_get_xact_blocks_fetched(oid),
       case when oid >= 16384 then pg_relation_size(oid) end,
       case when relkind in ('r', 'm') then
         pg_stat_get_tuples_inserted(oid) + pg_stat_get_xact_tuples_inserted(oid) end
from pg_catalog.pg_class
where not relisshared and (relkind = 'r' or oid >= 16384 and relkind in ('m', 'i', 't'))
  and not pg_is_other_temp_schema(relnamespace)`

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
	rows, err := conn.Ask(ctx, tallies)
	t := tally{}
	for _, row := range rows {
		t[row[0]] = relation{
			name:     row[1],
			catalog:  row[2] == "t",
			rows:     integer(row[3]),
			blocks:   integer(row[4]),
			bytes:    integer(row[5]),
			inserted: integer(row[6]),
		}
	}
	return t, err
}

// since leaves out what was done to a relation that has been dropped.
func (t tally) since(earlier tally) record.Work {
	var work record.Work
	for oid, now := range t {
		rows := max(0, now.rows-earlier[oid].rows) // TRUNCATE forgets some
		if now.catalog {
			work.CatalogRows += rows
			continue
		}
		work.Rows += rows
		work.Inserted += max(0, now.inserted-earlier[oid].inserted)
		work.Blocks += max(0, now.blocks-earlier[oid].blocks)
	}
	return work
}

// resized returns the size then and now of the relations whose size has changed. It
// goes by names, as a script may drop a table and make it again.
func (t tally) resized(earlier tally) (then, now int64) {
	sizes := map[string][2]int64{}
	for side, of := range []tally{earlier, t} {
		for _, r := range of {
			pair := sizes[r.name]
			pair[side] += r.bytes
			sizes[r.name] = pair
		}
	}
	for _, pair := range sizes {
		if pair[0] != pair[1] {
			then += pair[0]
			now += pair[1]
		}
	}
	return then, now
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
