package session

import (
	"strings"
	"testing"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/labtest"
	"splab/lab/internal/server"
)

func cellsOf(t *testing.T, srv server.Server, text string) []*Cell {
	t.Helper()
	plan, err := experiment.FromTOML("x.toml", text, nil, experiment.Choices{})
	if err != nil {
		t.Fatal(err)
	}
	cells, skipped, err := Prepare(t.Context(), srv, plan.Cases, false, 0)
	if err != nil || skipped != nil {
		t.Fatal(err, skipped)
	}
	return cells
}

func TestOnAServer(t *testing.T) {
	srv := labtest.Server(t, "local")

	t.Run("answers", func(t *testing.T) {
		s := &session{cell: &Cell{Server: srv}, conn: labtest.Connect(t, srv, labtest.Database(t, srv))}
		answer := func(sql string) *Answer {
			plan, err := experiment.FromTOML("x.toml", "[[variant]]\nname = 'a'\nsql = '''"+sql+"\n'''", nil, experiment.Choices{})
			if err != nil {
				t.Fatal(err)
			}
			a, err := s.answer(t.Context(), plan.Cases[0].SQL)
			if err != nil {
				t.Fatal(err)
			}
			return a
		}
		const many = "select i, i / 7.0::float8 from generate_series(1, 100001) i"
		for pair, equal := range map[[2]string]bool{
			{"select 0.1::float8 + 0.2", "select 0.3"}:                    true,
			{"select 1.50", "select 1.5"}:                                 true,
			{"select 2::int8", "select 2.0"}:                              true,
			{"select 1 / 3::float4::float4", "select 1 / 3::float8"}:      true,
			{"values (1), (2)", "values (2), (1)"}:                        true,
			{"select 9; select 1", "select 1; set jit = off"}:             true,
			{"select 'NaN'::float8", "select 'NaN'::float8"}:              true,
			{many, many + " order by i desc"}:                             true,
			{many, strings.Replace(many, "7.0", "7.1", 1)}:                false,
			{"select 1.0::float8", "select 1.00001::float8"}:              false,
			{"select 9007199254740992", "select 9007199254740993"}:        false,
			{"select null", "select 'NULL'"}:                              false,
			{"select null::int", "select 0"}:                              false,
			{"select '1.0'", "select '1.00'"}:                             false,
			{"values (1), (1), (2)", "values (1), (2), (2)"}:              false,
			{"select 1", "select 1 where false"}:                          false,
			{"select repeat('a', 500)", "select repeat('a', 499) || 'b'"}: false,
			{"select 'Infinity'::float8", "select '1e308'::float8"}:       false,
		} {
			if a, b := answer(pair[0]).Differs(answer(pair[1]), 1e-9); (a == "") != equal {
				t.Errorf("%q: shown as %q and %q; want equal = %t", pair, a, b, equal)
			}
		}
	})

	t.Run("samples do the work that they claim", func(t *testing.T) {
		const insert = "sql = 'insert into t values (0 -${k})'\nrandom.k = [-1000, -1]\n"
		for _, cell := range cellsOf(t, srv, `setup = 'create table t (k int)'
			reset = 'truncate t'
			warmup = 1
			[[variant]]
			name = 'simple'
			repeat = 60
			`+insert+`[[variant]]
			name = 'extended'
			protocol = 'extended'
			repeat = 60
			`+insert+`[[variant]]
			name = 'prepared'
			protocol = 'prepared'
			repeat = 60
			`+insert+`[[variant]]
			name = 'copies'
			repeat = 2
			copies = 30
			`+insert) {
			s, err := cell.openWarm(t.Context(), server.FreeCPU(), 1)
			if err != nil {
				t.Fatal(err)
			}
			got, err := s.conn.Value(t.Context(), "select (count(*), count(distinct k) > 45, min(k) >= 1, count(distinct xmin::text)) from t")
			s.Close()
			want := "(60,t,t,60)"
			if cell.Variant == "copies" {
				want = "(60,t,t,2)" // one message is one transaction
			}
			if got != want || err != nil || cell.Units != 60 {
				t.Errorf("%s: %s, %v, %v units; want %s", cell.Name, got, err, cell.Units, want)
			}
		}
	})

	t.Run("every sample starts alike", func(t *testing.T) {
		cells := cellsOf(t, srv, `params.target = [10, 20]
			settings.default_statistics_target = '${target}'
			setup = """create table t as select current_setting('default_statistics_target') target, random() r;
				create temp table scratch as select 1; analyze; set work_mem = '5MB';"""
			[[variant]]
			name = 'a'
			sql = "reset work_mem; set enable_sort = off"`)
		var draws []string
		for _, cell := range cells {
			s, err := cell.openWarm(t.Context(), -1, 1)
			if err != nil {
				t.Fatal(err)
			}
			defer s.Close()
			rows, err := s.conn.Rows(t.Context(), `select r, (target, current_setting('work_mem'), current_setting('enable_sort'), reltuples)
				from t, pg_class c where c.oid = 'scratch'::regclass`)
			if want := "(" + cell.Params["target"] + ",5MB,on,1)"; err != nil || rows[0][1] != want {
				t.Fatalf("got %v, %v; want %s", rows, err, want)
			}
			draws = append(draws, rows[0][0])
		}
		if draws[0] != draws[1] {
			t.Errorf("two set-ups drew %v", draws)
		}
	})

	t.Run("a cached plan is warmed until it is generic", func(t *testing.T) {
		cell := cellsOf(t, srv, `setup = 'create table t (k int); prepare p(int) as select * from t where k = $1'
			[[variant]]
			name = 'a'
			sql = 'execute p(1)'`)[0]
		s, err := cell.openWarm(t.Context(), -1, 1)
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		if rows, err := s.conn.Rows(t.Context(), "explain execute p(1)"); err != nil || !strings.Contains(rows[1][0], "$1") {
			t.Errorf("got %v, %v", rows, err)
		}
	})
}
