package attribute

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"splab/lab/internal/record"
)

// running makes a profile of functions, each written as its signature and then its lines. Each line
// takes 1,000 ms. A function's name is its signature up to the parenthesis, without "public.".
func running(functions ...[]string) Source {
	b := newBuilder()
	places := []record.Place{{}}
	for _, lines := range functions {
		name := strings.TrimPrefix(record.Spellings(lines[0])[1], "public.")
		function := len(places)
		places = append(places, record.Place{Kind: record.InFunction, Name: name, Signature: lines[0]})
		for i, text := range lines[1:] {
			b.at(len(places), "exec_stmts", 1000)
			places = append(places,
				record.Place{Kind: record.InLine, Parent: function, Name: name, Number: i + 1, Text: text})
		}
	}
	return b.within(record.Execution{Places: places}).timed(float64(len(b.Sample)))
}

func TestLinesAreMatchedByWhatTheyAre(t *testing.T) {
	type functions = [][]string
	for name, c := range map[string]struct {
		base, new functions
		want      string
	}{
		"moved up": {
			functions{{"public.f()", "a", "b"}}, functions{{"public.f()", "b"}}, "f line 1: a -1",
		},
		"moved to another function": {
			functions{{"public.f()", "a", "b"}}, functions{{"public.f()", "a"}, {"public.g()", "b"}}, "",
		},
		"renamed, with a line that another has too": {
			functions{{"public.f()", "a", "x"}, {"public.g()", "b", "x"}},
			functions{{"public.h()", "a", "x"}, {"public.i()", "b", "x"}}, "",
		},
		"one text in several new functions": {
			functions{{"public.f()", "a"}},
			functions{{"public.f()", "a"}, {"public.g()", "x"}, {"public.h()", "x"}},
			"g line 1: x 1, h line 1: x 1",
		},
		"a namesake in another schema": {
			functions{{"v1.price()", "x"}}, functions{{"v2.price()", "x"}, {"v1.price()", "x"}},
			"v2.price line 1: x 1",
		},
		"one text twice in a function": {
			functions{{"public.f()", "x"}}, functions{{"public.f()", "a", "x", "x"}},
			"f line 1: a 1, f line 3: x 1",
		},
	} {
		var changes []string
		d := DiffBy(running(c.base...), running(c.new...), nil, record.View{By: record.ByLine})
		for _, row := range d.Rows {
			if (row.Base == 0) != (row.New == 0) || row.New > 1.5 {
				changes = append(changes, fmt.Sprintf("%s: %s %.0f", row.Name, row.Text, row.New-row.Base))
			}
		}
		slices.Sort(changes)
		if got := strings.Join(changes, ", "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
