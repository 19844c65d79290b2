package report

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"html"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/google/pprof/profile"
	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"splab/lab/internal/record"
	"splab/lab/internal/shell"
)

func TestEveryShapeFits(t *testing.T) {
	for name, shape := range shapes {
		for format, limit := range map[string]int{"text": 100, "email": 72} {
			for line := range strings.Lines(shape().as(t, format) + shape().inFull(t, format)) {
				line = strings.TrimSuffix(line, "\n")
				foreign := func(r rune) bool {
					return unicode.IsControl(r) || format == "email" && r > unicode.MaxASCII
				}
				words, _ := shell.Split(strings.TrimSuffix(line, ` \`)) // a command's are never broken
				if twwidth.Width(line) > limit && len(words) != 1 || strings.ContainsFunc(line, foreign) ||
					strings.HasSuffix(line, " ") {
					t.Errorf("%s as %s: %q", name, format, line)
				}
			}
		}
	}
}

func TestColourChangesNothingElse(t *testing.T) {
	for name, shape := range shapes {
		f := shape()
		coloured := render(t, func(w io.Writer) error {
			return Run(w, "text", f.Run, nil, Options{Color: true})
		})
		stripped := regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(coloured, "")
		if stripped == coloured || stripped != f.as(t, "text") {
			t.Errorf("%s: with its colours removed, the text is\n%s", name, stripped)
		}
	}
}

func TestUnknownFormat(t *testing.T) {
	err := Run(io.Discard, "pprof", norm().Run, nil, Options{})
	if err == nil || !strings.Contains(err.Error(), "benchstat") {
		t.Errorf("got %v, want the list of formats", err)
	}
}

func TestJSONIsTheRun(t *testing.T) {
	f := hostile()
	var got record.Run
	if err := json.Unmarshal([]byte(f.as(t, "json")), &got); err != nil || !reflect.DeepEqual(&got, f.Run) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestMarkdownKeepsNamesAsText(t *testing.T) {
	var out bytes.Buffer
	markdown := goldmark.New(goldmark.WithExtensions(extension.GFM))
	err := markdown.Convert([]byte(hostile().inFull(t, "markdown")), &out)
	if err != nil {
		t.Fatal(err)
	}
	cells := map[string]bool{}
	for _, m := range regexp.MustCompile(`<td[^>]*>([^<]*)</td>`).FindAllStringSubmatch(out.String(), -1) {
		cells[html.UnescapeString(m[1])] = true
	}
	for _, name := range []string{scriptName, formulaName, templateName} {
		if !cells[name] {
			t.Errorf("no cell holds exactly %q", name)
		}
	}
	got := out.String()
	if strings.Contains(got, "raw HTML omitted") || !strings.Contains(got, "select '```'") {
		t.Errorf("markup got through:\n%s", got)
	}
}

func TestCSVKeepsNamesAsText(t *testing.T) {
	f := hostile()
	f.Results[0].Answer = "-1.5"
	f.Results[1].Answer = "-1+cmd|' /C calc'!A0"
	f.Results[2].Answer = "\t@x"
	rows, err := csv.NewReader(strings.NewReader(f.as(t, "csv"))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	const name, answer = 0, 15
	got := []string{rows[2][name], rows[3][name], rows[1][answer], rows[2][answer], rows[3][answer]}
	want := []string{scriptName, "'" + formulaName, "-1.5", "'-1+cmd|' /C calc'!A0", "'\t@x"}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// tool runs one of the tools that go.mod names on a file, and returns all it prints.
func tool(t *testing.T, input string, args ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(path, []byte(input), 0o644); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command("go", append(append([]string{"tool"}, args...), path)...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

func TestBenchstatReadsIt(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		run  fixture
		by   string
		want []string
	}{
		{
			norm(), "/variant@(sql spi)",
			[]string{`sec/row`, `Norm +59\.9\dn ± \d% +\d+\.\d+n ± \d% +\+23\d\.\d+% \(p=0\.000 n=8\)`},
		},
		{servers(), "/server", []string{`Norm/variant=spi +4[12]\d\.\d+n .* -52\.\d+% \(p=0\.000 n=8\)`}},
		{
			hostile(), ".file",
			[]string{`My%20test%2F1/variant=<%2Fscript><img%20src`, `größe-行数の計算 +59\.9`,
				`can-hold-2-1 `},
		},
	} {
		got := tool(t, c.run.as(t, "benchstat"), "benchstat", "-col", c.by)
		for _, want := range c.want {
			if !regexp.MustCompile(want).MatchString(got) {
				t.Errorf("no %s in\n%s", want, got)
			}
		}
	}
}

func TestProfileExports(t *testing.T) {
	parse := func(data string) *profile.Profile {
		p, err := profile.Parse(strings.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	if got := parse(explained(t, "pprof", pasted)); len(got.Sample) != len(spiWork) {
		t.Errorf("explain exported %d stacks, want %d", len(got.Sample), len(spiWork))
	}
	self := map[string]float64{}
	base := 0.0
	for _, s := range parse(diffed(t, "pprof", difference("a", "b", sqlWork, spiWork))).Sample {
		self[s.Location[0].Line[0].Function.Name] += float64(s.Value[0]) / 1e6
		if s.DiffBaseSample() {
			base += float64(s.Value[0]) / 1e6
		}
	}
	self["the base"] = base
	for name, want := range map[string]float64{
		"AllocSetAlloc": 30, "ExecInterpExpr": -24, "heapgettup_pagemode": 0.2, "the base": -60,
	} {
		if math.Abs(self[name]-want) > 1e-4 {
			t.Errorf("%s is %g ns per row, want %g", name, self[name], want)
		}
	}
}

func TestFoldedKeepsTheProfilesOwnNumbers(t *testing.T) {
	for unit, want := range map[string]string{
		"ppm": "main;a b 9.47\n", "micro": "main;a b 0.0947\n", "count": "main;a b 94700\n",
	} {
		p := work{"main;a b": 1}.profile()
		p.SampleType = []*profile.ValueType{{Type: "weight", Unit: unit}}
		p.Sample[0].Value = []int64{94700}
		got := render(t, func(w io.Writer) error {
			return writeFolded(w, record.Explanation{}, p, Options{})
		})
		if got != want {
			t.Errorf("%s: got %q, want %q", unit, got, want)
		}
	}
}

// The manual promises every key, column and diagnostic's code by name.
func TestManualListsKeysColumnsAndCodes(t *testing.T) {
	var manual []byte
	for _, page := range []string{"reports.md", "formats.md"} {
		text, err := os.ReadFile("../../../../docs/" + page)
		if err != nil {
			t.Fatal(err)
		}
		manual = append(manual, text...)
	}
	names := map[string]bool{}
	var collect func(reflect.Type)
	collect = func(typ reflect.Type) {
		switch typ.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			collect(typ.Elem())
		case reflect.Struct:
			for field := range typ.Fields() {
				if field.Anonymous {
					collect(field.Type)
				}
				if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
					names[key] = true
					collect(field.Type)
				}
			}
		}
	}
	collect(reflect.TypeFor[record.Run]())
	collect(reflect.TypeFor[record.Explanation]())
	collect(reflect.TypeFor[joined]())
	collect(reflect.TypeFor[bisected]())
	for _, table := range []string{
		empty().as(t, "csv"), explained(t, "csv", pasted), diffed(t, "csv", shareDiff()),
	} {
		header, _, _ := strings.Cut(table, "\n")
		for column := range strings.SplitSeq(header, ",") {
			names[column] = true
		}
	}
	// Go cannot list a type's constants, so they are read from the source.
	source, err := os.ReadFile("../../record/diagnostic.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile(`Code = "(\w+)"`).FindAllSubmatch(source, -1) {
		names[string(match[1])] = true
	}
	if !names[string(record.Noisy)] {
		t.Error("no code was found")
	}
	for name := range names {
		if !bytes.Contains(manual, []byte("`"+name+"`")) {
			t.Errorf("the manual does not mention `%s`", name)
		}
	}
}

// run.json can be edited or cut short, and is rendered as it is found.
func FuzzRun(f *testing.F) {
	for _, seed := range []string{
		`{}`,
		`{"swept":["a"],"servers":[{},{}],"results":[{},
		  {"baseline":"x","ratio":{},"ns_per_unit":{},"gap":{},"costs":[{}],"counts":{"a":0}}]}`,
		`{"results":[{"name":"a","units":1,"ns_per_unit":{"value":1},"profile":"p",
		   "costs":[{"share":1,"callers":[{}]}],"samples":[{"ns":1,"at":-1}]},
		  {"name":"b","units":1,"baseline":"a","verdict":"slower","ratio":{"value":-1},
		   "ns_per_unit":{"value":1e308,"low":-1},
		   "gap":{"unit":"share","categories":[{"delta":{"value":1}}]},
		   "count_changes":{"a":{"ratio":{}}},"rate":"tps"}],"show_counts":["a"]}`,
		`{"swept":["a"],"results":[{"params":{"a":"1"},"ns_per_unit":{"value":1e-300}},
		  {"params":{"a":"Inf"},"ns_per_unit":{"value":1e300}}]}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var run record.Run
		if json.Unmarshal([]byte(text), &run) != nil {
			t.Skip()
		}
		for _, format := range RunFormats() {
			for _, opts := range []Options{{Dir: "run"}, {Full: true}} {
				if err := Run(io.Discard, format, &run, fixture{}.load, opts); err != nil {
					t.Errorf("%s: %v", format, err)
				}
			}
		}
	})
}

// A nameless _start sits at the root of real stacks, at a new address in each build.
func TestStacksLineUpAcrossBuilds(t *testing.T) {
	base := work{"postgres+0x1000;main;f": 1}
	next := work{"postgres+0x2000;main;f": 3}
	a := base.profile()
	b := next.profile()
	a.Mapping = []*profile.Mapping{{ID: 1, File: "/old/postgres", BuildID: "aa"}}
	b.Mapping = []*profile.Mapping{{ID: 1, File: "/new/postgres", BuildID: "bb"}}
	got := render(t, func(w io.Writer) error {
		return Diff(w, "folded", difference("a", "b", base, next), a, b, Options{})
	})
	if want := "unnamed in postgres;main;f 1 3\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
