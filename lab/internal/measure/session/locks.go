package session

import (
	"context"

	"splab/lab/internal/fault"
)

// Several of splab's backends share a database, but only one runs at a time. So
// none may hold a lock while it is idle. After each sample its transaction must
// have ended, and its advisory locks are released. Those that the result's Session
// took are taken again before the next.

// heldLocks gives SQL that takes this session's advisory locks, or NULL for none.
const heldLocks = `
select 'select ' || string_agg(format('pg_catalog.pg_advisory_lock%s(%s)',
         case mode when 'ShareLock' then '_shared' end,
         case objsubid when 1 then format('%L::int8', classid::int8 << 32 | objid::int8)
                       else format('%L::int4, %L::int4', classid::int4, objid::int4) end), ', ')
from pg_catalog.pg_locks where locktype = 'advisory' and pid = pg_catalog.pg_backend_pid()`

// noteLocks remembers the locks that a new session has.
func (b *backend) noteLocks(ctx context.Context) (err error) {
	if len(b.result.Session) > 0 {
		b.relock, err = b.conn.Value(ctx, heldLocks)
	}
	return err
}

// releaseLocks follows every sample, as only some may take a lock.
func (b *backend) releaseLocks(ctx context.Context) error {
	if err := b.conn.Exec(ctx, "select pg_catalog.pg_advisory_unlock_all()"); err != nil {
		return err
	}
	b.released = true
	if r := b.result; b.conn.InTransaction() {
		return fault.Inputf("%s: %s leaves a transaction open, whose locks would stop the other variants; "+
			"end it with COMMIT or ROLLBACK", r.SQL[len(r.SQL)-1].Place(0), r.Name)
	}
	return nil
}

func (b *backend) retakeLocks(ctx context.Context) error {
	if !b.released || b.relock == "" {
		return nil
	}
	b.released = false
	return b.conn.Exec(ctx, b.relock)
}
