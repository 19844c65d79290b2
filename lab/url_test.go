package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"splab/lab/internal/labtest"
)

func TestRunningServer(t *testing.T) {
	const password = "s3cr@t/pw"
	ctx := t.Context()
	srv := labtest.Server(t, "local")
	admin := labtest.Connect(t, srv, "postgres")
	value := func(sql string) string {
		t.Helper()
		value, err := admin.Value(ctx, sql)
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
	if err := srv.Host().WriteFile(ctx, value("show hba_file"),
		[]byte("local all postgres trust\nlocal all all md5\n")); err != nil {
		t.Fatal(err)
	}
	value("create role tester login createdb password '" + password + "'; select pg_reload_conf()")
	// Only the first of these is a killed splab's. The next is merely named like one.
	for _, sql := range []string{
		"create database splab_dead_1 owner tester", "create database splab_mine_1 owner tester",
		"comment on database splab_dead_1 is 'splab scratch database; safe to drop when no splab is running'",
		"create database splab_live_1 owner tester",
		"comment on database splab_live_1 is 'splab scratch database; safe to drop when no splab is running'",
	} {
		if err := admin.Exec(ctx, sql); err != nil {
			t.Fatal(err)
		}
	}
	socket := value("show unix_socket_directories")
	// These are the query that a killed splab leaves, and the idle session of a live one.
	connectAs := func(id, database string) *pgconn.PgConn {
		t.Helper()
		conn, err := pgconn.Connect(ctx,
			fmt.Sprintf("host=%s port=5432 user=tester password=%s dbname=%s application_name=%s",
				socket, password, database, id))
		if err != nil {
			t.Fatal(err)
		}
		return conn
	}
	connectAs("splab_dead", "splab_dead_1").Exec(ctx, "select pg_sleep(600)")
	defer connectAs("splab_live", "postgres").Close(ctx) //nolint:errcheck // the server goes next
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"pgpass": "*:*:*:tester:" + password, "hangs.sql": "select pg_sleep(600)",
		"q.sql": "create table t ();\n\\timing\nselect current_setting('work_mem') from pg_class where " +
			"relname = 't'",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	// An @ in the query is not the end of a password.
	withPassword := "postgres://" + url.UserPassword("tester", password).String() +
		"@:5432/postgres?keepalives=1&gssencmode=disable&application_name=me@corp&host=" + socket
	opts := Options{
		Experiment: []string{"q.sql"},
		Servers:    []string{withPassword},
		Settings:   []string{"work_mem=5MB"},
		Time:       100 * time.Millisecond,
		Counts:     true,
	}
	run, err := Compare(ctx, opts)
	if err != nil {
		t.Fatal(err)
	}
	result := run.saved.Run.Results[0]
	if result.Answer != "5MB" || result.NsPerUnit == nil || len(result.Counts) > 0 ||
		len(result.CountsMissing) == 0 {
		t.Errorf("got %+v", result)
	}
	err = filepath.WalkDir(run.Dir(), func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), "s3cr") {
			t.Errorf("%s holds the password", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}

	for name, value := range map[string]string{
		"PGHOST":     socket,
		"PGPORT":     "5432",
		"PGUSER":     "tester",
		"PGDATABASE": "postgres",
		"PGPASSFILE": "pgpass",
	} {
		t.Setenv(name, value)
	}
	run, err = Compare(ctx, Options{
		Servers:  []string{"postgres://"},
		Variants: []string{"sql", "spi"},
		Set:      []string{"rows=100"},
		Time:     time.Millisecond,
	})
	if err != nil || len(run.saved.Run.Skipped) != 1 || run.saved.Run.Skipped[0].Variant != "spi" {
		t.Errorf("norm through PG* variables: %v, %+v", err, run)
	}

	path := os.Getenv("PATH")
	t.Setenv("PATH", t.TempDir()) // a machine that has only a URL has no psql
	opts.Servers = []string{"postgres://"}
	if run, err = Compare(ctx, opts); err != nil || run.saved.Run.Results[0].Answer != "5MB" {
		t.Errorf("without psql: %v, %+v", err, run)
	}
	t.Setenv("PATH", path)

	interrupted, cancel := context.WithCancel(ctx)
	defer cancel()
	_, err = Compare(interrupted, Options{
		Experiment: []string{"hangs.sql"},
		Servers:    []string{"postgres://"},
		Progress: func(p Progress) {
			if p.Stage == "checking answers" {
				time.AfterFunc(200*time.Millisecond, cancel)
			}
		},
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupted run gave %v", err)
	}
	got := value("select string_agg(datname, ' ' order by datname) from pg_database where datname like " +
		"'splab%'")
	if got != "splab_live_1 splab_mine_1" {
		t.Errorf("the databases left are %q", got)
	}
}
