//go:build slow

package lab

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"splab/lab/internal/cache"
	"splab/lab/internal/labtest"
)

// keepAllSetups gives a test an empty cache of set-ups, in a working directory with those files. The entries
// that are slow to build stay those of the usual cache.
func keepAllSetups(t *testing.T, given files) (cacheDir string) {
	labtest.Need(t, "local")
	usual, err := cache.Dir()
	must(t, err)
	cacheDir = openTempDir(t)
	for _, kind := range []string{"extension", "conda", "cluster"} {
		must(t, os.MkdirAll(filepath.Join(usual, kind), 0o755))
		must(t, os.Symlink(filepath.Join(usual, kind), filepath.Join(cacheDir, kind)))
	}
	t.Setenv("SPLAB_CACHE", cacheDir)
	t.Setenv("SPLAB_KEEP_SETUPS", "all")
	writeFiles(t, given)
	return cacheDir
}

// cachedRun is a run, with what it told the user.
type cachedRun struct {
	*Run
	answers, notes string
}

// runWanting runs q.sql after s.sql, unless opts name others. It checks which servers had cached data.
func runWanting(t *testing.T, opts Options, wantCached ...bool) cachedRun {
	t.Helper()
	var got cachedRun
	if opts.Experiment == nil {
		opts.Experiment = []string{"q.sql"}
	}
	if opts.Setup == nil {
		opts.Setup = []string{"s.sql"}
	}
	if opts.Servers == nil {
		opts.Servers = []string{"local"}
	}
	opts.Time, opts.Profile = time.Millisecond, "off"
	opts.Settings = append([]string{"fsync=off"}, opts.Settings...)
	opts.Progress = func(news Progress) { got.notes += news.Note }
	var err error
	got.Run, err = Compare(t.Context(), opts)
	must(t, err)
	var cached []bool
	for _, server := range got.saved.Run.Servers {
		cached = append(cached, !server.CachedSince.IsZero())
	}
	says := strings.Contains(reportOf(t, got.Run, "text"), "--reload")
	if !slices.Equal(cached, wantCached) || says != slices.Contains(wantCached, true) {
		t.Errorf("the data was cached: %v, want %v; the report says so: %t. %s",
			cached, wantCached, says, got.notes)
	}
	for _, result := range got.saved.Run.Results {
		got.answers += result.Answer + ";"
	}
	return got
}

func rewrite(t *testing.T, name, text string) { must(t, os.WriteFile(name, []byte(text), 0o644)) }

// loadedBy tells one loading of the data from any other.
const loadedBy = "create table loader as select pg_backend_pid() as pid;\n"

func TestSlowCachedSetupLeavesTheSame(t *testing.T) {
	for _, server := range []string{"local", "conda:12", "conda:18"} {
		t.Run(server, func(t *testing.T) {
			must(t, labtest.Server(t, server).Close()) // which installs it at its usual path
			keepAllSetups(t, files{
				"s.sql": loadedBy + `create role reader; drop table missing;
					alter database postgres set work_mem = '7MB';
					create unlogged table u as select unnest('{3,4}'::float8[]) as x;
					grant select on u to reader; vacuum analyze;
					select 5 as five, 6 as six \gset
					create temp table own as select 8 as eight;
					set enable_sort = off; prepare p as select 9`,
				"q.sql": `select pid, core_norm('u', 'x'), :five, eight, current_setting('work_mem'),
					current_setting('enable_sort'), has_table_privilege('reader', 'u', 'select'),
					(select count(*) from pg_prepared_statements where name = 'p') from loader, own`,
				"other.sql": "create table more as select :six as six;\n\\timing\ntable more",
			})
			opts := Options{Servers: []string{server}}
			first, second := runWanting(t, opts, false), runWanting(t, opts, true)
			const afterPID = "5 | 5 | 8 | 7MB | off | t | 1;"
			if first.answers != second.answers || !strings.HasSuffix(first.answers, afterPID) {
				t.Errorf("the answers are %q and %q", first.answers, second.answers)
			}
			left := warningsOf(first.Run, "left_out")
			if left == "" || left != warningsOf(second.Run, "left_out") {
				t.Errorf("the warnings are %v and %v", first.Diagnostics(), second.Diagnostics())
			}
			opts.Experiment = []string{"other.sql"}
			if other := runWanting(t, opts, true); other.answers != "6;" {
				t.Errorf("other queries answer %q", other.answers)
			}
		})
	}
}

func TestSlowChangedSetupIsLoadedAgain(t *testing.T) {
	keepAllSetups(t, files{
		"s.sql":    "create table t (n int);\n\\copy t from rows.csv\n\\i more.sql",
		"rows.csv": "1\n", "more.sql": "insert into t values (:n)", "q.sql": "select sum(n) from t",
	})
	opts := Options{Set: []string{"n=10,20"}}
	want := func(cached bool, answers string) {
		t.Helper()
		if got := runWanting(t, opts, cached).answers; got != answers {
			t.Errorf("the answers are %q, want %q", got, answers)
		}
	}
	want(false, "11;21;")
	want(true, "11;21;")
	rewrite(t, "rows.csv", "2\n")
	want(false, "12;22;")
	rewrite(t, "more.sql", "insert into t values (-:n)")
	want(false, "-8;-18;")
	opts.Set = []string{"n=10,30"}
	want(false, "-8;-28;")
	opts.Settings = []string{"work_mem=5MB"}
	want(false, "-8;-28;")
}

func TestSlowReloadAndDamageReplaceTheData(t *testing.T) {
	cacheDir := keepAllSetups(t, files{"s.sql": loadedBy, "q.sql": "table loader"})
	first := runWanting(t, Options{}, false)
	reloaded := runWanting(t, Options{Reload: true}, false)
	next := runWanting(t, Options{}, true)
	if reloaded.answers == first.answers || next.answers != reloaded.answers {
		t.Errorf("the data was loaded by %s, %s and %s", first.answers, reloaded.answers, next.answers)
	}
	entries, err := filepath.Glob(filepath.Join(cacheDir, "setup", "*", "*"))
	if err != nil || len(entries) != 1 {
		t.Fatal(entries, err)
	}
	must(t, os.Truncate(entries[0], 1<<20))
	runWanting(t, Options{}, false)
	runWanting(t, Options{}, true)
}

func TestSlowOnlyTheSameServerSharesData(t *testing.T) {
	must(t, labtest.Server(t, "conda:18").Close()) // which installs it at its usual path
	keepAllSetups(t, files{"s.sql": loadedBy, "q.sql": "table loader"})
	opts := Options{Servers: []string{"a=local", "b=local", "conda:18"}, Answers: "any"}
	by := strings.Split(runWanting(t, opts, false, false, false).answers, ";")
	if by[0] != by[1] || by[0] == by[2] {
		t.Errorf("the data was loaded by %q", by)
	}
	runWanting(t, opts, true, true, true)
}

func TestSlowCachedSetupFollowsTheUsersExtension(t *testing.T) {
	extension := t.TempDir()
	must(t, os.CopyFS(extension, os.DirFS("../extension/template")))
	keepAllSetups(t, files{
		"s.sql": "create extension my_extension", "q.sql": "select longest_word_copying('a word')",
	})
	opts := Options{Extensions: []string{extension}, Layouts: 2}
	runWanting(t, opts, false)
	runWanting(t, opts, true)
	source := filepath.Join(extension, "my_extension.c")
	code, err := os.ReadFile(source)
	must(t, err)
	rewrite(t, source, string(code)+"int edited = 1;\n")
	runWanting(t, opts, false)
}

// A query that turns out to write has all the data dropped and made again.
func TestSlowCachedSetupOutlastsAHiddenWrite(t *testing.T) {
	keepAllSetups(t, files{
		"s.sql": loadedBy +
			"create function add() returns void language sql as 'insert into loader select 0'",
		"q.sql": "select add()", "count.sql": "select count(*) from loader",
	})
	opts := Options{Experiment: []string{"q.sql", "count.sql"}, Answers: "any"}
	for _, cached := range []bool{false, true} {
		if got := runWanting(t, opts, cached).answers; !strings.HasSuffix(got, ";1;") {
			t.Errorf("the answers are %q", got)
		}
	}
}

func TestSlowSetupThatIsNotKeptSaysWhy(t *testing.T) {
	cacheDir := keepAllSetups(t, files{"s.sql": "create table t as select now()", "q.sql": "select 1"})
	want := func(reason string) {
		t.Helper()
		if notes := runWanting(t, Options{}, false).notes; !strings.Contains(notes, reason) {
			t.Errorf("the notes are %q, want %q", notes, reason)
		}
	}
	want(`s.sql:1 has "now"`)
	want(`s.sql:1 has "now"`)
	rewrite(t, "s.sql", loadedBy)
	rewrite(t, filepath.Join(cacheDir, "setup"), "") // so that no entry can be made
	want("saving it failed")
}

func TestSlowAmbiguousVariableIsAskedForAgain(t *testing.T) {
	keepAllSetups(t, files{"s.sql": `select E'a\nb = ''c' as lines \gset`, "q.sql": "select 1"})
	runWanting(t, Options{}, false)
	runWanting(t, Options{}, true)
	rewrite(t, "q.sql", "select length(:'lines')")
	if got := runWanting(t, Options{}, false).answers; got != "8;" {
		t.Errorf("the answer is %q", got)
	}
}
