package record

import (
	"reflect"
	"strings"
	"testing"
)

func TestDamagedRuns(t *testing.T) {
	const head = `{"format": 1, "experiment": "x", "results": [{"name": "a", "units": 1`
	for text, want := range map[string]string{
		`{"format": 2, "results": 7}`:      "has format 2, and this splab reads up to format 1; upgrade",
		``:                                 "damaged",
		`{}`:                               "damaged",
		head:                               "damaged",
		head + `, "baseline": "b"}]}`:      "the baseline of a is missing",
		head + `, "profile": "../../x"}]}`: "outside the run",
		head + `, "ns_per_unit": {"value": 1, "low": 2, "high": 3}}]}`: "impossible figures",
	} {
		if _, err := Decode([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestSavedSentencesBecomeDiagnostics(t *testing.T) {
	run, err := Decode([]byte(`{"format": 1, "experiment": "x", "warnings": ["It is noisy; wait."],
		"results": [{"name": "a", "units": 1, "gap": {"unit": "ns/index tuple", "warnings": ["rough"]}}]}`))
	if err != nil {
		t.Fatal(err)
	}
	want := Doubts{
		Warnings:    []string{"It is noisy; wait."},
		Diagnostics: []Diagnostic{{Code: Unclassified, Results: []string{}, Text: "It is noisy; wait."}},
	}
	if !reflect.DeepEqual(run.Doubts, want) {
		t.Errorf("got %#v", run.Doubts)
	}
	if gap := run.Results[0].Gap; len(gap.Diagnostics) != 1 || gap.Unit != NsPer("index tuple") {
		t.Errorf("got %+v", gap)
	}
}

func TestOneDoubtKeepsAllItsResults(t *testing.T) {
	about := func(results ...string) Diagnostic { return Diagnostic{Text: "warm", Results: results} }
	got := NewDoubts(about("a"), about("b", "a")).Diagnostics
	if want := []Diagnostic{about("a", "b")}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestKeysGiveTheNames(t *testing.T) {
	point := PointOf([]string{"batch", "rows"}, map[string]string{"rows": "5", "batch": "1,2", "fixed": "x"})
	for want, key := range map[string]Key{
		"spi":                            AxisFor(1).Key("spi", "local", ""),
		"spi@new":                        AxisFor(2).Key("spi", "new", ""),
		"spi,batch=1,2,rows=5":           AxisFor(1).Key("spi", "local", point),
		"spi@src:pg@v1,batch=1,2,rows=5": AxisFor(3).Key("spi", "src:pg@v1", point),
	} {
		if key.String() != want {
			t.Errorf("got %s, want %s", key, want)
		}
	}
}

func FuzzSymbol(f *testing.F) {
	f.Add("postgres+0x4a3f20 near heap_getnext?")
	f.Add("libc.so.6+0x0")
	f.Fuzz(func(t *testing.T, name string) {
		nameless, ok := Symbol(name).Nameless()
		if again, _ := nameless.Symbol().Nameless(); ok && again != nameless {
			t.Errorf("%q is %+v, and then %+v", name, nameless, again)
		}
	})
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"format": 1, "experiment": "x", "results": [{"name": "a", "units": 1, "baseline": "a"}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		run, err := Decode(data)
		if err != nil {
			return
		}
		for _, result := range run.Results {
			if result.Baseline != "" && run.Result(result.Baseline) == nil {
				t.Errorf("%s has no baseline", result.Name)
			}
		}
	})
}
