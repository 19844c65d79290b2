//go:build slow

package lab

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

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
