package profiler

import (
	"reflect"
	"strings"
	"testing"

	"splab/lab/internal/measure/symbol"
)

const testMaps = `00400000-00480000 r--p 00000000 fe:00 12 /my pg (15)/postgres
00480000-00900000 r-xp 00080000 fe:00 12                         /my pg (15)/postgres
7f0000000000-7f0000001000 r-xp 00000000 00:00 0
7f1000026000-7f100017b000 r-xp 00026000 fe:00 34                 /lib/libc.so.6
7ffd00000000-7ffd00021000 rw-p 00000000 00:00 0                  [stack]
`

const testScript = `  812 100.000001000: PERF_RECORD_SWITCH IN
  812 100.000500000: cpu-clock:u:
	ffffffff8137c572 clear_page ([kernel.kallsyms])
	           26010 memset (/lib/libc.so.6)
	    7f0000000010 [unknown] (/tmp/perf-812.map)
	           80020 [unknown] (/my pg (15)/postgres)
	ffffffffffffffff [unknown] ([unknown])

  812 100.000600000: PERF_RECORD_LOST lost 3
  812 100.000700000: PERF_RECORD_SWITCH OUT preempt
`

func TestParseMaps(t *testing.T) {
	want := symbol.AddressSpace{
		{Start: 0x480000, Limit: 0x900000, Offset: 0x80000, File: "/my pg (15)/postgres"},
		{Start: 0x7f0000000000, Limit: 0x7f0000001000, Offset: 0, File: ""},
		{Start: 0x7f1000026000, Limit: 0x7f100017b000, Offset: 0x26000, File: "/lib/libc.so.6"},
	}
	if got := symbol.ParseMaps(testMaps); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOffsetsAndAddressesGiveOneStack(t *testing.T) {
	absolute := strings.NewReplacer(" 26010 ", " 7f1000026010 ", " 80020 ", " 480020 ").Replace(testScript)
	for _, text := range []string{testScript, absolute} {
		s, err := parseScript(strings.NewReader(text))
		must(t, err)
		if s.samples != 1 || s.lost != 3 || s.cut != 1 || !s.userOnly || len(s.events[812]) != 4 {
			t.Fatalf("got %+v", s)
		}
		r := eventReader{
			recording: &recording{locations: newLocations()}, script: s, space: symbol.ParseMaps(testMaps),
		}
		var got []uint64
		for _, l := range r.stack(s.events[812][1].stack) {
			got = append(got, l.Address)
		}
		if want := []uint64{0, 0x7f1000026010, 0x7f0000000010, 0x480020}; !reflect.DeepEqual(got, want) {
			t.Errorf("got %x, want %x", got, want)
		}
		if first := r.Profile.Mapping[0].File; first != "/my pg (15)/postgres" {
			t.Errorf("the first mapping is %s", first)
		}
	}
}

func FuzzParseScript(f *testing.F) {
	f.Add(testScript, testMaps)
	f.Fuzz(func(t *testing.T, text, maps string) {
		s, err := parseScript(strings.NewReader(text))
		if err != nil {
			return
		}
		r := eventReader{
			recording: &recording{locations: newLocations(), period: basePeriod},
			script:    s,
			space:     symbol.ParseMaps(maps),
		}
		var hits int
		for _, events := range s.events {
			var x run
			r.readRun(&x, events)
			hits += len(x.hits)
			if x.waiting < 0 {
				t.Errorf("waiting %v", x.waiting)
			}
		}
		if hits > s.samples {
			t.Errorf("%d hits from %d samples", hits, s.samples)
		}
	})
}
