package lab

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"
	"time"

	"splab/lab/internal/analysis/stats"
	"splab/lab/internal/labtest"
	"splab/lab/internal/process"
)

type dumpForm struct{ head, row, tail string }

func (d dumpForm) write(path string, size int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	_, _ = out.WriteString("create table t (id int, note text);\n" + d.head) // Flush has any error
	for id := 0; size > 0; id++ {
		n, _ := fmt.Fprintf(out, d.row, id, strings.Repeat(fmt.Sprintf("%08x", uint32(id)*2654435761), 12))
		size -= n
	}
	_, _ = out.WriteString(d.tail)
	return errors.Join(out.Flush(), file.Close())
}

// BenchmarkLoadingADump loads 200 MB with splab and with psql alone, in turns, each into a
// new cluster. splab's time is all that it spends on the set-up: reading it before the
// server starts, and loading it.
func BenchmarkLoadingADump(b *testing.B) {
	for name, form := range map[string]dumpForm{
		"copy":    {"copy t from stdin;\n", "%d\t%s\n", "\\.\n"},
		"inserts": {"begin;\n", "insert into t values (%d, '%s');\n", "commit;\n"},
	} {
		b.Run(name, func(b *testing.B) {
			b.Chdir(b.TempDir())
			if err := errors.Join(form.write("dump.sql", 200<<20),
				os.WriteFile("q.sql", []byte("select 1"), 0o644)); err != nil {
				b.Fatal(err)
			}
			debug.FreeOSMemory()
			// the peak starts anew
			if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
				b.Fatal(err)
			}
			trials := map[string]int{"copy": 11, "inserts": 1}[name]
			var ratios []float64
			var status []byte
			for trial := range trials {
				took := splabLoads(b)
				if trial == 0 { // later, the peak also has what this benchmark keeps of psql's servers
					status, _ = os.ReadFile("/proc/self/status")
				}
				ratios = append(ratios, took.Seconds()/psqlLoads(b).Seconds())
			}
			kilobytes, _ := strconv.ParseFloat(
				string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
			b.Logf("%.2f", ratios)
			b.ReportMetric(stats.Median(ratios), "x-psql")
			b.ReportMetric(kilobytes/1024, "MB")
		})
	}
}

func splabLoads(b *testing.B) (took time.Duration) {
	since := time.Now()
	counts := true
	_, err := Compare(b.Context(), Options{
		Experiment: []string{"q.sql"}, Setup: []string{"dump.sql"}, Servers: []string{"local"},
		Time:    time.Millisecond,
		Profile: "off",
		Progress: func(p Progress) {
			if counts {
				took += time.Since(since)
			}
			since = time.Now()
			counts = strings.HasPrefix(p.Stage, "preparing data")
		},
	})
	if err != nil {
		b.Fatal(err)
	}
	return took
}

func psqlLoads(b *testing.B) time.Duration {
	srv := labtest.Server(b, "local")
	path, err := srv.Lend(b.Context(), "dump.sql")
	if err != nil {
		b.Fatal(err)
	}
	start := time.Now()
	psql, err := srv.Client(b.Context(), "psql", labtest.Database(b, srv), "--no-psqlrc", "--quiet", "--file",
		path)
	if err == nil {
		_, err = process.Combined(b.Context(), psql)
	}
	took := time.Since(start)
	if err := errors.Join(err, srv.Close()); err != nil {
		b.Fatal(err)
	}
	return took
}
