package attribute

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"splab/lab/internal/record"
)

func TestDiffTakesTheMostAbsoluteUnit(t *testing.T) {
	cpu := newBuilder("samples", "cpu").add("palloc", 500)
	counted := newBuilder("samples").add("palloc", 500)
	perCall := cpu.timed(5)
	perCall.Unit = "call"
	for _, c := range []struct {
		base, new Source
		unit      string
		total     float64
	}{
		{cpu.timed(5), counted.timed(5), "ns/row", 5},
		{cpu.timed(5), cpu.untimed(), "cpu ms", 500},
		{cpu.timed(5), perCall, "cpu ms", 500},
		{cpu.untimed(), counted.untimed(), "share", 1},
	} {
		if d := Diff(c.base, c.new, nil); d.Unit.String() != c.unit || d.Total.Base != c.total || !d.Tested {
			t.Errorf("got %v %s, want %v %s", d.Total.Base, d.Unit, c.total, c.unit)
		}
	}
}

func TestUnchangedFunctionDoesNotGrowWhenAnotherShrinks(t *testing.T) {
	base := newBuilder("samples").add("ExecScan", 2000).add("palloc", 8000).timed(100)
	new := newBuilder("samples").add("ExecScan", 5000).add("palloc", 5000).timed(40)
	for _, ratio := range []*record.Estimate{nil, within(0.4, 0.01)} {
		d := Diff(base, new, ratio)
		if got := significant(d.Functions); !slices.Equal(got, []string{"palloc"}) || !d.Total.Significant {
			t.Errorf("significant: %v; total %+v", got, d.Total)
		}
		if math.Abs(d.Functions[0].Delta.Value+60) > 1e-9 || math.Abs(d.Functions[1].Delta.Value) > 1e-9 {
			t.Errorf("want -60 and 0, got %+v", d.Functions)
		}
	}
}

func TestVanishedCodeIsAsVisibleAsNewCode(t *testing.T) {
	with := newBuilder("samples").add("ExecScan", 3000).add("spi_printtup;palloc", 1000).timed(40)
	without := newBuilder("samples").add("ExecScan", 4000).timed(30)
	gone := Diff(with, without, nil)
	come := Diff(without, with, nil)
	for sign, d := range map[float64]record.Diff{-1: gone, 1: come} {
		got := significant(d.Categories, d.Functions, d.Callers)
		if !slices.Equal(got, []string{"allocset", "palloc", "spi_printtup"}) {
			t.Errorf("significant: %v", got)
		}
		if c := d.Callers[0]; c.Category != "allocset" || c.Delta.Value != sign*10 {
			t.Errorf("caller: %+v", c)
		}
	}
}

func TestSpellingsMatchAcrossBuilds(t *testing.T) {
	for base, new := range map[string]string{
		"heapgettup.isra.0.cold":       "heapgettup.part.3",
		"f.constprop.0":                "f.lto_priv.1",
		"f [clone .isra.0]":            "f.llvm.1234",
		"palloc@plt":                   "palloc",
		"memcpy@@GLIBC_2.14":           "__memmove_evex_unaligned_erms",
		"__strlen_avx2":                "__strlen_asimd",
		"AllocSetAlloc?":               "AllocSetAlloc",
		"__GI___libc_write":            "write",
		"postgres+0x10 near ExecScan?": "postgres+0x10 near ExecScan?",
	} {
		d := Diff(newBuilder("samples").add(base, 500).untimed(),
			newBuilder("samples").add(new, 500).untimed(), nil)
		if len(d.Functions) != 1 {
			t.Errorf("%s and %s do not match: %+v", base, new, d.Functions)
		}
	}
	d := Diff(newBuilder("samples").add("memcpy", 500).untimed(),
		newBuilder("samples").add("__memset_avx2", 500).untimed(), nil)
	if len(d.Functions) != 2 {
		t.Errorf("memcpy and memset match: %+v", d.Functions)
	}
}

func TestAddressesDoNotMatchAcrossBuilds(t *testing.T) {
	base := newBuilder("samples").add("postgres!postgres+0x10 near ExecScan?", 500)
	new := newBuilder("samples").add("postgres!postgres+0x90 near ExecScan?", 500)
	base.Mapping[0].BuildID = "aa"
	new.Mapping[0].BuildID = "bb"
	d := Diff(base.timed(5), new.timed(5), nil)
	if len(d.Functions) != 1 || d.Functions[0].Significant {
		t.Errorf("got %+v", d.Functions)
	}

	named := newBuilder("samples").add("postgres!SeqNext", 500).add("postgres!palloc", 500)
	named.Mapping[0].BuildID = "cc"
	named.Mapping[1].BuildID = "cc"
	d = Diff(base.timed(5), named.timed(10), within(2, 0.01))
	got := significant(d.Categories, d.Functions)
	if !slices.Equal(got, []string{"allocset", "palloc"}) || !mentions(d.Warnings, "builds differ") {
		t.Errorf("SeqNext only gained a name, but got %v and %q", got, d.Warnings)
	}
}

func TestNothingIsTestedWithoutSampleCounts(t *testing.T) {
	d := Diff(newBuilder("share").add("palloc", 1e6).untimed(),
		newBuilder("samples").add("pfree", 900).untimed(), nil)
	c := d.Functions[0]
	if d.Tested || c.Significant || c.Delta.Low != c.Delta.High ||
		!mentions(d.Warnings, "stacks are unknown") {
		t.Errorf("got %+v", d)
	}
}

func TestEmptyAndTinyProfilesGiveFiniteNumbers(t *testing.T) {
	sides := []Source{
		newBuilder().untimed(), newBuilder("samples", "cpu").timed(0), newBuilder("samples", "cpu").timed(5),
		newBuilder("samples", "cpu").add("f", 1).timed(5),
		newBuilder("samples").add("g", math.MaxInt64).untimed(),
	}
	for _, base := range sides {
		for _, new := range sides {
			for _, ratio := range []*record.Estimate{nil, within(1, 0), {}} {
				if _, err := json.Marshal([]any{Explain(base), Diff(base, new, ratio)}); err != nil {
					t.Errorf("%+v against %+v: %v", base, new, err)
				}
			}
		}
	}
}

func TestDriftIsReportedAndBounded(t *testing.T) {
	p := newBuilder("samples").add("ExecScan", 2000).add("palloc", 3000).add("memcpy", 1000)
	if d := Diff(p.timed(100), p.timed(140), nil); d.Total.Significant ||
		!mentions(d.Warnings, "moved by +40%") {
		t.Errorf("40%% may be the machine: %+v, %q", d.Total, d.Warnings)
	}
	if d := Diff(p.timed(100), p.timed(140), within(1.4, 0.01)); len(significant(d.Functions)) != 3 ||
		len(d.Warnings) > 0 {
		t.Errorf("in shared rounds 40%% is real: %+v, %q", d.Functions, d.Warnings)
	}
	if d := Diff(p.timed(100), p.timed(400), nil); !d.Total.Significant ||
		!mentions(d.Warnings, "moved by +300%; up to +100%") {
		t.Errorf("4x is more than the machine: %+v, %q", d.Total, d.Warnings)
	}
}
