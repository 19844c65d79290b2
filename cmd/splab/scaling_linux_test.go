package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// usage runs splab, and returns its seconds and its own peak memory in MB.
// Rusage would count the server's too.
func usage(s *sandbox, args ...string) (seconds, megabytes float64) {
	start := time.Now()
	p := s.start(args...)
	for ; !p.hasEnded(); time.Sleep(2 * time.Millisecond) {
		status, _ := os.ReadFile("/proc/" + strconv.Itoa(p.cmd.Process.Pid) + "/status")
		if _, after, found := strings.Cut(string(status), "VmHWM:"); found {
			kilobytes, _ := strconv.ParseFloat(strings.Fields(after)[0], 64)
			megabytes = max(megabytes, kilobytes/1024)
		}
	}
	p.wait(exitDone)
	return time.Since(start).Seconds(), megabytes
}

// BenchmarkTenTimesTheJob gives how time and memory grow with a job ten times
// the size. Budgets grow with the job, so that the rounds stay as many.
func BenchmarkTenTimesTheJob(b *testing.B) {
	for name, job := range map[string]func(s *sandbox, size int) []string{
		"rows": func(_ *sandbox, size int) []string {
			return []string{
				"compare", "--pg", "local", "--set", fmt.Sprint("rows=", 50_000*size), "--time",
				fmt.Sprint(2*size, "s"),
			}
		},
		"variants": func(s *sandbox, size int) []string {
			var text strings.Builder
			for i := range 4 * size {
				fmt.Fprintf(&text,
					"[[variant]]\nname = 'v%d'\nsql = 'select count(*) from generate_series(1, 50000)'\n", i)
			}
			check(s.t, os.WriteFile(filepath.Join(s.dir, "x.toml"), []byte(text.String()), 0o644))
			return []string{"compare", "x.toml", "--pg", "local", "--time", fmt.Sprint(2*size, "s")}
		},
		"profile": func(s *sandbox, size int) []string {
			var text strings.Builder
			for i := range 20_000 * size { // every stack is new, which is the worst case
				fmt.Fprintf(&text, "main;PortalRun;f%d;g%d;palloc 3\n", i%1000, i)
			}
			check(s.t, os.WriteFile(filepath.Join(s.dir, "x.folded"), []byte(text.String()), 0o644))
			return []string{"explain", "x.folded"}
		},
	} {
		b.Run(name, func(b *testing.B) {
			s := newSandbox(b, nil)
			seconds, megabytes := usage(s, job(s, 1)...)
			moreSeconds, moreMegabytes := usage(s, job(s, 10)...)
			b.ReportMetric(moreSeconds/seconds, "x-time")
			b.ReportMetric(moreMegabytes/megabytes, "x-memory")
			b.ReportMetric(moreMegabytes, "MB")
		})
	}
}
