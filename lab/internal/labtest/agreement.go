package labtest

import (
	"fmt"
	"strings"

	"splab/lab/internal/record"
)

// Agreement spells one out in a line, for a table of tests. The baseline's figure comes second.
func Agreement(a *record.Agreement) string {
	var parts []string
	add := func(holds bool, words ...string) {
		if holds {
			parts = append(parts, strings.TrimSpace(strings.Join(words, " ")))
		}
	}
	add(a.SameAnswer, "same answer")
	for _, d := range a.Differences {
		where := strings.Trim(d.Table+"."+d.Column, ".")
		if d.Earlier != "" {
			where += " at " + d.Earlier
		}
		counts, examples := fmt.Sprintf("%d, %d", d.New, d.Base), d.NewExample+", "+d.BaseExample
		add(d.Kind == record.OtherValues, where, fmt.Sprintf("in %d: %s", d.Rows, examples))
		if d.Kind == record.OtherRowCount {
			parts = append(parts, strings.TrimSpace(where+" rows "+counts)+": "+examples)
		}
		add(d.Kind == record.OtherColumnCount, "columns", counts)
		add(d.Kind == record.OtherOrder, "order")
	}
	add(a.SameData, "same data")
	add(a.OtherOrder, "other order")
	add(a.OnlyOrdered != "", "only", a.OnlyOrdered, "orders")
	for _, omission := range a.Omissions {
		add(true, string(omission.Reason), strings.Join(omission.Names, ", "))
	}
	return strings.Join(parts, "; ")
}
