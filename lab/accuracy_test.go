package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"splab/internal/testenv"
	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/labtest"
)

// These benchmarks give the figures of docs/accuracy.md. Run them with make bench.

const (
	accuracyServer = "conda:18"
	trialTime      = 10 * time.Second
	// scanRows makes the one query take about 10 ms, and the other about 1 s.
	scanRows  = 200_000
	scanQuery = "select sum(x * x) from t"
	longQuery = "select sum(sqrt(i::numeric)) from t, generate_series(1, 12)"
)

var scanSettings = []string{"max_parallel_workers_per_gather=0", "jit=off"}

func scanSetup(rows int) string {
	return fmt.Sprintf("create table t as select i, i::float8 as x from generate_series(1, %d) i", rows)
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// writeFiles works in a new directory that holds the files.
func writeFiles(tb testing.TB, files map[string]string) {
	tb.Chdir(tb.TempDir())
	for name, text := range files {
		must(tb, os.WriteFile(name, []byte(text), 0o644))
	}
}

// queryFiles writes a.sql, b.sql and their setup.sql.
func queryFiles(b *testing.B, first, second string) {
	labtest.Need(b, accuracyServer)
	writeFiles(b, map[string]string{
		"a.sql":     first,
		"b.sql":     second,
		"setup.sql": scanSetup(scanRows) + "; vacuum freeze analyze t",
	})
}

// trial times the files for trialTime on that many servers, and returns the last result.
func trial(b *testing.B, servers int, files ...string) Result {
	opts := Options{
		Experiment: files, Setup: []string{"setup.sql"}, Settings: scanSettings, Time: trialTime,
		Profile: "off",
	}
	for range servers {
		opts.Servers = append(opts.Servers, accuracyServer)
	}
	run, err := Compare(b.Context(), opts)
	must(b, err)
	results := run.Results()
	return results[len(results)-1]
}

// trials is how often to repeat; SPLAB_TRIALS overrides the usual number.
func trials(usual int) int {
	if n, err := strconv.Atoi(os.Getenv("SPLAB_TRIALS")); err == nil {
		return n
	}
	return usual
}

func rmsPercent(ratios []float64) float64 {
	var sum float64
	for _, ratio := range ratios {
		sum += math.Pow(math.Log(ratio), 2)
	}
	return 100 * math.Sqrt(sum/float64(len(ratios)))
}

// BenchmarkAgainstOtherTools lets the tools take turns at comparing a query with itself.
func BenchmarkAgainstOtherTools(b *testing.B) {
	if _, err := exec.LookPath("hyperfine"); err != nil {
		testenv.Missing(b, "hyperfine")
	}
	for _, c := range []struct{ name, query string }{{"short", scanQuery}, {"long", longQuery}} {
		b.Run(c.name, func(b *testing.B) {
			queryFiles(b, c.query, c.query)
			rival := newRivals(b, accuracyServer)
			var ours, hyperfine, pgbench []float64
			var seconds, sampleNs float64
			runs := trials(12)
			for range runs {
				result := trial(b, 1, "a.sql", "b.sql")
				ours = append(ours, result.Ratio.Value)
				seconds += result.run.Timing.Seconds
				sampleNs += result.NsPerUnit.Value
				pgbench = append(pgbench, rival.pgbench())
				if c.name == "short" {
					hyperfine = append(hyperfine, rival.hyperfine())
				}
			}
			b.Logf("splab %.4f\nhyperfine %.4f\npgbench %.4f", ours, hyperfine, pgbench)
			b.ReportMetric(sampleNs/1e6/float64(runs), "query-ms")
			b.ReportMetric(seconds/float64(runs), "splab-s")
			b.ReportMetric(rmsPercent(ours), "splab-rms-%")
			b.ReportMetric(rmsPercent(pgbench), "pgbench-rms-%")
			b.ReportMetric(rmsPercent(pgbench)/rmsPercent(ours), "times-below-pgbench")
			if hyperfine != nil {
				b.ReportMetric(rmsPercent(hyperfine), "hyperfine-rms-%")
			}
		})
	}
}

// rivals runs the other tools against a server like those that splab starts.
type rivals struct {
	b   *testing.B
	bin string
	env []string
}

func newRivals(b *testing.B, spec string) rivals {
	srv := labtest.Server(b, spec)
	database := labtest.Database(b, srv)
	conn := labtest.Connect(b, srv, database)
	for _, sql := range []string{scanSetup(scanRows), "vacuum freeze analyze t", "checkpoint"} {
		must(b, conn.Exec(b.Context(), sql))
	}
	rows, err := conn.Rows(b.Context(),
		"select setting, current_setting('unix_socket_directories') from pg_config where name = 'BINDIR'")
	must(b, err)
	return rivals{b, rows[0][0], []string{"PGHOST=" + rows[0][1], "PGUSER=postgres", "PGDATABASE=" + database,
		"PGOPTIONS=-c " + scanSettings[0] + " -c " + scanSettings[1], "PATH=" + rows[0][0]}}
}

func (r rivals) run(program string, args ...string) string {
	cmd := exec.CommandContext(r.b.Context(), program, args...)
	cmd.Env = r.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.b.Fatalf("%s: %v\n%s", program, err, out)
	}
	return string(out)
}

// hyperfine returns the ratio of the means, as it prints it, after half the time on each.
func (r rivals) hyperfine() float64 {
	means := func(runs int) (a, b float64) {
		r.run("hyperfine", "-N", "--warmup", "3", "--runs", strconv.Itoa(runs), "--export-json", "h.json",
			"psql -Xqf a.sql", "psql -Xqf b.sql")
		var export struct{ Results []struct{ Mean float64 } }
		data, err := os.ReadFile("h.json")
		must(r.b, err)
		must(r.b, json.Unmarshal(data, &export))
		return export.Results[0].Mean, export.Results[1].Mean
	}
	a, b := means(3)
	a, b = means(int(trialTime.Seconds() / (a + b)))
	return b / a
}

var scriptLatency = regexp.MustCompile(`(?m)^ - latency average = ([\d.]+) ms`)

// pgbench mixes both scripts at random on one connection.
func (r rivals) pgbench() float64 {
	out := r.run(filepath.Join(r.bin, "pgbench"), "-n", "-T", fmt.Sprint(trialTime.Seconds()), "-f", "a.sql",
		"-f", "b.sql")
	found := scriptLatency.FindAllStringSubmatch(out, -1)
	if len(found) != 2 {
		r.b.Fatalf("no latencies in:\n%s", out)
	}
	a, _ := strconv.ParseFloat(found[0][1], 64)
	b, _ := strconv.ParseFloat(found[1][1], 64)
	return b / a
}

// BenchmarkIdenticalVariants counts the false verdicts, and the intervals that hold 1.
func BenchmarkIdenticalVariants(b *testing.B) {
	for _, c := range []struct {
		name    string
		servers int
		files   []string
		query   string
		bursts  bool
	}{
		{"one-server-idle", 1, []string{"a.sql", "b.sql"}, scanQuery, false},
		{"one-server-bursty", 1, []string{"a.sql", "b.sql"}, scanQuery, true},
		{"two-servers-idle", 2, []string{"a.sql"}, scanQuery, false},
		{"two-servers-bursty", 2, []string{"a.sql"}, scanQuery, true},
		{"two-servers-long", 2, []string{"a.sql"}, longQuery, false},
	} {
		b.Run(c.name, func(b *testing.B) {
			queryFiles(b, c.query, c.query)
			if c.bursts {
				burstyLoad(b)
			}
			var outcome outcomes
			for range trials(20) {
				outcome = append(outcome, trial(b, c.servers, c.files...))
			}
			outcome.report(b, 1)
		})
	}
}

// outcomes are results whose true ratio is known.
type outcomes []Result

func (o outcomes) report(b *testing.B, truth float64) {
	var errors, margins []float64
	counts := map[string]float64{}
	for _, r := range o {
		errors = append(errors, r.Ratio.Value/truth)
		margins = append(margins, 50*(r.Ratio.High-r.Ratio.Low)/r.Ratio.Value)
		counts[r.Verdict]++
		if r.Ratio.Low <= truth && truth <= r.Ratio.High {
			counts["covered"]++
		}
	}
	b.Logf("over the truth: %.4f\nmargins: %.1f", errors, margins)
	b.ReportMetric(float64(len(o)), "results")
	for _, name := range []string{"slower", "faster", "covered"} {
		b.ReportMetric(counts[name], name)
	}
	b.ReportMetric(rmsPercent(errors), "rms-%")
	b.ReportMetric(stats.Median(margins), "median-margin-%")
	b.ReportMetric(slices.Max(margins), "widest-margin-%")
}

// burstyLoad keeps two threads busy about a third of the time, in bursts of
// about 100 ms, until the benchmark ends.
func burstyLoad(b *testing.B) {
	for seed := range uint64(2) {
		go func(ctx context.Context) {
			rng := rand.New(rand.NewPCG(seed, 0))
			about := func(d time.Duration) time.Duration {
				return time.Duration(rng.ExpFloat64() * float64(d))
			}
			memory := make([]byte, 16<<20)
			for ctx.Err() == nil {
				for end := time.Now().Add(about(100 * time.Millisecond)); time.Now().Before(end); {
					clear(memory)
				}
				time.Sleep(about(200 * time.Millisecond))
			}
		}(b.Context())
	}
}

// BenchmarkPlantedTwoPercent gives one of two queries 2% more rows to add up.
func BenchmarkPlantedTwoPercent(b *testing.B) {
	labtest.Need(b, accuracyServer)
	const sum = "select sum(i) from (select generate_series(1, %d) i) s"
	for _, c := range []struct {
		name string
		rows int
	}{{"short", 500_000}, {"long", 10_000_000}} {
		b.Run(c.name, func(b *testing.B) {
			queryFiles(b, fmt.Sprintf(sum, c.rows), fmt.Sprintf(sum, c.rows*102/100))
			var outcome outcomes
			for range trials(10) {
				outcome = append(outcome, trial(b, 1, "a.sql", "b.sql"))
			}
			outcome.report(b, 1.02)
		})
	}
}
