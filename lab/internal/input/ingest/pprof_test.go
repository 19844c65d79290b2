package ingest

import (
	"strings"
	"testing"

	"splab/lab/internal/record"

	"github.com/google/pprof/profile"
)

// pprofOf encodes one sample in f, with a value for each "type/unit".
const bothClocks = "samples/count cpu/nanoseconds wall/nanoseconds"

func pprofOf(types string, values ...int64) string {
	builder := record.NewProfileBuilder()
	p := builder.Profile
	for t := range strings.FieldsSeq(types) {
		name, unit, _ := strings.Cut(t, "/")
		p.SampleType = append(p.SampleType, &profile.ValueType{Type: name, Unit: unit})
	}
	if values != nil {
		p.Sample = []*profile.Sample{
			{Location: []*profile.Location{builder.Location(record.Site{Name: "f"})}, Value: values},
		}
	}
	var data strings.Builder
	_ = p.WriteUncompressed(&data)
	return data.String()
}

func TestPprof(t *testing.T) {
	cpu := pprofOf("samples/count cpu/nanoseconds", 3, 750)
	converted := pprofOf("cycles_sample/count cycles_event/count instructions_sample/count "+
		"instructions_event/count", 1, 2, 3, 4)
	check(t, []example{
		{name: "plain", text: cpu, want: "samples/count cpu/nanoseconds: f 3 750"},
		{name: "packed", text: gzipped(cpu), want: "samples/count cpu/nanoseconds: f 3 750"},
		{name: "packed twice", text: gzipped(gzipped(cpu)), want: "samples/count cpu/nanoseconds: f 3 750"},
		{
			name: "counts last",
			text: pprofOf("cpu/nanoseconds samples/count", 750, 3),
			want: "samples/count cpu/nanoseconds: f 3 750",
		},
		{name: "only counts", text: pprofOf("samples/count", 3), want: "samples/count: f 3"},
		{name: "both clocks", text: pprofOf(bothClocks, 1, 2, 3), want: bothClocks + ": f 1 2 3"},
		{
			name:  "one clock of two",
			text:  pprofOf(bothClocks, 1, 2, 3),
			event: "cpu",
			want:  "samples/count cpu/nanoseconds: f 1 2",
		},
		{
			name:    "heap",
			text:    pprofOf("objects/count space/bytes", 3, 96),
			want:    "space/bytes: f 96",
			warning: "only space was read",
		},
		{
			name:    "from perf",
			text:    converted,
			want:    "samples/count cycles_event/count: f 1 2",
			warning: "only cycles was read",
		},
		{
			name:  "chosen",
			text:  converted,
			event: "instructions",
			want:  "samples/count instructions_event/count: f 3 4",
		},
		{name: "difference", text: pprofOf("cpu/nanoseconds", -5), err: "already a difference"},
		{name: "no samples", text: pprofOf("cpu/nanoseconds"), err: "no samples"},
		{name: "cut", text: cpu[:len(cpu)-9], err: "damaged pprof file"},
	})
}
