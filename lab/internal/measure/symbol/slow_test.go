//go:build slow

package symbol_test

import (
	"context"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/labtest"
	"splab/lab/internal/measure/profiler"
	"splab/lab/internal/measure/symbol"
	"splab/lab/internal/record"
)

const fixture = `
create table sample as
  select id, (id * 2654435761 % 1000003)::float8 / 1000003 as x from generate_series(1::bigint, 50000) id;
create table mixed as
  select id, id % 1000 as k, md5(id::text) as t, id / 7.0 as n,
    jsonb_build_object('a', id, 'b', md5(id::text)) as j
  from generate_series(1, 10000) id;
create index on mixed (id);
create table sink (id int primary key, t text);
create function plpgsql_norm() returns float8 language plpgsql as $$
  declare total float8 := 0; r record;
  begin for r in select x from sample loop total := total + r.x * r.x; end loop; return sqrt(total); end $$;
create procedure nothing(inout i int) language plpgsql as $$ begin end $$;
analyze`

// workloads are the norm's variants, then work of other kinds, so that no
// inference is fitted to one experiment.
var workloads = [][2]string{
	{"sql", "select sqrt(sum(x * x)) from sample"},
	{"plpgsql", "select plpgsql_norm()"},
	{"spi", "select spi_norm('sample', 'x')"},
	{"spi-batch", "select spi_norm('sample', 'x', 1000)"},
	{"spi-stream", "select spi_stream_norm('sample', 'x')"},
	{"core", "select core_norm('sample', 'x')"},
	{"core-page", "select core_page_norm('sample', 'x')"},
	{"sort", "select t from mixed order by t offset 1e6; select n from mixed order by -n offset 1e6"},
	{
		"hash",
		"select count(*) from (select a.k, count(*) from mixed a join sample b using (id) group by 1) s",
	},
	{
		"types",
		"select sum(n * n / 3), max(upper(t) || (j ->> 'b')), count(j::text::jsonb) from mixed where t ~ " +
			"'[a-f]+[0-9]'",
	},
	{"point", strings.Repeat("select t from mixed where id = 77;", 200)},
	{"call", "do $$ declare v int; begin for i in 1..2000 loop call nothing(v); end loop; end $$"},
	{
		"insert",
		"begin; insert into sink select id, t from mixed; update sink set t = 'x' where id < 3000; rollback",
	},
}

// recordAll profiles each workload on a fresh server.
func recordAll(t *testing.T, spec string, each func(name string, p *profile.Profile)) {
	srv := labtest.Server(t, spec)
	database := labtest.Database(t, srv)
	setup := fixture + "; alter database " + database + " set max_parallel_workers_per_gather = 0"
	if err := labtest.Connect(t, srv, database).Exec(t.Context(), setup); err != nil {
		t.Fatal(err)
	}
	sampler, err := profiler.New(t.Context(), "self", srv, labtest.Opener(srv, database, "select 1"))
	if err != nil {
		t.Fatal(err)
	}
	for _, w := range workloads {
		// A busy machine gives few samples, and then two of them make 3 points.
		const enough = 400
		var p *profile.Profile
		for budget, n := 300*time.Millisecond, int64(0); n < enough && budget < 10*time.Second; budget *= 4 {
			if p, err = sampler.Record(t.Context(), labtest.Opener(srv, database, w[1]), budget,
				0); err != nil {
				t.Fatalf("%s: %v", w[0], err)
			}
			n = attribute.Explain(attribute.Source{Profile: p}).Samples
		}
		each(w[0], p)
	}
}

// strippedFiles shows the machine as if every binary were stripped and no
// debug file installed.
type strippedFiles struct{ dir string }

func (s strippedFiles) ReadFile(ctx context.Context, path string) ([]byte, error) {
	if strings.HasSuffix(path, ".debug") {
		return nil, fs.ErrNotExist
	}
	stripped := filepath.Join(s.dir, "stripped")
	if err := exec.CommandContext(ctx, "strip", "-o", stripped, path).Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(stripped)
}

// resolveAgain names the same addresses afresh.
func resolveAgain(t *testing.T, r *symbol.Resolver, p *profile.Profile) *profile.Profile {
	p = p.Copy()
	for _, l := range p.Location {
		if l.Address != 0 {
			l.Line = nil
			l.Mapping.BuildID = ""
		}
	}
	if err := r.Resolve(t.Context(), p); err != nil {
		t.Fatal(err)
	}
	return p
}

// cpuShares leaves out waiting, which on a busy machine would dilute every error.
func cpuShares(p *profile.Profile) map[string]float64 {
	shares := map[string]float64{}
	for _, c := range attribute.Explain(attribute.Source{Profile: p}).Costs {
		shares[c.Category] = c.Share
	}
	onCPU := 1 - shares["waiting"]
	delete(shares, "waiting")
	for category := range shares {
		shares[category] /= onCPU
	}
	return shares
}

func TestSlowStrippedBuildAgreesWithItsSymbols(t *testing.T) {
	t.Setenv("DEBUGINFOD_URLS", "")
	for _, spec := range []string{"conda:14", "conda:18"} {
		t.Run(spec, func(t *testing.T) {
			stripped := symbol.New(strippedFiles{t.TempDir()})
			recordAll(t, spec, func(name string, p *profile.Profile) {
				again := resolveAgain(t, stripped, p)
				if name == "spi" &&
					!slices.ContainsFunc(attribute.Explain(attribute.Source{Profile: again}).Costs,
						func(c record.Cost) bool { return c.Inferred > 0 }) {
					t.Error("nothing was inferred, so the binaries were not stripped")
				}
				truth := cpuShares(p)
				inferred := cpuShares(again)
				var worst float64
				for _, c := range attribute.Categories() {
					off := math.Abs(truth[c.ID] - inferred[c.ID])
					worst = max(worst, off)
					if off > 0.03 {
						t.Errorf("%s: %s is %.1f%% with symbols and %.1f%% stripped",
							name, c.ID, 100*truth[c.ID], 100*inferred[c.ID])
					}
				}
				unexplained := truth["other"] + truth["unnamed"]
				if unexplained >= 0.05 {
					t.Errorf("%s: other and unnamed are %.1f%% with symbols", name, 100*unexplained)
				}
				t.Logf("%-10s worst category %.1f points off; other and unnamed %.1f%%",
					name, 100*worst, 100*unexplained)
			})
		})
	}
}

func TestSlowDistributionBuildIsExplained(t *testing.T) {
	t.Setenv("DEBUGINFOD_URLS", "")
	stripped := symbol.New(strippedFiles{t.TempDir()})
	recordAll(t, "local", func(name string, p *profile.Profile) {
		shares := cpuShares(resolveAgain(t, stripped, p))
		unexplained := shares["other"] + shares["unnamed"]
		if unexplained >= 0.08 {
			t.Errorf("%s: other and unnamed are %.1f%%", name, 100*unexplained)
		}
		t.Logf("%-10s other and unnamed %.1f%%", name, 100*unexplained)
	})
}
