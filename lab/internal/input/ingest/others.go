package ingest

import (
	"bufio"
	"bytes"
	"fmt"
	"regexp"
)

// Files that people give for a profile, and that splab names and does not read.

const (
	unpackIt  = "unpack it first, as splab unpacks only gzip"
	getText   = "ask for the text or the SVG that it shows"
	usePerf   = "record with perf record -g instead"
	useFolded = "export folded (collapsed) stacks or pprof from the tool that recorded it"
)

func foldWith(converter string) string { return "turn it into folded stacks with " + converter }

var otherBinaries = []struct {
	at               int
	magic, name, fix string
}{
	{0, "\x28\xb5\x2f\xfd", "a zstd file", unpackIt},
	{0, "\xfd7zXZ\x00", "an xz file", unpackIt},
	{4, "1AY&SY", "a bzip2 file", unpackIt},
	{0, "PK\x03\x04", "a zip file", unpackIt},
	{257, "ustar\x00", "a tar file", unpackIt},
	{257, "ustar  \x00", "a tar file", unpackIt},
	{0, "\x89PNG", "a PNG picture", getText},
	{0, "\xff\xd8\xff", "a JPEG picture", getText},
	{0, "GIF89a", "a GIF picture", getText},
	{8, "WEBPVP8", "a WebP picture", getText},
	{0, "%PDF-", "a PDF file", getText},
	{0, "gmon\x01\x00", "gprof's gmon.out", usePerf},
}

// otherTexts go by a heading or else by a row, as pastes often lack the heading. The first that
// matches any line wins.
var otherTexts = []struct{ pattern, name, fix string }{
	{
		`^Analysis of sampling |^Call graph:$|\S  \(in [^)]+\) .*(\[0x[0-9a-f,x.]+\]|\d)`,
		"the output of macOS sample",
		foldWith("FlameGraph's stackcollapse-sample.awk or inferno-collapse-sample"),
	},
	{
		`^Heaviest stack for |^\*?\d+ +.+ \(.+ \+ \d+\) \[0x[0-9a-f]+\]`, "a macOS spindump",
		"record with sample instead, and " + foldWith("FlameGraph's stackcollapse-sample.awk"),
	},
	{
		`^Weight\s+Self Weight|^[\d.]+ (min|s|ms) +[\d.]+%\s+[\d.]+ (min|s|ms)\s`,
		"a call tree of Instruments", foldWith("FlameGraph's stackcollapse-instruments.pl"),
	},
	{`<trace-query-result>`, "an export of Instruments", foldWith("inferno-collapse-xctrace")},
	{
		`^Attaching \d+ probes?|^@\w*\[.*(\]: \d+|,)?$`, "the output of bpftrace",
		"if it counts stacks, " + foldWith("FlameGraph's stackcollapse-bpftrace.pl"),
	},
	{
		"^CPU +ID +FUNCTION:NAME|^[\\w.+-]+`[^ ;]+$", "the output of DTrace",
		"if it counts stacks, " + foldWith("FlameGraph's stackcollapse.pl or inferno-collapse-dtrace"),
	},
	{`^Sampling at \d+ Hertz|^- +\S+ \(\d+\)$`, "the output of a bcc tool", "run it with -f to fold it"},
	{
		`^#\d+ +(0x[0-9a-f]+ in \S+|[\w:]+) \(`, "a gdb backtrace",
		"if there are many, " + foldWith("FlameGraph's stackcollapse-gdb.pl"),
	},
	{
		`^Function Stack[,;\s]|^Function[,;\s]+CPU Time`, "a report of VTune",
		"export the top-down report as CSV, and " + foldWith("inferno-collapse-vtune"),
	},
	{`^Level,Function Name,`, "a call tree of Visual Studio", foldWith("inferno-collapse-vsprof")},
	{`^Flat profile:|^% +cumulative +self|^index +% time +self`, "the output of gprof", usePerf},
	{`^# callgrind format|^events: Ir\b|^Events recorded: +Ir\b`, "the output of callgrind", usePerf},
	{`^Counted \w+ events |^samples +% +(image|app|symbol|linenr) `, "the output of OProfile", usePerf},
	{
		`Source code & Disassembly of |^Percent( *[|│]|$|  +0x)|` +
			`^\d+\.\d\d +[:│]\s+([0-9a-f]+:|\w+ +[%$0-9a-z(])`,
		"the output of perf annotate", "give that of perf report or perf script, for the same perf.data",
	},
	{
		`^Performance counter stats for |^[\d,.]+ +(msec task-clock|cycles|instructions)\S* +#`,
		"the output of perf stat, which has no functions", usePerf,
	},
	{`^% time +seconds +usecs/call`, "the output of strace -c, which has no functions", usePerf},
	{
		`^flat +flat% +sum% +cum`, "a report of pprof",
		"give the file that pprof read, or that pprof -proto writes",
	},
	{`speedscope\.app/file-format-schema`, "speedscope's JSON", useFolded},
	{`"(preprocessedProfileVersion|stackTable|stackwalk)" *:`, "the Firefox Profiler's JSON", useFolded},
	{`>async-profiler</a>`, "a page of async-profiler", "run that with -o collapsed"},
	{htmlStart.String(), "an HTML page", "save the SVG or the text that it shows as a file of its own"},
}

func refusal(name, fix string) error {
	return fmt.Errorf("splab does not read %s; %s", name, fix)
}

func refuseOtherBinary(head []byte) error {
	for _, other := range otherBinaries {
		if len(head) > other.at && bytes.HasPrefix(head[other.at:], []byte(other.magic)) {
			return refusal(other.name, other.fix)
		}
	}
	return nil
}

func refuseOtherText(head []byte, split bufio.SplitFunc) error {
	var plain []byte
	for in := newLines(bytes.NewReader(head[:min(len(head), otherTextBytes)]), split); in.next(); {
		plain = append(plain, plainLine(in.text)+"\n"...)
	}
	for _, other := range otherTexts {
		if regexp.MustCompile("(?m)" + other.pattern).Match(plain) {
			return refusal(other.name, other.fix)
		}
	}
	return nil
}
