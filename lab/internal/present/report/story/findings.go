package story

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"splab/lab/internal/analysis"
	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// How many of each thing a sentence lists.
const (
	mostNamed      = 6 // results
	mostCategories = 4
	mostFunctions  = 3
)

// findings puts the analysis's findings into a few sentences, the most important first.
func (r *run) findings(sentences []doc.Lead) []doc.Block {
	return opening(r.alerts(), sentences, len(r.Diagnostics))
}

// opening is the first section of a report that ends with so many warnings.
func opening(alerts []doc.Alert, sentences []doc.Lead, warnings int) []doc.Block {
	var blocks []doc.Block
	for _, alert := range alerts {
		blocks = append(blocks, alert)
	}
	if len(sentences) == 0 {
		return append(blocks, doc.Paragraph("Too little was measured to estimate any time."))
	}
	blocks = append(blocks, sentences[0])
	var rest doc.List
	for _, s := range sentences[1:] {
		rest = append(rest, s.String())
	}
	if len(rest) > 0 {
		blocks = append(blocks, rest)
	}
	switch {
	case warnings == 1:
		blocks = append(blocks, doc.Note("See the warning below before quoting these figures."))
	case warnings > 1:
		blocks = append(blocks,
			doc.Note("See the "+counted(warnings, "warning")+" below before quoting these figures."))
	}
	return blocks
}

func (r *run) alerts() []doc.Alert {
	var alerts []doc.Alert
	if !r.Complete {
		cause := strings.TrimSuffix(strings.TrimSpace(cmp.Or(r.Error, "it was stopped early")), ".")
		alerts = append(alerts, doc.Alert("This run is incomplete: "+cause))
	}
	for _, d := range r.found.Alerts {
		alerts = append(alerts, doc.Alert(d.String()))
	}
	return alerts
}

func (r *run) sentences() []doc.Lead {
	sentences := slices.Concat(r.comparisons(), r.sweepFindings())
	if !r.acrossBuilds() && !r.UsedPgbench() && len(r.sweepMarks()) > 0 {
		sentences = slices.Concat(r.sweepFindings(), r.comparisons())
	}
	if len(sentences) == 0 {
		sentences = r.lone()
	}
	sentences = append(sentences, r.waitFindings()...)
	if r.found.CountIsNews {
		return slices.Concat(r.countFindings(), sentences, r.conditions())
	}
	return slices.Concat(sentences, r.countFindings(), r.conditions())
}

// finding joins a claim to its detail with a mark, such as a colon. The detail may be empty.
func finding(claim, mark, detail string) doc.Lead {
	if detail == "" {
		return doc.Lead{Claim: claim + "."}
	}
	return doc.Lead{Claim: claim + mark, Detail: detail + "."}
}

func claim(text string) doc.Lead { return finding(text, "", "") }

// comparisons says how results differ from their baselines.
func (r *run) comparisons() []doc.Lead {
	var sentences []doc.Lead
	for _, res := range r.found.Changes {
		sentences = append(sentences, r.afterPlans(res, r.difference(res)))
	}
	if r.found.MoreChanges > 0 && r.acrossBuilds() {
		sentences = append(sentences, claim("The table has "+counted(r.found.MoreChanges, "more change")))
	}
	switch same := r.found.Same; {
	case len(same) == 1:
		_, interval := number.Change(*same[0].Ratio)
		sentence := fmt.Sprintf("%s takes the same time %s, to within 1%% (95%% interval %s)",
			r.named(same[0]), r.against("as", same[0]), interval)
		sentences = append(sentences, r.afterPlans(same[0], finding(sentence, ".", r.inCPUTime(same[0]))))
	case len(same) > 1:
		sentences = append(sentences,
			claim(several(names(same), mostNamed)+" take the same time as the baseline, to within 1%"))
	}
	switch unclear := r.found.Unclear; {
	case len(unclear) == 1:
		_, interval := number.Ratio(*unclear[0].Ratio)
		sentence := finding("It is unclear how "+unclear[0].Name+" compares with "+unclear[0].Baseline, ":",
			join(". ", "the 95% interval is "+interval, "A longer --time narrows it",
				r.inCPUTime(unclear[0])))
		sentences = append(sentences, r.afterPlans(unclear[0], sentence))
	case len(unclear) > 1:
		sentences = append(sentences,
			finding("It is unclear how "+several(names(unclear), mostNamed)+
				" compare with the baseline in time",
				".", "A longer --time narrows the intervals"))
	}
	return sentences
}

// named and against name the two sides of a contrast: "spi", "than sql".
func (r *run) named(res *record.Result) string {
	key := r.KeyOf(res)
	if key.Point == "" {
		return key.Variant
	}
	return key.Variant + " at " + string(key.Point)
}

func (r *run) against(conjunction string, res *record.Result) string {
	c := record.Contrast{Base: r.KeyOf(r.Result(res.Baseline)), New: r.KeyOf(res)}
	if c.Axis() == record.Builds {
		return fmt.Sprintf("on %s %s on %s", c.New.Build, conjunction, c.Base.Build)
	}
	return conjunction + " " + c.Base.Variant
}

// pointsLike reports whether a gap in time is on the side that the verdict is. In a run
// whose times were saved without following from their ratios, it may not be.
func pointsLike(gap float64, verdict record.Verdict) bool {
	return (gap > 0) == (verdict == record.Slower)
}

// difference describes a result that is slower or faster than its baseline.
func (r *run) difference(res *record.Result) doc.Lead {
	gap := res.Gap
	if gap == nil || gap.Unit.Quantity != record.TimePerUnit ||
		!pointsLike(gap.Total.Delta.Value, res.Verdict) {
		sentence := r.unexplained(res)
		sentence.Detail = join(" ", sentence.Detail, unlessBlank("%s.", r.inCPUTime(res)))
		return sentence
	}
	value, _ := number.Ratio(*res.Ratio)
	delta := gap.Total.Delta.Value
	costs := fmt.Sprintf("%s costs %s per %s %s %s (%s)",
		r.named(res), number.Duration(math.Abs(delta)), r.Unit, moreOrLess(delta), r.against("than", res),
		join("; ", value, r.throughputs(res)))
	categories := mostCategories / 2
	if res == r.found.Focus || r.acrossBuilds() {
		categories = mostCategories
	}
	parts := accounts(*gap, number.Duration, categories)
	details := []string{cmp.Or(parts, "the profiles single out no category")}
	// Between builds the SQL is the same, and the news is in the C.
	where := gapHotspot(*gap, res.Baseline, res.Name)
	leadsWithSQL := explainsMore(*gap) && !r.acrossBuilds()
	if leadsWithSQL {
		details = []string{where, unlessBlank("By category: %s", parts)}
	} else if res == r.found.Focus {
		details = append(details, where)
	}
	if res == r.found.Focus || r.acrossBuilds() || slices.ContainsFunc(gap.Causes, hasMeaning) {
		details = append(details, causes(*gap, leadsWithSQL))
	}
	if res == r.found.Focus || r.acrossBuilds() {
		details = append(details, r.byLine(res))
	}
	if r.acrossBuilds() || parts == "" {
		functions := movers(*gap, number.Duration, mostFunctions)
		details = append(details, unlessBlank("By function: %s", functions))
	}
	if parts == "" && !leadsWithSQL {
		return finding(costs, ";", join(". ", details...))
	}
	return finding(costs, ":", join(". ", details...))
}

func hasMeaning(c record.Cause) bool { return c.Meaning != "" }

// unexplained is difference without profiles.
func (r *run) unexplained(res *record.Result) doc.Lead {
	base := analysis.BaselineOf(r.Run, res)
	value, interval := number.Ratio(*res.Ratio)
	verdict := fmt.Sprintf("%s is %s %s (%s, 95%% interval %s)",
		r.named(res), res.Verdict, r.against("than", res), value, interval)
	switch {
	case !pointsLike(res.Ns()-base.Ns(), res.Verdict):
		return claim(verdict)
	case res.Load != nil:
		return finding(verdict, ":", r.throughputs(res))
	case res.Rate != "" && res.Rate == base.Rate:
		return finding(verdict, ":", perSecond(res)+" "+res.Rate+" against "+perSecond(base))
	}
	return finding(verdict, ":",
		number.Duration(res.Ns())+" per "+r.Unit+" against "+number.Duration(base.Ns()))
}

func perSecond(res *record.Result) string { return number.Amount(1e9 / res.Ns()) }

// lone describes results that have nothing to be compared with.
func (r *run) lone() []doc.Lead {
	var sentences []doc.Lead
	for _, res := range first(r.found.Ladder, mostNamed) {
		if res.NsPerUnit == nil {
			continue
		}
		takes := fmt.Sprintf("%s takes %s per %s (%s)",
			res.Name, number.Duration(res.Ns()), r.Unit, number.Margin(*res.NsPerUnit))
		if res.Rate != "" {
			takes += ", which is " + perSecond(res) + " " + res.Rate
		}
		if res.Load != nil {
			takes += " with " + counted(res.Clients, "client") + ", which is " + tps(res)
		}
		if hasWorkers(res) {
			takes = join(", ", takes, usedCPU(res.Plan.Workers, res.CPUNsPerUnit))
		}
		where := whereTimeGoes(res.Hotspot, res.Costs, r.Unit)
		sentences = append(sentences, finding(takes, ":", join(". ", where, r.byLine(res))))
	}
	return sentences
}

func names(results []*record.Result) []string {
	list := make([]string, len(results))
	for i, res := range results {
		list[i] = res.Name
	}
	return list
}
