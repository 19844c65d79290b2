package sqlscript

// This file has the kinds of statement that measuring tells apart. None decides what a script may do.

// HasPlan reports whether EXPLAIN takes the statement.
func (w Words) HasPlan() bool {
	return w.BeginsAny("select", "with", "table", "values", "insert", "update", "delete", "merge", "execute")
}

// DoesWork reports whether the statement is of a kind that people mean to time.
func (w Words) DoesWork() bool { return w.HasPlan() || w.BeginsAny("explain", "copy", "call", "do") }

// Prepares reports whether the statement is of a kind that usually readies the data or the session for
// another.
func (w Words) Prepares() bool {
	return w.BeginsAny("create", "alter", "drop", "analyze", "analyse", "vacuum", "cluster", "set", "prepare",
		"load") && !w.SetsTransaction() && !w.Begins("set", "constraints")
}

// SetsTransaction reports whether the statement fails if any query has come before it in its transaction.
func (w Words) SetsTransaction() bool { return w.Begins("set", "transaction") }

// ControlsTransaction reports whether the statement begins or ends one.
func (w Words) ControlsTransaction() bool { return w.OpensTransaction() || w.EndsTransaction() }

// OutlastsRollback reports whether the statement changes its session for good.
func (w Words) OutlastsRollback() bool { return w.BeginsAny("prepare", "deallocate", "discard") }

// MayRemove reports whether the statement can remove an object of the database or of the session.
func (w Words) MayRemove() bool {
	return w.BeginsAny("drop", "deallocate") || w.Begins("discard", "all") || w.Begins("alter") &&
		w.Has("drop")
}

// CopiesOut reports whether the statement is a COPY to the client.
func (w Words) CopiesOut() bool { return w.Begins("copy") && w.Has("to", "stdout") }
