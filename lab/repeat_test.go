package lab

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"splab/lab/internal/labtest"
	"splab/lab/internal/server/cluster"
)

// scriptOf measures as little as it can in a directory of those files, and gives the run's script.
func scriptOf(t *testing.T, files map[string]string, opts Options) []byte {
	labtest.Need(t, "local")
	dir := t.TempDir()
	for name, text := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	inDir := func(name *string) {
		if _, isFile := files[*name]; isFile {
			*name = filepath.Join(dir, *name)
		}
	}
	for i := range opts.Experiment {
		inDir(&opts.Experiment[i])
	}
	inDir(&opts.Setup)
	opts.Servers = []string{"local"}
	opts.Time = time.Millisecond
	opts.Profile = "off"
	opts.Out = filepath.Join(dir, "run")
	run, err := Compare(t.Context(), opts)
	must(t, err)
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

func databasesOf(t *testing.T, srv cluster.Server) string {
	names, err := labtest.Connect(t, srv, "postgres").Value(t.Context(),
		"select string_agg(datname, ' ' order by datname) from pg_database where datname !~ '^template'")
	must(t, err)
	return names
}

// Each variant says what it sees, so the script's output shows that it gets what splab gave it.
func TestScriptRepeatsTheRun(t *testing.T) {
	t.Parallel()
	script := scriptOf(t, map[string]string{
		"rows.csv": "1,one\r\n2,\"t,wo\"\r\n3,größe",
		"more.sql": "insert into t select generate_series(10, 9 + :extra);",
		"setup.sql": `drop database if exists mine;
			alter database mine set random_page_cost = 7;
			create table t (id int, name text);
			\copy t from 'rows.csv' csv
			\i more.sql
			set work_mem = '5MB';
			create function tell() returns void language plpgsql as $$ begin
				raise notice '% rows, % indexes, %, %, %', (select count(*) from t),
					(select count(*) from pg_indexes where tablename = 't'), (select max(name) from t),
					current_setting('work_mem'), current_setting('random_page_cost');
			end $$;`,
		"index.sql": "create index on t (id);\nset work_mem = '6MB';\n\\timing\nselect tell();",
		"scan.sql":  "select tell();",
		"purge.sql": "delete from t where id > 1; select tell();",
	}, Options{
		Experiment: []string{"index.sql", "purge.sql", "scan.sql"}, Setup: "setup.sql",
		Set: []string{"extra=4"},
	})

	srv := labtest.Server(t, "local")
	must(t, labtest.Connect(t, srv, "postgres").Exec(t.Context(), "create database mine"))
	out, err := withPsql(t, srv, script)
	for want, times := range map[string]int{
		"7 rows, 1 indexes, t,wo, 6MB, 7": 3,
		"1 rows, 0 indexes, one, 5MB, 7":  1,
		"7 rows, 0 indexes, t,wo, 5MB, 7": 3,
		"Time: ":                          8,
		"ERROR":                           0,
	} {
		if err != nil || strings.Count(out, want) != times {
			t.Fatalf("want %q %d times; %v:\n%s\nfrom:\n%s", want, times, err, out, script)
		}
	}
	if got := databasesOf(t, srv); got != "mine postgres" {
		t.Errorf("the server is left with %s", got)
	}

	must(t, labtest.Connect(t, srv, "postgres").Exec(t.Context(), "create database splab_repeat"))
	out, err = withPsql(t, srv, script)
	if err == nil || databasesOf(t, srv) != "mine postgres splab_repeat" {
		t.Errorf("the script did not stop at a database that was there:\n%s", out)
	}
}
