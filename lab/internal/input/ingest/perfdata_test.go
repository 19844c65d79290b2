package ingest

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"splab/internal/testenv"
	"splab/lab/internal/record"

	"github.com/google/pprof/profile"
)

// spinner has a command name with spaces and a number, as some daemons have.
const spinner = `
#include <sys/prctl.h>
volatile long sink;
__attribute__((noinline)) void heavy(void) { for (long i = 0; i < 30000000; i++) sink += i; }
__attribute__((noinline)) void light(void) { for (long i = 0; i < 10000000; i++) sink += i; }
int main(void) { prctl(PR_SET_NAME, "my app 12"); heavy(); light(); return 0; }`

func selfShare(p *profile.Profile, function string) float64 {
	var own, total float64
	for _, s := range p.Sample {
		weight := float64(s.Value[len(s.Value)-1])
		total += weight
		if s.Location[0].Line[0].Function.Name == function {
			own += weight
		}
	}
	return own / total
}

// TestRealPerf checks that one recording gives the same shares however perf prints it.
func TestRealPerf(t *testing.T) {
	if testenv.RanAsRootForPerf(t) {
		return
	}
	dir := filepath.Join(t.TempDir(), "a (b) c")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	run := func(stdin, command string) (string, error) {
		words := strings.Fields(command)
		cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
		cmd.Dir = dir
		cmd.Stdin = strings.NewReader(stdin)
		out, err := cmd.Output()
		return string(out), err
	}
	if _, err := run(spinner, "cc -x c -O0 -o app -"); err != nil {
		testenv.Missing(t, "a C compiler for Linux: "+err.Error())
	}
	for _, graph := range []string{"", "-g"} {
		if _, err := run("",
			"perf record --no-buildid --no-bpf-event -e cpu-clock:u,page-faults:u -o data "+graph+
				" ./app"); err != nil {
			testenv.Missing(t, "a perf that may record: "+err.Error())
		}
		direct, err := usual(ReadFile(t.Context(), filepath.Join(dir, "data"), ""))
		if err != nil {
			t.Fatal(err)
		}
		want := selfShare(direct, "heavy")
		if want == 0 || record.EventOf(direct) != "cpu-clock:u" ||
			!strings.Contains(warnings(direct), "2 events") {
			t.Fatalf("perf.data gave %s %q", outline(direct), direct.Comments)
		}
		for _, command := range []string{
			"gzip -c data",
			"perf script -i data --header --show-mmap-events",
			"perf script -i data -F comm,tid,event,ip,sym",
			"perf script -i data -F pid,period,event,ip,sym,dso",
			"perf report -i data --stdio",
			"perf report -i data --stdio --no-children -n --sort sym,dso",
		} {
			text, err := run("", command)
			if err != nil {
				t.Fatalf("%s: %v", command, err)
			}
			p, err := usual(Read(t.Context(), strings.NewReader(text), "cpu-clock"))
			if err != nil {
				t.Fatalf("%s %s: %v", graph, command, err)
			}
			got := selfShare(p, "heavy")
			if math.Abs(got-want) > 0.001 || strings.Contains(warnings(p), "skipped") {
				t.Errorf("%s %s: heavy has %.4f, want %.4f; %s", graph, command, got, want, warnings(p))
			}
		}
	}
	check(t, []example{{name: "damaged", text: "PERFILE2 and no more", err: "perf script failed"}})
}

func TestPerfDataWithoutPerf(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	check(t, []example{{
		name: "advice", text: "PERFILE2\x68\x00", err: `install perf, or run "perf script > profile.txt"`,
	}})
}
