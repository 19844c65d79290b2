package sqlscript

import (
	"fmt"
	"testing"
)

const definitions = `create function v1.price() returns int language sql as 'select 1';
CREATE FUNCTION V2."Price"()
  returns int language sql as 'select 1';
create function quoted() returns text
  language sql as 'select ''a''';
create function again() returns int language sql as $$select 2$$;
create or replace function again() returns int language sql as $b$select 2$b$;
create function twin(int) returns int language sql as $$select 3$$;
create function twin(text) returns int language sql as $$select 3$$;
create function atomic_one() returns int begin atomic select 4; end;
select format($f$create function made_%s() returns int language sql
  as $$select 5$$$f$, 'a') \gexec
select 'select 6';`

func TestFindFunction(t *testing.T) {
	pieces, _, err := Part{Source: Text("s.sql", 1, definitions)}.Pieces()
	if err != nil {
		t.Fatal(err)
	}
	var script Script
	for _, p := range pieces {
		if p.MayDefineFunction() {
			script = append(script, Statement{Text: p.Text, File: p.File, Line: p.Line})
		}
	}
	for _, c := range []struct{ name, source, want string }{
		{"v1.price", "select 1", "1 1"},
		{`v2."Price"`, "select 1", "2 3"},
		{"v3.price", "select 1", "0 0"},
		{"public.quoted", "select 'a'", "4 5"},
		{"public.renamed", "select 'a'", "4 5"},
		{"public.again", "select 2", "7 7"},
		{"public.again", "select", "0 0"},
		{"public.twin", "select 3", "0 0"},
		{"public.atomic_one", "", "10 10"},
		{"public.elsewhere", "", "0 0"},
		{"public.made_a", "select 5", "11 12"},
		{"public.six", "select 6", "0 0"},
	} {
		found, ok := script.FindFunction(c.name, c.source)
		if got := fmt.Sprint(found.Line, found.SourceLine); got != c.want || ok != (found.File == "s.sql") {
			t.Errorf("%+v: got %+v, %v", c, found, ok)
		}
	}
}

func TestFinderGoesByTextAndThenByShape(t *testing.T) {
	find := Script{
		{Line: 1, Text: "select a from t where b = 1"},
		{Line: 2, Text: "select a\n  from t where b = 2"},
		{Line: 3, Text: "update t set a = ${value} where b = 'x'"},
	}.Finder()
	for sql, want := range map[string]int{
		"select a from t where b = 2;":      2,
		"select a from t where b = ?":       0,
		"update t set a = $1 where b = 'x'": 3,
		"commit":                            0,
	} {
		if got, _ := find(sql); got.Line != want {
			t.Errorf("%s was found on line %d, want %d", sql, got.Line, want)
		}
	}
}

func FuzzFindFunction(f *testing.F) {
	f.Add(definitions, "v1.price", "select 1")
	f.Add("create function (", `"`, "")
	f.Add("create (function", "", "")
	f.Fuzz(func(t *testing.T, sql, name, source string) {
		script := Script{{Text: sql, File: "s.sql", Line: 7}}
		if found, ok := script.FindFunction(name, source); ok && found.SourceLine < 7 {
			t.Errorf("got %+v", found)
		}
		if _, ok := script.Finder()(sql); !ok {
			t.Error("a statement was not found by its own text")
		}
	})
}
