package sqlscript

import (
	"slices"
	"strings"
	"testing"
)

func expand(text string) (Script, error) {
	pieces, _, err := Part{Source: Text("f.sql", 1, text)}.Pieces()
	if err != nil {
		return nil, err
	}
	return NewExpander(nil).Expand(pieces)
}

func split(t *testing.T, text string) Script {
	t.Helper()
	statements, err := expand(text)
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
	"select 1;\n\\q\nselect 2;":                                      {"select 1"},
	"analyze t\n\\timing on\nselect 1\n\\timing off":                 {"analyze t", "select 1"},
	"\\set a 1 -- one\n\\set b '2 + :a + :b'\nselect :b, :{?a}":      {"select 2 + 1 + :b, TRUE"},
	"select 1 \\watch 0.1\rselect 2;\r":                              {"select 1", "select 2"},
	"select 1\n\\if no\n+ 2\n\\elif y\n+ 3\n\\else\n+ 4\n\\endif\n;": {"select 1\n+ 3"},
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
		"select 1;\nselect 'a;\n":             "f.sql:2: the quoted text",
		"\n\ndo $b$ x $$":                     "f.sql:3: the quoted text that begins here has no closing $b$",
		"/* a /* b */":                        "f.sql:1: the comment",
		"\nselect (1;\nselect 2;":             "f.sql:2: the statement that begins here never ends",
		"\\set x `rm -rf /`":                  "does not run shell commands",
		"\\! rm x":                            "does not run shell commands",
		"select 1 \\g | cat":                  "does not run shell commands",
		"\\copy t from program 'cat x'":       "does not run shell commands",
		"\\set x '\\\\! ls'\nselect 1 :x;":    "does not run shell commands",
		"\\set aid random(1, 100)":            "pgbench's",
		"\\set aid 1 + random(1, 100000)":     "pgbench's",
		"select 1;\n\\if true\nselect 2":      `f.sql:2: this \if has no \endif`,
		"\\if :x\n\\endif":                    `f.sql:1: \if takes true or false, not ":x"`,
		"select 1 \\gset":                     "put it in --setup",
		"select 1;\npostgres=# select 2;":     "f.sql:2: postgres=# is psql's prompt",
		"my_db=*> select 2;":                  "f.sql:1: my_db=*> is psql's prompt",
		"-- caf\xe9\nselect\n'caf\xe9';":      "f.sql:3: this line is neither UTF-8",
		"copy t from stdin;\n1\n2\x00\n\\.\n": "line 3 holds a NUL",
	} {
		if _, err := expand(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestLabels(t *testing.T) {
	pieces, _, err := Part{Source: Text("f.sql", 1, `-- == first ==
		-- and more about it
		select 1; -- not the next one's
		select 2;
		-- a comment
		\echo '--- third ---'
		select 3;
		/* fourth */ select 4;`)}.Pieces()
	var labels []string
	for _, p := range pieces {
		labels = append(labels, p.Label)
	}
	if want := []string{"first", "", "third", "fourth"}; err != nil || !slices.Equal(labels, want) {
		t.Errorf("got %q, %v", labels, err)
	}
}

func FuzzExpand(f *testing.F) {
	for text := range splits {
		f.Add(text)
	}
	f.Add("\\copy (select ')') to stdout\n\\copy t(a) from stdin csv\n1\n\\.\n\\c x\n\\r\n\\encoding utf8")
	f.Fuzz(func(t *testing.T, text string) {
		statements, _ := expand(text)
		for _, s := range statements {
			if s.Text == "" || s.Line < 1 {
				t.Errorf("an empty or unplaced statement: %+v", s)
			}
		}
	})
}

func TestACarriageReturnInAStringIsData(t *testing.T) {
	const clean = "select 1;\nselect 'a\r\nb', $$\r\n$$;\ncopy t from stdin csv;\n\"c\r\nd\"\ne\n\\.\n"
	for name, text := range map[string]string{
		"LF":    clean,
		"CRLF":  strings.ReplaceAll(clean, "\n", "\r\n"),
		"mixed": strings.NewReplacer("$$;\n", "$$;\r\n", "e\n\\.\n", "e\r\n\\.\r\n").Replace(clean),
	} {
		if got := split(t, text).String(); got != clean {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
