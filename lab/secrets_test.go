package lab

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"splab/lab/internal/labtest"
)

const peopleDump = `--
-- PostgreSQL database dump
--
CREATE TABLE public.people (id integer, email text);
COPY public.people (id, email) FROM stdin;
1	Unseen1@example.com
\.
INSERT INTO public.people VALUES (2, 'Unseen2@example.com');
--
-- PostgreSQL database dump complete
--
`

const withSecrets = `setup = '''
\i dump.sql
\set pw Hush1
create role etl login password :'pw';
create extension postgres_fdw;
create server s foreign data wrapper postgres_fdw options (host 'db.invalid');
create user mapping for etl server s options (user 'me', password '${key}');
alter database shop set app.jwt_secret = 'Hush3';
set app.api_key = 'a Hush8';
\set url postgres://me:Hush9@db.invalid/d
create temp table more (like people);
\copy more from people.csv csv
create function greet(int) returns text language plpgsql as $$ declare s text; begin
  execute format('select %L from pg_sleep(0.005)', (select email from people where id = $1)) into s;
  return s; end $$;'''
session = "select 'host=h password=Hush4'"
reset = "alter user mapping for etl server s options (set password 'Hush5')"
params = {key = "Hush2"}
variant = [{name = "a", sql = "\\copy more from people.csv csv\nselect greet(1)"}]`

var (
	secrets       = regexp.MustCompile(`Hush\d`)
	secretsOrRows = regexp.MustCompile(`Hush\d|Unseen\d`)
)

// reportOf gives a full report, with the advice for its sender.
func reportOf(t *testing.T, run *Run, format string) string {
	var report strings.Builder
	advise := func(advice string) { report.WriteString(advice) }
	must(t, run.Report(&report, ReportOptions{Format: format, Full: true, Advise: advise}))
	return report.String()
}

func wantNothingPrivate(t *testing.T, run *Run) {
	for format, forbidden := range map[string]*regexp.Regexp{
		"email": secretsOrRows, "markdown": secretsOrRows, "html": secretsOrRows,
		"text": secrets, "json": secrets, "csv": secrets,
	} {
		if found := forbidden.FindAllString(reportOf(t, run, format), -1); found != nil {
			t.Errorf("the format %s has %q", format, found)
		}
	}
	must(t, filepath.WalkDir(run.Dir(), func(path string, entry fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path)
		info, _ := entry.Info()
		isPage := entry.Name() == "report.html"
		if (isPage || entry.Name() == "repeat.sql") && secretsOrRows.Match(content) {
			t.Errorf("%s has %q", entry.Name(), secretsOrRows.FindAll(content, -1))
		}
		if !entry.IsDir() && !isPage && info.Mode().Perm() != 0o600 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestWhatIsSentHasNoSecret(t *testing.T) {
	t.Parallel()
	labtest.Need(t, "local")
	run, err := files{"dump.sql": peopleDump, "people.csv": "3,Unseen3@example.com\n", "x.toml": withSecrets}.
		compare(t, Options{Profile: "self", Set: []string{"key=Hush6"}})
	wantAnswer(t, run, err, "Unseen1@example.com")
	wantNothingPrivate(t, run)
	if page := reportOf(t, run, "html"); !strings.Contains(page, "select ? from pg_sleep(0.005)") {
		t.Error("the page lacks the statement that EXECUTE ran")
	}
	if files := run.saved.Run.ScriptFiles; len(files) != 2 || filepath.Base(files[0]) != "dump.sql" {
		t.Errorf("the script names %q", files)
	}
}

func TestOnlyTheTerminalQuotesRows(t *testing.T) {
	t.Parallel()
	labtest.Need(t, "local")
	run, err := files{
		"s.sql": peopleDump, "a.sql": "select * from people where id = 1",
		"b.sql":    "\\timing\nselect * from people where id = 2;\n\\timing off\nselect 'password=Hush7';",
		"load.sql": strings.ReplaceAll(peopleDump, "people", "again"),
	}.compare(t, Options{Experiment: []string{"a.sql", "b.sql", "load.sql"}})
	must(t, err)
	run.saved.Run.Complete = false
	run.saved.Run.Error = `invalid input syntax for type integer: "Unseen4"`
	wantNothingPrivate(t, run)
	for format, texts := range map[string][]string{
		"text":  {"Unseen2", "Unseen4"},
		"email": {"The answers differ between b and a: column id differs in 1 row;", "incomplete"},
	} {
		for _, text := range texts {
			if report := reportOf(t, run, format); !strings.Contains(report, text) {
				t.Errorf("the format %s lacks %q:\n%s", format, text, report)
			}
		}
	}
}

// Commit 6f25f72 saved this run, with a password in it and no mark on the warning that quotes rows.
func TestAnOlderRunIsSafeToSend(t *testing.T) {
	run, err := Open("../testdata/format-1-answers")
	must(t, err)
	for _, format := range []string{"email", "markdown", "html"} {
		if report := reportOf(t, run, format); secretsOrRows.MatchString(report) ||
			!strings.Contains(report, "The answers of a and b differ") {
			t.Errorf("the format %s has %q", format, secretsOrRows.FindAllString(report, -1))
		}
	}
	if !strings.Contains(reportOf(t, run, "text"), "Unseen2") {
		t.Error("the terminal does not show the answers")
	}
}

func TestValuesThatASetUpReadsAreNotShown(t *testing.T) {
	t.Parallel()
	labtest.Need(t, "local")
	run, err := files{
		"s.sql": peopleDump + `select set_config('app.who', min(email), false),
			max(email) as last from people \gset`,
		"q.sql": "select count(*) from people where email in (current_setting('app.who'), :'last');" +
			"select :'last'",
	}.compare(t, Options{Profile: "self"})
	wantAnswer(t, run, err, "Unseen2@example.com")
	for _, format := range []string{"email", "html"} {
		if found := secretsOrRows.FindAllString(reportOf(t, run, format), -1); found != nil {
			t.Errorf("the format %s has %q", format, found)
		}
	}
	if mail := reportOf(t, run, "email"); !strings.Contains(mail, "select :'last'") ||
		!strings.Contains(mail, "Look at the values of app.who in") {
		t.Errorf("the mail is:\n%s", mail)
	}
}
