package report

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"splab/lab/internal/record"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func render(t testing.TB, write func(io.Writer) error) string {
	t.Helper()
	var out bytes.Buffer
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func (f fixture) as(t testing.TB, format string) string {
	t.Helper()
	return render(t, func(w io.Writer) error { return Run(w, format, f.Run, f.load, Options{}) })
}

func (f fixture) inFull(t testing.TB, format string) string {
	t.Helper()
	return render(t, func(w io.Writer) error { return Run(w, format, f.Run, f.load, Options{Full: true}) })
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if got != string(want) {
		t.Errorf("%s differs; if that is meant, run the test with -update\ngot:\n%s\nwant:\n%s",
			path, got, want)
	}
}

func TestGoldenRuns(t *testing.T) {
	for name, shape := range shapes {
		golden(t, name+".text", shape().as(t, "text"))
	}
	for _, name := range []string{"norm", "servers", "grid", "hostile", "extension", "plans", "survey"} {
		golden(t, name+"-full.text", shapes[name]().inFull(t, "text"))
	}
	for name, formats := range map[string][]string{
		"norm":      {"email", "markdown", "csv"},
		"servers":   {"email", "csv"},
		"clients":   {"csv"},
		"index":     {"email"},
		"bisection": {"email"},
		"hostile":   {"email", "markdown"},
		"extension": {"markdown"},
		"lone":      {"benchstat"},
	} {
		for _, format := range formats {
			golden(t, name+"."+format, shapes[name]().as(t, format))
		}
	}
}

// pasted is an explanation of text that has neither times nor sample counts.
var pasted = record.Explanation{
	Source: "mail.txt",
	Costs: []record.Cost{
		{Category: "executor", Share: 0.566}, {Category: "allocset", Share: 0.2069},
		{Category: "unlisted", Share: 0.1324}, {Category: "memcpy", Share: 0.0947},
	},
	Functions: []record.Function{{Name: "ExecScan", Category: "executor", Share: 0.566}, {
		Name: "memcpy", Category: "memcpy", Share: 0.0947,
	}},
	Doubts: warning("2 lines were not understood"),
}

// shareDiff compares two such texts.
func shareDiff() record.Diff {
	d := difference("a.txt", "b.txt", sqlWork.times(1/sqlWork.total()), coreWork.times(1/coreWork.total()))
	d.Unit = record.Unit{Quantity: record.Share}
	d.Tested = false
	for _, changes := range [][]record.Change{d.Categories, d.Functions, d.Callers} {
		for i, c := range changes {
			changes[i].Delta = *within(c.Delta.Value, 0)
			changes[i].Significant = false
		}
	}
	return d
}

func explained(t testing.TB, format string, e record.Explanation) string {
	t.Helper()
	return render(t, func(w io.Writer) error {
		return Explanation(w, format, e, spiWork.profile(), Options{})
	})
}

func diffed(t testing.TB, format string, d record.Diff) string {
	t.Helper()
	return render(t, func(w io.Writer) error {
		return Diff(w, format, d, sqlWork.profile(), spiWork.profile(), Options{})
	})
}

func TestGoldenProfiles(t *testing.T) {
	for _, format := range []string{"text", "csv", "folded"} {
		golden(t, "explain."+format, explained(t, format, spiWork.explanation("run:spi")))
		golden(t, "diff."+format, diffed(t, format, difference("run:sql", "run:spi", sqlWork, spiWork)))
	}
	golden(t, "explain-pasted.text", explained(t, "text", pasted))
	golden(t, "diff-shares.text", diffed(t, "text", shareDiff()))
	golden(t, "diff-noise.text", diffed(t, "text", difference("a", "b", spiWork, spiWork.times(1.005))))
}

// Ten times the results should take about ten times as long.
func BenchmarkRun(b *testing.B) {
	for _, points := range []int{15, 150} {
		f := newFixture("", "local")
		f.Swept = []string{"batch"}
		for batch := 1; batch <= points; batch++ {
			at := fmt.Sprint(",batch=", batch)
			f.add("sql"+at, "", sqlWork)
			f.add("spi"+at, "sql"+at, batched(batch))
		}
		for _, format := range []string{"text", "html"} {
			b.Run(fmt.Sprintf("%s/results=%d", format, 2*points), func(b *testing.B) {
				for b.Loop() {
					f.as(b, format)
				}
			})
		}
	}
}
