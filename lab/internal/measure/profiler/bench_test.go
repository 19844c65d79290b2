package profiler

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/measure"
	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// Each benchmark is one experiment: run them with -benchtime 1x.

const (
	// benchRows gives short samples, which pair best.
	benchRows = 200_000
	// benchBudget is what one variant has in a default run.
	benchBudget = 2 * time.Second
)

var norms = [][2]string{
	{"sql", "select sqrt(sum(x * x)) from sample"},
	{"plpgsql", "select loop_norm()"},
	{"spi", "select spi_norm('sample', 'x')"},
	{"spi-batch", "select spi_norm('sample', 'x', 1000)"},
	{"spi-stream", "select spi_stream_norm('sample', 'x')"},
	{"core", "select core_norm('sample', 'x')"},
	{"core-page", "select core_page_norm('sample', 'x')"},
}

func normBench(b *testing.B, rows int) *bench {
	on := newBench(b, "conda:18")
	on.exec(b, fmt.Sprintf(`create table sample with (parallel_workers = 0) as
			select g::bigint as id, sin(g) as x from generate_series(1, %d) g;
		create function loop_norm() returns float8 language plpgsql as $$
		declare total float8 := 0; v float8;
		begin
			for v in select x from sample loop total := total + v * v; end loop;
			return sqrt(total);
		end $$`, rows))
	on.exec(b, "vacuum freeze analyze sample")
	return on
}

func middle(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// paired runs the sample once more in each reset, on a backend that has no probe.
type paired struct {
	measure.Backend
	twin       measure.Backend
	unobserved time.Duration
	ratios     *[]float64
}

func (p *paired) Reset(ctx context.Context) (err error) {
	p.unobserved, err = p.twin.Run(ctx)
	return err
}

func (p *paired) Run(ctx context.Context) (time.Duration, error) {
	took, err := p.Backend.Run(ctx)
	*p.ratios = append(*p.ratios, float64(took)/float64(p.unobserved))
	return took, err
}

func (p *paired) pin() {
	cpu := wire.FreeCPU()
	p.Conn().Pin(cpu)
	p.twin.Conn().Pin(cpu)
}

func (p *paired) Close() {
	p.twin.Close()
	p.Backend.Close()
}

// slowdown is in percent. Each backend has a twin on the same CPU.
func slowdown(b *testing.B, on *bench, s *Sampler, sql string) float64 {
	var ratios []float64
	mustRecord(b, s, func(ctx context.Context) (measure.Backend, error) {
		backend, err := on.opener(sql)(ctx)
		must(b, err)
		twin, err := on.opener(sql)(ctx)
		must(b, err)
		p := &paired{Backend: backend, twin: twin, ratios: &ratios}
		p.pin()
		return p, nil
	}, 4*benchBudget)
	return 100 * (middle(ratios) - 1)
}

// BenchmarkSlowdown has a target of under 10%. Each workload passes one kind of hook as often as it can.
func BenchmarkSlowdown(b *testing.B) {
	on := normBench(b, benchRows)
	on.exec(b, `create table keyed as select generate_series(1, 1000) k; create index on keyed (k);
		create function in_sql(k bigint) returns bigint language sql as 'select k offset 0'`)
	workloads := [][2]string{
		norms[0], norms[1], norms[2],
		{"nodes", "select count(*) from sample"},
		{"lines", "do 'declare n int := 0; begin for i in 1..300000 loop n := n + 1; end loop; end'"},
		{"statements", "do 'begin for i in 1..5000 loop perform from keyed where k = 7; end loop; end'"},
		{"functions", "select count(in_sql(g)) from generate_series(1, 20000) g"},
		{"workers", "set parallel_setup_cost = 0; set min_parallel_table_scan_size = 0; " +
			"set max_parallel_workers_per_gather = 1; select count(md5(x::text)) from shared"},
	}
	on.exec(b, "create table shared as table sample")
	on.exec(b, "vacuum analyze")
	for _, kind := range []string{"perf", "self"} {
		s := on.sampler(b, kind)
		for _, workload := range workloads {
			b.Run(kind+"/"+workload[0], func(b *testing.B) {
				for b.Loop() {
					b.ReportMetric(slowdown(b, on, s, workload[1]), "%-slower")
				}
			})
		}
	}
}

// BenchmarkSelfAgainstPerf has a target of 3 points in every category. The
// samplers take turns, so that both meet the same machine.
func BenchmarkSelfAgainstPerf(b *testing.B) {
	on := normBench(b, 1_000_000)
	samplers := []*Sampler{on.sampler(b, "perf"), on.sampler(b, "self")}
	for _, norm := range norms {
		b.Run(norm[0], func(b *testing.B) {
			var parts [2][]*profile.Profile
			for b.Loop() {
				for _, i := range []int{0, 1, 1, 0} {
					parts[i] = append(parts[i], mustRecord(b, samplers[i], on.opener(norm[1]), benchBudget))
				}
			}
			gaps := map[string]float64{}
			for i, sign := range []float64{-1, 1} {
				p, err := profile.Merge(parts[i])
				must(b, err)
				for _, cost := range attribute.Explain(attribute.Source{Profile: p}).Costs {
					gaps[cost.Category] += sign * 100 * cost.Share
				}
			}
			var worst string
			for category, gap := range gaps {
				if math.Abs(gap) >= math.Abs(gaps[worst]) {
					worst = category
				}
			}
			b.Logf("%s: %+.1f points", worst, gaps[worst])
			b.ReportMetric(math.Abs(gaps[worst]), "points")
		})
	}
}

// timesPerRow returns each statement's median, from runs that take turns.
func timesPerRow(b *testing.B, on *bench, statements ...string) []float64 {
	times := make([][]float64, len(statements))
	for range 10 {
		for i, sql := range statements {
			backend, err := on.opener(sql)(b.Context())
			must(b, err)
			for range 3 {
				took, err := backend.Run(b.Context())
				must(b, err)
				times[i] = append(times[i], float64(took)/benchRows)
			}
			backend.Close()
		}
	}
	var medians []float64
	for _, list := range times {
		medians = append(medians, middle(list))
	}
	return medians
}

// BenchmarkPlantedCost has a target of 10%. One row in a hundred calls a C
// function, which does nothing in the base and a fixed amount in the new. The
// true cost is the time of all that work in a single call, with no profiler.
func BenchmarkPlantedCost(b *testing.B) {
	const steps = 1500
	on := normBench(b, benchRows)
	query := func(n int) string {
		return fmt.Sprintf("select sqrt(sum(x * x)), max(case when id %% 100 = 0 then planted(%d) end) "+
			"from sample", n)
	}
	for _, kind := range []string{"perf", "self"} {
		s := on.sampler(b, kind)
		b.Run(kind, func(b *testing.B) {
			for b.Loop() {
				ns := timesPerRow(b, on, query(0), query(steps),
					fmt.Sprintf("select planted(%d)", steps*benchRows/100))
				var sides [2]attribute.Source
				for i := range sides {
					sides[i] = attribute.Source{
						Unit: "row", NsPerUnit: &record.Estimate{Value: ns[i], Low: ns[i], High: ns[i]},
						Profile: mustRecord(b, s, on.opener(query(i*steps)), benchBudget),
					}
				}
				top := attribute.Diff(sides[0], sides[1], nil).Functions[0]
				if top.Name != "planted" || !top.Significant {
					b.Fatalf("the largest change is %+v", top)
				}
				b.ReportMetric(ns[2], "planted-ns/row")
				b.ReportMetric(top.Delta.Value, "found-ns/row")
				b.ReportMetric(100*(top.Delta.Value/ns[2]-1), "%-error")
			}
		})
	}
}
