package experiment

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"splab/lab/experiments"
	"splab/lab/internal/fault"
	"splab/lab/internal/input/sqlscript"
)

const oneVariant = "[[variant]]\nname = 'a'\nsql = 'select 1'\n"

// numbered repeats a format that takes its number.
func numbered(format string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func variants(n int) string { return numbered("[[variant]]\nname = 'v%d'\nsql = 'select 1'\n", n) }
func params(n int) string   { return "[params]\n" + numbered("p%d = 1\n", n) }

// load writes a file into the working directory, and plans it.
func load(t testing.TB, name, text string) error {
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	_, err := Load(experiments.Files, []string{name}, Choices{})
	return err
}

func TestLimits(t *testing.T) {
	t.Chdir(t.TempDir())
	long := strings.Repeat("x", 1<<20-1)
	for _, c := range []struct{ name, text, want string }{
		{"x.toml", params(mostKeys) + variants(mostVariants), ""},
		{"x.toml", variants(mostVariants + 1), "limit of 1000;"},
		{"x.toml", params(mostKeys+1) +
			oneVariant, "x.toml:1002: this table has more than the limit of 1000 keys"},
		{"x.toml", params(100_000) + oneVariant, "limit of 30000 keys"},
		{"x.toml", variants(100_000), "limit of 30000 keys"},
		{"x.toml", "params.p = [" + numbered("%d,", 100) + "]\n" + variants(101), "limit of 10000 results"},
		{"x.toml", strings.Repeat("#\n", mostTOMLBytes), "limit of 8 MiB"},
		{"x.toml", "params.p = '" + long + "'\nsetup = '" + strings.Repeat("${p}", 100) + "'\n" +
			oneVariant, "parameters expand"},
		{"x.sql", "\\set a " + long + "\n\\set b " + strings.Repeat(":a", 100), "variables expand"},
		{"0.sql", "select 1", ""},
		{"1.sql", strings.Repeat("\\i 0.sql\n", 100), ""},
		{"2.sql", strings.Repeat("\\i 1.sql\n", 100), ""},
		{"3.sql", strings.Repeat("\\i 2.sql\n", 100), "limit of 50000 times"},
	} {
		err := load(t, c.name, c.text)
		if c.want == "" && err != nil ||
			c.want != "" && (!errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%.40q: got %.200v, want %q", c.text, err, c.want)
		}
	}

	if err := os.Truncate("x.sql", sqlscript.MostBytes+1); err != nil { // which takes no room
		t.Fatal(err)
	}
	for path, want := range map[string]string{"x.sql": "not a text file", "/dev/zero": "not a text file"} {
		if _, err := Load(experiments.Files, []string{path}, Choices{}); !errors.Is(err, fault.ErrInput) ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}

// BenchmarkLoadingTenTimesTheFile gives how the time to load grows, for each
// shape of file that invites a search of all that came before. Linear is 10.
func BenchmarkLoadingTenTimesTheFile(b *testing.B) {
	b.Chdir(b.TempDir())
	for name, text := range map[string]func(n int) string{
		"variants.toml": func(n int) string { return variants(n / 50) },
		"params.toml":   func(n int) string { return params(n/50) + oneVariant },
		"temporary.sql": func(n int) string {
			return "create temp table t ();" +
				numbered("create function f%d() returns int return 1; select f%[1]d();\n", n) +
				"\\timing\nselect 1"
		},
		"drops.sql": func(n int) string {
			return numbered("create table t%d ();\n", n) + "\\timing\nselect 1;\n\\timing\n" +
				numbered("drop table t%d;\n", n)
		},
		"one-line.sql": func(n int) string { return numbered(`\set v%d 1 \\ `, n) + "select 1" },
	} {
		b.Run(name, func(b *testing.B) {
			seconds := func(n int) float64 {
				quickest := time.Hour
				file := text(n)
				for range 5 {
					start := time.Now()
					if err := load(b, name, file); err != nil {
						b.Fatal(err)
					}
					quickest = min(quickest, time.Since(start))
				}
				return quickest.Seconds()
			}
			b.ReportMetric(seconds(50_000)/seconds(5000), "x-time")
		})
	}
}
