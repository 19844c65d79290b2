package report

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"

	"splab/lab/internal/analysis"
	"splab/lab/internal/record"
)

// surveyed has a large win, two regressions, a suspect that was cleared, and two that never were any.
func surveyed() fixture {
	f := newFixture("A survey", "base", "patched")
	f.Experiment = "survey"
	f.Survey = true
	for _, w := range []struct {
		name             string
		factor, screened float64
	}{
		{"scan", 0.5, 0.52}, {"join", 1.04, 1.03}, {"sort", 1.11, 1.13}, {"copy", 1.001, 1.04},
		{"text", 1.008, 0}, {"json", 1, 0},
	} {
		f.add(w.name+"@base", "", sqlWork)
		patched := sqlWork.times(w.factor)
		if w.factor > 1 {
			patched = sqlWork.plus(work{query + "ExecAgg;palloc0": sqlWork.total() * (w.factor - 1)})
		}
		res := f.add(w.name+"@patched", w.name+"@base", patched)
		if w.screened > 0 {
			res.ScreeningRatio = within(w.screened, 0.02)
		}
	}
	return f
}

func commit(digit, subject string) record.Commit {
	return record.Commit{Hash: strings.Repeat(digit, 40), Subject: subject}
}

func bisectedTo(outcome record.Outcome) fixture {
	f := newFixture("Norm of a column", "before", "after")
	f.add("spi@before", "", sqlWork)
	f.add("spi@after", "spi@before", sqlWork.plus(work{query + "ExecAgg;palloc0": 12}))
	blamed := commit("c", "Copy the descriptor for each row, which is simpler than <b>pinning</b> it")
	f.Bisection = &record.Bisection{
		Outcome: outcome, Good: commit("a", "Stamp 17.0"), Bad: commit("f", "Fix a typo"), Threshold: 0.05,
		Variant: "spi", Ends: within(1.2, 0.01), AlsoChanged: []string{"plpgsql"}, Commits: 8, Seconds: 312,
		Steps: []record.Step{
			{Commit: commit("b", "Add a test"), Side: record.GoodSide, Ratio: within(1.003, 0.02)},
			{Commit: commit("d", "Begin a feature"), Side: record.NoSide, Reason: "it does not build"},
			{Commit: blamed, Side: record.BadSide, Ratio: within(1.17, 0.08), Unsure: true},
		},
		Suspects: []record.Commit{blamed},
	}
	return f
}

func TestOnlyAFoundCommitIsBlamed(t *testing.T) {
	for outcome, want := range map[record.Outcome]string{
		record.Found:        `cccccccccc "Copy the descriptor`,
		record.AmongSkipped: "One or more of",
		record.Divided:      "Several commits made",
		record.Gradual:      "Several commits made", // as it has no ranges to show it
		record.Unconfirmed:  "No commit was confirmed",
		record.EndsAlike:    "The ends do not differ by 5%",
		record.EndsUnclear:  "splab cannot tell",
		record.OnGoodBranch: "The change is on the good end's own branch",
	} {
		f := bisectedTo(outcome)
		if outcome == record.EndsUnclear {
			f.Bisection.Ends = nil
		}
		if _, finding, _ := strings.Cut(f.as(t, "text"), "\n\n"); !strings.HasPrefix(finding, want) {
			t.Errorf("%s begins:\n%s", outcome, finding)
		}
	}
}

func TestNoCommitGetsTheFigureOfSeveral(t *testing.T) {
	for outcome, wants := range map[record.Outcome][]string{
		record.Found:        {"Together with the 6 commits that it brings in"},
		record.AmongSkipped: {"over 7 commits together"},
		record.Unconfirmed:  {"7 commits that could only be measured together"},
		record.Gradual:      {"The change is gradual", "None of the 3 ranges"},
		record.Divided: {
			"from the 7 commits of bbbbbbbbbb..cccccccccc; 1.08",
			"from the 4 commits of cccccccccc..ffffffffff.",
			"To go on, bisect cccccccccc..ffffffffff",
		},
	} {
		f := bisectedTo(outcome)
		b := f.Bisection
		b.Compared = 7
		b.Ranges = []record.Range{
			{From: b.Good, To: b.Steps[0].Commit, Commits: 9, Ratio: *within(1, 0.01)},
			{From: b.Steps[0].Commit, To: b.Suspects[0], Commits: 7, Ratio: *within(1.11, 0.01)},
			{From: b.Suspects[0], To: b.Bad, Commits: 4, Ratio: *within(1.08, 0.01)},
		}
		text := strings.Join(strings.Fields(f.as(t, "text")), " ")
		for _, want := range wants {
			if !strings.Contains(text, want) || strings.Contains(text, "which alone") ||
				strings.Contains(text, "Against its parent") {
				t.Errorf("%s lacks %q, or speaks of one commit: %s", outcome, want, text)
			}
		}
	}
}

func summarized(t *testing.T, format string) string {
	shard := surveyed()
	shard.Set = &record.Set{
		Name: "survey", Experiments: []string{"survey"}, All: []string{"survey"},
		Shard: 1, Shards: 2,
	}
	s := analysis.Join([]analysis.Member{
		{Dir: "runs/survey", Run: shard.Run}, {Dir: "runs/norm", Run: servers().Run},
		{Dir: "runs/lone", Run: lone().Run},
	}, false)
	return render(t, func(w io.Writer) error { return Summary(w, format, s, Options{}) })
}

func TestSummaryInEveryFormat(t *testing.T) {
	golden(t, "summary.text", summarized(t, "text"))
	golden(t, "summary.email", summarized(t, "email"))
	for _, format := range RunFormats() {
		if got := summarized(t, format); !strings.Contains(got, "sort") || !strings.Contains(got, "core") {
			t.Errorf("%s lacks a run:\n%s", format, got)
		}
	}
	var all joined
	if err := json.Unmarshal([]byte(summarized(t, "json")), &all); err != nil || len(all.Runs) != 3 {
		t.Errorf("%d runs, and %v", len(all.Runs), err)
	}
	rows, err := csv.NewReader(strings.NewReader(summarized(t, "csv"))).ReadAll()
	if err != nil || rows[1][slices.Index(rows[0], "experiment")] != "survey" {
		t.Errorf("got %v, %v", rows, err)
	}
}
