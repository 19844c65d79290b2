package story

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/record"
)

// findings is the report in a few sentences, the most important first.
func (r *run) findings() []doc.Block {
	var blocks []doc.Block
	if !r.Complete {
		cause := strings.TrimSuffix(strings.TrimSpace(cmp.Or(r.Error, "it was stopped early")), ".")
		blocks = append(blocks, doc.Alert("This run is incomplete: "+cause))
	}
	for _, skip := range r.Skipped {
		if skip.StandIn != "" {
			blocks = append(blocks, doc.Alert(fmt.Sprintf("The baseline, %s, was skipped, so %s stands in for it.",
				skip.Name(len(r.Servers)), skip.StandIn)))
		}
	}
	sweep, comparisons := r.sweepFindings(), r.comparisons()
	sentences := slices.Concat(sweep, comparisons)
	if r.across || len(r.sweepMarks()) == 0 {
		sentences = slices.Concat(comparisons, sweep)
	}
	if len(sentences) == 0 {
		sentences = r.lone()
	}
	if r.countIsTheNews() {
		sentences = append(r.countFindings(), sentences...)
	} else {
		sentences = append(sentences, r.countFindings()...)
	}
	if len(sentences) == 0 {
		return append(blocks, doc.Paragraph("Too little was measured to estimate any time."))
	}
	blocks = append(blocks, doc.Lead(sentences[0]))
	if len(sentences) > 1 {
		blocks = append(blocks, doc.List(sentences[1:]))
	}
	if n := len(r.Warnings); n > 0 {
		blocks = append(blocks, doc.Note("See the "+strings.TrimPrefix(counted(n, "warning"), "1 ")+" below before quoting these figures."))
	}
	return blocks
}

// comparisons says how results differ from their baselines.
func (r *run) comparisons() []string {
	var changed, same, unclear []*record.Result
	for _, res := range r.results {
		switch {
		case r.baseline(res) == nil:
		case differs(res):
			changed = append(changed, res)
		case res.Verdict == record.Same:
			same = append(same, res)
		default:
			unclear = append(unclear, res)
		}
	}
	slices.SortStableFunc(changed, func(a, b *record.Result) int { return r.byInterest(b, a) })

	var sentences []string
	told := r.worthTelling(changed)
	for _, res := range told {
		sentences = append(sentences, r.difference(res))
	}
	if rest := len(changed) - len(told); rest > 0 && r.across {
		sentences = append(sentences, "The table has "+counted(rest, "more change")+".")
	}
	switch {
	case len(same) == 1:
		_, interval := change(*same[0].Ratio)
		sentences = append(sentences, fmt.Sprintf("%s takes the same time %s, to within 1%% (95%% interval %s).", r.subject(same[0]), r.against("as", same[0]), interval))
	case len(same) > 1:
		sentences = append(sentences, several(names(same), 6)+" take the same time as the baseline, to within 1%.")
	}
	switch {
	case len(unclear) == 1:
		_, interval := ratio(*unclear[0].Ratio)
		sentences = append(sentences, fmt.Sprintf("It is unclear how %s compares with %s: the 95%% interval is %s. A longer --time narrows it.", unclear[0].Name, unclear[0].Baseline, interval))
	case len(unclear) > 1:
		sentences = append(sentences, "It is unclear how "+several(names(unclear), 6)+" compare with the baseline in time. A longer --time narrows the intervals.")
	}
	return sentences
}

// worthTelling picks from results in order of interest. Across servers each
// change is news. Between variants the ladder has them all, so the first, and
// the two ends of the ladder, are enough.
func (r *run) worthTelling(changed []*record.Result) []*record.Result {
	if r.across {
		return first(changed, 12)
	}
	if len(changed) <= 3 && len(r.Swept) == 0 || len(changed) == 0 {
		return changed
	}
	byRatio := func(a, b *record.Result) int { return cmp.Compare(a.Ratio.Value, b.Ratio.Value) }
	told := []*record.Result{changed[0]}
	if res := slices.MaxFunc(changed, byRatio); res != told[0] && res.Verdict == record.Slower {
		told = append(told, res)
	}
	if res := slices.MinFunc(changed, byRatio); res != told[0] && res.Verdict == record.Faster {
		told = append(told, res)
	}
	return told
}

// subject and against name the two sides of a comparison: "spi", "than sql".
func (r *run) subject(res *record.Result) string {
	name := cmp.Or(res.Variant, res.Name)
	if len(r.Swept) > 0 {
		name += " at " + r.point(res)
	}
	return name
}

func (r *run) against(conjunction string, res *record.Result) string {
	base := r.baseline(res)
	if r.across {
		return fmt.Sprintf("on %s %s on %s", res.Server, conjunction, base.Server)
	}
	return conjunction + " " + cmp.Or(base.Variant, base.Name)
}

// difference describes a result that is slower or faster than its baseline.
func (r *run) difference(res *record.Result) string {
	base := r.baseline(res)
	value, interval := ratio(*res.Ratio)
	gap := res.Gap
	// The verdict comes from paired samples. Should the profiles' totals point
	// the other way, they do not explain it.
	if gap == nil || !isTimed(*gap) || (gap.Total.Delta.Value > 0) != (res.Verdict == record.Slower) {
		s := fmt.Sprintf("%s is %s %s (%s, 95%% interval %s)", r.subject(res), res.Verdict, r.against("than", res), value, interval)
		if (nanos(res) > nanos(base)) != (res.Verdict == record.Slower) {
			return s + "."
		}
		if res.Rate != "" && res.Rate == base.Rate {
			return fmt.Sprintf("%s: %s %s against %s.", s, amount(1e9/nanos(res)), res.Rate, amount(1e9/nanos(base)))
		}
		return fmt.Sprintf("%s: %s %s against %s.", s, duration(nanos(res)), each(r.Unit), duration(nanos(base)))
	}
	delta := gap.Total.Delta.Value
	s := fmt.Sprintf("%s costs %s %s %s %s (%s)", r.subject(res), duration(math.Abs(delta)), each(r.Unit), moreOrLess(delta), r.against("than", res), value)
	limit := 2
	if res == r.focus || r.across {
		limit = 4
	}
	parts := accounts(*gap, duration, limit)
	if parts == "" {
		s += "; the profiles single out no category"
	} else {
		s += ": " + parts
	}
	if functions := movers(*gap, duration, 3); functions != "" && (r.across || parts == "") {
		s += ". By function: " + functions
	}
	return s + "."
}

// lone describes results that have nothing to be compared with.
func (r *run) lone() []string {
	var sentences []string
	for _, res := range first(r.results, 6) {
		e := res.NsPerUnit
		if e == nil || e.Value <= 0 {
			continue
		}
		s := fmt.Sprintf("%s takes %s %s (%s)", res.Name, duration(e.Value), each(r.Unit), margin(*e))
		if res.Rate != "" {
			s += ", which is " + amount(1e9/e.Value) + " " + res.Rate
		}
		if len(res.Costs) > 0 {
			s += ": " + largestCosts(res.Costs)
		}
		sentences = append(sentences, s+".")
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
