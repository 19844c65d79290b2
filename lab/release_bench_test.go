//go:build slow

package lab

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	moremath "github.com/aclements/go-moremath/stats"

	"splab/internal/testenv"
	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/labtest"
	"splab/lab/internal/record"
)

// These benchmarks give the time to an answer in docs/accuracy.md. They run the command as a user would,
// and in turns with a build of an earlier release.

const earlierRelease = "6f25f72"

// repository is the root of the checkout, as tests begin in their package's directory.
var repository, _ = filepath.Abs("..")

// program is a build of splab, with a cache of its own.
type program struct {
	b           *testing.B
	path, cache string
}

func runIn(b *testing.B, dir string, args ...string) {
	b.Helper()
	cmd := exec.CommandContext(b.Context(), args[0], args[1:]...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v: %v\n%s", args, err, out)
	}
}

func buildProgram(b *testing.B, source string) program {
	p := program{b: b, path: filepath.Join(b.TempDir(), "splab"), cache: openTempDir(b)}
	runIn(b, source, "env", "CGO_ENABLED=0", "go", "build", "-o", p.path, "./cmd/splab")
	return p
}

// buildPrograms gives that of the checkout, and that of the earlier release.
func buildPrograms(b *testing.B) (now, earlier program) {
	labtest.Need(b, "local")
	source := b.TempDir()
	archive := filepath.Join(source, "source.tar")
	if exec.Command("git", "-C", repository, "archive", "--output", archive, earlierRelease).Run() != nil {
		testenv.Missing(b, "the commit "+earlierRelease)
	}
	runIn(b, source, "tar", "-xf", archive)
	return buildProgram(b, repository), buildProgram(b, source)
}

// answer is a run, and the time from the command's start to its exit.
type answer struct {
	record.Run
	seconds float64
}

func (a answer) last() record.Result { return a.Results[len(a.Results)-1] }

func (p program) compare(args ...string) (a answer) {
	p.b.Helper()
	cmd := exec.CommandContext(p.b.Context(), p.path,
		append([]string{"compare", "--format", "json"}, args...)...)
	cmd.Env = append(os.Environ(), "SPLAB_CACHE="+p.cache, "SPLAB_KEEP_SETUPS=slow")
	var log strings.Builder
	cmd.Stderr = &log
	began := time.Now()
	out, err := cmd.Output()
	a.seconds = time.Since(began).Seconds()
	if err != nil {
		p.b.Fatalf("%v: %v\n%s", args, err, &log)
	}
	must(p.b, json.Unmarshal(out, &a.Run))
	return a
}

// sooner has the two programs take turns, after a run of each that fills its cache. It reports the ratio of
// their median times, and returns the answers of the present one. before may be nil.
func sooner(b *testing.B, now, earlier program, before func(), args ...string) (answers []answer) {
	var ours, theirs []float64
	for trial := range 1 + trials(3) {
		if before != nil {
			before()
		}
		if trial == 0 {
			now.compare(append(args, "--time", "100ms")...)
			earlier.compare(append(args, "--time", "100ms", "--profile", "off")...)
			continue
		}
		answers = append(answers, now.compare(args...))
		ours = append(ours, answers[trial-1].seconds)
		theirs = append(theirs, earlier.compare(args...).seconds)
	}
	b.Logf("now %.1f s; earlier %.1f s", ours, theirs)
	b.ReportMetric(stats.Median(ours), "now-s")
	b.ReportMetric(stats.Median(theirs), "earlier-s")
	b.ReportMetric(stats.Median(theirs)/stats.Median(ours), "times-sooner")
	return answers
}

var exampleFile = regexp.MustCompile("(?s)```sql\n-- (\\S+)\n(.*?)```")

func BenchmarkSoonerTutorial(b *testing.B) {
	now, earlier := buildPrograms(b)
	page, err := os.ReadFile(filepath.Join(repository, "docs/slow-function.md"))
	must(b, err)
	files := map[string]string{}
	for _, m := range exampleFile.FindAllStringSubmatch(string(page), -1) {
		files[m[1]] = m[2]
	}
	writeFiles(b, files)
	for _, a := range sooner(b, now, earlier, nil, "slow.sql", "indexed.sql", "--setup", "shop.sql") {
		if result := a.last(); result.Verdict != record.Faster || result.Gap.Hotspot == nil {
			b.Errorf("no verdict, or no cause: %s, %+v", result.Verdict, result.Gap)
		}
	}
}

func BenchmarkSoonerMakeRun(b *testing.B) {
	now, earlier := buildPrograms(b)
	writeFiles(b, nil)
	var ofRatios, ofAllocation float64
	for _, a := range sooner(b, now, earlier, nil) {
		for _, result := range a.Results {
			if r := result.Ratio; r != nil && max(r.Value, 1/r.Value) < stats.Vast {
				ofRatios = max(ofRatios, stats.Margin(*result.Ratio))
			}
			for _, cost := range result.Costs {
				if result.Name == "spi" && cost.Category == "allocset" {
					ofAllocation = max(ofAllocation, stats.Margin(*cost.NsPerUnit))
				}
			}
		}
	}
	b.ReportMetric(100*ofRatios, "widest-ratio-margin-%")
	b.ReportMetric(100*ofAllocation, "widest-allocation-margin-%")
}

// BenchmarkSoonerEdit has every query wait for a tenth of its time. Each trial edits the file anew.
func BenchmarkSoonerEdit(b *testing.B) {
	const file = "src/backend/tcop/postgres.c"
	now, earlier := buildPrograms(b)
	tree := filepath.Join(openTempDir(b), "postgres")
	runIn(b, "", "cp", "-a", debianSource(b), tree)
	runIn(b, tree, "sh", "-c", "git init -q && git add -Af && "+
		"git -c user.name=test -c user.email=test@example.invalid commit -qm base")
	patch := plant(b, tree, file, "exec_simple_query", strings.ReplaceAll(threePercent, "1.03", "1.10"),
		beginThreePercent)
	runIn(b, tree, "git", "apply", patch)
	writeFiles(b, map[string]string{"q.sql": scanQuery, "setup.sql": scanSetup(scanRows/4) + "; vacuum t"})
	edits := 0
	edit := func() {
		edits++
		runIn(b, tree, "sed", "-i", fmt.Sprintf("$a extern int edit%d; int edit%[1]d = 1;", edits), file)
	}
	for _, a := range sooner(b, now, earlier, edit, "q.sql", "--setup", "setup.sql",
		"--pg", "base=src:"+tree+"@HEAD", "--pg", "edited=src:"+tree) {
		if a.last().Verdict != record.Slower || a.Servers[1].Layouts < 2 {
			b.Errorf("%s over %d layouts", a.last().Verdict, a.Servers[1].Layouts)
		}
	}
}

// BenchmarkSoonerSetup gives what a long set-up adds to a second run, over an empty one.
func BenchmarkSoonerSetup(b *testing.B) {
	now, earlier := buildPrograms(b)
	writeFiles(b, map[string]string{
		"q.sql":     "select 1",
		"empty.sql": "select 1",
		"long.sql": `create table doc as select id, md5(id::text) as hash,
			to_tsvector('english', md5(id::text) || ' ' || (id % 1000) || ' rows of running text') as words
			from generate_series(1, 2000000) as id;
			create index on doc (hash); create index on doc using gin (words); vacuum analyze doc;`,
	})
	for name, p := range map[string]program{"now": now, "earlier": earlier} {
		with := func(setup string) float64 {
			return p.compare("q.sql", "--setup", setup, "--time", "10ms", "--profile", "off").seconds
		}
		with("empty.sql")
		empty := with("empty.sql")
		b.ReportMetric(with("long.sql")-empty, name+"-first-s")
		b.ReportMetric(with("long.sql")-empty, name+"-second-s")
	}
}

// BenchmarkSoonerVerdict compares a query, with no flags, with itself and with one that has 2% more rows.
func BenchmarkSoonerVerdict(b *testing.B) {
	const sum = "select sum(i) from (select generate_series(1, %d) i) s"
	now := buildProgram(b, repository)
	for name, rows := range map[string]int{"identical": 100_000, "planted": 102_000} {
		b.Run(name, func(b *testing.B) {
			queryFiles(b, fmt.Sprintf(sum, 100_000), fmt.Sprintf(sum, rows))
			now.b = b
			counts := map[record.Verdict]float64{}
			var seconds []float64
			for range trials(20) {
				a := now.compare("a.sql", "b.sql")
				counts[a.last().Verdict]++
				seconds = append(seconds, a.seconds)
			}
			for verdict, count := range counts {
				b.ReportMetric(count, string(verdict))
			}
			b.ReportMetric(stats.Median(seconds), "splab-s")
			if name == "planted" {
				rival := newRivals(b, "local")
				b.ReportMetric(secondsToFind(rival.pgbenchInTurn), "pgbench-in-turn-s")
				b.ReportMetric(secondsToFind(rival.pgbench), "pgbench-mixed-s")
			}
		})
	}
}

// secondsToFind estimates how long a tool needs to find 2% nine times in ten, at the 5% level. It goes by
// the scatter of the tool's ratios, of which each takes trialTime.
func secondsToFind(ratio func() float64) float64 {
	const level, power = 1.96, 1.28
	var logs []float64
	for range max(3, trials(20)/2) {
		logs = append(logs, math.Log(ratio()))
	}
	return trialTime.Seconds() * math.Pow((level+power)*moremath.StdDev(logs)/math.Log(1.02), 2)
}

var loneLatency = regexp.MustCompile(`(?m)^latency average = ([\d.]+) ms`)

// pgbenchInTurn gives each script a run of its own, for half the time.
func (r rivals) pgbenchInTurn() float64 {
	latency := func(file string) float64 {
		seconds := fmt.Sprint(trialTime.Seconds() / 2)
		out := r.run(filepath.Join(r.bin, "pgbench"), "-n", "-T", seconds, "-f", file)
		ms, err := strconv.ParseFloat(loneLatency.FindStringSubmatch(out)[1], 64)
		must(r.b, err)
		return ms
	}
	first := latency("a.sql")
	return latency("b.sql") / first
}

// BenchmarkErrorBelowPgbench has each tool compare a query with itself, for trialTime.
func BenchmarkErrorBelowPgbench(b *testing.B) {
	now, earlier := buildPrograms(b)
	for _, c := range []struct {
		name, query string
		bursts      bool
	}{
		{"short-quiet", scanQuery, false}, {"long-quiet", longQuery, false},
		{"short-bursty", scanQuery, true}, {"long-bursty", longQuery, true},
	} {
		b.Run(c.name, func(b *testing.B) {
			queryFiles(b, c.query, c.query)
			now.b, earlier.b = b, b
			rival := newRivals(b, "local")
			if c.bursts {
				burstyLoad(b)
			}
			args := []string{"a.sql", "b.sql", "--setup", "setup.sql", "--time", trialTime.String(),
				"--profile", "off", "--setting", scanSettings[0], "--setting", scanSettings[1]}
			var ours, theirs, mixed, inTurn []float64
			for range trials(10) {
				ours = append(ours, now.compare(args...).last().Ratio.Value)
				theirs = append(theirs, earlier.compare(args...).last().Ratio.Value)
				mixed = append(mixed, rival.pgbench())
				inTurn = append(inTurn, rival.pgbenchInTurn())
			}
			b.Logf("now %.4f\nearlier %.4f\nmixed %.4f\nin turn %.4f", ours, theirs, mixed, inTurn)
			b.ReportMetric(rmsPercent(ours), "now-rms-%")
			b.ReportMetric(rmsPercent(theirs), "earlier-rms-%")
			b.ReportMetric(rmsPercent(mixed), "pgbench-mixed-rms-%")
			b.ReportMetric(rmsPercent(inTurn), "pgbench-in-turn-rms-%")
		})
	}
}
