package scripts

import (
	"strings"
	"testing"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/secret"
)

func stepOf(text string) *experiment.Step {
	return &experiment.Step{Part: sqlscript.Part{Source: sqlscript.Text("s.sql", 1, text)}}
}

func TestWhatIsRepeatable(t *testing.T) {
	const dump = "--\n-- PostgreSQL database dump\n--\n\nSET default_tablespace = '';\n" +
		"CREATE TABLE t (at timestamptz DEFAULT now());\nCOPY t (at) FROM stdin;\ndblink now()\n\\.\n"
	for _, c := range []struct {
		steps []string
		// want is a part of the reason against caching, or empty if there is none.
		want string
	}{
		{[]string{"create table t as select random(), to_timestamp(1), average(1), 'nowhere', snow(2)"}, ""},
		{[]string{"create table t (id int, foreign key (id) references u, password text)"}, ""},
		{[]string{"copy t from stdin;\nnow()\n\\.\nselect pg_sleep(1)"}, ""},
		{[]string{dump, "vacuum analyze; create index on t (at)"}, ""},
		{[]string{dump, "insert into t default values"}, `s.sql:6 has "now"`},
		{[]string{dump + "REFRESH MATERIALIZED VIEW v;"}, `"now"`},
		{[]string{"select 1;\nselect pg_catalog.NOW ()"}, `s.sql:2 has "now"`},
		{[]string{"select current_date - 1"}, "current_date"},
		{[]string{"select date 'Today'"}, "today"},
		{[]string{"select timestamp '10:00 yesterday'"}, "yesterday"},
		{[]string{"do $$ begin perform clock_timestamp(); end $$"}, "clock_timestamp"},
		{[]string{"\\set at 'now()'\nselect :at"}, "now"},
		{[]string{"copy t from '/srv/rows.csv'"}, "copy"},
		{[]string{"copy t\nfrom :'file'"}, "copy"},
		{[]string{"do $$ begin execute format('copy t from program %L', 'ls'); end $$"}, "copy"},
		{[]string{"select * from dblink('', 'select 1') t (n int)"}, "dblink"},
		{[]string{"create server s foreign data wrapper file_fdw"}, "foreign data"},
		{[]string{"create tablespace fast location '/mnt'"}, "create tablespace"},
		{[]string{"select pg_read_binary_file('x')"}, "pg_read_binary_file"},
		{[]string{"create function f() returns int as '/opt/f.so' language c"}, "as"},
		{[]string{"do language plpython3u 'pass'"}, "plpython3u"},
		{[]string{"create role r password 'hunter2'"}, "s.sql:1 has a password"},
		{[]string{"create role r password :'word'"}, "s.sql:1 has a password"},
	} {
		var r Repeatability
		for _, text := range c.steps {
			_ = r.NoteStep(t.Context(), Sender{}, stepOf(text)) // which gives Err
		}
		err := r.Err()
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gives %v, want %q", c.steps, err, c.want)
		}
	}
}

func TestValuesThatAreNotRepeatable(t *testing.T) {
	values := map[string]string{"start": "now", "end": "now()", "word": "x", "app.secret": "x"}
	for name, value := range values {
		r := Repeatability{evaluates: true}
		r.NoteValues(map[string]string{name: value}, secret.Variables{"word"})
		if r.Err() == nil {
			t.Errorf("%s=%s passes", name, value)
		}
	}
}

func BenchmarkRepeatability(b *testing.B) {
	text := strings.Repeat("insert into pages values (1234, 'a message as it was', '2024-01-01');\n", 1e5)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if err := new(Repeatability).NoteStep(b.Context(), Sender{}, stepOf(text)); err != nil {
			b.Fatal(err)
		}
	}
}
