package sqlscript

import (
	"fmt"
	"strings"
	"testing"
)

// TestPgbenchLines in package lab holds the numbering to the real pgbench.
func TestReadPgbench(t *testing.T) {
	for text, want := range map[string]string{
		"-- note\n\\set a 1\n\nselect :a;":                "2:set 4:select",
		"\\set a 1 + \\\n  2\nselect 1":                   "1:set 3:select",
		"select 1 as a \\gset\nselect 2 \\aset p_\nend;":  "1:select,as,a 2:select 3:end",
		"select 1 \\; select 2; select (1;\n2); commit":   "1:select,select 1:select 2:commit",
		"do $$ begin null; \\x\nend $$;\n\\SLEEP 1":       "1:do 3:sleep",
		";\n/* alone */\n\\if true\nselect ';';\n\\endif": "1: 2: 3:if 4:select 5:endif",
		"/* before\n*/ select 1;":                         "2:select",
	} {
		script, _ := ReadPgbench(text)
		var got []string
		for _, c := range script {
			got = append(got, fmt.Sprintf("%d:%s%s", c.Line, c.Name, strings.Join(c.Words, ",")))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q gives %q, want %s", text, got, want)
		}
	}
}

func TestIsOnlyForPgbench(t *testing.T) {
	for text, want := range map[string]bool{
		"\\set id random(1, 10)\nselect :id":                            true,
		"\\set id 1 + RANDOM_GAUSSIAN(1, 10, 2)\nselect :id":            true,
		"\\set n 100 * :scale\nselect :n":                               true,
		"select :client_id":                                             true,
		"select 1;\n\\sleep 1 ms":                                       true,
		"\\startpipeline\nselect 1;\n\\endpipeline":                     true,
		"select 1 as a \\gset\n\\if :a > 0\nselect 2;\n\\endif":         true,
		"\\if :{?scale}\nselect :scale;\n\\endif":                       false,
		"\\set f hash_numeric(1.5)\nselect :f":                          false,
		"select 1":                                                      false,
		"select 1 as a \\gset\nselect :a":                               false,
		"\\set x 'random(1, 2)'\nselect :x":                             false,
		"\\set x random()\nselect :x":                                   false,
		"\\set scale 5\nselect :scale":                                  false,
		"\\set\tscale\t5\nselect :scale":                                false,
		"select :random_seed":                                           false, // which is set
		"select ':scale', a[1:scale], 1::scale from t":                  false,
		"\\if :{?scale}\n\\else\n\\set scale 1\n\\endif\nselect :scale": false,
		"\\if :is\nselect 1;\n\\endif":                                  false,
		"\\timing\n\\set id random(1, 10)\nselect :id":                  false,
		"select '\n\\sleep 1\n'":                                        false,
	} {
		if got := IsOnlyForPgbench(text,
			func(name string) bool { return name == "random_seed" }); got != want {
			t.Errorf("%q: got %t", text, got)
		}
	}
}

func FuzzReadPgbench(f *testing.F) {
	f.Add("\\set a \\\n 1\n/* x */ select :a[1], $$;$$ \\gset\n\\;\\")
	f.Fuzz(func(t *testing.T, text string) {
		script, _ := ReadPgbench(text)
		IsOnlyForPgbench(text, func(string) bool { return false })
		last := 1
		for _, c := range script {
			if c.Line < last || c.Line > strings.Count(text, "\n")+1 {
				t.Fatalf("line %d follows line %d", c.Line, last)
			}
			last = c.Line
		}
	})
}
