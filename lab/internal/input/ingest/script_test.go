package ingest

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
)

const (
	frameF = "\t          401120 f+0x10 (/bin/app)\n"
	frameG = "\t          401300 g+0x4 (/bin/app)\n"
)

func TestScriptHeaders(t *testing.T) {
	const counted, cycles = "samples/count: g;f@app 1", "samples/count cycles/count: g;f@app 1 7000"
	var examples []example
	for header, want := range map[string]string{
		"app  4711 [002]   513.935068:       7000 cycles: ":           cycles,
		"app 4711/4712 513.935068692: 7000 cycles:":                   cycles,
		"my app 12  4711   513.935068:       7000 cycles: ":           cycles,
		"postgres: wal w  4711   513.935068:       7000 cycles: ":     cycles,
		"postgres: wal w  4711       7000 cycles: ":                   cycles,
		":-1    -1 [-01]   513.935068:       7000 cycles: ":           cycles,
		"app  4711 K       513.935068:       7000 cycles: ":           cycles,
		"app       7000 cycles: ":                                     cycles,
		"app 4711 7000 cycles:":                                       cycles,
		"app 4711 [002] 7000 cycles:":                                 cycles,
		"app  4711   513.935068:       7000 cycles:     7ffd1c2b4e10": cycles,
		"app  4711   513.935068:       7000 cycles:ppp: ": "samples/count cycles:ppp/count: " +
			"g;f@app 1 7000",
		"app  4711   513.935068:       7000 cpu-clock:pppH: ": "samples/count cpu/nanoseconds: " +
			"g;f@app 1 7000",
		"app  4711   513.935068:       7000 ": "samples/count period/count: " +
			"g;f@app 1 7000",
		"      7000 ": "samples/count period/count: " +
			"g;f@app 1 7000",
		"app  4711 [002]   513.935068: cycles: ": counted,
		"app 19983 cycles:":                      counted,
		"my app 12 19983 cycles: ":               counted,
		"dd 29776 cpu-clock: ":                   counted,
		"dd 29776 ":                              counted,
		"cycles: ":                               counted,
		"app ":                                   counted,
		"":                                       counted,
		"app  4711 [000]   522.082109: raw_syscalls:sys_enter: NR 12 (0,7)": counted,
		"app  4711 sched:sched_switch: prev_comm=app ==> next_pid=0":        counted,
	} {
		examples = append(examples, example{name: header, text: header + "\n" + frameF + frameG, want: want})
	}
	check(t, examples)
}

func TestScriptFrames(t *testing.T) {
	var examples []example
	for line, want := range map[string]string{
		"\t            11f2 burn+0x19 (/opt/my app (old)/a.out)": "burn@a.out",
		"\t            11f2 a::f(int, char) const+0x1 (/lib/c d.so (deleted))": "a::f(int, char) " +
			"const@c d.so",
		"\t            11f2 (anonymous namespace)::operator() (/bin/app)": "(anonymous " +
			"namespace)::operator()@app",
		"\t            11f2 std::function<void (int)>::swap": "std::function<void " +
			"(int)>::swap",
		"\t            11f2 pg_atomic_read_u32+0x4 (inlined)":            "pg_atomic_read_u32",
		"\t            11f2 [unknown] (/bin/postgres)":                   "[unknown]@postgres",
		"\t            11f2 (/bin/postgres)":                             "[unknown]@postgres",
		"\t               0 [unknown] ([unknown])":                       "[unknown]",
		"\tffffffffffffffff [unknown] ([unknown])":                       "[unknown]",
		"\tffffffff81434a13 [unknown] ([unknown])":                       "[unknown]@[kernel.kallsyms]",
		"\t          414b3b fsnotify (/lib/modules/4.1.0/build/vmlinux)": "fsnotify@[kernel.kallsyms]",
		"\t            4b3b xfs_read (/lib/modules/6.1/xfs.ko.xz)":       "xfs_read@[kernel.kallsyms]",
		"\t            11f2 f+0x1 (/bin/app)\n  aset.c:740":              "f@app",
		"7f7241239aec add (/bin/app)":                                    "add@app",
		"\t            11f2 f\x1b[2J (/bin/app)":                         "f\ufffd[2J@app",
	} {
		examples = append(examples, example{
			name: line, text: "app 1 1.5: cycles:\n" + line, want: "samples/count: " + want + " 1",
		})
	}
	check(t, examples)
}

func TestScriptSamples(t *testing.T) {
	const two = "app 1 1.0: 5 instructions:u:\n" + frameF + "\napp 1 1.1: 7 cycles:u:\n" + frameG +
		"\napp 1 1.2: 5 instructions:u:\n" + frameF
	check(t, []example{
		{
			name: "no call graph",
			want: "samples/count cycles/count: f@app 2 30 | vfs_read@[kernel.kallsyms] 1 5",
			text: "      dd  9328   513.1:         10 cycles:            401120 f+0x2a (/bin/app)\n" +
				"      dd  9328   513.2:         20 cycles:            401125 f+0x2f (/bin/app)\n" +
				"      dd  9328   513.3: PERF_RECORD_MMAP2 9328/9328: [0x5000(0x1000) @ 0]: r-xp /bin/app\n" +
				"      dd  9328   513.4:          5 cycles:  ffffffff8172c451 vfs_read+0x1 " +
				"([kernel.kallsyms])\n",
		},
		{name: "no call graph, time or event", want: "samples/count period/count: f@app 2 500",
			text: strings.Repeat("      dd  9328/9328         250            401120 f (/bin/app)\n", 2)},
		{name: "no call graph or period", want: "samples/count: f@app 2",
			text: strings.Repeat("      dd  9328   513.1:            401120 f (/bin/app)\n", 2)},
		{
			name: "only addresses and symbols",
			text: "           401120 f\n           401300 g\n",
			want: "samples/count: f 1 | g 1",
		},
		{name: "data address", want: "samples/count: f@app 1",
			text: "app 1 1.0: page-faults:     7fed6520662a [unknown] (//anon)           401120 f " +
				"(/bin/app)\n"},
		{
			name: "no blank lines",
			text: "app 1 1.0: cycles:\n" + frameF + "app 1 1.1: cycles:\n" + frameG,
			want: "samples/count: f@app 1 | g@app 1",
		},
		{
			name: "double spaced",
			text: "app 1 1.0: cycles:\n\n" + frameF + "\n" + frameG,
			want: "samples/count: g;f@app 1",
		},
		{
			name: "empty stack",
			text: "app 1 1.0: cycles:\n\napp 1 1.1: cycles:\n" + frameG,
			want: "samples/count: [unknown] 1 | g@app 1",
		},
		{
			name:    "cut at the start",
			text:    frameF + frameG + "\napp 1 1.1: cycles:\n" + frameG,
			want:    "samples/count: g@app 1",
			warning: "skipped 2 lines",
		},
		{
			name:    "damaged header",
			text:    "app 1 1.1: cycles:\n" + frameG + "\n???\n" + frameF,
			want:    "samples/count: g@app 1",
			warning: "skipped",
		},
		{
			name:    "noise in a stack",
			text:    "app 1 1.1: cycles:\n" + frameF + "no symbols found\n" + frameG,
			want:    "samples/count: g;f@app 1",
			warning: "line 3",
		},
		{
			name:    "several commands",
			text:    "app 1 1.0: 3 cycles:\n" + frameF + "\nswapper 0 [001] 1.1: 1 cycles:\n" + frameG,
			want:    "samples/count cycles/count: f@app 1 3 | g@app 1 1",
			warning: "2 commands taken together (app 75%, swapper 25%)",
		},
		{name: "some periods", text: "app 1 1.0: 3 cycles:\n" + frameF + "\napp 1 1.1: cycles:\n" + frameG,
			want: "samples/count: f@app 1 | g@app 1", warning: "only 1 of 2 samples have a period"},
		{
			name:    "two events",
			text:    two,
			want:    "samples/count cycles:u/count: g@app 1 7",
			warning: "only cycles:u was read; choose another with --event",
		},
		{
			name:  "chosen event",
			text:  two,
			event: "instructions",
			want:  "samples/count instructions:u/count: f@app 2 10",
		},
		{
			name:  "missing event",
			text:  two,
			event: "branches",
			err:   `no event "branches", only instructions:u, cycles:u`,
		},
		{
			name:  "hybrid CPU",
			text:  "app 1 1.0: cpu_core/cycles/P:\n" + frameF + "\napp 1 1.1: cpu_atom/cycles/P:\n" + frameG,
			event: "cycles",
			err:   "fits several events",
		},
		{name: "no functions", text: "app 1 1.0: 250000 cpu-clock:\n", err: "needs the fields ip and sym"},
		{
			name: "overflow",
			text: strings.Repeat("app 1 1.0: 9000000000000000000 cycles:\n"+frameF, 2),
			err:  "more than the limit",
		},
	})
}

// BenchmarkPerfScript reads 256 MB of text shaped like a backend's profile:
// 4,000 functions, 20,000 distinct stacks 25 deep, and leaves at many offsets.
func BenchmarkPerfScript(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&text, "postgres 48213 [%03d] %d.%06d:     250000 cpu-clock:pppH: \n",
			i%8, 51300+i/4000, i%4000*250)
		for depth := range 25 {
			function := depth*160 + random.IntN(max(160>>depth, 1))
			offset := 0x40
			if depth == 0 {
				offset = random.IntN(256)
			}
			fmt.Fprintf(&text, "\t%16x ExecFunctionNumber%d+0x%x (/usr/local/pgsql/bin/postgres)\n",
				0x1a0000+function*512+offset, function, offset)
		}
		text.WriteString("\n")
	}
	size := int64(256 << 20 / text.Len() * text.Len())
	b.SetBytes(size)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Read(b.Context(), io.LimitReader(&endless{text: text.String()}, size), ""); err != nil {
			b.Fatal(err)
		}
	}
}
