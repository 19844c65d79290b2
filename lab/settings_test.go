package lab

import (
	"strings"
	"testing"

	"splab/lab/internal/labtest"
)

func TestASettingThatIsNotTakenIsRefused(t *testing.T) {
	t.Parallel()
	labtest.Need(t, "local")
	const preload = "shared_preload_libraries=pg_stat_statements"
	for want, settings := range map[string][]string{
		`does not take "50"`:                    {preload, "pg_stat_statements.max=50"},
		`did you mean "pg_stat_statements.max"`: {preload, "pg_stat_statements.maxx=500"},
		`plpgsql does not take "some"`:          {"plpgsql.check_asserts=some"}, // which the query loads
	} {
		_, err := files{"q.sql": "do 'begin end'"}.compare(t, Options{Settings: settings})
		wantRefusal(t, err, "the server refused a setting", want)
	}
}

func TestASettingWithoutEffectGetsAWarning(t *testing.T) {
	t.Parallel()
	labtest.Need(t, "local")
	run, err := files{"q.sql": "select current_setting('app.tenant')"}.compare(t, Options{Settings: []string{
		"jit=on", "jit_provider=none", "auto_explain.log_analyze=on", "app.tenant=7",
		"shared_preload_libraries=pg_stat_statements", "pg_stat_statements.max=500",
	}})
	wantAnswer(t, run, err, "7")
	got := warningsOf(run, "idle_setting")
	if strings.Count(got, "\n") != 2 || !strings.Contains(got, "has no LLVM") ||
		!strings.Contains(got, "auto_explain.log_analyze") {
		t.Errorf("the warnings are:\n%s", got)
	}
	if got := run.saved.Run.Servers[0].Settings["shared_preload_libraries"]; got != "pg_stat_statements" {
		t.Errorf("the server is said to preload %s", got)
	}
}

func TestNoWarningOfJITUnlessItIsTurnedOn(t *testing.T) {
	t.Parallel()
	labtest.Need(t, "local")
	run, err := files{"q.sql": oneRow}.compare(t, Options{Settings: []string{"jit_provider=none"}})
	wantAnswer(t, run, err, "1")
	if got := warningsOf(run, "idle_setting"); got != "" {
		t.Errorf("the warnings are:\n%s", got)
	}
}
