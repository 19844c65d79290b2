package report

import (
	"strings"
	"testing"

	"splab/lab/internal/record"
)

func TestTheFindingSaysHowResultsAgree(t *testing.T) {
	omitting := func(a record.Agreement, reason record.OmissionReason, names ...string) record.Agreement {
		a.Omit(reason, names...)
		return a
	}
	same := record.Agreement{SameAnswer: true, SameData: true}
	for want, agreement := range map[string]record.Agreement{
		"; same answer, same data): 1.00 ns per row against 2.00 ns. Time": same,
		"vary by themselves are left out of the comparison: t.id and t.at.": omitting(
			same, record.Varies, "t.id", "t.at"),
		"ns. - The data was not compared in tables that only one side writes: t and u.": omitting(
			record.Agreement{SameAnswer: true}, record.OtherTables, "t", "u"),
		"ns. - old orders its rows with ORDER BY, and new does not.": {
			SameAnswer: true, SameData: true, OtherOrder: true, OnlyOrdered: "old",
		},
		"), but leaves other data: 1.00 ns per row against 2.00 ns. Time": {
			SameAnswer: true, Differences: []record.Difference{{Kind: record.OtherValues, Table: "t"}},
		},
	} {
		f := newFixture("A rewrite", "local")
		f.add("old", "", work{"executor;f;g": 2})
		f.add("new", "old", work{"executor;f;g": 1}).Agreement = &agreement
		if got := strings.Join(strings.Fields(f.unprofiled().as(t, "text")), " "); !strings.Contains(got,
			want) {
			t.Errorf("the report lacks %q: %s", want, got)
		}
	}
}
