package lab

import (
	"fmt"
	"math"
	"regexp"
	"runtime"
	"strconv"
	"testing"

	"splab/lab/internal/labtest"
	"splab/lab/internal/process"
	"splab/lab/internal/server/cluster"
)

const benchScale = "10"

// BenchmarkAgainstPgbench compares select-only on two copies of one server, by default flags.
// After each run, pgbench has the same time: a quarter on each server, for each number of clients.
func BenchmarkAgainstPgbench(b *testing.B) {
	clients := []int{1, 4}
	labtest.Need(b, accuracyServer)
	b.Chdir(b.TempDir())
	ours := make([]outcomes, len(clients))
	theirs := make([][]float64, len(clients))
	for trial := range trials(20) {
		run, err := Compare(b.Context(), Options{
			Experiment: []string{"pgbench:select-only"},
			Setup:      []string{"pgbench:" + benchScale},
			Servers:    []string{accuracyServer, accuracyServer},
			Clients:    clients,
			Profile:    "off",
		})
		must(b, err)
		seconds := fmt.Sprint(math.Round(run.saved.Run.Timing.Seconds / float64(2*len(clients))))
		first, second := newPlainPgbench(b), newPlainPgbench(b)
		for i, count := range clients {
			ours[i] = append(ours[i], run.Results()[2*i+1])
			theirs[i] = append(theirs[i], first.tps(count, seconds)/second.tps(count, seconds))
			fmt.Printf("trial %d, %d clients: splab %.4f %s, pgbench %.4f\n",
				trial+1, count, ours[i][trial].Ratio, ours[i][trial].Verdict, theirs[i][trial])
		}
		must(b, first.server.Close())
		must(b, second.server.Close())
	}
	for i, count := range clients {
		b.Run(fmt.Sprint("clients-", count), func(b *testing.B) {
			ours[i].report(b, 1)
			var ratios []float64
			for _, result := range ours[i] {
				ratios = append(ratios, result.Ratio.Value)
			}
			b.ReportMetric(rmsPercent(theirs[i]), "pgbench-rms-%")
			b.ReportMetric(rmsPercent(theirs[i])/rmsPercent(ratios), "times-below-pgbench")
		})
	}
}

// plainPgbench is a server with pgbench's tables, for running that by itself.
type plainPgbench struct {
	b       *testing.B
	server  cluster.Server
	address string
}

// newPlainPgbench warms the server up, as a careful user would.
func newPlainPgbench(b *testing.B) plainPgbench {
	srv := labtest.Server(b, accuracyServer)
	database := labtest.Database(b, srv)
	p := plainPgbench{b: b, server: srv, address: srv.Address(database, nil)}
	p.run("--initialize", "--scale", benchScale)
	must(b, labtest.Connect(b, srv, database).Exec(b.Context(), "checkpoint"))
	p.tps(4, "2")
	return p
}

func (p plainPgbench) run(args ...string) string {
	cmd, err := p.server.Client(p.b.Context(), "pgbench", "", append(args, p.address)...)
	must(p.b, err)
	out, err := process.Combined(p.b.Context(), cmd)
	must(p.b, err)
	return out
}

var reportedTPS = regexp.MustCompile(`tps = ([\d.]+)`)

func (p plainPgbench) tps(clients int, seconds string) float64 {
	out := p.run("--select-only", "--no-vacuum", "--time", seconds, "--client", strconv.Itoa(clients),
		"--jobs", strconv.Itoa(min(clients, runtime.NumCPU())))
	tps, err := strconv.ParseFloat(reportedTPS.FindStringSubmatch(out)[1], 64)
	must(p.b, err)
	return tps
}
