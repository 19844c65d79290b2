// Package effects asks the server what some work did, so that nothing rests on the words of its SQL: a
// function, a trigger or a foreign key may write at any depth.
package effects

import (
	"context"

	"splab/lab/internal/server/wire"
)

// Writes is what the whole server has written, or the difference between two such counts. On a
// running server others write too, which costs only a needless copy of the data.
type Writes struct {
	// Transactions are those that wrote anything and have ended, even if by rolling back.
	Transactions int64
	// WAL is in bytes. VACUUM writes it without a transaction, and so may a query that prunes pages.
	WAL int64
}

// ReadWrites gives all that the server has written so far.
func ReadWrites(ctx context.Context, observer *wire.Conn) (Writes, error) {
	return wire.SelectOne[Writes](ctx, observer, `
		select pg_catalog.txid_snapshot_xmax(pg_catalog.txid_current_snapshot()) as transactions,
		       pg_catalog.pg_current_wal_insert_lsn() - '0/0' as wal`)
}

// Since gives what was written after an earlier count.
func (w Writes) Since(earlier Writes) Writes {
	return Writes{Transactions: w.Transactions - earlier.Transactions, WAL: w.WAL - earlier.WAL}
}

// Plus adds two differences.
func (w Writes) Plus(more Writes) Writes {
	return Writes{Transactions: w.Transactions + more.Transactions, WAL: w.WAL + more.WAL}
}

// idleWAL is above what a server writes by itself within an execution.
const idleWAL = 256

// Any reports whether a difference is more than that of an idle server.
func (w Writes) Any() bool { return w.Transactions > 0 || w.WAL > idleWAL }

// WatchWrites gives what the server wrote while work ran.
func WatchWrites(ctx context.Context, observer *wire.Conn, work func() error) (Writes, error) {
	before, err := ReadWrites(ctx, observer)
	if err == nil {
		err = work()
	}
	if err != nil {
		return Writes{}, err
	}
	after, err := ReadWrites(ctx, observer)
	return after.Since(before), err
}
