package lesson

import (
	"context"
	"errors"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/pprof/profile"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/record"
	"splab/lab/lessons"
)

// planted is a bench whose results are chosen, so that the words for them can be
// checked. Package lab tests the lessons on a real server.
type planted struct {
	// blocks gives each variant's ns per row in each block.
	blocks   map[string][]float64
	profiles map[string]*profile.Profile
	err      error
}

func steady(ns float64) []float64 { return slices.Repeat([]float64{ns}, 20) }

func (p planted) Measure(context.Context) (*Measured, error) {
	run := &record.Run{Unit: "row", Servers: []record.Server{{Version: "18.0", VersionNum: 180000}}}
	for variant, times := range p.blocks {
		result := record.Result{Name: variant, Variant: variant, Units: 1000, ProfileSamples: 100,
			NsPerUnit: &record.Estimate{Value: times[0], Low: times[0], High: times[0]}}
		for block, ns := range times {
			result.Samples = append(result.Samples, record.Sample{
				Block: block, Round: block, Ns: int64(ns * result.Units),
			})
		}
		run.Results = append(run.Results, result)
	}
	return &Measured{
		Run: run, Profiles: p.profiles, Experiment: "my runs/experiment.toml", Server: "conda:18",
	}, p.err
}

func (planted) Query(context.Context, string) ([]string, [][]string, error) {
	return []string{"context", "bytes"}, [][]string{{"  <b>```", "8192"}}, nil
}

func teach(t *testing.T, body string, bench Bench, opts Options) (string, error) {
	t.Helper()
	l, err := parse("1-test.md", "# Test\n\n"+body)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = l.Teach(t.Context(), &out, bench, opts)
	return out.String(), err
}

func contains(t *testing.T, got string, wants ...string) {
	t.Helper()
	flat := strings.Join(strings.Fields(got), " ")
	for _, want := range wants {
		if absent, ok := strings.CutPrefix(want, "!"); ok == strings.Contains(flat, absent) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}

func TestCourse(t *testing.T) {
	all, err := All(lessons.Files)
	if err != nil || len(all) < 8 {
		t.Fatalf("%d lessons, %v", len(all), err)
	}
	for i, l := range all {
		if l.Number != i+1 || l.Summary == "" {
			t.Errorf("%s has number %d and summary %q", l.Name, l.Number, l.Summary)
		}
		_, err := experiment.FromTOML(l.ExperimentFile, l.Experiment, nil, experiment.Choices{})
		if err != nil {
			t.Error(err)
		}
		// Every excerpt must still be in the source.
		for _, node := range l.text.Root.Nodes {
			if action := node.String(); strings.HasPrefix(action, "{{code ") {
				excerpt, err := parse("excerpt.md", "# Excerpt\n"+action)
				if err == nil {
					excerpt.Experiment = l.Experiment
					err = excerpt.Teach(t.Context(), io.Discard, nil, Options{Format: formatText})
				}
				if err != nil {
					t.Errorf("%s: %v", l.Name, err)
				}
			}
		}
	}
}

func TestFind(t *testing.T) {
	for _, which := range []string{"3", "fetch-size", "../../../lessons/3-fetch-size.md"} {
		if l, err := Find(lessons.Files, which); err != nil || l.Title != "Fetch size" {
			t.Errorf("Find(%q) = %v, %v", which, l, err)
		}
	}
	for _, which := range []string{"0", "99", "", "ladr", "missing.md"} {
		if _, err := Find(lessons.Files, which); !errors.Is(err, fault.ErrInput) {
			t.Errorf("Find(%q): %v", which, err)
		}
	}
}

func TestWordsFollowTheRun(t *testing.T) {
	const body = `{{ask "Faster?" "a: this" "b: that"}}{{measure}}
{{reveal (fastest "a" "b")}} {{versus "a" "b"}}.
{{usually "a" "b"}}`
	for _, c := range []struct {
		a     []float64
		wants []string
	}{
		{steady(300), []string{"answer here: that", "a takes 3.00 times as long as b", "!Not the usual"}},
		{steady(50), []string{"answer here: this", "a takes 0.50 times as long as b", "Not the usual"}},
		{steady(100), []string{"does not settle", "to within 1%", "Not the usual result"}},
		{
			[]float64{150, 70, 130, 80, 140, 90},
			[]string{"does not settle", "no clear difference", "quieter machine"},
		},
	} {
		got, err := teach(t, body, planted{blocks: map[string][]float64{"a": c.a, "b": steady(100)}}, Options{
			Format: formatText,
		})
		if err != nil {
			t.Fatal(err)
		}
		contains(t, got, append(c.wants, "!Your guess")...)
	}
}

func TestAsk(t *testing.T) {
	for typed, want := range map[string]string{
		"2\n": "You were right: that", "9\nx\n1\n": `You said "this"`, "\n": "!You ", "": "!You ",
	} {
		got, err := teach(t, `{{ask "Which?" "a: this" "b: that"}}{{reveal "b"}}`, nil,
			Options{Format: formatText, Answers: strings.NewReader(typed)})
		if err != nil {
			t.Fatal(err)
		}
		contains(t, got, "Your guess", want)
	}
}

func TestInterruptWhileAsking(t *testing.T) {
	l, err := parse("a.md", `# A`+"\n"+`{{ask "Which?" "a: this" "b: that"}}`)
	if err != nil {
		t.Fatal(err)
	}
	silent, keyboard := io.Pipe()
	defer func() { _ = keyboard.Close() }()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := l.Teach(ctx, io.Discard, nil, Options{Format: formatText, Answers: silent}); !errors.Is(err,
		context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestFit(t *testing.T) {
	for ns, wants := range map[[3]float64][]string{
		{190, 130, 82}:  {"70.0 ns per row", "120 ns per fetch", "!usual"},
		{250, 100, 150}: {"Take the two costs as rough"},
		{100, 130, 400}: {"do not fit", "!ns per"},
	} {
		got, err := teach(t, `{{measure}}{{fit "f-1" "f-2" "f-10"}}`,
			planted{
				blocks: map[string][]float64{
					"f-1": steady(ns[0]), "f-2": steady(ns[1]), "f-10": steady(ns[2]),
				},
			},
			Options{Format: formatText})
		if err != nil {
			t.Fatal(err)
		}
		contains(t, got, wants...)
	}
}

func TestPathsComeFromTheProfile(t *testing.T) {
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}}}
	for stack, samples := range map[string]int64{
		"main top": 10, "main top left goal": 20, "main top right goal leaf": 40, "main top right": 30,
	} {
		sample := &profile.Sample{Value: []int64{samples}}
		for frame := range strings.FieldsSeq(stack) {
			location := &profile.Location{Line: []profile.Line{{Function: &profile.Function{Name: frame}}}}
			sample.Location = append([]*profile.Location{location}, sample.Location...)
		}
		p.Sample = append(p.Sample, sample)
	}
	got, err := teach(t,
		`{{measure}}{{path "a" "top" "goal"}}{{inside "a" "top" "goal: both ways" "gone: inlined"
"main: only above" "jumper|left: left the stack"}}
{{path "a" "top" "gone"}}{{path "b" "top" "goal"}}`,
		planted{
			blocks:   map[string][]float64{"a": steady(200), "b": steady(1)},
			profiles: map[string]*profile.Profile{"a": p},
		},
		Options{Format: formatText})
	if err != nil {
		t.Fatal(err)
	}
	contains(t, got, "200.0 top 140.0 right 80.0 goal", "goal 120.0 60 both ways", "gone - 0", "main - 0",
		"jumper 40.0 20",
		"No stack of a has gone below top", "the run has none")
}

func TestValuesStayText(t *testing.T) {
	for format, wants := range map[string][]string{
		formatText: {"<b>``` 8192", "!\x1b"},
		formatMarkdown: {
			"````text", "splab compare 'my runs/experiment.toml' --pg conda:18 \\ --counts",
			"toml' \\ --pg x",
		},
		formatHTML: {"&lt;b&gt;```", "<title>Test", "!<b>", "!<script>x"},
	} {
		got, err := teach(t, `{{table "q"}}{{measure}}{{try "--counts"}}{{try "--pg x"}} <script>x</script>`,
			planted{}, Options{Format: format})
		if err != nil {
			t.Fatal(err)
		}
		contains(t, got, wants...)
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	for body, want := range map[string]string{
		`{{nosuch}}`:                    "not defined",
		`{{ladder}}`:                    "before {{measure}}",
		`{{measure}}{{versus "x" "y"}}`: "no variant x",
		`{{code "src/core_scan.c" "#include" "}"}}`:  "exactly one line",
		`{{code "src/core_scan.c" "while (" "zzz"}}`: "is not after",
		`{{ask "?" "one" "two"}}`:                    "key: label",
		`{{reveal "a"}}`:                             "not an option",
		`{{refused "select 1"}}`:                     "did not refuse",
		`{{value "select 1, 2"}}`:                    "want one value",
	} {
		_, err := teach(t, body, planted{}, Options{Format: formatText})
		if !errors.Is(err, fault.ErrInput) {
			t.Fatalf("%s: %v", body, err)
		}
		contains(t, err.Error(), "1-test.md:3", want)
	}

	broken := errors.New("the server broke")
	if _, err := teach(t, `{{measure}}`, planted{err: broken}, Options{Format: formatText}); !errors.Is(err,
		broken) || errors.Is(err, fault.ErrInput) {
		t.Errorf("a failure of the bench became %v", err)
	}
}

func TestTextFitsTheTerminal(t *testing.T) {
	long := strings.Repeat("some `code_word` and **bold words** ", 9)
	got, err := teach(t, long+"\n\n- "+long+"\n\n> "+long+"\n\n| a | b |\n|---|--:|\n| "+long+" | 12 |\n",
		nil,
		Options{Format: formatText, Width: 50, Color: true})
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.SplitSeq(got, "\n") {
		if utf8.RuneCountInString(regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(line, "")) > 50 {
			t.Errorf("too wide: %q", line)
		}
	}
	if n := strings.Count(got, "\x1b[36mcode_word\x1b[0m"); n != 36 {
		t.Errorf("%d of 36 words are there:\n%s", n, got)
	}
}

// A handout in Markdown must read back as the lesson that it was written from.
func TestMarkdownSurvivesTheDocument(t *testing.T) {
	const body = "Plain, *leaning `code` here*, **bold**, ``a ` b``, a_b \\* 2 &lt; " +
		"[a link](x.md) and <https://x.invalid/>.\n\n## Lists\n\n3. one\n   - inner\n4. two\n\n" +
		"> **Note.** Set apart.\n>\n> - and listed\n\n### Code\n\n```c\nif (a)\n    b();\n```\n\n" +
		"| a | n |\n|---|--:|\n| `x \\| y` | 1 |\n"
	got, err := teach(t, body, nil, Options{Format: formatMarkdown})
	if err != nil {
		t.Fatal(err)
	}
	if want := sections("# Test\n\n"+body, nil); !reflect.DeepEqual(sections(got, nil), want) {
		t.Errorf("%s\nreads as %+v,\nwant %+v", got, sections(got, nil), want)
	}
	page, err := teach(t, body, nil, Options{Format: formatHTML})
	if err != nil {
		t.Fatal(err)
	}
	contains(t, page, "<h1>Test</h1>", "<h2>Lists</h2>", `<ol start="3">`, `<a href="x.md">a link</a>`,
		"<em><code>code</code></em>", "<aside>", "<h3>Code</h3>", "<code>x | y</code>", "2 &lt; ")
}

func TestALessonAgreesWithItsReport(t *testing.T) {
	bench := planted{blocks: map[string][]float64{"a": steady(300), "b": steady(100)}}
	measured, _ := bench.Measure(t.Context())
	a := measured.Run.Result("a")
	a.Baseline = "b"
	a.Ratio = &record.Estimate{Value: 2.5, Low: 0.9, High: 7}
	a.Verdict = record.Unclear
	got, err := teach(t, `{{measure}}{{versus "a" "b"}}`, measuredAs{measured: measured}, Options{
		Format: formatText,
	})
	if err != nil {
		t.Fatal(err)
	}
	contains(t, got, "no clear difference from b (0.90 to 7.00 times")
}

func TestAFindingTellsOnlyOfItsVariants(t *testing.T) {
	bench := planted{blocks: map[string][]float64{"a": steady(300), "b": steady(100), "c": steady(900)}}
	measured, _ := bench.Measure(t.Context())
	for variant, ratio := range map[string]float64{"a": 3, "c": 9} {
		result := measured.Run.Result(variant)
		result.Baseline, result.Verdict = "b", record.Slower
		result.Ratio = &record.Estimate{Value: ratio, Low: ratio, High: ratio}
	}
	got, err := teach(t, `{{measure}}{{finding "a"}}{{finding "b" "a"}}`, measuredAs{measured: measured},
		Options{Format: formatText})
	if err != nil {
		t.Fatal(err)
	}
	contains(t, got, "a takes 300 ns per row", "a is slower than b (3.00x", "!9.00x", "!900")
}

type measuredAs struct {
	planted
	measured *Measured
}

func (m measuredAs) Measure(context.Context) (*Measured, error) { return m.measured, nil }

func TestPagesFitTheTerminal(t *testing.T) {
	got, err := teach(t, strings.Repeat("Look:\n\n```\n1\n2\n3\n```\n\n", 10), nil,
		Options{Format: formatText, Height: 20, Answers: strings.NewReader(strings.Repeat("\n", 20))})
	if err != nil {
		t.Fatal(err)
	}
	for page := range strings.SplitSeq(got, "Press Enter to go on. ") {
		if strings.Count(page, "\n") >= 20 || !strings.HasSuffix(page, "3\n\n") {
			t.Errorf("this page is too long, or ends too soon:\n%s", page)
		}
	}
}

func FuzzLesson(f *testing.F) {
	f.Add("# T\n\ntext *a* [l](u)\n\n1. x\n   > y\n\n| a | b |\n|--|--:|\n| `c` |\n\n```\n\tcode\n```\n")
	f.Add("# T\n{{ask \"q\" \"a: b\" \"c: d\"}}{{measure}}{{ladder}}{{costs}}")
	f.Fuzz(func(t *testing.T, markdown string) {
		l, err := parse("fuzz.md", markdown)
		if err != nil || strings.Contains(markdown, "range") { // which can loop for ever
			return
		}
		for _, format := range Formats {
			err := l.Teach(t.Context(), io.Discard, planted{}, Options{Format: format})
			if err != nil && !errors.Is(err, fault.ErrInput) {
				t.Error(err)
			}
		}
	})
}
