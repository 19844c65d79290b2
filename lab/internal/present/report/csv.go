package report

import (
	"encoding/csv"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/pprof/profile"

	"splab/lab/internal/analysis"
	"splab/lab/internal/record"
)

func runCSV(w io.Writer, run *record.Run, _ Profiles, _ Options) error {
	return resultsCSV(w, analysis.Member{Name: run.Experiment, Run: run})
}

func summaryCSV(w io.Writer, s analysis.Summary, _ Options) error { return resultsCSV(w, s.Members...) }

// resultsCSV writes a row for each result. The fixed columns come first, so that
// their positions do not depend on the run. Those added since a release come last.
func resultsCSV(w io.Writer, members ...analysis.Member) error {
	var entries []analysis.Entry
	for _, m := range members {
		for i := range m.Run.Results {
			entries = append(entries, analysis.Entry{Member: m, Result: &m.Run.Results[i]})
		}
	}
	params := map[string]bool{}
	costs := map[string]bool{}
	counts := map[string]bool{}
	for _, e := range entries {
		res := e.Result
		for name := range res.Params {
			params[name] = true
		}
		for _, c := range res.Costs {
			costs[c.Category] = true
		}
		for name := range res.Counts {
			counts[string(name)] = true
		}
	}
	header := []string{
		"name", "variant", "server", "unit", "units", "samples", "ns_per_unit", "ns_per_unit_low",
		"ns_per_unit_high",
		"baseline", "ratio", "ratio_low", "ratio_high", "verdict", "published_ratio", "answer", "complete",
	}
	columns := func(prefix string, set map[string]bool) []string {
		names := slices.Sorted(maps.Keys(set))
		for _, name := range names {
			header = append(header, prefix+name)
		}
		return names
	}
	paramNames := columns("param.", params)
	costNames := columns("cost.", costs)
	countNames := columns("count.", counts)
	header = append(header, "cpu_ns_per_unit", "cpu_ns_per_unit_low", "cpu_ns_per_unit_high", "experiment")
	header = append(header, loadHeader...)

	rows := [][]string{header}
	for _, e := range entries {
		res := e.Result
		row := slices.Concat(
			inert(res.Name, res.Variant, res.Server, e.Run.Unit),
			[]string{decimal(res.Units), strconv.Itoa(len(res.Samples))},
			estimate(res.NsPerUnit), inert(res.Baseline), estimate(res.Ratio), inert(string(res.Verdict)),
			[]string{optional(res.PublishedRatio, res.PublishedRatio != 0)}, inert(res.Answer),
			[]string{strconv.FormatBool(e.Run.Complete)},
		)
		for _, name := range paramNames {
			row = append(row, inert(res.Params[name])...)
		}
		for _, name := range costNames {
			ns := 0.0
			for _, c := range res.Costs {
				if c.Category == name && c.NsPerUnit != nil {
					ns = c.NsPerUnit.Value
				}
			}
			row = append(row, optional(ns, len(res.Costs) > 0 && res.Costs[0].NsPerUnit != nil))
		}
		for _, name := range countNames {
			row = append(row, optional(res.Count(record.Count(name))))
		}
		rows = append(rows,
			slices.Concat(row, estimate(res.CPUNsPerUnit), inert(e.Name), loadFields(res.Load)))
	}
	return csv.NewWriter(w).WriteAll(rows)
}

var loadHeader = []string{
	"clients", "tps", "latency_p50_ns", "latency_p95_ns", "latency_p99_ns", "transactions", "deadlocks",
	"serialization_failures",
}

func loadFields(load *record.Load) []string {
	if load == nil {
		return make([]string, len(loadHeader))
	}
	whole := func(n int64) string { return strconv.FormatInt(n, 10) }
	latencies := make([]string, 3)
	if l := load.Latency; l != nil {
		latencies = []string{whole(l.P50), whole(l.P95), whole(l.P99)}
	}
	return slices.Concat([]string{strconv.Itoa(load.Clients), optional(load.TPS, load.TPS > 0)}, latencies,
		[]string{whole(load.Transactions), whole(load.Failures.Deadlock), whole(load.Failures.Serialization)})
}

func explanationCSV(w io.Writer, e record.Explanation, _ *profile.Profile, _ Options) error {
	if e.By != "" {
		return rowsCSV(w, e)
	}
	rows := [][]string{
		{"kind", "name", "category", "share", "ns_per_unit", "ns_per_unit_low", "ns_per_unit_high"},
	}
	add := func(kind, name, category string, share float64, ns *record.Estimate) {
		rows = append(rows,
			slices.Concat(inert(kind, name, category), []string{decimal(share)}, estimate(ns)))
	}
	for _, c := range e.Costs {
		add("category", c.Category, c.Category, c.Share, c.NsPerUnit)
	}
	for _, f := range e.Functions {
		add("function", string(f.Name), f.Category, f.Share, f.NsPerUnit)
	}
	for _, c := range e.Costs {
		for _, caller := range c.Callers {
			add("caller", string(caller.Name), c.Category, caller.Share, caller.NsPerUnit)
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func diffCSV(w io.Writer, d profileDiff, _ Options) error {
	if d.By != "" {
		return rowChangesCSV(w, d.Diff)
	}
	rows := [][]string{append([]string{"kind", "name", "category"}, changeHeader...)}
	add := func(kind string, changes ...record.Change) {
		for _, c := range changes {
			if kind == "category" {
				c.Category = c.Name
			}
			rows = append(rows, append(inert(kind, c.Name, c.Category), changeFields(d.Diff, c)...))
		}
	}
	add("total", d.Total)
	add("category", d.Categories...)
	add("function", d.Functions...)
	add("caller", d.Callers...)
	return csv.NewWriter(w).WriteAll(rows)
}

var changeHeader = []string{"unit", "base", "new", "delta", "delta_low", "delta_high", "significant"}

func changeFields(d record.Diff, c record.Change) []string {
	significant := ""
	if d.Tested {
		significant = strconv.FormatBool(c.Significant)
	}
	return append(inert(d.Unit.String()), decimal(c.Base), decimal(c.New), decimal(c.Delta.Value),
		optional(c.Delta.Low, d.Tested), optional(c.Delta.High, d.Tested), significant)
}

// inert puts an apostrophe before text that a spreadsheet would run as a
// formula. A plain number, such as the answer -1, is no formula.
func inert(fields ...string) []string {
	for i, s := range fields {
		trimmed := strings.TrimLeft(s, " \t\r\n")
		if trimmed == "" || !strings.Contains("=+-@", trimmed[:1]) {
			continue
		}
		if _, err := strconv.ParseFloat(s, 64); err != nil || strings.ContainsAny(s, "iInNxX_") {
			fields[i] = "'" + s
		}
	}
	return fields
}

func decimal(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// optional leaves an unknown value empty, so that it cannot pass for zero.
func optional(v float64, known bool) string {
	if !known {
		return ""
	}
	return decimal(v)
}

func estimate(e *record.Estimate) []string {
	if e == nil {
		return []string{"", "", ""}
	}
	return []string{decimal(e.Value), decimal(e.Low), decimal(e.High)}
}
