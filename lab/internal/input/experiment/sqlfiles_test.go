package experiment

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"splab/lab/experiments"
	"splab/lab/internal/fault"
)

func inDirectory(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755),
			os.WriteFile(name, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

// parts gives a variant as "own set-up | reset | timed | after".
func parts(t *testing.T, v Variant) string {
	t.Helper()
	scripts, err := v.Scripts(map[string]string{"n": "5"})
	if err != nil {
		t.Fatal(err)
	}
	var own strings.Builder
	for _, step := range v.Setup {
		if !step.Shared {
			own.WriteString(step.Excerpt)
		}
	}
	all := []string{own.String(), scripts.Reset.String(), scripts.SQL.String(), scripts.After.String()}
	return strings.Join(strings.Fields(strings.Join(all, " | ")), " ")
}

func TestSQLFiles(t *testing.T) {
	inDirectory(t, map[string]string{
		"s.sql":    "\\set n 5\n\\ir more.sql",
		"more.sql": "create table t (a int);",
		"old/q.sql": "set jit = off;\nbegin;\n\\timing on\ndelete from t where a = :n;\n\\timing off\n" +
			"rollback;",
		"new/q.sql": "select 1",
	})
	p, err := Load(experiments.Files, []string{"old/q.sql", "new/q.sql", "new/q.sql"}, Choices{
		Setup: []string{"s.sql", "more.sql"},
	})
	if err != nil {
		t.Fatal(err)
	}
	if names(p) != "old-q new-q new-q-2" || p.Baseline != "old-q" || len(p.Files) != 4 ||
		len(p.Variants[1].Setup) != 2 {
		t.Errorf("cases %s, baseline %s, files %v", names(p), p.Baseline, p.Files)
	}
	got := parts(t, p.Variants[0])
	if got != "set jit = off; | begin | delete from t where a = 5 | rollback" {
		t.Errorf("got %q", got)
	}
}

func TestOneFileOfSeveralVariants(t *testing.T) {
	for _, c := range []struct {
		text string
		each bool
		want []string
	}{
		{
			"-- the data\nd;\n\\timing\na;\n\\timing\n-- with an index\ni;\n\\timing\nb; c;\n\\timing\nz",
			false, []string{
				"line-4: d; | | a |", "with-an-index: d; a; i; | | b; c | z",
			},
		},
		{
			"d;\n\\timing on\n\\echo one, two\na;\n-- hash\nset x = 1;\nb;\nc \\gset\n\\echo one two\ne",
			true, []string{
				"one-two: d; | | a |", "hash: d; a; set x = 1; | | b |",
				`one-two-2: d; a; set x = 1; b; c \gset | | e |`,
			},
		},
		{"begin;\na;\nb;\nrollback;\nc;", true, []string{
			"line-2: | begin | a | rollback", "line-3: | begin; a | b | rollback",
			"line-5: begin; a; b; rollback; | | c |",
		}},
		{"copy s from stdin;\n1\n\\.\n\\timing\ncopy t from stdin;\n2\n\\.\n\\timing\nz", false, []string{
			`f: copy s from stdin; | | copy t from stdin; 2 \. | z`,
		}},
		{"a; b;\n\\timing", false, []string{"f: | | a; b |"}},
	} {
		inDirectory(t, map[string]string{"f.sql": c.text})
		p, err := Load(experiments.Files, []string{"f.sql"}, Choices{Each: c.each})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, v := range p.Variants {
			got = append(got, v.Name+": "+parts(t, v))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%q:\n got %q\nwant %q", c.text, got, c.want)
		}
	}
}

func TestASweepOfVariablesReadsOnlyWhatUsesThem(t *testing.T) {
	inDirectory(t, map[string]string{
		"dump.sql": "create table t ()",
		"fill.sql": "\\i :size.sql",
		"s.sql":    "select 1",
		"l.sql":    "select 2",
		"q.sql":    "\\if :{?k} \\else \\set k 0 \\endif\nselect :k",
	})
	p, err := Load(experiments.Files, []string{"q.sql"}, Choices{
		Setup: []string{"dump.sql", "fill.sql"}, Set: []string{"size=s,l", "k=1,2"},
	})
	if err != nil || names(p) != "q,size=s,k=1 q,size=s,k=2 q,size=l,k=1 q,size=l,k=2" {
		t.Fatal(p, err)
	}
	first := p.Variants[0].Setup
	last := p.Variants[3].Setup
	if !slices.Equal(first, p.Variants[1].Setup) || first[0] != last[0] || last[1].Excerpt != "select 2;\n" {
		t.Errorf("got %+v and %+v", first, last)
	}
}

func TestMistakesInSQLFiles(t *testing.T) {
	for _, c := range []struct{ text, set, want string }{
		{"select 1", "rows=1", "no script uses the variable :rows"},
		{"select :rows", "rows=10,000", "write a million as"},
		{"\\set rows 5\nselect :rows", "rows=1,2", `f.sql:1: this \set would undo --set rows`},
		{"alter user me set jit = off;\n\\timing\nselect 1", "", "f.sql:1: a role's settings"},
		{"\\if true\n\\timing\n\\endif\nselect 1", "", `f.sql:2: splab cannot follow \timing within \if`},
		{"\\set AUTOCOMMIT off\n\\timing\nselect 1", "", "write BEGIN and COMMIT"},
		{"\\timing maybe", "", "takes on or off"},
		{"select 'a' \\gexec", "", `\gexec cannot be timed`},
		{"PGDMP\x01\x0e\x00", "", "give it as --setup"},
	} {
		inDirectory(t, map[string]string{"f.sql": c.text})
		_, err := Load(experiments.Files, []string{"f.sql"}, Choices{Set: strings.Fields(c.set)})
		if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.text, err, c.want)
		}
	}
}
