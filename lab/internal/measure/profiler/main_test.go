package profiler

import (
	"context"
	_ "embed"
	"fmt"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/jackc/pgx/v5/pgproto3"

	"splab/internal/testenv"
	"splab/lab/internal/labtest"
	"splab/lab/internal/measure"
	"splab/lab/internal/record"
	"splab/lab/internal/server/cluster"
	"splab/lab/internal/server/wire"
)

//go:embed testdata/fixture.c
var fixtureSource string

// bench is a server and a database that has the functions of fixture.c.
type bench struct {
	cluster.Server
	database string
}

func newBench(t testing.TB, spec string) *bench {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("a local server can be profiled only on Linux")
	}
	srv := labtest.ServerWith(t, spec, cluster.Options{AllowOutsideWrites: true}) // for COPY PROGRAM
	b := &bench{srv, labtest.Database(t, srv)}
	conn := labtest.Connect(t, srv, b.database)
	include, err := conn.Value(t.Context(), "select setting from pg_config where name = 'INCLUDEDIR-SERVER'")
	must(t, err)
	dir := srv.Host().Dir()
	cc := srv.Host().Command(t.Context(), "sh", "-c", `cd "$1" && echo '#include <locale.h>' >xlocale.h &&
		cc -O2 -g -fPIC -shared -D_GNU_SOURCE -I"$2" -idirafter . -o fixture.so -x c - -ldl`, "sh", dir,
		include)
	cc.Stdin = strings.NewReader(fixtureSource)
	if out, err := cc.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, m := range regexp.MustCompile(`(?m)^(?:FIXTURE|SPIN|MISLEAD)\((\w+)`).FindAllStringSubmatch(
		fixtureSource, -1) {
		must(t, conn.Exec(t.Context(),
			fmt.Sprintf("create function %s(int) returns bigint language c strict as %s",
				m[1], wire.Literal(path.Join(dir, "fixture.so")))))
	}
	return b
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b *bench) exec(t testing.TB, sql string) {
	t.Helper()
	conn := labtest.Connect(t, b, b.database)
	defer conn.Close()
	must(t, conn.Exec(t.Context(), sql))
}

func (b *bench) opener(sql string) measure.Opener { return labtest.Opener(b, b.database, sql) }

// script gives backends that reset, and whose sample is separate statements.
func (b *bench) script(reset string, statements ...string) measure.Opener {
	return func(ctx context.Context) (measure.Backend, error) {
		s := &scripted{reset: reset}
		for _, sql := range statements {
			request, err := wire.Encode(&pgproto3.Query{String: sql})
			if err != nil {
				return nil, err
			}
			s.requests = append(s.requests, request)
		}
		var err error
		s.Backend, err = b.opener(statements[0])(ctx)
		return s, err
	}
}

type scripted struct {
	measure.Backend
	reset    string
	requests []wire.Request
}

func (s *scripted) Reset(ctx context.Context) error { return s.Conn().Exec(ctx, s.reset) }

func (s *scripted) Run(ctx context.Context) (time.Duration, error) {
	played, err := s.Conn().Play(ctx, s.requests)
	return played.Took, err
}

// sampler takes "self", "perf", or "perf-user" for a perf that sees no kernel.
func (b *bench) sampler(t testing.TB, kind string) *Sampler {
	t.Helper()
	mode, userOnly := strings.CutSuffix(kind, "-user")
	s, err := New(t.Context(), Mode(mode), b, b.opener("select 1"))
	if err != nil && mode == "perf" && strings.HasPrefix(err.Error(), "perf is not") {
		testenv.Missing(t, err.Error())
	}
	must(t, err)
	if userOnly {
		s.method.(*perf).userOnly = true
	}
	return s
}

func mustRecord(t testing.TB, s *Sampler, open measure.Opener, budget time.Duration) *profile.Profile {
	t.Helper()
	p, err := s.Record(t.Context(), open, budget, 0)
	must(t, err)
	return p
}

func names(s *profile.Sample) []string {
	var list []string
	for _, l := range s.Location {
		list = append(list, l.Line[0].Function.Name)
	}
	return list
}

// share returns the part of p's weight whose samples match.
func share(p *profile.Profile, match func(*profile.Sample) bool) float64 {
	var part, all int64
	for _, s := range p.Sample {
		all += s.Value[record.Wall.Column(p)]
		if match(s) {
			part += s.Value[record.Wall.Column(p)]
		}
	}
	return float64(part) / float64(all)
}

func leaf(name string) func(*profile.Sample) bool {
	return func(s *profile.Sample) bool { return names(s)[0] == name }
}

func under(name string) func(*profile.Sample) bool {
	return func(s *profile.Sample) bool { return slices.Contains(names(s), name) }
}

func wantShare(t *testing.T, what string, got, least, most float64) {
	t.Helper()
	t.Logf("%s: %.1f%%", what, 100*got)
	if !(got >= least && got <= most) {
		t.Errorf("%s is %.1f%% of the profile, want %.0f%% to %.0f%%", what, 100*got, 100*least, 100*most)
	}
}

func warns(p *profile.Profile, phrase string) bool {
	return strings.Contains(fmt.Sprint(record.DiagnosticsOf(p)), phrase)
}

func TestOnServer(t *testing.T) {
	if !testenv.RanAsRootForPerf(t) {
		testOnServer(t, "local")
	}
}

// testOnServer shares one server.
func testOnServer(t *testing.T, spec string) {
	b := newBench(t, spec)
	b.exec(t, placesSetup)
	for _, kind := range []string{"self", "perf"} {
		t.Run(kind, func(t *testing.T) {
			s := b.sampler(t, kind)
			t.Run("sees only the variant", func(t *testing.T) { testOnlyVariant(t, b, s) })
			t.Run("sleep is waiting", func(t *testing.T) { testSleep(t, b, s) })
			t.Run("preemption is not waiting", func(t *testing.T) { testPreemption(t, b, s) })
			t.Run("failing variant", func(t *testing.T) { testFailingVariant(t, b, s) })
			t.Run("interrupted", func(t *testing.T) { testInterrupted(t, b, s) })
		})
	}
	t.Run("perf agrees with perf report", func(t *testing.T) { testPerfReport(t, b) })
	t.Run("perf dies", func(t *testing.T) { testPerfDies(t, b) })
	t.Run("perf is unusable", func(t *testing.T) { testFallback(t, b) })
	t.Run("self refuses", func(t *testing.T) { testRefusals(t, b) })
	t.Run("self under another role", func(t *testing.T) { testOtherRole(t, b) })
	t.Run("self beside a runtime that faults", func(t *testing.T) { testRuntimeFaults(t, b) })
	t.Run("self with a full buffer", func(t *testing.T) { testFullBuffer(t, b) })
	t.Run("self cuts a sleep short", func(t *testing.T) { testShortenedSleep(t, b) })
	t.Run("places", func(t *testing.T) { testPlaces(t, b, b.sampler(t, "self")) })
	t.Run("plugin comes late", func(t *testing.T) { testLatePlugin(t, b) })
	t.Run("self soak", func(t *testing.T) { soak(t, b, time.Second) })
}
