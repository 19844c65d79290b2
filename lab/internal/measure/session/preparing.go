package session

import (
	"slices"

	"splab/lab/internal/input/sqlscript"
)

// preparing lists the timed statements of a SQL file that look like preparation for a
// query among them, or like tidying up after it.
func (r *result) preparing() []int {
	isQuery := sqlscript.Statement.DoesWork
	if !r.FromSQL || !slices.ContainsFunc(r.SQL, isQuery) {
		return nil
	}
	var found []int
	for i, s := range r.SQL {
		if s.Prepares() && slices.ContainsFunc(r.SQL[i:], isQuery) || s.Begins("drop") {
			found = append(found, i)
		}
	}
	return found
}
