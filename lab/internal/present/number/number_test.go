package number

import (
	"strconv"
	"strings"
	"testing"

	"splab/lab/internal/record"
)

func TestNumbers(t *testing.T) {
	wild := record.Estimate{Value: 1, Low: 0.04, High: 24}
	micro := TimeScale(65_500, 10_657_800)
	for got, want := range map[string]string{
		Fixed(-1234567.891, 1): "-1,234,567.9",
		Fixed(-0.004, 2):       "0.00",
		Plus(Fixed(0.004, 2)):  "0.00",
		Plus(Duration(12)):     "+12.0 ns",
		Duration(2):            "2.00 ns",
		Duration(999.7):        "1.00 µs",
		Duration(-45_600_000):  "-45.6 ms",
		Duration(7200e9):       "7,200 s",
		Amount(1025):           "1,025",
		Amount(0.0054):         "0.0054",
		Count(2e-5):            "1 in 50,000",
		Count(0.1 * 3 / 0.3):   "1",
		Size(0.004):            "<0.01 B",
		Margin(wild):           ">100%",
		micro.Say(10_592_000):  "10,592 µs",
		micro.Say(45):          "0.045 µs",
		Size(55 << 20):         "55 MB",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestPrintedIntervalsHoldTheMeasuredOnes(t *testing.T) {
	for value := 0.003; value < 3000; value *= 1.0371 {
		for _, arm := range []float64{0.00004, 0.0013, 0.027, 0.6} {
			e := record.Estimate{Value: value, Low: value * (1 - arm), High: value * (1 + arm)}
			printed := RatioInterval(e)
			var ends []float64
			for end := range strings.SplitSeq(strings.ReplaceAll(printed, ",", ""), " to ") {
				v, err := strconv.ParseFloat(end, 64)
				if err != nil {
					t.Fatal(err)
				}
				ends = append(ends, v)
			}
			if ends[0] > e.Low+1e-9 || ends[1] < e.High-1e-9 || ends[1]-ends[0] > e.High-e.Low+0.2*value {
				t.Errorf("%+v is printed as %s", e, printed)
			}
		}
	}
}

func TestAnIntervalThatExcludesNoChangeIsPrintedSo(t *testing.T) {
	for _, c := range []struct {
		low, value, high float64
		times            string
	}{
		{1.0032, 1.026, 1.049, "1.003 to 1.049"},
		{1.0004, 1.026, 1.049, "1.0004 to 1.0490"},
		{0.9, 0.94, 0.9996, "0.9000 to 0.9996"},
		{0.9996, 1.026, 1.049, "0.99 to 1.05"},
	} {
		e := record.Estimate{Value: c.value, Low: c.low, High: c.high}
		if times := RatioInterval(e); times != c.times {
			t.Errorf("%+v is printed as %s", e, times)
		}
	}
}
