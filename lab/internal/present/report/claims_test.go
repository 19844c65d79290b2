package report

import (
	"io"
	"strings"
	"testing"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/doc/plain"
	"splab/lab/internal/present/report/story"
	"splab/lab/internal/record"
)

// The golden files show what is said of clear results. These are the cases in
// which a sentence could say too much.
func TestFindingsClaimOnlyWhatIsSupported(t *testing.T) {
	pair := func(change func(*record.Result)) fixture {
		f := newFixture("", "local")
		f.add("sql", "", sqlWork)
		change(f.add("spi", "sql", spiWork))
		return f
	}
	noisySweep := sweep()
	for _, res := range noisySweep.Results {
		*res.NsPerUnit = *within(res.NsPerUnit.Value, 0.6)
	}
	onlyMemory := servers()
	for i := 1; i < len(onlyMemory.Results); i += 2 {
		onlyMemory.Results[i].Verdict = record.Unclear
	}
	voided := pair(func(res *record.Result) { res.Verdict = record.Unclear })
	voided.Doubts = record.NewDoubts(
		record.Diagnostic{Results: []string{"spi"}, Text: "spi did nothing", Fix: "fix it", Voids: true})
	for name, c := range map[string]struct {
		run        fixture
		want, deny string
	}{
		"a wide interval": {pair(func(res *record.Result) {
			res.Ratio = &record.Estimate{Value: 3.33, Low: 0.9, High: 5}
			res.Verdict = record.Unclear
		}), "It is unclear how spi compares with sql: the 95% interval is 0.90 to 5.00.", "more than"},
		"a category within noise": {pair(func(res *record.Result) {
			res.Gap.Categories[0].Significant = false
		}), "is 26.0 ns in portals", "allocation"},
		"every category within noise": {pair(func(res *record.Result) {
			for i := range res.Gap.Categories {
				res.Gap.Categories[i].Significant = false
			}
		}), "The profile is flat", " ns in "},
		"medians against the paired verdict": {pair(func(res *record.Result) {
			res.Ratio = within(0.95, 0.01)
			res.Verdict = record.Faster
		}), "spi is faster than sql (0.95x, 95% interval 0.94 to 0.96).", "more than"},
		"a ratio without a time": {pair(func(res *record.Result) {
			res.NsPerUnit = nil
		}), "sql takes 60.0 ns per row", "spi"},
		"a count changed, but no time": {
			onlyMemory, "to 0 on new. - sql@new and core@new show no change beyond 4%", "is slower",
		},
		"a voided verdict": {
			voided, "spi did nothing; fix it. spi takes 200 ns per row", "unclear how",
		},
		"a sweep within noise": {
			noisySweep, "No point is clearly better than another for spi and sql", "times as long",
		},
	} {
		findings := doc.Doc{Sections: story.Run(c.run.Run, story.Style{}).Sections[:1]}
		got := render(t, func(w io.Writer) error {
			return plain.Text(w, findings, plain.Terminal{Width: plain.ReportWidth})
		})
		got = strings.Join(strings.Fields(got), " ")
		if !strings.Contains(got, c.want) || strings.Contains(got, c.deny) {
			t.Errorf("%s: want %q and no %q in\n%s", name, c.want, c.deny, got)
		}
	}
}
