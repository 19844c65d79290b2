package report

import (
	"encoding/csv"
	"io"
	"slices"
	"strings"

	"splab/lab/internal/record"
)

// copyKind marks the rows of memcpy among those by allocation.
const copyKind = "copy"

func rowsCSV(w io.Writer, e record.Explanation) error {
	records := [][]string{slices.Concat(
		[]string{"kind", "name", "share", "ns_per_unit", "ns_per_unit_low", "ns_per_unit_high"},
		[]string{"calls", "bytes"}, detailHeader)}
	add := func(kind string, rows []record.Row) {
		for _, row := range rows {
			records = append(records, slices.Concat(inert(kind, row.Name), []string{decimal(row.Share)},
				estimate(row.NsPerUnit), amountFields(row.Amount), detailFields(row.Detail)))
		}
	}
	add(string(e.By), e.Rows)
	add(copyKind, e.Copies)
	return csv.NewWriter(w).WriteAll(records)
}

func rowChangesCSV(w io.Writer, d record.Diff) error {
	records := [][]string{slices.Concat([]string{"kind", "name"}, changeHeader,
		[]string{"base_calls", "base_bytes", "new_calls", "new_bytes"}, detailHeader)}
	add := func(kind string, rows []record.RowChange) {
		for _, row := range rows {
			records = append(records, slices.Concat(inert(kind, row.Name), changeFields(d, row.Change),
				amountFields(row.BaseAmount), amountFields(row.NewAmount), detailFields(row.Detail)))
		}
	}
	add(string(d.By), d.Rows)
	add(copyKind, d.Copies)
	return csv.NewWriter(w).WriteAll(records)
}

func amountFields(a *record.Amount) []string {
	if a == nil {
		return []string{"", ""}
	}
	return []string{decimal(a.Calls), decimal(a.Bytes)}
}

var detailHeader = []string{
	"id", "parent", "meaning", "function", "callees", "text", "statement", "phase", "from",
}

func detailFields(d record.Detail) []string {
	return append([]string{optional(float64(d.ID), d.ID > 0), optional(float64(d.Parent), d.ID > 0)},
		inert(d.Meaning, d.Function, strings.Join(d.Callees, " "), d.Text,
			d.Statement, string(d.Phase), strings.Join(d.From, " > "))...)
}
