package measure

import "context"

// Several of splab's backends share a database, but only one runs at a time. So
// none may hold a lock while it is idle. A transaction's locks end with
// session.Finish, and Try refuses a cell that leaves a transaction open. That
// leaves the advisory locks of a session: they are released after each sample,
// and those that the cell's Session took are taken again before the next.

// heldLocks gives SQL that takes this session's advisory locks, or NULL for none.
const heldLocks = `
select 'select ' || string_agg(format('pg_catalog.pg_advisory_lock%s(%s)',
         case mode when 'ShareLock' then '_shared' end,
         case objsubid when 1 then format('%L::int8', classid::int8 << 32 | objid::int8)
                       else format('%L::int4, %L::int4', classid::int4, objid::int4) end), ', ')
from pg_catalog.pg_locks where locktype = 'advisory' and pid = pg_catalog.pg_backend_pid()`

// learnLocks sets the cell's keepsLocks if the session has any now.
func (s *session) learnLocks(ctx context.Context) error {
	held, err := s.conn.Value(ctx, heldLocks)
	if held != "" {
		s.cell.keepsLocks = true
	}
	return err
}

// noteLocks remembers the locks that a new session has.
func (s *session) noteLocks(ctx context.Context) (err error) {
	if s.cell.keepsLocks {
		s.relock, err = s.conn.Value(ctx, heldLocks)
	}
	return err
}

func (s *session) releaseLocks(ctx context.Context) error {
	if !s.cell.keepsLocks {
		return nil
	}
	s.released = true
	return s.conn.Exec(ctx, "select pg_catalog.pg_advisory_unlock_all()")
}

func (s *session) retakeLocks(ctx context.Context) error {
	if !s.released || s.relock == "" {
		return nil
	}
	s.released = false
	return s.conn.Exec(ctx, s.relock)
}
