package story

import (
	"fmt"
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
	isAboutScaling := len(r.Growth) > 0 || r.ComparesPoints() && r.sweepsClients()
	if !r.acrossBuilds() && (isAboutScaling || !r.UsedPgbench() && len(r.sweepMarks()) > 0) {
		sentences = slices.Concat(r.sweepFindings(), r.comparisons())
	}
	if len(sentences) == 0 {
		sentences = r.lone()
	}
	sentences = slices.Concat(sentences, r.waitFindings(), r.agreementNotes())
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

// comparisons has the finding, which is about the most interesting result. A full report then has one for
// each other change that is worth telling.
func (r *run) comparisons() []doc.Lead {
	if len(r.found.Changes) == 0 {
		return r.withoutChanges()
	}
	sentences := []doc.Lead{r.difference(r.found.Changes[0], r.extremes())}
	if r.Full {
		for _, res := range r.found.Changes[1:] {
			sentences = append(sentences, r.difference(res, ""))
		}
	}
	return sentences
}

// extremes reads "the best win is core (0.33x)". It leaves out the result that the finding is about.
func (r *run) extremes() string {
	var clauses []string
	for _, end := range []struct {
		what   string
		result *record.Result
	}{{"worst loss", r.found.WorstLoss}, {"best win", r.found.BestWin}} {
		if res := end.result; res != nil && res != r.found.Changes[0] {
			clauses = append(clauses,
				fmt.Sprintf("the %s is %s (%s)", end.what, res.Name, number.Ratio(*res.Ratio)))
		}
	}
	return join(", and ", clauses...)
}

// withoutChanges says how large a change the intervals have ruled out.
func (r *run) withoutChanges() (sentences []doc.Lead) {
	var wide []*record.Result
	narrow := slices.Clone(r.found.Same)
	for _, res := range r.found.Unclear {
		if _, isSmall := analysis.LargestChange(res); isSmall {
			narrow = append(narrow, res)
		} else {
			wide = append(wide, res)
		}
	}
	bound, _ := analysis.LargestChange(narrow...)
	beyond := "no change beyond " + number.Percent(bound, 0)
	switch {
	case len(narrow) == 1:
		res := narrow[0]
		measured := fmt.Sprintf("%s shows %s compared with %s (%s)", res.Name, beyond, res.Baseline,
			join("; ", "95% interval "+number.RatioInterval(*res.Ratio), r.onlyLikeness(res)))
		sentences = append(sentences, finding(measured+butDiffers(res), ".", r.despiteTime(res)))
	case len(narrow) > 1:
		sentences = append(sentences,
			claim(several(names(narrow), mostNamed)+" show "+beyond+" compared with the baseline"))
	}
	switch {
	case len(wide) == 1:
		res := wide[0]
		interval := number.RatioInterval(*res.Ratio)
		sentences = append(sentences, finding("It is unclear how "+res.Name+" compares with "+res.Baseline+
			unlessBlank(" in time, and it %s", otherJob(res)), ":",
			join(". ", join("; ", "the 95% interval is "+interval, r.onlyLikeness(res)),
				r.despiteTime(res), r.unlessSent("A longer --time narrows it"))))
	case len(wide) > 1:
		sentences = append(sentences, finding("It is unclear how "+several(names(wide), mostNamed)+
			" compare with the baseline in time", ".", r.unlessSent(longerTime)))
	}
	return sentences
}

// despiteTime says what differs between a result and its baseline whose times do not, or is empty.
func (r *run) despiteTime(res *record.Result) string {
	return r.otherPlans(res, analysis.CauseOf(r.Run, res).Plans)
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

// difference is the finding about a result that is slower or faster than its baseline: what was measured,
// why, and what to try. The first sentence ends with more, if that is given.
func (r *run) difference(res *record.Result, more string) doc.Lead {
	cause := analysis.CauseOf(r.Run, res)
	measured := join("; ", r.measured(res), more)
	return finding(measured, ".", join(". ", r.whyGap(res, cause), r.whatToTry(res, cause)))
}

func (r *run) measured(res *record.Result) string {
	base := analysis.BaselineOf(r.Run, res)
	value, interval := number.Times(*res.Ratio)
	times := r.times.Say(res.Ns()) + " per " + r.Unit + " against " + r.times.Say(base.Ns())
	switch {
	case (res.Ns() > base.Ns()) != (res.Verdict == record.Slower):
		times = "" // They were saved without following from their ratio.
	case res.Load != nil:
		times = r.throughputs(res)
	case res.Rate != "" && res.Rate == base.Rate:
		times = perSecond(res) + " " + res.Rate + " against " + perSecond(base)
	}
	return fmt.Sprintf("%s is %s %s (%s)%s", r.named(res), res.Verdict, r.against("than", res),
		join("; ", value+", 95% interval "+interval, r.onlyLikeness(res)),
		butDiffers(res)+unlessBlank(": %s", times))
}

// explained is the result whose time the finding is about. It is nil only without results.
func (r *run) explained() *record.Result { return r.found.Cause.In }

// side names a result by what tells it from the other side of its contrast.
func (r *run) side(res *record.Result) string {
	if r.ComparesPoints() {
		return r.firstSwept(res)
	}
	return r.KeyOf(res).Series().String()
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
		cause := analysis.CauseOf(r.Run, res)
		sentences = append(sentences,
			finding(takes, ".", join(". ", r.whyTime(cause), r.whatToTry(res, cause))))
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
