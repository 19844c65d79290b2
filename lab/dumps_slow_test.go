//go:build slow

package lab

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pierrec/lz4/v4"

	"splab/lab/internal/labtest"
)

func TestSlowDumpsOfANewerVersion(t *testing.T) {
	srv := labtest.Server(t, "conda:18")
	must(t, labtest.Connect(t, srv, "postgres").Exec(t.Context(),
		"create database shop template template0 locale_provider icu icu_locale 'en'"))
	must(t, labtest.Connect(t, srv, "shop").Exec(t.Context(),
		"create table t as select unnest('{B,a,c}'::text[]) as v; analyze t"))
	const sorted = "select string_agg(v, '' order by v) from t"
	shop := srv.Address("shop", nil)
	want := "aBc"
	if labtest.Server(t, "local").Info().Major() < 15 { // which has no ICU for a whole database
		want = "Bac"
	}
	plain := dumpedBy(t, srv, "pg_dump", "--create", "--statistics", "--compress=zstd", shop)
	run, err := files{"s.sql": plain, "q.sql": sorted}.compare(t, Options{})
	wantAnswer(t, run, err, want)

	// The server's own pg_restore may be too old for this, and the one on PATH is not.
	restore, err := srv.Client(t.Context(), "pg_restore", "")
	must(t, err)
	bin := t.TempDir()
	must(t, os.Symlink(restore.Path, filepath.Join(bin, "pg_restore")))
	t.Setenv("PATH", strings.Join([]string{bin, os.Getenv("PATH")}, ":"))
	archive := dumpedBy(t, srv, "pg_dump", "--format=custom", "--compress=lz4", shop)
	run, err = files{"s.sql": archive, "q.sql": sorted}.compare(t, Options{})
	wantAnswer(t, run, err, want)
}

func TestSlowScriptLoadsDumpsByName(t *testing.T) {
	t.Parallel()
	srv := dumpedServer(t)
	shop := srv.Address("shop", nil)
	const tell = `do $$ begin raise notice 'length %', (select length(body) from notes); end $$`
	before := stateOf(t, srv)
	for _, dump := range []string{
		dumpedBy(t, srv, "pg_dump", shop),
		dumpedBy(t, srv, "pg_dump", "-Fc", shop),
		// This one would drop the database of whoever ran it as it is.
		dumpedBy(t, srv, "pg_dump", "--create", "--clean", "--compress=1", shop),
	} {
		run, err := files{"s.sql": dump, "q.sql": tell}.compare(t, Options{})
		must(t, err)
		script, err := os.ReadFile(filepath.Join(run.Dir(), "repeat.sql"))
		must(t, err)
		out, err := withPsql(t, srv, script)
		if err != nil || strings.Count(out, "length 4") != 3 || strings.Contains(out, "ERROR") ||
			bytes.Contains(script, []byte("CREATE TABLE")) || stateOf(t, srv) != before {
			t.Errorf("%v:\n%s\nfrom:\n%s", err, out, script)
		}
		must(t, os.Remove(run.saved.Run.ScriptFiles[0]))
		if out, err = withPsql(t, srv, script); err == nil || !strings.Contains(out, "Cannot read") ||
			stateOf(t, srv) != before {
			t.Errorf("without its dump: %v:\n%s", err, out)
		}
	}
}

func TestSlowDumpsOfOneDatabase(t *testing.T) {
	t.Parallel()
	srv := dumpedServer(t)
	shop := srv.Address("shop", nil)
	archive := dumpedBy(t, srv, "pg_dump", "-Fc", shop)
	run, err := files{"s.sql": archive, "q.sql": ofShop}.compare(t, Options{})
	wantAnswer(t, run, err, "4 | LATIN1 | 4MB | 4")

	plain := packed(t, dumpedBy(t, srv, "pg_dump", shop), lz4.NewWriter)
	lacking := strings.Replace(dumpedBy(t, srv, "pg_dump", "--create", shop), "'C'", "'xx_NONE'", 1)
	for dump, warning := range map[string]string{plain: "does not name", lacking: "xx_NONE"} {
		run, err = files{"s.sql": dump, "q.sql": "select length(body) from notes"}.compare(t, Options{})
		wantAnswer(t, run, err, "4")
		if !strings.Contains(warningsOf(run, "other_locale"), warning) {
			t.Errorf("no warning has %q: %v", warning, run.Diagnostics())
		}
	}
}
