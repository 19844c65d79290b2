package story

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"splab/lab/internal/analysis"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// This file has what is said of results that pgbench ran.

func tps(res *record.Result) string { return number.Amount(res.TPS) + " tps" }

// throughputs is empty unless pgbench ran the result.
func (r *run) throughputs(res *record.Result) string {
	if res.Load == nil {
		return ""
	}
	return tps(res) + " against " + number.Amount(r.Result(res.Baseline).TPS)
}

// waitFindings tell of the point at which each variant waits longest.
func (r *run) waitFindings() []doc.Lead {
	const notable = 0.2
	waiting := r.resultsWith(func(res *record.Result) bool {
		return res.Load != nil && res.Wait != nil && res.Wait.Share >= notable
	})
	waited := func(res *record.Result) float64 { return res.Wait.Share * res.Ns() }
	slices.SortStableFunc(waiting, func(a, b *record.Result) int { return cmp.Compare(waited(b), waited(a)) })
	seriesOf := func(res *record.Result) record.Key { return r.KeyOf(res).Series() }
	isClients := func(param string) bool { return param == record.ClientsParam }
	others := slices.DeleteFunc(slices.Clone(r.Swept), isClients)
	var sentences []doc.Lead
	for _, points := range first(analysis.GroupTimed(waiting, seriesOf), r.most(mostNamed, 1)) {
		res := points[0]
		at := join(" and ", counted(res.Clients, "client"), string(record.PointOf(others, res.Params)))
		sentences = append(sentences, claim(join(", ",
			fmt.Sprintf("At %s, %s of the time of %s waits for %s",
				at, number.Percent(res.Wait.Share, 0), seriesOf(res), waitedFor(res.Wait.Event)),
			waitPlace(res.Wait))))
	}
	return sentences
}

// waitPlace reads `most of all at transfer line 12, "update account ..." (from pay.sql:3)`, or is empty.
func waitPlace(w *record.Wait) string {
	if len(w.Path) == 0 {
		return ""
	}
	statement := innermost(&record.Hotspot{Path: w.Path})
	inScript := strings.Join(w.At, " or ")
	if lines := callers(record.Callers(w.Path)); lines != "" {
		return "most of all at " + join(", ", lines, statement) + unlessBlank(" (from %s)", inScript)
	}
	return "most of all at " + join(", ", inScript, statement)
}

// pinning is for whoever checks a figure with pgbench itself.
func (r *run) pinning() []doc.Lead {
	isPinned := func(res *record.Result) bool { return res.Load != nil && res.Pgbench.Pinned }
	if !slices.ContainsFunc(r.found.Ladder, isPinned) {
		return nil
	}
	return []doc.Lead{finding("Each client was pinned to a CPU with its backend", ".",
		"Left to the scheduler, as with --slice off, pgbench may show fewer tps")}
}

// latencies has what the ladder's mean hides.
func (r *run) latencies() doc.Section {
	if !r.UsedPgbench() {
		return doc.Section{}
	}
	t := doc.Table{Columns: r.keyColumns()}
	t.Keys = len(t.Columns)
	t.Columns = append(t.Columns, doc.NumberColumn("p50"), doc.NumberColumn("p95"), doc.NumberColumn("p99"),
		doc.NumberColumn("deadlocks"), doc.NumberColumn("serialization"), words("waits most for"))
	for i, res := range r.found.Ladder {
		percentiles := make([]doc.Cell, 3)
		if l := res.Latency; l != nil {
			for k, ns := range []int64{l.P50, l.P95, l.P99} {
				percentiles[k] = text(r.times.Format(float64(ns)))
			}
		}
		failed := func(count int64) doc.Cell {
			if count == 0 {
				return doc.Cell{}
			}
			return doc.Cell{Text: number.Fixed(float64(count), 0), Tone: doc.Worse}
		}
		var wait doc.Cell
		if res.Wait != nil {
			wait = text(res.Wait.Event + " " + number.Percent(res.Wait.Share, 0))
		}
		t.Rows = append(t.Rows, doc.Row{
			Cells: slices.Concat(r.keyCells(res), percentiles,
				[]doc.Cell{failed(res.Failures.Deadlock), failed(res.Failures.Serialization), wait}),
			Break: r.beginsSeries(r.found.Ladder, i),
		})
	}
	note := "Percentiles are of the transactions that succeeded."
	if !slices.ContainsFunc(r.found.Ladder,
		func(res *record.Result) bool { return res.Failures.Total() > 0 }) {
		note = "There were no deadlocks or serialization failures."
	}
	return doc.Section{
		ID: "latency", Title: "Latency" + unlessBlank(", in %s", r.times.Unit),
		Blocks: []doc.Block{tidy(t), doc.Note(note)},
	}
}

// pgbench says how that was run, or is empty.
func (r *run) pgbench() string {
	if !r.UsedPgbench() {
		return ""
	}
	var versions, ways []string
	for _, res := range r.found.Ladder {
		way := "a pgbench of its own"
		if res.Pgbench.Paused {
			way = "a turn of a pgbench that is paused for the others' turns"
		}
		versions = append(versions, res.Pgbench.Version)
		ways = append(ways, way)
	}
	distinct := func(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
	return fmt.Sprintf("%s, %s protocol, a thread for each client or CPU. A sample is %s, "+
		"without connecting and warm-up. A transaction's time is clients / tps.",
		and(distinct(versions)), r.Results[0].Pgbench.Protocol, strings.Join(distinct(ways), ", or "))
}

// loadPlots draw throughput, and the latency of the slowest hundredth.
func (r *run) loadPlots(panel []*record.Result) []plotted {
	throughput := plotted{title: "tps", marksBest: true}
	throughput.of = func(res *record.Result) (*record.Estimate, string) {
		e := analysis.Throughput(res)
		return e, tps(res) + " " + number.Margin(*e)
	}
	s := r.axisScale(panel)
	tail := plotted{title: "99th percentile of latency, " + s.Heading("transaction")}
	tail.of = func(res *record.Result) (*record.Estimate, string) {
		if res.Latency == nil || res.Latency.P99 <= 0 {
			return nil, ""
		}
		p99 := float64(res.Latency.P99)
		return &record.Estimate{Value: p99 / s.Per, Low: p99 / s.Per, High: p99 / s.Per}, r.times.Say(p99)
	}
	return []plotted{throughput, tail}
}
