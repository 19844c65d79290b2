package attribute

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"splab/lab/internal/record"
)

func costOf(e record.Explanation, category string) record.Cost {
	for _, c := range e.Costs {
		if c.Category == category {
			return c
		}
	}
	return record.Cost{}
}

// The flat profile in "Why overhead of SPI is so large?" (pgsql-hackers, 2019),
// in hundredths of a percent.
const mailed = `947 __memcpy_avx_unaligned 919 spi_norm 809 AllocSetAlloc 450 tts_buffer_heap_getsomeattrs
436 heap_form_tuple 341 standard_ExecutorRun 335 ExecScan 331 palloc0
241 heapgettup_pagemode 240 AllocSetReset 225 PopActiveSnapshot 217 PortalRunFetch
216 HeapTupleSatisfiesVisibility 197 __sigsetjmp 190 _SPI_cursor_operation
187 AllocSetFree 186 PortalRunSelect 179 heap_getnextslot 175 heap_fill_tuple
170 spi_dest_startup 150 spi_printtup 149 nocachegetattr 145 MemoryContextDelete
144 ExecJustAssignScanVar 138 CreateTupleDescCopy 133 SPI_getbinval 130 PushActiveSnapshot
130 AllocSetContextCreateInternal 122 heap_compute_data_size 122 MemoryContextCreate
114 heapgetpage 105 palloc 103 SeqNext 1324 [unlisted]`

func TestFlatProfileWithoutModules(t *testing.T) {
	b := newBuilder("share")
	for fields := strings.Fields(mailed); len(fields) > 0; fields = fields[2:] {
		var weight int64
		if _, err := fmt.Sscan(fields[0], &weight); err != nil {
			t.Fatal(err)
		}
		b.add(fields[1], weight)
	}
	e := Explain(b.untimed())
	for category, want := range map[string]float64{
		"memcpy": 9.47, "allocset": 20.69, "unlisted": 13.24, "workload": 9.19, "other": 0,
	} {
		if got := 100 * costOf(e, category).Share; math.Abs(got-want) > 1e-9 {
			t.Errorf("%s is %.2f%%, want %.2f%%", category, got, want)
		}
	}
	if e.Samples != 0 || e.Costs[0].NsPerUnit != nil || len(e.Warnings) > 0 {
		t.Errorf("a flat list has no counts, times or doubts: %+v", e)
	}
}

func TestCallersPassOverWrappers(t *testing.T) {
	e := Explain(newBuilder("samples").
		add("spi_printtup;heap_copytuple;palloc;AllocSetAlloc", 300).
		add("spi_printtup;heap_copytuple;palloc", 100).
		add("spi_dest_startup;lappend;palloc", 200).
		add("FileSize;libc.so.6!lseek;[kernel.kallsyms]!do_syscall_64", 400).timed(50))
	for category, want := range map[string]string{
		"allocset": "heap_copytuple 20, spi_dest_startup 10, ", "kernel": "FileSize 20, ",
	} {
		var got string
		for _, c := range costOf(e, category).Callers {
			got += fmt.Sprintf("%s %.3g, ", c.Name, c.NsPerUnit.Value)
		}
		if got != want {
			t.Errorf("callers of %s are %q, want %q", category, got, want)
		}
	}
}

func TestInferredShareIsMarked(t *testing.T) {
	e := Explain(newBuilder("samples").add("palloc", 1).add("AllocSetAlloc?", 2).add(
		"plpgsql.so!plpgsql.so+0x10", 1).untimed())
	if got := costOf(e, "allocset"); got.Share != 0.75 || got.Inferred != 0.5 {
		t.Errorf("allocset is %+v", got)
	}
	if got := costOf(e, "interpreter"); got.Inferred != 0 {
		t.Errorf("a module is a fact, but interpreter is %+v", got)
	}
}

func TestWarnings(t *testing.T) {
	commented := newBuilder("samples").add("palloc", 1000)
	commented.Comments = []string{"sampler: perf", "warning: perf lost samples"}
	for want, b := range map[string]*builder{
		"perf lost samples":             commented,
		"40% of the profile is in func": newBuilder("samples").add("palloc", 600).add("[unknown]", 400),
		"30% of the stacks are broken": newBuilder("samples").add("PostgresMain;palloc", 700).add(
			"ExecScan;palloc", 300),
		"fewer than 200 stacks": newBuilder("samples").add("palloc", 10),
		"no stacks":             newBuilder("samples"),
		"fits no category":      newBuilder("samples").add("frobnicate", 1000),
	} {
		if got := Explain(b.untimed()).Warnings; len(got) != 1 || !mentions(got, want) {
			t.Errorf("got %q, want one warning with %q", got, want)
		}
	}
}

func TestCostsAddUp(t *testing.T) {
	names := strings.Fields("PostgresMain ExecScan palloc lappend memcpy [unknown] [waiting] frobnicate " +
		"m.so!f postgres+0x10")
	rapid.Check(t, func(t *rapid.T) {
		b := newBuilder("samples")
		for range rapid.IntRange(1, 20).Draw(t, "stacks") {
			stack := rapid.SliceOfN(rapid.SampledFrom(names), 1, 5).Draw(t, "stack")
			b.add(strings.Join(stack, ";"), rapid.Int64Range(1, 1000).Draw(t, "n")).on(rapid.IntRange(1,
				3).Draw(t, "backend"))
		}
		e := Explain(b.timed(194))
		var byCategory, byFunction float64
		for _, c := range e.Costs {
			byCategory += c.NsPerUnit.Value
			if ns := c.NsPerUnit; ns.Low < 0 || ns.Low > ns.Value || ns.Value >= ns.High {
				t.Fatalf("%s has the interval %+v", c.Category, ns)
			}
		}
		for _, f := range e.Functions {
			byFunction += f.NsPerUnit.Value
		}
		if math.Abs(byCategory-194) > 1e-9 || math.Abs(byFunction-194) > 1e-9 {
			t.Fatalf("categories add up to %v and functions to %v, want 194", byCategory, byFunction)
		}
	})
}

func TestStacksMergeAcrossSpellings(t *testing.T) {
	got := Stacks(newBuilder("samples").
		add("heapgettup.isra.0;__memmove_avx_unaligned_erms", 2).add("heapgettup;memcpy@plt", 3).add(
		"heapgettup.cold", 1).Profile)
	want := []Stack{
		{[]Frame{{"heapgettup", "scan"}}, 1},
		{[]Frame{{"heapgettup", "scan"}, {"memcpy", "memcpy"}}, 5},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// BenchmarkExplain should take the same time a stack at every size.
func BenchmarkExplain(b *testing.B) {
	for _, stacks := range []int{10_000, 100_000} {
		p := newBuilder("samples")
		for i := range stacks {
			p.add(fmt.Sprintf("PostgresMain;PortalRun;f%d;g%d;palloc", i%977, i/10), 1)
		}
		b.Run(fmt.Sprint(stacks), func(b *testing.B) {
			for b.Loop() {
				Explain(p.timed(100))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*stacks), "ns/stack")
		})
	}
}
