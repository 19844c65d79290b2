//go:build slow

package lab

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"splab/internal/testenv"
	"splab/lab/internal/labtest"
	"splab/lab/internal/record"
)

func compareUntilSettled(t *testing.T, opts Options, experiment string) *record.Run {
	labtest.Need(t, "local")
	writeFiles(t, map[string]string{"x.toml": experiment})
	opts.Experiment, opts.Servers = []string{"x.toml"}, []string{"local"}
	run, err := Compare(t.Context(), opts)
	must(t, err)
	return run.saved.Run
}

// The ceiling is so high that even a busy machine settles before it. Its delays could pass for a rare cost,
// so the experiment says that there is none.
func TestSlowAVastGapSettles(t *testing.T) {
	const naps = `time = "10m"
		steady = true
		variant = [{name = 'long', sql = 'select pg_sleep(0.2)'},
			{name = 'short', sql = 'select pg_sleep(0.004)'}]`
	var news []Progress
	run := compareUntilSettled(t, Options{Progress: func(p Progress) { news = append(news, p) }}, naps)
	short := run.Result("short")
	if run.Timing.StoppedBy != record.BySettling || short.Verdict != record.Faster || !short.AnyTime ||
		short.Sampler != "self" {
		t.Errorf("%+v gave %s in %d executions, sampled by %s",
			run.Timing, short.Verdict, short.Executions, short.Sampler)
	}
	isEmpty := func(p Progress) bool { return p.AtMost && strings.Contains(p.Table, "n/a") }
	isFilled := func(p Progress) bool { return p.Stage == "timing" && strings.Contains(p.Table, "faster") }
	if first := slices.IndexFunc(news, isEmpty); first < 0 || !slices.ContainsFunc(news[first:], isFilled) {
		t.Errorf("the table did not fill in: %+v", news)
	}

	run = compareUntilSettled(t, Options{Time: 6 * time.Second, Profile: "off"}, naps)
	if run.Timing.StoppedBy != record.ByBudget || run.Timing.Seconds < 5 || run.Result("short").AnyTime {
		t.Errorf("--time gave %+v", run.Timing)
	}
}

// Until its 100th call on a connection, the one variant seems to take a twentieth of the other's time.
func TestSlowACostOnceInAHundredPreventsSettling(t *testing.T) {
	run := compareUntilSettled(t, Options{Profile: "off"}, `time = "12s"
		setup = '''create function calls() returns int language sql as $$
			select set_config('app.calls', (coalesce(nullif(before, ''), '0')::int + 1)::text, false)::int
			from current_setting('app.calls', true) before $$'''
		[[variant]]
		name = 'even'
		sql = 'select pg_sleep(0.001)'
		[[variant]]
		name = 'rare'
		sql = 'select pg_sleep(case when calls() % 100 = 0 then 0.4 else 0 end)'`)
	rare := run.Result("rare")
	if ms := rare.Ns() / 1e6; run.Timing.StoppedBy != record.ByBudget || ms < 2 || ms > 8 {
		t.Errorf("a mean of 4 ms came out as %.2f ms, after %+v", ms, run.Timing)
	}
}

func TestSlowPerfTakesOverWhereSignalsCutSleepsShort(t *testing.T) {
	if _, err := exec.LookPath("perf"); err != nil || !testenv.MayUsePerf() {
		testenv.Missing(t, "perf, and the right to use it")
	}
	run := compareUntilSettled(t, Options{}, `time = "1s"
		[[variant]]
		name = 'nap'
		requires = ['plperlu']
		sql = 'do language plperlu $$ select(undef, undef, undef, 0.05) $$'`)
	if sampler := run.Results[0].Sampler; sampler != "perf" || hasDiagnostic(run, record.SleepsCut) {
		t.Errorf("%s sampled it, with the warnings %q", sampler, run.Warnings)
	}
}
