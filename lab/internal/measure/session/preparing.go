package session

import (
	"slices"

	"splab/lab/internal/input/sqlscript"
)

// preparing lists the timed statements of a SQL file that look like preparation for a
// query among them, or like tidying up after it.
func (r *result) preparing() []int {
	isQuery := func(s sqlscript.Statement) bool {
		return s.BeginsAny("select", "with", "table", "values", "explain", "execute", "insert", "update",
			"delete", "merge", "copy", "call", "do")
	}
	if !r.FromSQL || !slices.ContainsFunc(r.SQL, isQuery) {
		return nil
	}
	var found []int
	for i, s := range r.SQL {
		before := s.BeginsAny("create", "alter", "drop", "analyze", "analyse", "vacuum", "cluster", "set",
			"prepare", "load") && !s.Begins("set", "transaction") && !s.Begins("set", "constraints")
		if before && slices.ContainsFunc(r.SQL[i:], isQuery) || s.Begins("drop") {
			found = append(found, i)
		}
	}
	return found
}
