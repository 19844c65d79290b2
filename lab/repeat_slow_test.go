//go:build slow

package lab

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"splab/lab/internal/labtest"
	"splab/lab/internal/server/cluster"
)

func TestSlowScriptsOfOtherKindsOfRun(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		opts  Options
		want  string
		times int
	}{
		"a sweep of an experiment file": {
			Options{
				Experiment: []string{"norm"}, Variants: []string{"sql", "plpgsql"},
				Set: []string{"rows=10,20"},
			},
			"Time: ", 12,
		},
		"pgbench": {
			Options{
				Experiment: []string{"mine.sql"}, Setup: []string{"pgbench:1"}, Clients: []int{2},
				Set: []string{"who=it's"},
			},
			"number of clients: 2", 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script := scriptOf(t, map[string]string{"mine.sql": "\\set id random(1, 100000 * :scale)\n" +
				"select 1 / count(*), $$:who$$ from pgbench_accounts where aid = :id;"}, c.opts)
			out, err := withPsql(t, labtest.Server(t, "local"), script)
			if err != nil || strings.Count(out, c.want) != c.times ||
				strings.Contains(strings.ToLower(out), "error") {
				t.Errorf("%v:\n%s\nfrom:\n%s", err, out, script)
			}
		})
	}
}

// Each variant says what it sees, so the script's output shows that it gets what splab gave it.
func TestSlowScriptRepeatsTheRun(t *testing.T) {
	t.Parallel()
	workMem := func(size string) string {
		return `\if :{?size} \else \set size ` + size + " \\endif\nset work_mem = :'size';\n\\timing\n"
	}
	script := scriptOf(t, map[string]string{
		"rows.csv": "1,one\r\n2,\"t,wo\"\r\n3,größe",
		"more.sql": "insert into t select generate_series(10, 9 + :extra);",
		"setup.sql": `\set ON_ERROR_STOP on
			drop database if exists mine;
			drop role if exists mine;
			create role app password 'secret';
			alter role postgres password 'secret';
			alter role postgres set lock_timeout = '9s';
			alter database mine set random_page_cost = 7;
			create table t (id int, name text);
			\copy t from 'rows.csv' csv
			\i more.sql
			grant select on t to app;
			create table keys as select clock_timestamp()::text as key;
			select key from keys \gset
			set work_mem = '5MB';
			create function tell() returns void language plpgsql as $$ begin
				raise notice '% rows, % indexes, %, %, %, %', (select count(*) from t),
					(select count(*) from pg_indexes where tablename = 't'), (select max(name) from t),
					current_setting('work_mem'), current_setting('random_page_cost'),
					current_setting('lock_timeout');
			end $$;`,
		"index.sql": "create index on t (id);\n" + workMem("6MB") + "select tell();",
		"scan.sql":  workMem("4MB") + "select tell() from keys where key = :'key';",
		"purge.sql": "delete from t where id > 1; select tell();",
	}, Options{
		Experiment: []string{"index.sql", "purge.sql", "scan.sql"}, Setup: []string{"setup.sql"},
		Set: []string{"extra=4"},
	})

	srv := labtest.Server(t, "local")
	must(t, labtest.Connect(t, srv, "postgres").Exec(t.Context(), "create database mine"))
	must(t, labtest.Connect(t, srv, "postgres").Exec(t.Context(), "create role mine"))
	before := stateOf(t, srv)
	out, err := withPsql(t, srv, script)
	for want, times := range map[string]int{
		"7 rows, 1 indexes, t,wo, 6MB, 7, 9s": 3,
		"1 rows, 0 indexes, one, 5MB, 7, 9s":  1,
		"7 rows, 0 indexes, t,wo, 4MB, 7, 9s": 3,
		"Time: ":                              8,
		"ERROR":                               0,
	} {
		if err != nil || strings.Count(out, want) != times {
			t.Fatalf("want %q %d times; %v:\n%s\nfrom:\n%s", want, times, err, out, script)
		}
	}
	if got := stateOf(t, srv); got != before || bytes.Contains(script, []byte("secret")) {
		t.Errorf("the server had %s, and is left with %s by:\n%s", before, got, script)
	}

	for _, taken := range []string{"role app", "database splab_repeat"} {
		conn := labtest.Connect(t, srv, "postgres")
		must(t, conn.Exec(t.Context(), "create "+taken))
		before = stateOf(t, srv)
		if out, err := withPsql(t, srv, script); err == nil || stateOf(t, srv) != before {
			t.Errorf("the script did not stop at the %s:\n%s", taken, out)
		}
		must(t, conn.Exec(t.Context(), "drop "+taken))
	}
}

// scriptOf measures as little as it can in a directory of those files, and gives the run's script.
func scriptOf(t *testing.T, given files, opts Options) []byte {
	labtest.Need(t, "local")
	run, err := given.compare(t, opts)
	must(t, err)
	var mail bytes.Buffer
	must(t, run.Report(&mail, ReportOptions{Format: "email", Full: true}))
	if strings.Contains(mail.String(), "secret") {
		t.Errorf("the mail has a password:\n%s", &mail)
	}
	script, err := os.ReadFile(filepath.Join(run.Dir(), "repeat.sql"))
	must(t, err)
	return script
}

// withPsql gives what psql prints for a script, which is all that it has.
func withPsql(t *testing.T, srv cluster.Server, script []byte) (string, error) {
	psql, err := srv.Client(t.Context(), "psql", "postgres", "--no-psqlrc", "--file", "-")
	must(t, err)
	psql.Stdin = bytes.NewReader(script)
	out, err := psql.CombinedOutput()
	return string(out), err
}

// stateOf describes what all a server's databases share.
func stateOf(t *testing.T, srv cluster.Server) string {
	names, err := labtest.Connect(t, srv, "postgres").Value(t.Context(), `select (
		array(select datname from pg_database order by 1), array(select s from pg_db_role_setting s),
		array(select (rolname, rolpassword) from pg_authid order by rolname))`)
	must(t, err)
	return names
}
