package scripts

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"splab/lab/experiments"
	"splab/lab/internal/input/experiment"
	"splab/lab/internal/labtest"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

// lab is a server and one database, which each case empties.
type lab struct {
	*testing.T
	srv      cluster.Server
	database string
	conn     *wire.Conn
}

func (l lab) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l lab) empty() {
	l.must(l.conn.Exec(l.Context(),
		"drop schema public cascade; create schema public; create table log (v text)"))
}

func (l lab) value(sql string) string {
	l.Helper()
	value, err := l.conn.Value(l.Context(), sql)
	l.must(err)
	return value
}

func (l lab) logged() string { return l.value("select array(select v from log order by ctid)") }

func (l lab) client(program string, args ...string) {
	l.Helper()
	cmd, err := l.srv.Client(l.Context(), program, l.database, args...)
	l.must(err)
	cmd.Dir, _ = os.Getwd()
	if out, err := cmd.CombinedOutput(); err != nil {
		l.Fatalf("%s: %v\n%s", program, err, out)
	}
}

func (l lab) load(path string, timeout time.Duration) (Left, string, error) {
	l.must(os.WriteFile("timed.sql", []byte("select 1"), 0o644))
	plan, err := experiment.Load(experiments.Files, []string{"timed.sql"}, experiment.Choices{
		Setup: []string{path},
	})
	if err != nil {
		return Left{}, "", err
	}
	job := Job{
		Sender:   Sender{Server: l.srv, Timeout: timeout},
		Database: l.database,
		Step:     plan.Variants[0].Setup[0],
		Wanted:   plan.Variables,
	}
	left, leftOut, err := job.Run(l.Context())
	return left, strings.Join(record.NewDoubts(leftOut...).Warnings, "\n"), err
}

func (l lab) loadText(text string) (Left, string, error) {
	l.must(os.WriteFile("s.sql", []byte(text), 0o644))
	var timeout time.Duration
	if strings.Contains(text, "pg_sleep") {
		timeout = time.Second
	}
	return l.load("s.sql", timeout)
}

func TestSetUps(t *testing.T) { testSetUps(t, "local") }

func testSetUps(t *testing.T, spec string) {
	corpus, err := txtar.ParseFile("testdata/corpus.txtar")
	if err != nil {
		t.Fatal(err)
	}
	srv := labtest.Server(t, spec)
	t.Chdir(t.TempDir())
	for name, test := range map[string]func(lab){
		"do what psql does": func(l lab) { testCorpus(l, corpus) },
		"fail with a place": testFailures,
		"take any dump":     testDumps,
		"leave a session":   testSessions,
	} {
		t.Run(name, func(t *testing.T) {
			database := labtest.Database(t, srv)
			test(lab{T: t, srv: srv, database: database, conn: labtest.Connect(t, srv, database)})
		})
	}
}

func testCorpus(l lab, corpus *txtar.Archive) {
	l.must(txtar.Write(corpus, "."))
	for _, file := range corpus.Files {
		if filepath.Dir(file.Name) != "." || l.srv.Info().Major() < 14 && file.Name == "sent-quotes.sql" {
			continue
		}
		l.empty()
		l.client("psql", "--no-psqlrc", "--file", file.Name)
		want := l.logged()
		l.empty()
		if _, _, err := l.load(file.Name, 0); err != nil || l.logged() != want || want == "{}" {
			l.Errorf("%s as a set-up: %v\n got %s\nwant %s", file.Name, err, l.logged(), want)
		}
		if !strings.HasPrefix(file.Name, "sent-") {
			continue
		}
		l.empty()
		plan, err := experiment.Load(experiments.Files, []string{"timed.sql"}, experiment.Choices{
			Reset: file.Name,
		})
		l.must(err)
		sent, err := plan.Variants[0].Scripts(nil)
		l.must(err)
		if err := (Sender{Server: l.srv}).Send(l.Context(), l.conn, sent.Reset); err != nil ||
			l.logged() != want {
			l.Errorf("%s as sent by splab: %v\n got %s\nwant %s", file.Name, err, l.logged(), want)
		}
	}
}

func testFailures(l lab) {
	l.must(os.WriteFile("inner.sql", []byte("select 1;\nselect 2;\nselect 1 / 0;\nselect 3;"), 0o644))
	for text, want := range map[string]string{
		"-- a\n\nselect 1,\n\n  nope from log;":                  `s.sql:5: ERROR: column "nope"`,
		"select 0;\n\\i inner.sql":                               "inner.sql:3: ERROR: division by zero",
		"create table n (a int);\ncopy n from stdin;\n1\nx\n\\.": "s.sql:4: ERROR: invalid input syntax",
		"do $$ begin raise notice 'a\nb'; end $$;\nselect :rows": "s.sql:3: ERROR: " +
			"syntax error at or near \":\" (SQLSTATE 42601)\n  The variable :rows is not set",
		"\\if :flag\n\\endif":                            "s.sql:1: unrecognized value",
		"copy log from stdin;\ncaf\xe9\n\\.":             "SET client_encoding",
		"grant select on nothing to public":              `s.sql:1: ERROR: relation "nothing" does not exist`,
		"set work_mme = 1":                               "unrecognized configuration parameter",
		"\\copy log from nothing.csv":                    "s.sql:1: cannot read nothing.csv",
		"\\set AUTOCOMMIT off\ndelete from log":          "never commits",
		"\\c postgres someone":                           "write SET ROLE",
		"set statement_timeout = 0; select pg_sleep(60)": "`select pg_sleep(60);`: still running after 1s",
	} {
		l.empty()
		if _, _, err := l.loadText(text); err == nil || !strings.Contains(err.Error(), want) {
			l.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	l.value("select count(pg_terminate_backend(pid)) from pg_stat_activity where query = 'select " +
		"pg_sleep(60);'")

	if !(Job{Sender: Sender{Server: l.srv}}).canRestrict(l.Context()) {
		return
	}
	made, err := filepath.Abs("made")
	l.must(err)
	_, _, err = l.loadText(`select '\! touch ` + made + `' as escape \gset` + "\n:escape\n")
	if _, missing := os.Stat(made); err == nil || missing == nil {
		l.Errorf("a shell escape in a variable gave %v, and the file %v", err, missing)
	}
}

func testDumps(l lab) {
	l.empty()
	l.must(l.conn.Exec(l.Context(), `create role shop; insert into log values ('a'), (E'b\n\\.\nc'), (null);
		alter table log owner to shop; grant select on log to shop;
		alter database `+l.database+` set search_path = "My, schema", public`))
	want := l.logged()
	dumps := map[string][]string{
		"plain.sql":   {"--create", "--clean"},
		"inserts.sql": {"--inserts", "--clean"},
		"custom":      {"--format=c"},
		"tar":         {"--format=t"}, "directory": {"--format=d"}, "packed.gz": {"--compress=1"},
	}
	for name, flags := range dumps {
		l.client("pg_dump", append(flags, "--exclude-schema=splab", "--file", name)...)
	}
	l.must(l.conn.Exec(l.Context(),
		"drop owned by shop; drop role shop; alter database "+l.database+" reset all"))
	for name := range dumps {
		l.must(l.conn.Exec(l.Context(), "drop schema public cascade; create schema public"))
		left, leftOut, err := l.load(name, 0)
		if err != nil || l.logged() != want || !strings.Contains(leftOut, `role "shop" does not exist`) ||
			len(left.Settings) > 0 {
			l.Errorf("%s: %v, leaving %v, and leaving out: %s", name, err, left.Settings, leftOut)
		}
	}
	copied, err := l.srv.CreateDatabase(l.Context(), record.Locale{})
	l.must(err)
	l.database = copied
	_, leftOut, err := l.loadText("create database demo;\n\\c demo\nalter database demo set search_path = " +
		"\"a, b\", c")
	l.must(err)
	copied, err = l.srv.CopyDatabase(l.Context(), copied)
	l.must(err)
	l.conn = labtest.Connect(l, l.srv, copied)
	got := l.value("select current_setting('search_path') || (select count(*) from pg_database where " +
		"datname = 'demo')")
	if got != `"a, b", c0` || !strings.Contains(leftOut, "s.sql:1 (CREATE DATABASE)") {
		l.Errorf("a copy has %s; left out: %s", got, leftOut)
	}

	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, _ = zipper.Write([]byte(strings.Repeat("select 1;\n", 1000)))
	l.must(zipper.Close())
	custom, err := os.ReadFile("custom")
	l.must(err)
	for _, whole := range [][]byte{packed.Bytes(), custom} {
		if _, _, err := l.loadText(string(whole[:len(whole)-30])); err == nil {
			l.Errorf("a file that was cut short loaded: %.5q", whole)
		}
	}
}

func testSessions(l lab) {
	l.empty()
	l.conn.Close() // as the database is copied
	l.must(os.WriteFile("rows.csv", []byte("1\n2\n"), 0o644))
	left, _, err := l.loadText(`create role visitor; grant all on log to visitor;
		grant usage on schema public to visitor;
		create procedure tune() language plpgsql as
			$$ begin perform set_config('my.user', 'ann', false); end $$;
		create procedure fill() language plpgsql as $$ begin insert into "My rows" values (3); end $$;
		call tune(); do $$ begin set work_mem = '7MB'; end $$; begin; set local jit_above_cost = 1; commit;
		set role visitor;
		create temp table gone as select 10 as a;
		create temp table "My rows" as table gone;
		drop table gone;
		\copy "My rows" from rows.csv
		call fill();
		select 4 as four \gset
		do $$ begin insert into "My rows" values (5); end $$;
		insert into "My rows" values (:four);
		insert into log select a from "My rows";
		analyze;
		prepare total as select sum(a) from "My rows";`)
	l.must(err)
	l.conn = labtest.Connect(l, l.srv, l.database)
	l.must(Sender{Server: l.srv}.Send(l.Context(), l.conn, left.Session()))
	got := []string{l.value("execute total"), l.value(`select (current_user, current_setting('my.user'),
		current_setting('work_mem'), current_setting('jit_above_cost'), (select count(*) from log), reltuples)
		from pg_class where oid = '"My rows"'::regclass`)}
	want := []string{"25", "(visitor,ann,7MB,100000,6,6)"}
	if !slices.Equal(got, want) || left.Vars["four"] != "4" {
		l.Errorf("got %q and %v", got, left.Vars)
	}
	l.conn.Close()
	left, _, err = l.loadText(`create schema a; create table a.log as select 'of a' as v;
		\set lib auto_explain
		load :'lib';
		\if false
		load 'none';
		\endif
		set search_path = a; create temp table kept as table log; reset search_path;
		create temp sequence n; select setval('n', 7);
		create temp table stale as table log; update log set v = 'new';`)
	l.must(err)
	l.conn = labtest.Connect(l, l.srv, l.database)
	l.must(Sender{Server: l.srv}.Send(l.Context(), l.conn, left.Session()))
	again := l.value("select (v, nextval('n'), to_regclass('stale'), count(*)) from kept, pg_settings " +
		"where name = 'auto_explain.log_analyze' group by v")
	if again != `("of a",8,,1)` || left.CheckLost("q", "table kept") != nil ||
		left.CheckLost("q", "table stale") == nil {
		l.Errorf("got %s, having lost %q", again, left.Lost)
	}
}

func FuzzReadFailures(f *testing.F) {
	f.Add("psql:<stdin>:3: ERROR:  42703: no\nLINE 3:  nope\n         ^\nHINT:  a\nb\npsql: error: x")
	f.Fuzz(func(t *testing.T, stderr string) {
		failures := readFailures(strings.NewReader(stderr))
		if len(failures) > strings.Count(stderr, "psql:") {
			t.Errorf("%d failures", len(failures))
		}
	})
}
