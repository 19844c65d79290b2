package attribute

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

const trunk = "main;PostgresMain;PortalRun;"

func causesOf(base, new Source) string {
	var list []string
	for _, c := range Diff(base, new, nil).Causes {
		list = append(list, fmt.Sprintf("%v %.0f%%", c.Functions, 100*c.Share))
	}
	return strings.Join(list, " ")
}

func TestCauses(t *testing.T) {
	scan := func() *builder { return newBuilder("samples").add(trunk+"ExecScan;heap_getnextslot", 1000) }
	for want, more := range map[string]map[string]int64{
		// ExecutorRun is above and below, and must count once.
		"[fmgr_security_definer] 100% [fmgr_sql] 90% [ExecInterpExpr] 90%": {
			"ExecutorRun;fmgr_security_definer;fmgr_sql;ExecutorRun;ExecInterpExpr": 1800,
			"ExecutorRun;fmgr_security_definer;palloc":                              200,
		},
		// The cursor is not to blame for its query.
		"[SPI_cursor_fetch] 100% [ExecNestLoop] 95%": {
			"SPI_cursor_fetch;PortalRunSelect;standard_ExecutorRun;ExecNestLoop": 1900,
			"SPI_cursor_fetch;palloc": 100,
		},
		"[SPI_cursor_fetch] 100%": {"SPI_cursor_fetch;PortalRunSelect;standard_ExecutorRun;palloc": 2000},
		// No one function holds enough.
		"[BeginInternalSubTransaction CommitSubTransaction AbortSubTransaction] 70%": {
			"BeginInternalSubTransaction;palloc": 480, "CommitSubTransaction;LockReleaseAll": 470,
			"AbortSubTransaction;pfree": 450, "ExecInterpExpr": 600,
		},
		"[ExecSort] 100%": {
			"ExecSort;memcpy": 1500, "ExecSort;postgres+0x10 near tuplesort_end?": 500,
		},
		"[fmgr_sql] 100% [mine] 80%": {"fmgr_sql;mine.so!mine": 1600, "fmgr_sql;palloc": 400},
		"":                           {"ExecSort": 700, "ExecHash": 700, "ExecAgg": 600},
	} {
		slow := scan()
		for stack, n := range more {
			slow.add(trunk+stack, n)
		}
		if got := causesOf(scan().timed(100), slow.timed(300)); got != want {
			t.Errorf("slower: got %q, want %q", got, want)
		}
		if got := causesOf(slow.timed(300), scan().timed(100)); got != want {
			t.Errorf("faster: got %q, want %q", got, want)
		}
	}
}

func TestWorkThatOnlyMovedIsNoCause(t *testing.T) {
	base := newBuilder("samples").add(trunk+"ExecScan;heap_getnextslot", 1000)
	moved := newBuilder(
		"samples",
	).add(trunk+"ExecScan;a;b;SeqNext;heap_getnextslot", 1000).
		add(trunk+"ExecSort", 1000)
	if got := causesOf(base.timed(100), moved.timed(200)); got != "[ExecSort] 100%" {
		t.Errorf("got %q", got)
	}
	if got := causesOf(base.timed(100), base.timed(100)); got != "" {
		t.Errorf("without a gap, got %q", got)
	}
}

func rowsOf(e record.Explanation) string {
	names := map[int]string{}
	var rows []string
	for _, row := range e.Rows {
		names[row.ID] = row.Name + ">"
		rows = append(rows, fmt.Sprintf("%s%s%v %.0f", names[cmp.Or(row.Parent, -1)], row.Name, row.Callees,
			row.NsPerUnit.Value))
	}
	return strings.ReplaceAll(strings.Join(rows, ", "), "[]", "")
}

func TestByCall(t *testing.T) {
	p := newBuilder(
		"samples",
	).add("main;f;g;f;h", 50).
		add("main;f", 10).
		add("main;k;f;g", 25).
		add("main;k", 15)
	for under, want := range map[string]string{
		"":  "main 100, main>f 60, f>g 50, g>f 50, f>h 50, main>k 40, k>f 25, f>g 25",
		"f": "f 85, f>g 75, g>f 50, f>h 50",
	} {
		if got := rowsOf(ExplainBy(p.timed(100), record.View{By: record.ByCall, Under: under})); got != want {
			t.Errorf("under %q: got %s, want %s", under, got, want)
		}
	}
}

func TestRecursionIsFolded(t *testing.T) {
	for stacks, want := range map[string]string{
		"main;f;h main;f;f;h main;f;f;f;f;h main;f;f": "main 4, f (recursive) 4, h 3",
		"main;f;g;h main;f;g;f;g;f;g;h":               "main 2, f (recursive) 2, g 2, h 2",
		// The executor within a function's query is no recursion of the outer one.
		"run;f;fetch;run;scan": "run 1, f 1, fetch 1, run 1, scan 1",
	} {
		p := newBuilder("samples")
		for stack := range strings.FieldsSeq(stacks) {
			p.add(stack, 1)
		}
		var got []string
		for _, row := range ExplainBy(p.timed(float64(len(p.Sample))), record.View{By: record.ByCall}).Rows {
			if row.Recursive {
				row.Name += " (recursive)"
			}
			got = append(got, fmt.Sprintf("%s %.0f", row.Name, row.NsPerUnit.Value))
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %q, want %s", stacks, got, want)
		}
	}
}

func TestUnderFindsAnInlinedFunction(t *testing.T) {
	p := withLines(map[string]int64{
		"main@main.c:1;sum@my.c:31;+checksum@my.c:12;+mix@my.c:3;memcpy": 20,
		"main@main.c:1;other@my.c:40;checksum@my.c:12":                   10,
		"main@main.c:1;sum@my.c:31;+once@my.c:20":                        70,
	}).timed(100)
	for under, want := range map[string]string{
		"checksum": "checksum 30, checksum>memcpy 20", "once": "once 70",
	} {
		view := record.View{By: record.ByCall, Under: under}
		if err := CheckView(view, p); err != nil {
			t.Error(err)
		}
		if got := rowsOf(ExplainBy(p, view)); got != want {
			t.Errorf("under %s: got %s, want %s", under, got, want)
		}
	}
}

func TestStacksThatEndAtJITAreNotBroken(t *testing.T) {
	whole := func() *builder { return newBuilder("samples").add(trunk+"ExecScan", 100) }
	compiled := whole().add("[generated];ExecSubPlan;heapgettup", 900).timed(100)
	if e := Explain(compiled); len(e.Warnings) > 0 {
		t.Errorf("the warnings are %q", e.Warnings)
	}
	byCall := record.View{By: record.ByCall}
	if e := ExplainBy(compiled, byCall); !mentions(e.Warnings, "90% of the time is under") {
		t.Errorf("by call, the warnings are %q", e.Warnings)
	}
	broken := whole().add("[unknown];ExecSubPlan;heapgettup", 900).timed(100)
	if e := Explain(broken); !mentions(e.Warnings, "90% of the stacks are broken") {
		t.Errorf("without JIT, the warnings are %q", e.Warnings)
	}
}

// withLines reads functions written as name@file:line=text, with + before one that is inlined.
// Files that begin with "my" are an extension's.
func withLines(stacks map[string]int64) *builder {
	b := newBuilder("samples")
	record.NoteSampler(b.Profile, "self")
	for stack, n := range stacks {
		s := &profile.Sample{Value: []int64{n}}
		for text := range strings.SplitSeq(stack, ";") {
			text, inlined := strings.CutPrefix(text, "+")
			name, place, _ := strings.Cut(text, "@")
			place, code, _ := strings.Cut(place, "=")
			file, number, _ := strings.Cut(place, ":")
			line := profile.Line{Function: &profile.Function{Name: name, Filename: file}}
			line.Line, _ = strconv.ParseInt(number, 10, 64)
			record.NoteSourceLine(b.Profile, record.SourceLine{
				Line: record.Line{
					File:   file,
					Number: line.Line,
				},
				Text:        code,
				InExtension: strings.HasPrefix(file, "my"),
			})
			if !inlined {
				s.Location = slices.Insert(s.Location, 0, &profile.Location{})
				b.Location = append(b.Location, s.Location[0])
			}
			s.Location[0].Line = slices.Insert(s.Location[0].Line, 0, line)
		}
		b.Sample = append(b.Sample, s)
	}
	return b
}

func TestBySource(t *testing.T) {
	p := withLines(map[string]int64{
		"main@main.c:1;sum@my.c:30;+atof@stdlib.h:27;strtod":        40,
		"main@main.c:1;sum@my.c:26;SPI_cursor_fetch@spi.c:5;memcpy": 30,
		"main@main.c:1;sum@my.c:31;+checksum@my.c:12":               20,
		"main@main.c:1": 6,
		"[waiting]":     4,
	}).timed(100)
	for under, want := range map[string]string{
		"": "my.c:30[atof] 40, my.c:26[SPI_cursor_fetch] 30, " +
			"my.c:12 20, main.c:1 6, [no source] 4",
		"SPI_cursor_fetch": "spi.c:5[memcpy] 30",
		"checksum":         "my.c:12 20",
	} {
		e := ExplainBy(p, record.View{By: record.BySource, Under: under})
		if got := rowsOf(e); got != want || mentions(e.Warnings, "debug information") {
			t.Errorf("under %q: got %s, want %s; %q", under, got, want, e.Warnings)
		}
	}
	if e := ExplainBy(
		p,
		record.View{By: record.BySource, Under: "strtod"},
	); !mentions(
		e.Warnings,
		"--pg src:DIR",
	) {
		t.Errorf("without lines, the warnings are %q", e.Warnings)
	}
	// An inlined call is no function, as other builds would not have it.
	if got := Explain(
		p,
	).Functions; slices.ContainsFunc(
		got,
		func(f record.Function) bool { return f.Name == "checksum" },
	) {
		t.Errorf("the functions are %v", got)
	}
}

func TestLinesAreMatchedByTheirText(t *testing.T) {
	base := withLines(
		map[string]int64{
			"f@my.c:10=a()": 2000,
			"f@my.c:11=b()": 1000,
			"f@my.c:20=c()": 500,
			"f@my.c:30=c()": 500,
		},
	)
	next := withLines(map[string]int64{
		"f@my.c:10=d()": 4000,
		"f@my.c:11=a()": 2000,
		"f@my.c:12=b()": 1000,
		"f@my.c:20=c()": 500,
		"f@my.c:30=c()": 500,
	})
	var got []string
	d := DiffBy(base.timed(40), next.timed(80), within(2, 0.01), record.View{By: record.BySource})
	for _, row := range d.Rows {
		got = append(
			got,
			fmt.Sprintf("%s %s %.0f %t", row.Name, row.Text, math.Abs(row.Delta.Value), row.Significant),
		)
	}
	slices.Sort(got)
	want := []string{
		"my.c:10 d() 40 true",
		"my.c:11 a() 0 false",
		"my.c:12 b() 0 false",
		"my.c:20 c() 0 false",
		"my.c:30 c() 0 false",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestCountsAndTimeMeetInOneRow(t *testing.T) {
	counted := newBuilder("calls", "bytes").add("ExecAgg;palloc0", 3).add("ExecAgg;lappend;palloc", 2).
		add("ExecSort;pstrdup;MemoryContextAlloc", 7).add("palloc", 1)
	source := newBuilder("samples").add("ExecAgg;lappend;palloc;AllocSetAlloc", 30).add("ExecScan;pfree", 10).
		add("ExecAgg;palloc0;memset", 60).timed(100)
	source.Requests = Requests(counted.Profile, allocset)
	e := ExplainBy(source, record.View{By: record.ByAllocation})
	var got []string
	for _, row := range slices.Concat(e.Rows, e.Copies) {
		got = append(got, fmt.Sprint(row.Name, " ", row.Calls, " ", row.Share))
	}
	if want := []string{
		"ExecSort 7 0",
		"ExecAgg 5 0.3",
		"[unknown] 1 0",
		"ExecScan 0 0.1",
		"ExecAgg 0 0.6",
	}; !slices.Equal(
		got,
		want,
	) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyARebuiltModuleLosesItsAddresses(t *testing.T) {
	built := func(id string) *profile.Profile {
		b := newBuilder("samples").add("postgres!postgres+0x10;mine.so!mine.so+0x20", 1)
		b.Mapping[0].BuildID = "same"
		b.Mapping[1].BuildID = id
		return b.Profile
	}
	frames := MatchedStacks(record.Wall, built("a"), built("b"))[1][0].Frames
	if frames[0].Name != "postgres+0x10" || frames[1].Name != "unnamed in mine.so" {
		t.Errorf("got %v", frames)
	}
}
