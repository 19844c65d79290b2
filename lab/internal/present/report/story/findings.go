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

// mostInBrief is how many sentences of one kind a short report has.
const mostInBrief = 3

// most is the limit of a full report, or else that of a short one.
func (s Style) most(full, short int) int {
	if s.Full {
		return full
	}
	return short
}

// opening is the first section of a report that ends with so many warnings.
func (s Style) opening(alerts []doc.Alert, sentences []doc.Lead, warnings int) doc.Section {
	section := doc.Section{ID: "findings"}
	add := func(b doc.Block) { section.Blocks = append(section.Blocks, b) }
	for _, alert := range alerts {
		add(alert)
	}
	if len(sentences) == 0 {
		add(doc.Paragraph("Too little was measured to estimate any time."))
		return section
	}
	add(sentences[0])
	var rest doc.List
	for _, sentence := range sentences[1:] {
		rest = append(rest, sentence.String())
	}
	if len(rest) > 0 {
		add(rest)
	}
	if s.Full && warnings > 0 { // a short report has them in sight
		which := strings.TrimPrefix(counted(warnings, "warning"), "1 ")
		see := "See the " + which + " below before quoting these figures."
		add(doc.Reference{Text: see, Section: "warnings"})
	}
	return section
}

func (r *run) sentences() []doc.Lead {
	sentences := slices.Concat(r.comparisons(), r.sweepFindings())
	if !r.acrossBuilds() && !r.UsedPgbench() && len(r.sweepMarks()) > 0 {
		sentences = slices.Concat(r.sweepFindings(), r.comparisons())
	}
	if len(sentences) == 0 {
		sentences = r.lone()
	}
	sentences = slices.Concat(sentences, r.waitFindings(), agreementFindings(r))
	if r.found.CountIsNews {
		return slices.Concat(r.countFindings(), sentences, r.restoring())
	}
	return slices.Concat(sentences, r.countFindings(), r.restoring())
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
	told := first(r.found.Changes, r.most(len(r.found.Changes), mostInBrief))
	for _, res := range told {
		sentences = append(sentences, r.afterPlans(res, r.difference(res)))
	}
	if more := r.found.MoreChanges + len(r.found.Changes) - len(told); more > 0 && r.acrossBuilds() {
		sentences = append(sentences, claim("The table has "+counted(more, "more change")))
	}
	switch same := r.found.Same; {
	case len(same) == 1:
		interval := r.ratio.Interval(*same[0].Ratio)
		sentence := fmt.Sprintf("%s takes the same time %s, to within 1%% (95%% interval %s)",
			r.named(same[0]), r.against("as", same[0]), interval) + butDiffers(same[0])
		sentences = append(sentences, r.afterPlans(same[0], finding(sentence, ".", r.inCPUTime(same[0]))))
	case len(same) > 1:
		sentences = append(sentences,
			claim(several(names(same), mostNamed)+" take the same time as the baseline, to within 1%"))
	}
	switch unclear := r.found.Unclear; {
	case len(unclear) == 1:
		interval := r.ratio.Interval(*unclear[0].Ratio)
		sentence := finding("It is unclear how "+unclear[0].Name+" compares with "+unclear[0].Baseline+
			unlessBlank(" in time, and it %s", otherJob(unclear[0])), ":",
			join(". ", "the 95% interval is "+interval, r.unlessSent("A longer --time narrows it"),
				r.inCPUTime(unclear[0])))
		sentences = append(sentences, r.afterPlans(unclear[0], sentence))
	case len(unclear) > 1:
		sentences = append(sentences,
			finding("It is unclear how "+several(names(unclear), mostNamed)+
				" compare with the baseline in time",
				".", r.unlessSent(longerTime)))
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
	if c.Axis() == record.Points {
		return conjunction + " at " + r.firstSwept(r.Result(res.Baseline))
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
	delta := gap.Total.Delta.Value
	costs := fmt.Sprintf("%s costs %s per %s %s %s (%s)",
		r.named(res), r.times.Say(math.Abs(delta)), r.Unit, moreOrLess(delta), r.against("than", res),
		join("; ", r.ratio.Value(*res.Ratio), r.throughputs(res)))
	costs += butDiffers(res)
	inDetail := res == r.found.Focus || r.acrossBuilds()
	categories := mostCategories / 2
	if inDetail {
		categories = mostCategories
	}
	parts := accounts(*gap, r.times.Say, categories)
	details := []string{cmp.Or(parts, "the profiles single out no category")}
	where := r.gapHotspot(res)
	leadsWithSQL := r.leadsWithSQL(res)
	switch {
	case leadsWithSQL && inDetail:
		details = []string{where, unlessBlank("By category: %s", parts)}
	case leadsWithSQL && namesALine(gap.Hotspot):
		details = []string{where}
	case r.acrossBuilds() && len(gap.Causes) > 0 && !r.Full: // the call says more of a change in the C
	case res == r.found.Focus && !hasCostlyLine(r.slower(res)):
		details = append(details, where)
	}
	if inDetail || r.Full && slices.ContainsFunc(gap.Causes, hasMeaning) {
		details = append(details, causes(*gap, leadsWithSQL))
	}
	if inDetail {
		details = append(details, r.byLine(res))
	}
	if hasLines := r.byLine(res) != ""; r.acrossBuilds() && (r.Full || !hasLines) || parts == "" {
		details = append(details, unlessBlank("By function: %s", movers(*gap, r.times.Say, mostFunctions)))
	}
	if parts == "" && details[0] != where {
		return finding(costs, ";", join(". ", details...))
	}
	return finding(costs, ":", join(". ", details...))
}

// leadsWithSQL reports whether a place in the SQL says most about a result's gap. Between builds
// the SQL is the same, and in an extension the lines of C are nearer to what the user can change.
func (r *run) leadsWithSQL(res *record.Result) bool {
	return explainsMore(*res.Gap) && !r.acrossBuilds() && !hasCostlyLine(r.slower(res))
}

// slower is the side of a result's contrast whose time holds the gap. Between builds it is the
// result itself, as the question there is what a change did.
func (r *run) slower(res *record.Result) *record.Result {
	if res != nil && res.Verdict == record.Faster && !r.acrossBuilds() {
		return r.Result(res.Baseline)
	}
	return res
}

// explained is the result whose time the finding is about. It is nil only without results.
func (r *run) explained() *record.Result { return r.slower(r.found.Focus) }

// side names a result by what tells it from the other side of its contrast.
func (r *run) side(res *record.Result) string {
	if r.ComparesPoints() {
		return r.firstSwept(res)
	}
	return r.KeyOf(res).Series().String()
}

func (r *run) gapHotspot(res *record.Result) string {
	return gapHotspot(*res.Gap, r.side(r.Result(res.Baseline)), r.side(res))
}

func namesALine(h *record.Hotspot) bool {
	return slices.ContainsFunc(h.Path, func(place record.Place) bool { return place.Kind == record.InLine })
}

func hasMeaning(c record.Cause) bool { return c.Meaning != "" }

// unexplained is difference without profiles.
func (r *run) unexplained(res *record.Result) doc.Lead {
	base := analysis.BaselineOf(r.Run, res)
	value, interval := r.ratio(*res.Ratio)
	verdict := fmt.Sprintf("%s is %s %s (%s, 95%% interval %s)",
		r.named(res), res.Verdict, r.against("than", res), value, interval) + butDiffers(res)
	switch {
	case !pointsLike(res.Ns()-base.Ns(), res.Verdict):
		return claim(verdict)
	case res.Load != nil:
		return finding(verdict, ":", r.throughputs(res))
	case res.Rate != "" && res.Rate == base.Rate:
		return finding(verdict, ":", perSecond(res)+" "+res.Rate+" against "+perSecond(base))
	}
	return finding(verdict, ":",
		r.times.Say(res.Ns())+" per "+r.Unit+" against "+r.times.Say(base.Ns()))
}

func perSecond(res *record.Result) string { return number.Amount(1e9 / res.Ns()) }

// lone describes results that have nothing to be compared with.
func (r *run) lone() []doc.Lead {
	var sentences []doc.Lead
	for _, res := range first(r.found.Ladder, r.most(mostNamed, mostInBrief)) {
		if res.NsPerUnit == nil {
			continue
		}
		takes := fmt.Sprintf("%s takes %s per %s (%s)",
			res.Name, r.times.Say(res.Ns()), r.Unit, number.Margin(*res.NsPerUnit))
		if res.Rate != "" {
			takes += ", which is " + perSecond(res) + " " + res.Rate
		}
		if res.Load != nil {
			takes += " with " + counted(res.Clients, "client") + ", which is " + tps(res)
		}
		if hasWorkers(res) {
			takes = join(", ", takes, usedCPU(res.Plan.Workers, res.CPUNsPerUnit, r.times))
		}
		where := whereTimeGoes(res.Hotspot, res.Costs, r.measure(res))
		if hasCostlyLine(res) {
			where = costliestLines(res.Lines, r.measure(res)) +
				". By category: " + largestCosts(res.Costs, r.measure(res))
		}
		sentences = append(sentences, finding(takes, ":", where))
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
