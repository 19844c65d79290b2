package attribute

import (
	"fmt"
	"strings"
	"testing"

	"splab/lab/internal/record"
)

func TestListingOfCHasOwnTimeAndTimeWithCalls(t *testing.T) {
	b := withLines(map[string]int64{"sum@my.c:12;strtod": 20, "sum@my.c:14;+check@my.c:3": 80})
	for _, function := range []record.FunctionText{
		{Name: "sum", FileLine: 11, Text: "sum() {\n\tstrtod();\n\n\tcheck();\n}"},
		{Name: "check", FileLine: 3, Text: "check() { }"},
		{Name: "idle", FileLine: 5, Text: "idle() { }"},
	} {
		function.InC, function.File = true, "my.c"
		record.NoteFunctionText(b.Profile, function)
	}
	for under, want := range map[string]string{
		"":    "check 3:80/80 sum 11:0/0 12:20/20 13:0/0 14:0/80 15:0/0",
		"sum": "sum 11:0/0 12:20/20 13:0/0 14:0/80 15:0/0 check 3:80/80",
	} {
		var got []string
		for _, l := range ExplainBy(b.untimed(), record.View{By: record.BySource, Under: under}).Listings {
			got = append(got, l.Function)
			for _, line := range l.Lines {
				got = append(got,
					fmt.Sprintf("%d:%.0f/%.0f", line.FileLine, 100*line.Share, 100*line.ShareWithCalls))
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("under %q, got %s", under, got)
		}
	}
}

func TestVeryLongFunctionIsListedAroundItsCosts(t *testing.T) {
	b := newBuilder().at(onQuery, "exec_stmts", 100).within(billing("f", 500))
	record.NoteFunctionText(b.Profile, record.FunctionText{Name: "f", Text: strings.Repeat("null;\n", 1000)})
	lines := ExplainBy(b.timed(1), record.View{By: record.ByLine}).Listings[0].Lines
	if len(lines) != 25 || lines[0].Number != 1 || lines[16].Number != 500 || lines[16].Calls != 100 {
		t.Errorf("got %+v", lines)
	}
}
