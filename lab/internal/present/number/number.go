// Package number writes figures, so that a report and a lesson print them alike: about
// three significant digits, and intervals rounded outwards.
package number

import (
	"math"
	"strconv"
	"strings"

	"splab/lab/internal/record"
)

// Fixed prints v with that many decimals and a comma between thousands.
func Fixed(v float64, decimals int) string {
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

// Plus gives a printed number that is not zero or negative its sign.
func Plus(s string) string {
	number, _, _ := strings.Cut(s, " ")
	if strings.HasPrefix(s, "-") || !strings.ContainsAny(number, "123456789") {
		return s
	}
	return "+" + s
}

// DecimalsFor is how many decimals show v to that many significant digits.
func DecimalsFor(v float64, digits int) int {
	if v == 0 || math.IsNaN(v) || math.IsInf(v, 0) {
		return 0
	}
	return max(0, digits-1-int(math.Floor(math.Log10(math.Abs(v)))))
}

// Amount prints a number of things to about three digits.
func Amount(v float64) string {
	switch {
	case v == math.Trunc(v):
		return Fixed(v, 0)
	case math.Abs(v) < 0.1:
		return Fixed(v, DecimalsFor(v, 2))
	}
	return Fixed(v, DecimalsFor(v, 3))
}

// rare is the count per unit below which a fraction reads better than its decimals.
const rare = 0.01

// Count prints how often something happens per unit, and once in many units as "1 in 100,000".
func Count(v float64) string {
	if v > 0 && v < rare {
		return "1 in " + Fixed(1/v, 0)
	}
	if whole := math.Round(v); math.Abs(v-whole) < 1e-9*whole { // which a division has blurred
		return Fixed(whole, 0)
	}
	return Amount(v)
}

// Bytes prints a number of them per unit, where a tiny fraction is as good as none.
func Bytes(v float64) string {
	if v > 0 && v < rare {
		return "<0.01"
	}
	return Amount(v)
}

// Size prints bytes in the units that PostgreSQL uses, which are powers of 1024.
func Size(v float64) string {
	units := []string{"B", "kB", "MB", "GB", "TB"}
	for len(units) > 1 && v >= 1024 {
		v /= 1024
		units = units[1:]
	}
	return Bytes(v) + " " + units[0]
}

func Percent(share float64, decimals int) string { return Fixed(100*share, decimals) + "%" }

// down and up round an interval's ends outwards, so that what is printed is
// never tighter than what was measured. The slack absorbs binary fractions.
func down(v float64, decimals int) float64 {
	p := math.Pow10(decimals)
	return math.Floor(v*p+1e-9) / p
}

func up(v float64, decimals int) float64 { return -down(-v, decimals) }

// Margin prints the longer arm of an interval, relative to the value.
func Margin(e record.Estimate) string {
	if e.Value <= 0 {
		return ""
	}
	arm := 100 * max(e.High-e.Value, e.Value-e.Low) / e.Value
	if arm > 100 { // the interval is then lopsided, and its size says only that nothing is known
		return ">100%"
	}
	decimals := min(1, DecimalsFor(arm, 2))
	return "±" + Fixed(up(arm, decimals), decimals) + "%"
}

// An interval narrower than tight gets another digit within nearOne of 1, where the verdict turns on 1%.
const nearOne, tight = 0.05, 0.02

// Ratio is Times without the interval.
func Ratio(e record.Estimate) string {
	value, _ := Times(e)
	return value
}

// RatioInterval is Times without the value.
func RatioInterval(e record.Estimate) string {
	_, interval := Times(e)
	return interval
}

// SpokenRatio has both, for a sentence.
func SpokenRatio(e record.Estimate) string {
	value, interval := Times(e)
	return value + " (95% interval " + interval + ")"
}

// Times prints a ratio, such as "3.31x", and its interval.
func Times(e record.Estimate) (value, interval string) {
	value, interval = Factor(e)
	return value + "x", interval
}

// Factor is Times for a sentence that has the word.
func Factor(e record.Estimate) (value, interval string) {
	d := DecimalsFor(e.Value, 3)
	if e.Value < 1 {
		d = DecimalsFor(e.Value, 2)
	}
	if math.Abs(e.Value-1) < nearOne && e.High > e.Low && e.High-e.Low < tight {
		d = 3
	}
	value = Fixed(e.Value, d)
	d = apartFromOne(e.Low, e.High, d)
	return value, Fixed(down(e.Low, d), d) + " to " + Fixed(up(e.High, d), d)
}

// apartFromOne adds decimals until an interval that excludes 1 still does so when
// it is printed. Otherwise "1.00 to 1.05" could stand beside the verdict "slower".
func apartFromOne(low, high float64, decimals int) int {
	const mostAdded = 3
	for d := decimals; d <= decimals+mostAdded; d++ {
		if down(low, d) > 1 || up(high, d) < 1 {
			return d
		}
	}
	return decimals
}

// Scale prints a table's numbers in one unit, with their points aligned.
type Scale struct {
	Unit     string  // "ns"; empty when times are too far apart to share one
	Per      float64 // the size of Unit, in the values' own terms
	Decimals int
	Suffix   string // follows each number
}

// TimeScale suits a table whose largest and smallest totals, in ns, are among these.
func TimeScale(ns ...float64) Scale {
	least := math.Inf(1)
	most := 0.0
	for _, v := range ns {
		if v > 0 {
			least = min(least, v)
			most = max(most, v)
		}
	}
	if most == 0 {
		return Scale{Unit: "ns", Per: 1}
	}
	s := TimeUnit(least)
	if most/s.Per >= 1e6 {
		return Scale{}
	}
	if most/s.Per >= 1e4 { // 0.66 and 83.39 µs read better than 657 and 83,392 ns
		s = TimeUnit(least * 10)
	}
	s.Decimals = DecimalsFor(least/s.Per, 3)
	if most/s.Per >= 100 || least < s.Per {
		s.Decimals = max(min(s.Decimals, 1), s.Decimals-1)
	}
	return s
}

func TimeUnit(ns float64) Scale {
	for _, s := range []Scale{{Unit: "s", Per: 1e9}, {Unit: "ms", Per: 1e6}, {Unit: "µs", Per: 1e3}} {
		if math.Abs(ns) >= s.Per*0.9995 {
			return s
		}
	}
	return Scale{Unit: "ns", Per: 1}
}

// Duration prints nanoseconds with a unit of their own.
func Duration(ns float64) string {
	s := TimeUnit(ns)
	return Fixed(ns/s.Per, min(2, DecimalsFor(ns/s.Per, 3))) + " " + s.Unit
}

// Finer suits the parts of totals that s suits.
func (s Scale) Finer() Scale {
	s.Decimals = max(s.Decimals, min(s.Decimals+1, 2))
	return s
}

// Parts suits the parts of one total, and keeps the unit. The zero Scale chooses one.
func (s Scale) Parts(total float64) Scale {
	if s.Unit == "" {
		return TimeScale(total).Finer()
	}
	size := total / s.Per
	s.Decimals = min(DecimalsFor(size, 4), max(2, DecimalsFor(size, 3)))
	return s
}

// Say prints a time for a sentence: in the scale's unit, to the digits that its size deserves.
func (s Scale) Say(ns float64) string {
	if s.Unit == "" {
		return Duration(ns)
	}
	v := ns / s.Per
	return Fixed(v, min(DecimalsFor(v, 3), max(2, DecimalsFor(v, 2)))) + " " + s.Unit
}

func (s Scale) Format(v float64) string {
	if s.Unit == "" {
		return Duration(v)
	}
	return Fixed(v/s.Per, s.Decimals) + s.Suffix
}

// Spoken is Format for a sentence, where no heading gives the unit.
func (s Scale) Spoken(v float64) string {
	if s.Unit == "" || s.Suffix != "" {
		return s.Format(v)
	}
	return s.Format(v) + " " + s.Unit
}

// Interval prints both ends of e, each through sign.
func (s Scale) Interval(e record.Estimate, sign func(string) string) string {
	if s.Unit == "" {
		return sign(Duration(e.Low)) + " to " + sign(Duration(e.High))
	}
	low := down(e.Low/s.Per, s.Decimals)
	high := up(e.High/s.Per, s.Decimals)
	return sign(Fixed(low, s.Decimals)) + " to " + sign(Fixed(high, s.Decimals))
}

func Unsigned(s string) string { return s }

// Heading names the scale for a column, as in "ns/row".
func (s Scale) Heading(unit string) string {
	if s.Unit == "" {
		return "time/" + unit
	}
	return s.Unit + "/" + unit
}
