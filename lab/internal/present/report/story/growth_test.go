package story

import (
	"testing"

	"splab/lab/internal/record"
)

func TestGrowthClaimsOnlyWhatIsSupported(t *testing.T) {
	between := func(low, high float64) record.Estimate {
		return record.Estimate{Value: (low + high) / 2, Low: low, High: high}
	}
	for want, g := range map[string]record.Growth{
		"q's time grows as rows^1.98 (1.93 to 2.03), fastest in tally line 4.": {
			Exponent: between(1.93, 2.03), Part: "tally line 4",
		},
		"q@new's time at jit=on grows as rows^1.00 (0.90 to 1.10, from only two sizes).": {
			Exponent: between(0.9, 1.1), Points: 2, Server: "new", At: "jit=on",
		},
		"q's time hardly changes with rows (its exponent is -0.02 to 0.05).": {
			Exponent: between(-0.02, 0.05),
		},
		"q's time follows no one power of rows (its exponent is 0.30 to 2.10): " +
			"between the two largest sizes it grows as rows^2.00 (1.90 to 2.10).": {
			Exponent: between(0.3, 2.1), LastExponent: new(between(1.9, 2.1)),
		},
		"It is unclear how q's time grows with rows: the exponent may be anywhere from 0.80 to 2.10.": {
			Exponent: between(0.8, 2.1), Part: "Sort",
		},
	} {
		g.Variant, g.Param = "q", "rows"
		if got := growthSentence(g).String(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
