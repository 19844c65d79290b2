package analysis

import (
	"slices"
	"strings"
	"testing"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/record"
)

func TestADifferenceBetweenVariantsKeepsTheVerdictAndFailsTheGate(t *testing.T) {
	b := newBench(1, "local")
	b.add("old", "local", steady(2))
	b.add("right", "local", steady(1))
	b.disagree(b.add("wrong", "local", steady(1)), otherData,
		record.Difference{Kind: record.OtherRowCount, Table: "log", Base: 1000, BaseExample: "Unseen"})
	run := b.run()
	const (
		text = "The data differs between wrong and old: acct.balance differs in 1,000 rows; " +
			"log has 0 rows against 1,000"
		withRows = "The data differs between wrong and old: acct.balance differs in 1,000 rows: " +
			"110 against 101; log has 0 rows against 1,000: only old has (Unseen)"
	)
	alerts := Find(run).Alerts
	if len(alerts) != 1 || alerts[0].Code != record.DataDiffers ||
		alerts[0].WithoutRows().WithRows().Text != text ||
		alerts[0].WithRows().Text != withRows {
		t.Errorf("the report opens with %+v", alerts)
	}
	ruling := Gate(run, 0.05)
	if run.Result("wrong").Verdict != record.Faster || len(ruling.Unjudged) != 1 ||
		!strings.HasPrefix(ruling.Unjudged[0], "wrong does not leave") {
		t.Errorf("the verdict is %s, and the ruling %+v", run.Result("wrong").Verdict, ruling)
	}
}

func TestADifferenceBetweenBuildsVoidsOnlyItsOwnVerdict(t *testing.T) {
	b := newBench(1, "old", "right", "wrong")
	b.add("v", "old", steady(2))
	b.add("v", "right", steady(1))
	b.disagree(b.add("v", "wrong", steady(1)), otherAnswer)
	run := b.run()
	got := []record.Verdict{run.Result("v@right").Verdict, run.Result("v@wrong").Verdict}
	if !slices.Equal(got, []record.Verdict{record.Faster, record.Unclear}) {
		t.Errorf("the verdicts are %v", got)
	}
	if err := RequireAnswers(run, Rules{Answers: experiment.MustBeEqual}); err != nil {
		t.Error(err)
	}
}

func TestAnswersThatMustBeEqual(t *testing.T) {
	earlier := otherAnswer
	earlier.Earlier = "b.sql:1"
	for _, c := range []struct {
		policy     experiment.Answers
		difference record.Difference
		refused    bool
	}{
		{experiment.MustBeEqual, otherAnswer, true},
		{experiment.ShouldBeEqual, otherAnswer, false},
		{experiment.MustBeEqual, otherData, false},
		{experiment.MustBeEqual, earlier, false},
	} {
		b := newBench(1, "local")
		b.add("a", "local", steady(1))
		b.disagree(b.add("b", "local", steady(1)), c.difference)
		err := RequireAnswers(b.run(), Rules{Answers: c.policy})
		const want = "b against a: column count differs in 1 row: 2 against 1"
		if (err != nil) != c.refused || c.refused && !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestRowsWrittenCountOnlyWhereTheDataWasNotCompared(t *testing.T) {
	for sameData, want := range map[bool][]string{true: nil, false: {"writes_differ:a,b"}} {
		b := newBench(1, "local")
		b.add("a", "local", steady(1))
		b.seen.Checks[b.add("b", "local", steady(1))] = record.Check{
			Answer: "1", Work: &record.Work{Rows: 50}, Agreement: &record.Agreement{SameData: sameData},
		}
		if got := codes(b.run()); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
