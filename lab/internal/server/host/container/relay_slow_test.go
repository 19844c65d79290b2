//go:build slow

package container_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"splab/lab/internal/labtest"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

func requests(t testing.TB, statements ...string) []wire.Request {
	t.Helper()
	var all []wire.Request
	for _, sql := range statements {
		all = append(all,
			need(t, func() (wire.Request, error) { return wire.Encode(&pgproto3.Query{String: sql}) }))
	}
	return all
}

// eventually waits for something that must happen, however busy the machine.
func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

func testRelay(t *testing.T, srv cluster.Server, database string) {
	ctx := t.Context()
	conn := labtest.Connect(t, srv, database)
	conn.Pin(1000) // beyond the container's CPUs
	big := strings.Repeat("x", 3<<20)

	t.Run("time covers every request", func(t *testing.T) {
		began := time.Now()
		played, err := conn.Play(ctx,
			requests(t, "select pg_sleep(0.02)", "select '"+big+"'", "select generate_series(1, 100000)",
				"select pg_sleep(0.03)"))
		if err != nil || played.Done != 4 || played.Took < 50*time.Millisecond ||
			played.Took > time.Since(began) {
			t.Errorf("played = %+v, %v", played, err)
		}
	})
	t.Run("backend is pinned", func(t *testing.T) {
		status, _ := srv.Host().ReadFile(ctx, fmt.Sprintf("/proc/%d/status", conn.PID()))
		_, cpus, _ := strings.Cut(string(status), "Cpus_allowed_list:\t")
		cpus, _, _ = strings.Cut(cpus, "\n")
		if _, err := strconv.Atoi(cpus); err != nil {
			t.Errorf("the backend may use CPUs %q, want one", cpus)
		}
	})
	t.Run("stops at an error", func(t *testing.T) {
		played, err := conn.Play(ctx,
			requests(t, "set work_mem = '5MB'", "select '"+big+"'::int", "set work_mem = '6MB'"))
		var reported *wire.SQLError
		if played.Done != 1 || !errors.As(err, &reported) || reported.Code != "22P02" {
			t.Errorf("played = %+v, %.100v", played, err)
		}
		if got, err := conn.Value(ctx, "show work_mem"); got != "5MB" {
			t.Errorf("work_mem = %q, %v", got, err)
		}
	})
	t.Run("passes data both ways at once", func(t *testing.T) {
		err := conn.Exec(ctx, `create temp table loud (x text);
			create function pg_temp.shout() returns trigger language plpgsql
				as $$ begin raise notice '%', new.x; return new; end $$;
			create trigger shout before insert on loud for each row execute function pg_temp.shout()`)
		// Each line starts like the relay's own message.
		err = errors.Join(err,
			conn.Copy(ctx, "copy loud from stdin",
				strings.NewReader(strings.Repeat(strings.Repeat("!", 999)+"\n", 5000))))
		if got, _ := conn.Value(ctx, "select string_agg(x, '') from loud"); err != nil ||
			got != strings.Repeat("!", 999*5000) {
			t.Errorf("%d bytes came back, %v", len(got), err)
		}
	})
	t.Run("plays data both ways at once", func(t *testing.T) { labtest.CheckNoisyCopy(t, conn) })
	t.Run("backend's last words", func(t *testing.T) {
		_, err := labtest.Connect(t, srv, database).Play(ctx,
			requests(t, "select pg_terminate_backend(pg_backend_pid())"))
		if err == nil || !strings.Contains(err.Error(), "57P01") {
			t.Errorf("error = %v", err)
		}
	})
	t.Run("cancelling ends the sample", func(t *testing.T) {
		victim := labtest.Connect(t, srv, database)
		short, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
		defer cancel()
		sleeps := slices.Repeat(requests(t, "select pg_sleep(0.1)"), 10000)
		if _, err := victim.Play(short, sleeps); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("error = %v", err)
		}
		eventually(t, "the backend to go", func() bool {
			got, _ := conn.Value(ctx,
				fmt.Sprintf("select count(*) from pg_stat_activity where pid = %d", victim.PID()))
			return got == "0"
		})
	})
}

// BenchmarkContainerOverLocal gives the median ratio of a sample's time in a
// container to its time on the local server, which with the stand-in image is
// the same package. Pairs alternate in order, on fresh backends every few.
func BenchmarkContainerOverLocal(b *testing.B) {
	servers := []cluster.Server{
		labtest.Server(b, "local"), labtest.Server(b, "docker:"+need(b, postgresImage)),
	}
	var databases []string
	for _, srv := range servers {
		databases = append(databases, labtest.Database(b, srv))
		conn := labtest.Connect(b, srv, databases[len(databases)-1])
		err := conn.Exec(b.Context(),
			"create table t as select i::bigint, i::float8 x from generate_series(1, 100000) i")
		if err = errors.Join(err, conn.Exec(b.Context(), "vacuum freeze analyze t")); err != nil {
			b.Fatal(err)
		}
	}
	for _, job := range []struct {
		name, sql string
		repeat    int
		units     float64
	}{
		{"norm", "select spi_norm('t', 'x')", 1, 100000},
		{"one-row-x500", "select 1", 500, 500},
	} {
		b.Run(job.name, func(b *testing.B) {
			sample := slices.Repeat(requests(b, job.sql), job.repeat)
			var times [2][]float64
			for b.Loop() {
				for range 20 {
					playBlock(b, servers, databases, sample, &times)
				}
			}
			var ratios []float64
			for i, local := range times[0] {
				ratios = append(ratios, times[1][i]/local)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(times[0])/job.units, "local-ns/unit")
			b.ReportMetric(median(times[1])/job.units, "container-ns/unit")
			b.ReportMetric(median(ratios), "container/local")
		})
	}
}

// playBlock adds the nanoseconds of a few pairs of samples on fresh, warmed backends.
func playBlock(
	b *testing.B, servers []cluster.Server, databases []string, sample []wire.Request, times *[2][]float64,
) {
	var conns [2]*wire.Conn
	cpu := wire.FreeCPU()
	for i, srv := range servers {
		conns[i] = need(b, func() (*wire.Conn, error) { return srv.Connect(b.Context(), databases[i]) })
		defer conns[i].Close()
		conns[i].Pin(cpu)
	}
	for round := -2; round < 6; round++ {
		for _, i := range []int{round & 1, 1 - round&1} {
			played := need(b, func() (wire.Played, error) { return conns[i].Play(b.Context(), sample) })
			if round >= 0 {
				times[i] = append(times[i], float64(played.Took))
			}
		}
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
