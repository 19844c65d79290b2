package story

import (
	"math"
	"strconv"
	"strings"

	"splab/lab/internal/record"
)

// fixed prints v with that many decimals and a comma between thousands.
func fixed(v float64, decimals int) string {
	digits := strconv.FormatFloat(math.Abs(v), 'f', decimals, 64)
	end := len(digits)
	if decimals > 0 {
		end -= decimals + 1
	}
	for i := end - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	if v < 0 && strings.Trim(digits, "0.") != "" {
		return "-" + digits
	}
	return digits
}

// plus gives a printed number that is not zero or negative its sign.
func plus(s string) string {
	number, _, _ := strings.Cut(s, " ")
	if strings.HasPrefix(s, "-") || !strings.ContainsAny(number, "123456789") {
		return s
	}
	return "+" + s
}

// decimalsFor is how many decimals show v to that many significant digits.
func decimalsFor(v float64, digits int) int {
	if v == 0 || math.IsNaN(v) || math.IsInf(v, 0) {
		return 0
	}
	return max(0, digits-1-int(math.Floor(math.Log10(math.Abs(v)))))
}

// amount prints a count, which may be a tiny fraction once it is per unit.
func amount(v float64) string {
	switch {
	case v == math.Trunc(v):
		return fixed(v, 0)
	case math.Abs(v) < 1e-4:
		return strings.Replace(strconv.FormatFloat(v, 'e', 1, 64), "e-0", "e-", 1)
	case math.Abs(v) < 0.1:
		return fixed(v, decimalsFor(v, 2))
	}
	return fixed(v, decimalsFor(v, 3))
}

// size prints bytes in the units that PostgreSQL uses, which are powers of 1024.
func size(v float64) string {
	units := []string{"B", "kB", "MB", "GB", "TB"}
	for len(units) > 1 && v >= 1024 {
		v, units = v/1024, units[1:]
	}
	return amount(v) + " " + units[0]
}

func percent(share float64, decimals int) string { return fixed(100*share, decimals) + "%" }

// down and up round an interval's ends outwards, so that what is printed is
// never tighter than what was measured. The slack absorbs binary fractions.
func down(v float64, decimals int) float64 {
	p := math.Pow10(decimals)
	return math.Floor(v*p+1e-9) / p
}

func up(v float64, decimals int) float64 { return -down(-v, decimals) }

// margin prints the longer arm of an interval, relative to the value.
func margin(e record.Estimate) string {
	if e.Value <= 0 {
		return ""
	}
	arm := 100 * max(e.High-e.Value, e.Value-e.Low) / e.Value
	decimals := min(1, decimalsFor(arm, 2))
	return "±" + fixed(up(arm, decimals), decimals) + "%"
}

// isSmall reports whether a ratio reads better as a change in percent.
func isSmall(ratio record.Estimate) bool { return ratio.Value > 0.8 && ratio.Value < 1.25 }

// times prints a ratio, such as "3.31x", and its interval.
func times(e record.Estimate) (value, interval string) {
	d := decimalsFor(e.Value, 3)
	if e.Value < 1 {
		d = decimalsFor(e.Value, 2)
	}
	if math.Abs(e.Value-1) < 0.05 && e.High > e.Low && e.High-e.Low < 0.02 {
		d = 3 // the verdict turns on the 1% either side of 1
	}
	return fixed(e.Value, d) + "x", fixed(down(e.Low, d), d) + " to " + fixed(up(e.High, d), d)
}

// change prints a ratio as a change, such as "+2.1%", and its interval.
func change(e record.Estimate) (value, interval string) {
	d := 1
	if e.High-e.Low < 0.002 {
		d = 2
	}
	show := func(v float64) string { return plus(fixed(v, d)) + "%" }
	return show(100 * (e.Value - 1)), show(down(100*(e.Low-1), d)) + " to " + show(up(100*(e.High-1), d))
}

// ratio prints a ratio in whichever way suits its size.
func ratio(e record.Estimate) (value, interval string) {
	if isSmall(e) {
		return change(e)
	}
	return times(e)
}

// scale prints a table's numbers in one unit, with their points aligned.
type scale struct {
	unit     string  // "ns"; empty when times are too far apart to share one
	per      float64 // the size of unit, in the values' own terms
	decimals int
	suffix   string // follows each number
}

// timeScale suits a table whose largest and smallest totals, in ns, are among these.
func timeScale(ns ...float64) scale {
	least, most := math.Inf(1), 0.0
	for _, v := range ns {
		if v > 0 {
			least, most = min(least, v), max(most, v)
		}
	}
	if most == 0 {
		return scale{unit: "ns", per: 1}
	}
	s := timeUnit(least)
	if most/s.per >= 1e6 {
		return scale{}
	}
	if most/s.per >= 1e4 { // 0.66 and 83.39 µs read better than 657 and 83,392 ns
		s = timeUnit(least * 10)
	}
	s.decimals = decimalsFor(least/s.per, 3)
	if most/s.per >= 100 || least < s.per {
		s.decimals = max(min(s.decimals, 1), s.decimals-1)
	}
	return s
}

func timeUnit(ns float64) scale {
	for _, s := range []scale{{unit: "s", per: 1e9}, {unit: "ms", per: 1e6}, {unit: "µs", per: 1e3}} {
		if math.Abs(ns) >= s.per*0.9995 {
			return s
		}
	}
	return scale{unit: "ns", per: 1}
}

// duration prints nanoseconds with a unit of their own.
func duration(ns float64) string {
	s := timeUnit(ns)
	return fixed(ns/s.per, min(2, decimalsFor(ns/s.per, 3))) + " " + s.unit
}

// finer suits the parts of totals that s suits.
func (s scale) finer() scale {
	s.decimals = max(s.decimals, min(s.decimals+1, 2))
	return s
}

func (s scale) format(v float64) string {
	if s.unit == "" {
		return duration(v)
	}
	return fixed(v/s.per, s.decimals) + s.suffix
}

// spoken is format for a sentence, where no heading gives the unit.
func (s scale) spoken(v float64) string {
	if s.unit == "" || s.suffix != "" {
		return s.format(v)
	}
	return s.format(v) + " " + s.unit
}

// interval prints both ends of e, each through sign.
func (s scale) interval(e record.Estimate, sign func(string) string) string {
	if s.unit == "" {
		return sign(duration(e.Low)) + " to " + sign(duration(e.High))
	}
	low, high := down(e.Low/s.per, s.decimals), up(e.High/s.per, s.decimals)
	return sign(fixed(low, s.decimals)) + " to " + sign(fixed(high, s.decimals))
}

func unsigned(s string) string { return s }

// heading names the scale for a column, as in "ns/row".
func (s scale) heading(unit string) string {
	if s.unit == "" {
		return "time/" + unit
	}
	return s.unit + "/" + unit
}
