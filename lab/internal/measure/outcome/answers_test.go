package outcome

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/labtest"
	"splab/lab/internal/record"
	"splab/lab/internal/server/wire"
)

// answering compares queries on one connection.
type answering struct {
	*testing.T
	conn     *wire.Conn
	spool    *Spool
	comparer *Comparer
}

func newAnswering(t *testing.T) answering {
	srv := labtest.Server(t, "local")
	database := labtest.Database(t, srv)
	spool, err := NewSpool()
	if err != nil {
		t.Fatal(err)
	}
	comparer := &Comparer{Tolerance: 1e-9, Ignore: Ignore{"Skipped"}}
	comparer.Scratch = func(ctx context.Context) (*wire.Conn, error) { return srv.Connect(ctx, database) }
	t.Cleanup(func() { comparer.Close(); _ = spool.Close() })
	return answering{T: t, conn: labtest.Connect(t, srv, database), spool: spool, comparer: comparer}
}

func (a answering) result(name, sql string) *Result {
	plan, err := experiment.FromTOML("x.toml", "[[variant]]\nname = 'a'\nsql = '''"+sql+"\n'''", nil,
		experiment.Choices{})
	if err != nil {
		a.Fatal(err)
	}
	scripts, err := plan.Variants[0].Scripts(nil)
	if err != nil {
		a.Fatal(err)
	}
	again := func(ctx context.Context, _ Request) (*Outcome, error) {
		answers := Answers{Spool: a.spool}
		for _, statement := range scripts.SQL {
			if err := answers.Take(ctx, a.conn, statement); err != nil {
				a.Fatal(err)
			}
		}
		return &Outcome{Answers: answers.Taken}, nil
	}
	first, _ := again(a.Context(), Request{})
	return &Result{Key: record.Key{Variant: name}, First: first, Again: again}
}

func (a answering) compare(base, new string) string {
	agreement, err := a.comparer.Compare(a.Context(), a.result("base", base), a.result("new", new), true)
	if err != nil {
		a.Fatalf("%s against %s: %v", new, base, err)
	}
	return labtest.Agreement(agreement)
}

func TestAnswers(t *testing.T) {
	a := newAnswering(t)
	const (
		same     = "same answer; same data"
		series   = " from generate_series(1, 3000) i"
		sevenths = "select i, i / 7.0::float8 as f" + series
		two      = " from (values (1, 'b'), (2, 'a')) as v (k, s)"
	)
	wide := func(last string) string { return "select " + strings.Repeat("0.1::float8, ", 300) + last }
	for _, c := range [][3]string{
		// Numbers
		{"select 1.50", "select 1.5", same},
		{"select 20::int8", "select 20.0", same},
		{"select 1.50", "select '1.50'", same},
		{"select 0.1::float8 + 0.2", "select 0.3", same},
		{"select 0", "select '-0'::float8", same},
		{"select 1 / 3::float4::float4", "select 1 / 3::float8", same},
		{"select 'NaN'::float8, 0.1::float8 + 0.2", "select 'NaN'::float8, 0.3", same},
		{sevenths, "select i::numeric(9, 2), i / 7.0" + series, same},
		{"select array[0.1::float8 + 0.2, null]", "select array[0.3, null]", same},
		{"select array[1.0, 2]", "select array[1, 2]", same},
		{
			"values (0.3::float8, 'a'), (0.1::float8 + 0.2, 'b')",
			"values (0.1::float8 + 0.2, 'a'), (0.3, 'b')", same,
		},
		{"select 123456789.25", "select 123456789.31", "1 in 1: 123456789.31, 123456789.25; same data"},
		{"select 10", "select 1", "1 in 1: 1, 10; same data"},
		{"select 1.0::float8 f", "select 1.00001::float8", "f in 1: 1.00001, 1; same data"},
		{"select 9007199254740992", "select 9007199254740993",
			"1 in 1: 9007199254740993, 9007199254740992; same data"},
		{"select 'Infinity'::float8 f", "select 1e308::float8", "f in 1: 1e+308, Infinity; same data"},
		{"select -1e308::float8 f", "select 1e308::float8", "f in 1: 1e+308, -1e+308; same data"},
		{"select 'NaN'::float8 f", "select 1::float8", "f in 1: 1, NaN; same data"},
		{"select null::float8 f", "select 0::float8", "f in 1: 0, NULL; same data"},
		{"select array[1::float8] f", "select array[1, null]::float8[]", "f in 1: {1,NULL}, {1}; same data"},
		{sevenths, "select i, i / 7.0 + (i = 70)::int" + series,
			"f in 1: 11.0000000000000000, 10; same data"},
		{wide("1"), wide("2.0::float8"), "301 in 1: 2, 1; same data"},
		// Other values
		{"select json_build_object('b', 1, 'a', 2)", `select '{"a": 2.0, "b": 1}'::jsonb`, same},
		{"select '[1, 2]'::json j", "select '[2, 1]'::jsonb", `j in 1: '[2, 1]', '[1, 2]'; same data`},
		{`select 1 k, '"\u0000"'::json`, `select 2, '"\u0000" '::json`,
			`k in 1: 2, 1; json in 1: '"\u0000" ', "\u0000"; same data`},
		{"select '1.0'", "select '1.00'", "1 in 1: 1.00, 1.0; same data"},
		{"select null", "select 'NULL'", `1 in 1: 'NULL', NULL; same data`},
		{"select null", "select ''", `1 in 1: '', NULL; same data`},
		{"select repeat('a', 1 << 20) || 'b' s", "select repeat('a', 1 << 20) || 'c'",
			fmt.Sprintf("s in 1: ...%[1]sc, ...%[1]sb; same data", strings.Repeat("a", 20))},
		// Rows and columns
		{"values (1), (1), (2)", "values (1), (2), (2)", "column1 in 1: 2, 1; same data"},
		{"select i" + series, "select nullif(i, 7)" + series, "i in 1: NULL, 7; same data"},
		{"select *" + two, "values (1, 'a'), (2, 'b')", "s in 2: b, a; same data"},
		{"select i, 0" + series, "select i, 0" + series + " where i <> 7",
			"rows 2999, 3000: , 7 | 0; same data"},
		{"select 1", "select 1 where false", "rows 0, 1: , 1; same data"},
		{"select 1", "set jit = off", "rows 0, 1: , 1; same data"},
		{"select 1, 2", "select 1", "columns 1, 2; same data"},
		{"copy (values (1), (2)) to stdout", "copy (values (1), (3)) to stdout", "1 in 1: 3, 2; same data"},
		{"select pg_sleep(0)", "do 'begin end'", "nothing_left"},
		{"select pg_sleep(0)", "select ''", same},
		{"select pg_sleep(0); select 1", "select 1; select pg_sleep(0)", same},
		// Several statements
		{"select 9; select 1", "select 1; set jit = off", same + "; earlier_answers"},
		{"select 9; select 1", "select 8; select 1", "1 at x.toml:3 in 1: 8, 9; same data"},
		// Order
		{"values (1), (2)", "values (2), (1)", same + "; other order"},
		{"select *" + two + " order by k", "select *" + two, same + "; only base orders"},
		{"select *" + two + " order by s", "select *" + two,
			"order; same data; other order; only base orders"},
		{"select *" + two, "select *" + two + " order by s", same + "; other order; only new orders"},
		{"select *" + two + " order by k", "select *" + two + " order by k desc",
			"order; same data; other order"},
		{"select *, 0 z" + two + " order by z",
			"select * from (values (2, 'a', 0), (1, 'b', 0)) v (k, s, z) " +
				"order by v.z asc", same + "; other order"},
		{
			"select a.i from generate_series(1, 2) a (i), lateral (select -a.i) b (i) order by a.i",
			"select a.i from generate_series(1, 2) a (i), lateral (select -a.i) b (i) order by b.i",
			"order; same data; other order",
		},
		{
			"select k from (values (1, 0), (2, 0)) a (k, z) order by a.z",
			"select k from (values (2, 0), (1, 0)) b (k, z) order by b.z", same + "; other order",
		},
		// What varies, and what is ignored
		{"select 1, clock_timestamp() t", "select 1, clock_timestamp()", same + "; varies t"},
		{"select 1 k, clock_timestamp() t", "select 2, clock_timestamp()",
			"k in 1: 2, 1; same data; varies t"},
		{"select clock_timestamp() t", "select null::timestamptz",
			"t in 1: NULL, a new value; same data; varies t"},
		{"select clock_timestamp() t", "select '2020-01-01'::date",
			"t in 1: 2020-01-01, a new value; same data; varies t"},
		{"select jsonb_build_array(1.0, clock_timestamp()) j",
			"select jsonb_build_array(1, clock_timestamp())",
			same + "; varies j"},
		{"select jsonb_build_array(1, clock_timestamp()) j", "select jsonb_build_array(2, clock_timestamp())",
			`j in 1: '[2, "?"]', '[1, "?"]'; same data; varies j`},
		{"select tstzrange(now(), clock_timestamp()) r", "select tstzrange(now(), null)",
			`r in 1: ["?",), ["?","?"); same data; varies r`},
		{"select to_json(clock_timestamp()) j", "select to_jsonb(clock_timestamp())", "varies j"},
		{"select to_json(clock_timestamp()) j", "select '{}'::json", "j in 1"},
		{"select random() r", "select random()", "varies r"},
		{"select 1 + random() / 1e12 f", "select 2::float8", "f in 1"},
		{"select generate_series(1, (random() * 1e5)::int)", "select 0", "unrepeatable the answer"},
		{"select 1, 2 as skipped", "select 1, 3", same + "; ignored skipped"},
		{"select 1, 2 as skipped", "select 1", same + "; ignored skipped"},
	} {
		got := a.compare(c[0], c[1])
		if strings.HasSuffix(c[2], " in 1") { // whose example varies
			got, _, _ = strings.Cut(got, ":")
		}
		if got != c[2] {
			t.Errorf("%.80s against %.80s:\n got %s\nwant %s", c[1], c[0], got, c[2])
		}
	}

	a.spool.size = mostSpooled
	for new, want := range map[string]string{
		"values (2), (1)": same + "; other order", "values (1), (3)": "too_large the answer",
		"values (1)": "rows 1, 2: , ; same data",
	} {
		if got := a.compare("values (1), (2)", new); got != want {
			t.Errorf("with a full spool, %s gave %s, want %s", new, got, want)
		}
	}
}

func TestIgnore(t *testing.T) {
	for pattern, want := range map[string]string{
		"seen": ".seen t.seen app.t.seen", "T.Seen": "t.seen app.t.seen", "public.t.seen": "t.seen",
		`app."t".seen`: "app.t.seen", "t.*": "t.seen t.unseen app.t.seen", "een": "", "u.seen": "",
	} {
		var got []string
		for _, c := range [][2]string{{"", "seen"}, {"t", "seen"}, {"t", "unseen"}, {"app.t", "seen"}} {
			if (Ignore{pattern}).has(c[0], c[1]) {
				got = append(got, c[0]+"."+c[1])
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s matches %q, want %q", pattern, got, want)
		}
	}
}
