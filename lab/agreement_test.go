package lab

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/labtest"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
)

// workload is two scripts to compare.
type workload struct{ Name, Setup, A, B string }

// BenchmarkAgreement compares splab's ratios with those of a plain pgbench that runs three times as long.
// Where they differ, pgbench runs again on one CPU with its backend, so that no idle CPU has to wake.
func BenchmarkAgreement(b *testing.B) {
	var all struct {
		Setup    string
		Workload []workload
	}
	text, err := os.ReadFile("testdata/agreement.toml")
	must(b, err)
	must(b, toml.Unmarshal(text, &all))
	var ran, agreeing, agreeingOnOneCPU, wrong float64
	for _, w := range all.Workload {
		b.Run(w.Name, func(b *testing.B) {
			writeFiles(b, map[string]string{"a.sql": w.A + ";", "b.sql": w.B + ";", "s.sql": all.Setup +
				w.Setup})
			run, err := Compare(b.Context(), Options{
				Experiment: []string{"a.sql", "b.sql"}, Setup: []string{"s.sql"},
				Servers: []string{accuracyServer},
				Time:    pgbenchTurns * 2 * pgbenchTurn / 3, Profile: "off",
			})
			must(b, err)
			ours := run.saved.Run.Results[1]
			ratio := ours.Ratio.Value
			server := newPlainServer(b)
			theirs := server.compare()
			onOneCPU := theirs
			if !theirs.agreesWith(ratio) {
				server.holdToOneCPU()
				onOneCPU = server.compare()
			}
			ran++
			agreeing += oneIf(theirs.agreesWith(ratio))
			agreeingOnOneCPU += oneIf(onOneCPU.agreesWith(ratio))
			wrong += oneIf(ours.Verdict == record.Slower && theirs.most < 1 ||
				ours.Verdict == record.Faster && theirs.least > 1)
			b.Logf("%s: splab %.3f, %s, renewed %t, unpinned %t; pgbench %.3f; on one CPU %.3f",
				time.Duration(ours.Ns()), *ours.Ratio, ours.Verdict, ours.Restore != nil, ours.Unpinned != "",
				theirs, onOneCPU)
			b.ReportMetric(ratio/theirs.median, "over-pgbench")
			b.ReportMetric(100*agreeing/ran, "agreeing-so-far-%")
			b.ReportMetric(100*agreeingOnOneCPU/ran, "or-on-one-cpu-%")
			b.ReportMetric(wrong, "wrong-verdicts-so-far")
		})
	}
}

func oneIf(test bool) float64 {
	if test {
		return 1
	}
	return 0
}

// pgbench runs each script in so many turns of that length.
const (
	pgbenchTurns = 3
	pgbenchTurn  = 2 * time.Second
)

var rate = regexp.MustCompile(`tps = ([\d.]+)`)

// plainServer has a copy of the data for each script.
type plainServer struct {
	cluster.Server
	b         *testing.B
	databases map[string]string
	// launcher is the shell command that starts pgbench, which is $0.
	launcher string
}

func newPlainServer(b *testing.B) *plainServer {
	s := &plainServer{Server: labtest.Server(b, accuracyServer), b: b, databases: map[string]string{}}
	s.launcher = `exec "$0" "$@"`
	data := labtest.Database(b, s)
	s.run("psql", "-X", "-v", "ON_ERROR_STOP=1", "-f", s.lend("s.sql"), s.Address(data, nil))
	for _, script := range []string{"a.sql", "b.sql"} {
		var err error
		s.databases[script], err = s.CopyDatabase(b.Context(), data)
		must(b, err)
	}
	return s
}

func (s *plainServer) run(program string, args ...string) string {
	cmd, err := s.ClientUnder(s.b.Context(), s.launcher, program, args...)
	must(s.b, err)
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.b.Fatalf("%s: %v\n%s", program, err, out)
	}
	return string(out)
}

func (s *plainServer) lend(name string) string {
	file, err := filepath.Abs(name)
	must(s.b, err)
	file, err = s.Lend(s.b.Context(), file)
	must(s.b, err)
	return file
}

func (s *plainServer) holdToOneCPU() {
	postmaster, err := labtest.Connect(s.b, s, "postgres").Value(s.b.Context(),
		`select split_part(pg_read_file('postmaster.pid'), E'\n', 1)`)
	must(s.b, err)
	must(s.b, s.Host().Command(s.b.Context(), "taskset", "-pc", "0", postmaster).Run())
	s.launcher = `exec taskset -c 0 "$0" "$@"`
}

// scatter is of the ratios of pgbench's turns.
type scatter struct{ median, least, most float64 }

func (s scatter) agreesWith(ratio float64) bool {
	return math.Abs(math.Log(ratio/s.median)) <= math.Log(1.1) || s.least <= ratio && ratio <= s.most
}

func (s *plainServer) compare() scatter {
	tps := func(script string) float64 {
		out := s.run("pgbench", "-n", "-T", fmt.Sprint(pgbenchTurn.Seconds()), "-f", s.lend(script),
			s.Address(s.databases[script], nil))
		value, err := strconv.ParseFloat(rate.FindStringSubmatch(out)[1], 64)
		must(s.b, err)
		return value
	}
	var ratios []float64
	for range pgbenchTurns {
		ratios = append(ratios, tps("a.sql")/tps("b.sql"))
	}
	return scatter{median: stats.Median(ratios), least: slices.Min(ratios), most: slices.Max(ratios)}
}
