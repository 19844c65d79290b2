//go:build slow

package profiler

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"testing"

	"splab/lab/internal/labtest"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
)

func shopBench(b *testing.B) *bench {
	srv := labtest.ServerWith(b, "conda:18", cluster.Options{Settings: map[string]string{
		"shared_preload_libraries": "pg_stat_statements", "pg_stat_statements.track": "none",
		"max_parallel_workers_per_gather": "0", "jit": "off", "work_mem": "64MB",
	}})
	on := &bench{srv, labtest.Database(b, srv)}
	on.exec(b, `create extension pg_stat_statements;
		create table customer as select g id, md5(g::text) name from generate_series(1, 20000) g;
		create table sale as select g id, g % 20000 + 1 customer, g % 97 amount
			from generate_series(1, 200000) g;
		alter table customer add primary key (id);
		create function report() returns void language plpgsql as $$ begin
			for i in 1..3000 loop perform name from customer where id = i; end loop;
			for i in 1..10 loop perform max(name) from customer; end loop;
			perform sum(amount) from sale;
		end $$`)
	on.exec(b, "vacuum freeze analyze")
	return on
}

// toolSlowdown is in percent, from samples that take turns on one CPU.
func toolSlowdown(b *testing.B, on *bench, plain, observed string) float64 {
	base, err := on.opener(plain)(b.Context())
	must(b, err)
	defer base.Close()
	tool, err := on.opener(observed)(b.Context())
	must(b, err)
	defer tool.Close()
	var ratios []float64
	p := &paired{Backend: tool, twin: base, ratios: &ratios}
	p.pin()
	for range 30 {
		must(b, p.Reset(b.Context()))
		_, err := p.Run(b.Context())
		must(b, err)
	}
	return 100 * (middle(ratios) - 1)
}

// compare reports the largest gap between a tool's shares and splab's, and how much each slows the sample.
func compare(b *testing.B, on *bench, plain, observed string, by record.Split, theirs map[string]float64) {
	s := on.sampler(b, "auto")
	p := mustRecord(b, s, on.opener(plain), 2*benchBudget)
	var worst, worstInNodes float64
	for name, share := range theirs {
		ours := rowOf(b, p, by, name).Share
		b.Logf("%s: %.1f%%, and splab %.1f%%", name, 100*share, 100*ours)
		worst = max(worst, math.Abs(share-ours))
		for _, node := range rowsOf(p, record.ByNode) {
			if strings.HasPrefix(node.Statement, name) {
				share -= node.Share
			}
		}
		worstInNodes = max(worstInNodes, math.Abs(share))
	}
	b.ReportMetric(100*worst, "points")
	if by == record.ByStatement { // pg_stat_statements leaves out the executor's start and end
		b.ReportMetric(100*worstInNodes, "points-from-nodes")
	}
	b.ReportMetric(toolSlowdown(b, on, plain, observed), "%-slower-by-tool")
	b.ReportMetric(slowdown(b, on, s, plain), "%-slower-by-splab")
}

type analyzedNode struct {
	Type     string  `json:"Node Type"`
	Relation string  `json:"Relation Name"`
	Ms       float64 `json:"Actual Total Time"`
	Plans    []analyzedNode
}

// addOwnTimes is for a plan whose nodes run once.
func (n analyzedNode) addOwnTimes(ms map[string]float64) {
	name := record.PlanNode{Type: n.Type, Relation: n.Relation}.String()
	ms[name] += n.Ms
	for _, child := range n.Plans {
		ms[name] -= child.Ms
		child.addOwnTimes(ms)
	}
}

// BenchmarkAgainstExplainAnalyze has one plan whose rows are cheap, and one whose rows are not.
func BenchmarkAgainstExplainAnalyze(b *testing.B) {
	on := shopBench(b)
	conn := labtest.Connect(b, on, on.database)
	for name, sql := range map[string]string{
		"cheap": "select sum(amount) from sale join customer c on c.id = customer where name > '1'",
		"costly": "select count(md5(name || amount)) from sale join customer c on c.id = customer " +
			"where md5(amount::text) > '4'",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				const runs = 30
				explain := "explain (analyze, buffers off, format json) " + sql
				shares := map[string]float64{}
				for range runs {
					text, err := conn.Value(b.Context(), explain)
					must(b, err)
					var plans []struct{ Plan analyzedNode }
					must(b, json.Unmarshal([]byte(text), &plans))
					ms := map[string]float64{}
					plans[0].Plan.addOwnTimes(ms)
					for node := range ms {
						shares[node] += ms[node] / plans[0].Plan.Ms / runs
					}
				}
				compare(b, on, sql, explain, record.ByNode, shares)
			}
		})
	}
}

func BenchmarkAgainstStatStatements(b *testing.B) {
	on := shopBench(b)
	conn := labtest.Connect(b, on, on.database)
	const tracked = "set pg_stat_statements.track = 'all'; select report()"
	for b.Loop() {
		must(b, conn.Exec(b.Context(), "select report(), pg_stat_statements_reset()"))
		for range 30 {
			must(b, conn.Exec(b.Context(), tracked))
		}
		rows, err := conn.Rows(b.Context(), `select rtrim(query, '$0123456789'),
				s.total_exec_time / top.total_exec_time
			from pg_stat_statements s, (select total_exec_time from pg_stat_statements
				where query = 'select report()') top
			where not toplevel`)
		must(b, err)
		shares := map[string]float64{}
		for _, row := range rows {
			shares[row[0]], err = strconv.ParseFloat(row[1], 64)
			must(b, err)
		}
		if len(shares) != 3 {
			b.Fatalf("pg_stat_statements has %q", rows)
		}
		compare(b, on, "select report()", tracked, record.ByStatement, shares)
	}
}
