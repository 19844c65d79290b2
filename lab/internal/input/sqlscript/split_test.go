package sqlscript

import (
	"slices"
	"strings"
	"testing"
)

func split(t *testing.T, text string) Script {
	t.Helper()
	statements, err := (&Reader{}).Split("f.sql", 1, text)
	if err != nil {
		t.Fatal(err)
	}
	return statements
}

func texts(s Script) []string {
	var all []string
	for _, statement := range s {
		all = append(all, statement.Text)
	}
	return all
}

var splits = map[string][]string{
	"\\set\u00a0n\u00a01\n\u00a0select\u00a0größe,\u00a0:n, '\u00a0'": {"select größe, 1, '\u00a0'"},
	"select 1; select 2":                              {"select 1", "select 2"},
	";; -- only a comment; \n/* a /* b; */ c; */":     nil,
	"select ';', \";\" -- x;\n;":                      {`select ';', ";"`},
	`select 'a\'; select E'b\'; c'; select 'd''e;'`:   {`select 'a\'`, `select E'b\'; c'`, `select 'd''e;'`},
	"do $$ a; $x$; $$; do $x$ $$; $x$":                {"do $$ a; $x$; $$", "do $x$ $$; $x$"},
	"select a$b$; select $1;":                         {"select a$b$", "select $1"},
	"create rule r as on insert to t do (a; b); x":    {"create rule r as on insert to t do (a; b)", "x"},
	"begin; commit; end;":                             {"begin", "commit", "end"},
	"create function begin() returns int return 1; y": {"create function begin() returns int return 1", "y"},
	"CREATE FUNCTION f() RETURNS int BEGIN ATOMIC select case when a then 1 end; select 2; END; z": {
		"CREATE FUNCTION f() RETURNS int BEGIN ATOMIC select case when a then 1 end; select 2; END", "z"},
	"\\set n 10\n\\set s 'it''s'\nselect :n, :'s', :\"s\", 1::n, a[1:m], ':n'": {
		`select 10, 'it''s', "it's", 1::n, a[1:m], ':n'`,
	},
	"\\set a 1\n\\set b :a + 2 \\\\ select :b;\\unset b\nselect :b": {"select 1+2", "select :b"},
	"\\set q 'select 1;'\n:q\n:q":                                   {"select 1", "select 1"},
	"\\echo it's\n\\x on\n\\d+ t\nselect 1 \\g\nselect 2 \\; select 3;": {
		"select 1", "select 2 ; select 3",
	},
	"select 1;\n\\q\nselect 2;": {"select 1"},
	"/*+ SeqScan(t) */ select 1": {
		"/*+ SeqScan(t) */ select 1",
	},
}

func TestSplit(t *testing.T) {
	for text, want := range splits {
		if got := texts(split(t, text)); !slices.Equal(got, want) {
			t.Errorf("%q\n got %q\nwant %q", text, got, want)
		}
	}
}

func TestCopyDataAndLines(t *testing.T) {
	s := split(t, "-- rows\nCOPY t (a) FROM STDIN (format csv);\nit's; $$\n\\N\n\\.\n\nselect\n  é, "+
		"nope;\ncopy t from stdin;\n1")
	if len(s) != 3 || s[0].Data != "it's; $$\n\\N\n" || s[1].CopyIn || s[2].Data != "1\n" {
		t.Fatalf("got %+v", s)
	}
	for position, want := range map[int]string{0: "f.sql:7", 7: "f.sql:7", 8: "f.sql:8", 13: "f.sql:8"} {
		if got := s[1].Place(position); got != want {
			t.Errorf("Place(%d) = %s, want %s", position, got, want)
		}
	}
}

func TestMistakesHaveAPlace(t *testing.T) {
	for text, want := range map[string]string{
		"select 1;\nselect 'a;\n":        "f.sql:2: the quoted text",
		"\n\ndo $b$ x $$":                "f.sql:3: the quoted text that begins here has no closing $b$",
		"/* a /* b */":                   "f.sql:1: the comment",
		"\nselect (1;\nselect 2;":        "f.sql:2: the statement that begins here never ends",
		"\\c other":                      "splab makes its own database",
		"\\set x `rm -rf /`":             "does not run shell commands",
		"\\set aid random(1, 100)":       "pgbench's",
		"\\timing maybe":                 "takes on or off",
		"select 1;\n\\if true\nselect 2": `f.sql:2: the psql command \if`,
	} {
		if _, err := (&Reader{}).Split("f.sql", 1, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func sessionPart(statements Script) (Script, error) {
	var session Session
	err := session.Add(statements)
	return session.Part, err
}

func TestARoutineIsCheckedAgainstLaterTables(t *testing.T) {
	var shared Session
	err := shared.Add(split(t,
		`create temp table other (); `+
			`create procedure fill() as 'insert into "My rows" values (1)'; call fill()`))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := shared.Further(split(t, `create temp table "My rows" (a int); call FILL()`)); err == nil {
		t.Error("the call was taken to leave the new table alone")
	}
	if part, err := shared.Further(split(t, "call fill()")); err != nil || part != nil {
		t.Errorf("one variant's table reached another: %v, %v", part, err)
	}
}

func TestSessionPart(t *testing.T) {
	want := []string{
		"set work_mem = '1MB'", "prepare p as select 1", "select set_config('jit', 'off', false)",
		"create temp table scratch as select * from t", "insert into scratch select * from t",
		"create index i on scratch (a)", "drop index i",
		"analyze scratch", "create function pg_temp.f() returns int return 1",
	}
	once := "create table t (a int); begin; set local jit = on; commit; " +
		"insert into t select * from scratch; " +
		"create index on t (a);SELECT pg_catalog.set_config('search_path', '', false);"
	part, err := sessionPart(split(t, strings.Join(want, ";")+";"+once))
	if got := texts(part); !slices.Equal(got, want) || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for _, fill := range []string{"do $$ begin insert into s values (1); end $$", "call fill()"} {
		_, err = sessionPart(split(t,
			"create temp table s (a int); create procedure fill() as 'insert into s values (1)';\n"+fill))
		if err == nil || !strings.Contains(err.Error(), "f.sql:2") {
			t.Errorf("%s gave %v", fill, err)
		}
	}
}

func TestTimingEndsAStatement(t *testing.T) {
	s := split(t, "analyze t\n\\timing on\nselect 1\n\\timing off")
	if len(s) != 2 || s[0].Timing || !s[1].Timing {
		t.Errorf("got %+v", s)
	}
}

func FuzzSplit(f *testing.F) {
	for text := range splits {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		statements, err := (&Reader{}).Split("f.sql", 1, text)
		if err != nil {
			return
		}
		_, _ = sessionPart(statements)
		for _, s := range statements {
			if s.Text == "" || s.Line < 1 {
				t.Errorf("an empty or unplaced statement: %+v", s)
			}
		}
	})
}
