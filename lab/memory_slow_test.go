//go:build slow

package lab

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"splab/lab/internal/labtest"
)

const memorySetup = `
create extension leaky;
create sequence serial;
create table item as select i id, md5(i::text) body from generate_series(1, 30000) i;
create table part (id int primary key) partition by hash (id);
do $$ begin for i in 0..199 loop
  execute format('create table part_%s partition of part for values with (modulus 200, remainder %s)', i, i);
end loop; end $$;
create function prepare_another() returns void language plpgsql as $$
begin execute format('prepare p%s as select 1', nextval('serial')); end $$;
create function any_part() returns void language plpgsql as $$
begin execute format('select from part where id = %s', nextval('serial')); end $$`

// says matches the diagnosis's place, text and fix. It is empty for a script that must not raise one.
var memoryCases = []struct{ name, sql, says string }{
	{"kept", "select remember(true)",
		`^leaky.c:29 The backend keeps 1[34]\d bytes more after each execution, ` +
			`in TopMemoryContext, .*; remember allocates it\. in remember, free`},
	{"freed", "select remember(false)", ""},
	{"endless_cache", "select count(enter(nextval('serial')::int)) from generate_series(1, 1000)",
		`in leaky cache, .*; enter allocates it`},
	{"small_cache", "select enter((nextval('serial') % 20)::int)", ""},
	{"plans", "select look_up(true)",
		`in (CachedPlan\w*|SPI Plan) and \d other contexts, .* look_up allocates ` +
			`it, through SPI_\w+\. .*SPI_freeplan`},
	{"one_plan", "select look_up(false)", ""},
	{"prepared", "select prepare_another()", `PREPARE allocates it\. .*DEALLOCATE`},
	{"partitions", "select any_part()", ""},
	{"per_query", "select sum(scratch(true)) from item",
		`at least [67][.\d]* MB in ExecutorState, in [\d,]+ allocations .*; scratch allocates .*fn_extra`},
	{"per_row", "select sum(scratch(false)) from item", ""},
	{"results", "select read_each(true, 500)",
		`in SPI TupTable contexts, for [45]\d\d results .*; read_each allocates it, .*SPI_freetuptable`},
	{"freed_results", "select read_each(false, 500)", ""},
	{"stored_rows", "select count(*) from many_rows(60000)", ""},
	{"sort_and_hash", "select count(distinct a.body) from item a join item b using (body)", ""},
}

func TestSlowMemoryGrowthIsRaisedOnlyWherePlanted(t *testing.T) {
	labtest.Need(t, "local")
	extension, err := filepath.Abs("testdata/leaky")
	must(t, err)
	opts := Options{
		Setup: []string{"setup.sql"}, Extensions: []string{extension}, Answers: "any",
		Servers: []string{"local"}, Time: time.Second, Profile: "self",
	}
	files := map[string]string{"setup.sql": memorySetup}
	for _, c := range memoryCases {
		files[c.name+".sql"] = c.sql
		opts.Experiment = append(opts.Experiment, c.name+".sql")
	}
	writeFiles(t, files)
	run, err := Compare(t.Context(), opts)
	must(t, err)
	for i, c := range memoryCases {
		var said []string
		for _, d := range run.saved.Run.Results[i].Diagnoses {
			if d.Code == "memory_growth" {
				said = append(said, d.At+" "+d.Text+". "+d.Fix)
			}
		}
		text := strings.Join(said, "\n")
		t.Logf("%s: %s", c.name, text)
		if len(said) != min(1, len(c.says)) || !regexp.MustCompile(c.says).MatchString(text) {
			t.Errorf("%s should say %q", c.name, c.says)
		}
	}
	var report strings.Builder
	must(t, run.Report(&report, ReportOptions{}))
	words := strings.Join(strings.Fields(report.String()), " ")
	if !strings.Contains(words, "look_up allocates it") || strings.Contains(words, "(0% of") {
		t.Errorf("the short report is:\n%s", &report)
	}
}
