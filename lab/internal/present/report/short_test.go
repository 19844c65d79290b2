package report

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"splab/lab/internal/record"
)

func (f fixture) with(t *testing.T, format string, opts Options) (report string, advice []string) {
	opts.Advise = func(line string) { advice = append(advice, line) }
	return render(t, func(w io.Writer) error { return Run(w, format, f.Run, f.load, opts) }), advice
}

func TestReportsAreShort(t *testing.T) {
	const (
		screen = 32
		mail   = 34
	)
	for name, shape := range shapes {
		if name == "grid" || name == "hostile" { // whose tables alone are longer
			continue
		}
		f := shape()
		screens := 1
		if len(f.Results) > 2 || f.Bisection != nil {
			screens = 2
		}
		for format, limit := range map[string]int{"text": screen, "email": mail} {
			got, _ := f.with(t, format, Options{Dir: "run"})
			if lines := strings.Count(got, "\n"); lines > screens*limit {
				t.Errorf("%s as %s has %d lines:\n%s", name, format, lines, got)
			}
		}
	}
}

func TestAdviceGoesToTheSender(t *testing.T) {
	for _, format := range []string{"email", "markdown"} {
		got, advice := withIndex().with(t, format, Options{Dir: "run"})
		want := []string{
			"The timings are noisy; raise --time.", "Samples drifted; use --restore on.",
			"Attach run/repeat.sql. It has your scripts, without their passwords.",
		}
		if !slices.Equal(advice, want) {
			t.Errorf("%s advises %q", format, advice)
		}
		for _, part := range []string{"Samples drifted.", "create index on orders", "create table orders"} {
			if !strings.Contains(got, part) {
				t.Errorf("%s lacks %q:\n%s", format, part, got)
			}
		}
	}
	runs := []fixture{
		withIndex(), norm(), bisectedTo(record.Unconfirmed), bisectedTo(record.EndsAlike),
	}
	advice := regexp.MustCompile(`raise --|longer --|lower --|--restore|--variant|install postgresql`)
	for _, f := range runs {
		if got := f.as(t, "email"); advice.MatchString(strings.Join(strings.Fields(got), " ")) {
			t.Errorf("the mail has advice:\n%s", got)
		}
		got, told := f.with(t, "text", Options{})
		if !advice.MatchString(strings.Join(strings.Fields(got), " ")) || told != nil {
			t.Errorf("the terminal's report lacks its advice, or tells %q apart:\n%s", told, got)
		}
	}
}

func TestMailHasTheLinesThatDiffer(t *testing.T) {
	f := withIndex()
	filler := strings.Repeat("  perform 1;\n", 30)
	function := func(line string) string {
		return "create function f() as $$\n" + filler + line + filler + "$$;"
	}
	f.Results[1].Preparation = function("  return quick();\n")
	for _, original := range []*string{&f.Results[0].Preparation, &f.Setup} {
		*original = function("  return slow();\n")
		got := f.as(t, "email")
		if !strings.Contains(got, "slow()") || !strings.Contains(got, "quick()") ||
			strings.Contains(got, "perform") || !strings.Contains(got, "SQL is in the attached repeat.sql") {
			t.Errorf("got\n%s", got)
		}
		*original = ""
	}
}

func TestMailHasAShortSetupWhole(t *testing.T) {
	f := withIndex()
	f.Setup = "create table t (\n" + strings.Repeat("  filler int,\n\n", 20) + "  last int);"
	if got := f.as(t, "email"); strings.Count(got, "filler") != 20 || strings.Contains(got, "The whole of") {
		t.Errorf("got\n%s", got)
	}
}

func TestFullReportListsWholeScripts(t *testing.T) {
	f := withIndex()
	f.Setup = strings.Repeat("select 'set-up';\n\n", 50)
	f.Results[1].Preparation = strings.Repeat("select 'own';\n\n", 50)
	got := f.inFull(t, "html")
	for _, word := range []string{"set-up", "own"} {
		if n := len(regexp.MustCompile(word+`(&#39;|');\n\nselect`).FindAllString(got, -1)); n != 49 {
			t.Errorf("%d lines with %q are followed by a blank line", n, word)
		}
	}
}

func TestEarlierTimedPartsAreListedOnce(t *testing.T) {
	f := newFixture("", "local")
	earlier := "create table made ();\n"
	for _, name := range []string{"one", "two", "three"} {
		res := f.add(name, "", sqlWork)
		res.Preparation, res.SQL = earlier, "select timed_"+name+"(7)\n  from made"
		earlier += "select timed_" + name + "(:n)\n  from made;\nanalyze after_" + name + ";\n"
	}
	for _, got := range []string{f.as(t, "email"), f.inFull(t, "text")} {
		for _, once := range []string{"table made", "timed_one", "after_one", "timed_two", "after_two"} {
			if strings.Count(got, once) != 1 {
				t.Errorf("want %q once in\n%s", once, got)
			}
		}
	}
}

func TestMailHasOneRowForEachCase(t *testing.T) {
	f := grid()
	got := f.as(t, "email")
	row := regexp.MustCompile(`(?m)^(sql|spi) +\d+ +(narrow|wide) .*(same|slower|unclear)$`)
	rows := row.FindAllString(got, -1)
	if len(rows) != len(f.Results)/2 || strings.Contains(got, "baseline\n") {
		t.Errorf("got %d rows in\n%s", len(rows), got)
	}
}

func TestAReportHasOneUnitAndOneNotation(t *testing.T) {
	for _, f := range []fixture{withOutlier(), withIndex(), withClients(), servers(), grid()} {
		got := f.inFull(t, "text")
		got, _, _ = strings.Cut(got, "Counts per") // whose times are of other things
		got, _, _ = strings.Cut(got, "How it was measured")
		units := regexp.MustCompile(`\b(ns|ms)\b|µs`).FindAllString(got, -1)
		if slices.Sort(units); len(slices.Compact(units)) != 1 {
			t.Errorf("the units are %q in\n%s", slices.Compact(units), got)
		}
		hasTimes := regexp.MustCompile(`\dx\b`).MatchString(got)
		if hasTimes == regexp.MustCompile(`[+-][\d.]+%`).MatchString(got) {
			t.Errorf("ratios are in both notations, or in none:\n%s", got)
		}
	}
}

func TestNotesAreKeptWhole(t *testing.T) {
	f := norm()
	f.NotChosen = []string{"spi-batch", "plperl"}
	f.Notes = "spi is slow. spi-batch is not. And pllua? core is 0.3 of sql."
	want := "\n" + f.Notes + "\n\nThis run has no result for spi-batch and pllua.\n"
	if got := f.inFull(t, "text"); !strings.Contains(got, want) {
		t.Errorf("got\n%s", got)
	}
}
