package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"splab/lab/internal/labtest"
	"splab/lab/internal/server/build"
	"splab/lab/internal/server/wire"
)

func requests(t *testing.T, statements ...string) []wire.Request {
	t.Helper()
	var all []wire.Request
	for _, sql := range statements {
		request, err := wire.Encode(&pgproto3.Query{String: sql})
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, request)
	}
	return all
}

func wantValue(t *testing.T, conn *wire.Conn, sql, want string) {
	t.Helper()
	if got, err := conn.Value(t.Context(), sql); got != want || err != nil {
		t.Errorf("%s = %q, %v; want %q", sql, got, err, want)
	}
}

func TestPrivateCluster(t *testing.T) {
	for _, spec := range []string{"local", "conda:18"} {
		t.Run(spec, func(t *testing.T) {
			ctx := t.Context()
			srv := labtest.Server(t, spec)
			database := labtest.Database(t, srv)
			conn := labtest.Connect(t, srv, database)

			wantValue(t, conn, "show listen_addresses", "")
			wantValue(t, conn, "show data_checksums", "off")
			wantValue(t, conn,
				"create table t as select unnest('{3,4}'::float8[]) x; select core_norm('t', 'x')", "5")
			odd := "it's a \\ \"test\""
			wantValue(t, conn, "select "+wire.Literal(odd)+" as "+pgx.Identifier{odd}.Sanitize(), odd)
			if info, err := os.Stat(srv.Host().Dir()); err != nil || info.Mode().Perm() != 0o700 {
				t.Errorf("the cluster's directory: %v, %v; want mode 0700", info, err)
			}
			uid, err := srv.Host().Command(ctx, "ps", "-o", "uid=", "-p", strconv.Itoa(conn.PID())).Output()
			if err != nil || strings.TrimSpace(string(uid)) == "0" {
				t.Errorf("the backend's user is %q, %v; want anyone but root", uid, err)
			}

			conn.Pin(wire.FreeCPU())
			played, err := conn.Play(ctx,
				requests(t, "select pg_sleep(0.02)", "select generate_series(1, 100000)"))
			if err != nil || played.Done != 2 || played.Took < 20*time.Millisecond {
				t.Errorf("Play = %+v, %v; want 2 requests in at least 20ms", played, err)
			}
			played, err = conn.Play(ctx,
				requests(t, "select 1", "select relnam from pg_class", "drop table t"))
			if played.Done != 1 || err == nil || !strings.Contains(err.Error(), "HINT: Perhaps you meant") {
				t.Errorf("Play = %+v, %v; want the second request's error with its hint", played, err)
			}
			short, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
			defer cancel()
			if _, err := conn.Play(short, requests(t, "select pg_sleep(600)")); !errors.Is(err,
				context.DeadlineExceeded) {
				t.Errorf("Play past its deadline: %v", err)
			}

			if err := srv.Restart(ctx, build.AsLinked); err != nil {
				t.Fatal(err)
			}
			twin, err := srv.CopyDatabase(ctx, database)
			if err != nil {
				t.Fatal(err)
			}
			wantValue(t, labtest.Connect(t, srv, twin), "select count(*) from t", "2")

			if err := srv.Close(); err != nil {
				t.Fatal(err)
			}
			if _, err := os.Stat(srv.Host().Dir()); !os.IsNotExist(err) {
				t.Errorf("the cluster's directory is left: %v", err)
			}
		})
	}
}

func TestNoisyCopyDoesNotDeadlock(t *testing.T) {
	srv := labtest.Server(t, "local")
	labtest.CheckNoisyCopy(t, labtest.Connect(t, srv, labtest.Database(t, srv)))
}

func TestLimitNamesTheBlocker(t *testing.T) {
	srv := labtest.Server(t, "local")
	database := labtest.Database(t, srv)
	holder := labtest.Connect(t, srv, database)
	waiter := labtest.Connect(t, srv, database)
	for _, sql := range []string{"create table t as select 1 a", "begin; update t\n set a = 2"} {
		if err := holder.Exec(t.Context(), sql); err != nil {
			t.Fatal(err)
		}
	}
	ctx, cancel := waiter.Limit(t.Context(), time.Second)
	defer cancel()
	want := "waiting for Lock:transactionid, behind process " + strconv.Itoa(holder.PID()) +
		", which is idle in transaction and last sent `begin; update t set a = 2`"
	if err := waiter.Exec(ctx, "delete from t"); !errors.Is(err, wire.ErrTimeout) ||
		!strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestACopyHasItsTemplatesSettings(t *testing.T) {
	srv := labtest.Server(t, "local")
	database := labtest.Database(t, srv)
	conn, err := srv.Connect(t.Context(), database)
	if err == nil {
		err = conn.Exec(t.Context(), fmt.Sprintf(`create role guest;
			create text search configuration mine (copy = english);
			alter database %[1]s set default_text_search_config = 'public.mine';
			alter database %[1]s set search_path = "a b", public;
			alter role postgres in database %[1]s set role = guest`, database))
		conn.Close()
	}
	if err == nil {
		database, err = srv.CopyDatabase(t.Context(), database)
	}
	if err != nil {
		t.Fatal(err)
	}
	got, err := labtest.Connect(t, srv, database).Value(t.Context(), `select concat_ws('; ', current_user,
		current_setting('default_text_search_config'), current_setting('search_path'))`)
	if want := `guest; public.mine; "a b", public`; got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
