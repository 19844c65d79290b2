package symbol

import (
	"errors"
	"os"
	"path"
	"regexp"
	"testing"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// In library.c, exported calls helper.
func TestLinesInEachVersionOfDWARF(t *testing.T) {
	source, err := os.ReadFile("testdata/library.c")
	if err != nil {
		t.Fatal(err)
	}
	for _, version := range []string{"-gdwarf-4", "-gdwarf-5"} {
		l := build(t, version, "-fno-optimize-sibling-calls")
		m := &profile.Mapping{ID: 1, Limit: 1 << 20, File: libraryPath}
		leaf := &profile.Location{ID: 1, Mapping: m, Address: l.offsets["leaf"]}
		p := &profile.Profile{
			SampleType: []*profile.ValueType{
				{},
			},
			Mapping:  []*profile.Mapping{m},
			Location: []*profile.Location{leaf},
		}
		// Some address of exported is in that call. As if helper had jumped, only leaf is below.
		for address := l.offsets["exported"]; address < l.offsets["exported"]+64; address++ {
			caller := &profile.Location{ID: uint64(len(p.Location) + 1), Mapping: m, Address: address}
			p.Location = append(p.Location, caller)
			p.Sample = append(
				p.Sample,
				&profile.Sample{Location: []*profile.Location{leaf, caller}, Value: []int64{1}},
			)
		}
		r := New(memory{libraryPath: l.whole})
		r.Sources = func(name string) (record.SourceFile, bool) {
			return record.SourceFile{
					Name: "library.c",
					Text: source,
				}, path.IsAbs(name) &&
					path.Base(name) == "library.c"
		}
		if err := errors.Join(r.Resolve(t.Context(), p), p.CheckValid()); err != nil {
			t.Fatal(err)
		}
		var restored []string
		for _, s := range p.Sample {
			if len(s.Location) == 3 && s.Location[1].Line[0].Function.Name == "helper" {
				at := s.Location[2].Line[0]
				text := record.SourceLinesOf(p)[record.Line{File: at.Function.Filename, Number: at.Line}].Text
				restored = append(restored, s.Location[1].Line[0].Function.Name+" from "+text)
			}
		}
		if len(restored) != 1 || !regexp.MustCompile(`^helper from .*helper\(`).MatchString(restored[0]) {
			t.Errorf("%s: restored %q", version, restored)
		}
	}
}
