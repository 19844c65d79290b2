package story

import (
	"cmp"
	"fmt"
	"slices"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// This file says how a time grows with a swept size.

const (
	// flatExponent is the most that is no growth to speak of: a quarter more time for ten times the size.
	flatExponent = 0.1
	// widestExponent is the widest interval that still tells one kind of growth from the next.
	widestExponent = 0.5
)

// growthFindings have the steepest growth first, and report which series they tell of. They leave out a time
// that falls, as its parameter is then something like a batch, of which the reader wants the best value.
func (r *run) growthFindings() (sentences []doc.Lead, told map[record.Key]bool) {
	told = map[record.Key]bool{}
	steeper := func(a, b record.Growth) int { return cmp.Compare(b.Exponent.Value, a.Exponent.Value) }
	for _, g := range slices.SortedStableFunc(slices.Values(r.Growth), steeper) {
		falls := g.Exponent.Low < -flatExponent && (g.Exponent.High < 0 || g.LastExponent != nil)
		if !falls {
			sentences = append(sentences, growthSentence(g))
			told[g.Key().Series()] = true
		}
	}
	return sentences, told
}

func growthSentence(g record.Growth) doc.Lead {
	subject := g.Key().Series().String() + "'s time" + unlessBlank(" at %s", string(g.At))
	where := unlessBlank(", fastest in %s", g.Part)
	width := func(e record.Estimate) float64 { return e.High - e.Low }
	power := func(e record.Estimate, caveat string) string {
		return fmt.Sprintf("grows as %s^%s (%s)", g.Param, number.Fixed(e.Value, 2),
			join(", ", exponents(e), caveat))
	}
	switch e := g.Exponent; {
	case e.Low >= -flatExponent && e.High <= flatExponent:
		return claim(fmt.Sprintf("%s hardly changes with %s (its exponent is %s)",
			subject, g.Param, exponents(e)))
	case g.LastExponent != nil && width(e) > widestExponent/2 && width(*g.LastExponent) <= widestExponent:
		return finding(fmt.Sprintf("%s follows no one power of %s (its exponent is %s)",
			subject, g.Param, exponents(e)), ":",
			"between the two largest sizes it "+power(*g.LastExponent, "")+where)
	case width(e) > widestExponent || e.Low <= 0:
		return finding(fmt.Sprintf("It is unclear how %s grows with %s", subject, g.Param), ":",
			"the exponent may be anywhere from "+exponents(e))
	case g.Points == 2:
		return claim(subject + " " + power(e, "from only two sizes") + where)
	default:
		return claim(subject + " " + power(e, "") + where)
	}
}

// exponents reads "1.93 to 2.03".
func exponents(e record.Estimate) string {
	return number.Scale{Unit: "exponent", Per: 1, Decimals: 2}.Interval(e, number.Unsigned)
}
