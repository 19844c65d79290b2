package outcome

import (
	"slices"
	"strings"

	"splab/lab/internal/server/wire"
)

// Ignore is the values of --ignore: COLUMN, TABLE.COLUMN or TABLE.*, where a table may have its schema.
type Ignore []string

// has takes an empty table for a column of an answer. It goes by neither case nor quotes.
func (ignore Ignore) has(table, column string) bool {
	return slices.ContainsFunc(ignore, func(pattern string) bool {
		pattern = "." + strings.ToLower(strings.ReplaceAll(strings.TrimSpace(pattern), `"`, ""))
		qualified := strings.ToLower(".public." + table + ".")
		return strings.HasSuffix(qualified+strings.ToLower(column), pattern) ||
			table != "" && strings.HasSuffix(qualified+"*", pattern)
	})
}

// positions gives those of the columns that are not ignored, and the names of the others.
func (ignore Ignore) positions(table string, columns []wire.Column) (kept []int, ignored []string) {
	for i, c := range columns {
		if ignore.has(table, c.Name) {
			ignored = append(ignored, qualify(table, c.Name))
		} else {
			kept = append(kept, i)
		}
	}
	return kept, ignored
}

// Unused gives the values that match no column of any of the outcomes.
func (ignore Ignore) Unused(outcomes []*Outcome) []string {
	return slices.DeleteFunc(slices.Clone(ignore), func(pattern string) bool {
		matches := func(table string, rows *Rows) bool {
			_, ignored := Ignore{pattern}.positions(table, rows.columns)
			return ignored != nil
		}
		for _, o := range outcomes {
			for name, table := range o.Tables {
				if matches(name, table.Rows) {
					return true
				}
			}
			if slices.ContainsFunc(o.Answers, func(a *Answer) bool { return matches("", a.Rows) }) {
				return true
			}
		}
		return false
	})
}
