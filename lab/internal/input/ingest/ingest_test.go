package ingest

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"splab/lab/internal/record"
	"splab/lab/internal/textfile"

	"github.com/google/pprof/profile"
	"golang.org/x/text/encoding/unicode"
)

// outline writes a profile as its sample types, then "root;leaf@module VALUES".
func outline(p *profile.Profile) string {
	var types, rows []string
	for _, t := range p.SampleType {
		types = append(types, t.Type+"/"+t.Unit)
	}
	for _, s := range p.Sample {
		var names []string
		for _, l := range slices.Backward(s.Location) {
			names = append(names, l.Line[0].Function.Name)
		}
		row := strings.Join(names, ";")
		if m := s.Location[0].Mapping; m != nil {
			row += "@" + path.Base(m.File)
		}
		rows = append(rows, row+" "+strings.Trim(fmt.Sprint(s.Value), "[]"))
	}
	return strings.Join(types, " ") + ": " + strings.Join(rows, " | ")
}

func warnings(p *profile.Profile) string {
	return strings.Join(record.NewDoubts(record.DiagnosticsOf(p)...).Warnings, "\n")
}

// example is an input, and either its outline and part of its warning (no
// warning if that is empty), or part of its error.
type example struct {
	name, text, event  string
	table              int // 0 for the default
	want, warning, err string
}

func (e example) read(ctx context.Context) (*profile.Profile, error) {
	contents, err := Read(ctx, strings.NewReader(e.text), e.event)
	if err == nil && e.table != 0 {
		return contents.Nth(e.table)
	}
	return usual(contents, err)
}

func usual(contents Contents, err error) (*profile.Profile, error) {
	if err != nil {
		return nil, err
	}
	return contents.Default()
}

func check(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			p, err := e.read(t.Context())
			if err != nil || e.err != "" {
				if err == nil || e.err == "" || !strings.Contains(err.Error(), e.err) {
					t.Fatalf("error is %v, want %q", err, e.err)
				}
				return
			}
			if err := p.CheckValid(); err != nil {
				t.Fatal(err)
			}
			if got := outline(p); got != e.want {
				t.Errorf("\n got %s\nwant %s", got, e.want)
			}
			if got := warnings(p); !strings.Contains(got, e.warning) || e.warning == "" && got != "" {
				t.Errorf("warnings are %q, want %q", got, e.warning)
			}
		})
	}
}

func fixture(t testing.TB, name string) string {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

func utf16(order unicode.Endianness, bom unicode.BOMPolicy) func(string) string {
	return func(text string) string {
		encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(text)
		return encoded
	}
}

var fixtures = map[string]string{
	"script.txt": "samples/count cpu/nanoseconds: main;palloc;AllocSetAlloc@postgres 2 750000 | " +
		"main;read;vfs_read@[kernel.kallsyms] 1 250000",
	"report.txt": "share/ppm: ExecScan@postgres 205000 | AllocSetAlloc@postgres 302500 | " +
		"vfs_read@[kernel.kallsyms] 77500 | [unknown]@libc.so.6 15000 | [unlisted] 400000",
	"stacks.folded": "samples/count: postgres;main;ExecScan;palloc;AllocSetAlloc 35 | " +
		"postgres;main;read;vfs_read@[kernel.kallsyms] 12 | postgres;main;std::map<int, " +
		"long>::at(int const&) const 3 | postgres;main;[unknown]@libc.so.6 1",
}

func TestEveryTextSurvivesSavingAndMailing(t *testing.T) {
	replace := func(from, to string) func(string) string {
		return func(text string) string { return strings.ReplaceAll(text, from, to) }
	}
	ways := map[string]func(string) string{
		"as it is":         func(text string) string { return text },
		"CRLF":             replace("\n", "\r\n"),
		"CR":               replace("\n", "\r"),
		"tabs as spaces":   replace("\t", "        "),
		"no-break spaces":  replace("  ", "\u00a0 "),
		"no final newline": strings.TrimSpace,
		"BOM":              func(text string) string { return "\ufeff" + text },
		"UTF-16LE":         utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":         utf16(unicode.BigEndian, unicode.UseBOM),
		"gzip":             gzipped,
		"gzip of UTF-16": func(text string) string {
			return gzipped(utf16(unicode.LittleEndian, unicode.UseBOM)(text))
		},
		"quoted twice": func(text string) string {
			return "> > " + strings.ReplaceAll(text, "\n", "\n> > ")
		},
	}
	for name, want := range fixtures {
		for way, change := range ways {
			check(t, []example{{name: name + "/" + way, text: change(fixture(t, name)), want: want}})
		}
		check(t, []example{
			{
				name:    name + "/prose",
				want:    want,
				warning: `skipped 3 lines that were not understood; the first is line 1: "Hi,"`,
				text:    "Hi,\n\nthis is what I see: it is slow.\n\n" + fixture(t, name) + "\nRegards\n",
			},
		})
	}
}

func TestWhatIsNoProfile(t *testing.T) {
	check(t, []example{
		{name: "empty", text: " \n", err: "not a profile: it is empty"},
		{
			name: "prose",
			text: "It got 10% slower in version 17\nand 2019 was a good year\n50% of the time.\n",
			err:  "not a profile",
		},
		{name: "SQL", text: "select 1;\nselect count(*) from t limit 10\n", err: "not a profile"},
		{name: "CSV", text: "name;count\na;1\nb;2\n", err: "not a profile"},
		{name: "JSON", text: "{\n  \"format\": 1,\n  \"seed\": 42\n}\n", err: "not a profile"},
		{name: "TOML", text: "[params]\nrows = 1000\nbatch = 50\n", err: "not a profile"},
		{
			name: "server log",
			text: "2024-01-02 10:00:00.123 UTC [4711] LOG:  duration: 12.5 ms\n",
			err:  "not a profile",
		},
		{name: "program", text: "\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\n\x03\x00", err: "not a profile"},
		{name: "zstd", text: "\x28\xb5\x2f\xfd\x00\x00", err: "zstd file; unpack it first"},
		{name: "cut gzip", text: gzipped(fixture(t, "script.txt"))[:150], err: "damaged or cut short"},
	})
}

// endless repeats text for ever.
type endless struct {
	text string
	read int
}

func (e *endless) Read(p []byte) (int, error) {
	n := 0
	for n < len(p) {
		n += copy(p[n:], e.text[(e.read+n)%len(e.text):])
	}
	e.read += n
	return n, nil
}

func TestLimitsStopEndlessInput(t *testing.T) {
	for _, c := range []struct{ start, repeated, want string }{
		{"a;b 1\nc;d 2\n", strings.Repeat("x", 1000), "line 3: the line is longer than the limit"},
		{"postgres 1 1.0: cycles:\n", "\t          10f4a2 main (/bin/postgres)\n", "deeper than the limit"},
		{"", strings.Repeat("f;", maxDepth) + "f 1\n", "line 1: the stack is deeper than the limit"},
		{
			"", gzipped("a;b 1\nc;d 2\n" + strings.Repeat("#"+strings.Repeat(" ", 1<<16)+"#\n", 64)),
			"limit of 500 times its size",
		},
		{"", "no profile at all\n", "not a profile"},
		{"", "\x00", "not a profile"},
	} {
		_, err := Read(t.Context(), io.MultiReader(strings.NewReader(c.start), &endless{text: c.repeated}),
			"")
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("error is %v, want %q", err, c.want)
		}
	}
}

func TestMemoryFollowsDistinctStacks(t *testing.T) {
	text := fixture(t, "script.txt")
	allocations := func(copies int) float64 {
		return testing.AllocsPerRun(1, func() {
			in := io.LimitReader(&endless{text: text}, int64(copies*len(text)))
			p, err := usual(Read(t.Context(), in, ""))
			if err != nil || len(p.Sample) != 2 || p.Sample[1].Value[0] != int64(copies) {
				t.Fatalf("got %v, %v", p, err)
			}
		})
	}
	// Both are longer than the part that is read to recognise the format.
	if few, many := allocations(2000), allocations(20000); many > few+1000 {
		t.Errorf("%.0f allocations for 2,000 copies, but %.0f for 20,000", few, many)
	}
}

func TestReadEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Read(ctx, &endless{text: "a;b 1\n"}, ""); !errors.Is(err, context.Canceled) {
		t.Errorf("error is %v", err)
	}
}

func TestUnmarkedUTF16IsNamed(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		for _, text := range []string{
			"main;palloc 5\nmain;pfree 3\n", "  60.00%  postgres  [.] palloc\n", "# Samples: 2K\n",
		} {
			saved, _ := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().String(text)
			if _, err := Read(t.Context(), strings.NewReader(saved), ""); !errors.Is(err, textfile.ErrNUL) {
				t.Errorf("%q gave %v", saved, err)
			}
		}
	}
}
