package experiment

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"splab/lab/internal/fault"
)

var pgbenchFiles = map[string]string{
	"random.sql":   "\\set id random(1, 10 * :scale)\nselect :id + :step;",
	"either.sql":   "\\set n 100 * 10\nselect 1 / :n",
	"quoting.sql":  "\\set n 1\nselect :'n'",
	"plain.sql":    "select 1",
	"scaled.sql":   "select :scale",
	"scale.sql":    "\\set scale 3",
	"pipeline.sql": "\\startpipeline\nselect 1;\n\\endpipeline",
	"shell.sql":    "\\sleep 1\n\\setshell x date",
	"undone.sql":   "begin;\n\\timing\nselect 1;\n\\timing off\nrollback;",
	"utf16.sql":    "\xff\xfe\\\x00s\x00l\x00e\x00e\x00p\x00 \x001\x00\r\x00\n\x00",
}

func TestPlanOfPgbench(t *testing.T) {
	inDirectory(t, pgbenchFiles)
	for _, c := range []struct {
		files   string
		choices Choices
		want    string // for each variant: its name, clients, protocol, kind, :scale, and its set-up's scales
	}{
		{"plain.sql", Choices{Protocol: Prepared}, "plain 0 prepared sql  []"},
		{"plain.sql", Choices{Pgbench: true}, "plain 1 simple script  []"},
		{"plain.sql", Choices{Clients: []int{1, 8}}, "plain 1 simple sql  []; plain 8 simple sql  []"},
		{"either.sql", Choices{}, "either 0 simple sql  []"},
		{"either.sql quoting.sql scaled.sql", Choices{},
			"either 1 simple script  []; quoting 1 simple sql  []; scaled 1 simple script  []"},
		{"utf16.sql", Choices{}, "utf16 1 simple script  []"},
		{"plain.sql pipeline.sql", Choices{}, "plain 1 extended sql  []; pipeline 1 extended script  []"},
		{"random.sql", Choices{Setup: []string{"pgbench:7"}, Set: []string{"step=1"}},
			"random 1 simple script 7 [7]"},
		{"random.sql", Choices{Setup: []string{"pgbench:7"}, Set: []string{"scale=2"}},
			"random 1 simple script 2 [7]"},
		{"pgbench:tpcb-like", Choices{}, "tpcb-like 1 simple script 1 [1]"},
		{"pgbench:select-only", Choices{Set: []string{"scale=2,3"}},
			"select-only 1 simple script 2 [2]; select-only 1 simple script 3 [3]"},
		{"scaled.sql", Choices{}, "scaled 1 simple script  []"},
		{"scaled.sql", Choices{Set: []string{"scale=2"}}, "scaled 0 simple sql 2 []"},
		{"scaled.sql", Choices{Setup: []string{"scale.sql"}}, "scaled 0 simple sql  [0]"},
	} {
		p, err := Load(fstest.MapFS{}, strings.Fields(c.files), c.choices)
		if err != nil {
			t.Errorf("%s: %v", c.files, err)
			continue
		}
		var got []string
		for _, v := range p.Variants {
			kind := "sql"
			if v.Pgbench != nil {
				kind = "script"
			}
			var scales []int
			for _, step := range v.Setup {
				scales = append(scales, step.Scale)
			}
			got = append(got, fmt.Sprintf("%s %d %s %s %s %v", v.Name, v.Clients, v.Protocol, kind,
				v.Vars["scale"], scales))
		}
		if strings.Join(got, "; ") != c.want || (p.Unit == "transaction") != p.UsesPgbench() {
			t.Errorf("%s with %+v: %q per %s, want %s", c.files, c.choices, got, p.Unit, c.want)
		}
	}
}

func TestRefusalsOfPgbench(t *testing.T) {
	inDirectory(t, pgbenchFiles)
	two := []int{2}
	for _, c := range []struct {
		file    string
		choices Choices
		want    string
	}{
		{"pgbench:tpcb", Choices{}, "tpcb-like"},
		{"plain.sql", Choices{Setup: []string{"pgbench:x"}}, "whole number"},
		{"plain.sql", Choices{Clients: []int{0}}, "from 1 to 1000"},
		{"plain.sql", Choices{Clients: []int{2, 2}}, "twice"},
		{"plain.sql", Choices{Clients: two, Set: []string{"clients=1"}}, "another name"},
		{"plain.sql", Choices{Clients: two, Reset: "plain.sql"}, "--restore on"},
		{"random.sql", Choices{Set: []string{"stpe=1"}}, "no script uses"},
		{"random.sql", Choices{Each: true}, "--each"},
		{"shell.sql", Choices{}, "shell.sql:2: splab does not run shell"},
		{"undone.sql", Choices{Clients: two}, "undone.sql:1: pgbench times whole transactions"},
		{"gone.sql", Choices{Pgbench: true}, "cannot read gone.sql"},
	} {
		_, err := Load(fstest.MapFS{}, []string{c.file}, c.choices)
		if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %+v: %v, want %q", c.file, c.choices, err, c.want)
		}
	}
}
