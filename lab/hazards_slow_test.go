//go:build slow

package lab

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"splab/internal/testenv"
	"splab/lab/internal/record"
)

// Each hazard is a function whose true mean is so many naps, and which some way of removing noise would get
// wrong. A nap is a sleep, so that the truth does not depend on the machine. The same table is in package
// timing, on a simulated clock, where its bounds can be tighter.
const hazardsSetup = `
create table queue as select generate_series(1, 8) id;
create table pile (a int);
create function nap(naps float8) returns void language sql as 'select pg_sleep(naps * %v)';
create function calls() returns int language sql as $$
  select set_config('app.calls', (coalesce(nullif(before, ''), '0')::int + 1)::text, false)::int
  from current_setting('app.calls', true) before $$;
create function work_that_runs_out() returns void language plpgsql as $$ begin
  delete from queue where id = (select min(id) from queue); if found then perform nap(1); end if; end $$;
create function bloat() returns void language plpgsql as $$ begin
  insert into pile values (1); perform nap(0.75 + count(*) / 4.0) from pile; end $$;
create function rare_cost() returns void language plpgsql as $$ begin
  perform nap(case when calls() %% 3 = 0 then 7 else 1 end); end $$;
create function dear_first_call() returns void language plpgsql as $$ begin
  perform nap(case when calls() = 1 then 6 else 1 end); end $$;
create function changed_setting() returns void language plpgsql as $$ begin
  perform nap(case current_setting('work_mem') when '7MB' then 4 else 1 end);
  perform set_config('work_mem', '7MB', false); end $$;
vacuum analyze;`

func TestSlowEveryHazardInEveryMode(t *testing.T) {
	hazards := map[string]float64{
		"work_that_runs_out": 1, "bloat": 1, "rare_cost": 3, "dear_first_call": 1, "changed_setting": 1,
	}
	twice := []string{"local", "local"}
	for _, mode := range []struct {
		name string
		nap  time.Duration
		opts Options
	}{
		{"short", 5 * time.Millisecond, Options{Time: 2 * time.Second}},
		{"long", 100 * time.Millisecond, Options{Time: 6 * time.Second}},
		{"pgbench", 5 * time.Millisecond, Options{Time: 2 * time.Second, Clients: []int{1}}},
		{"two builds", 5 * time.Millisecond, Options{Time: 3 * time.Second, Servers: twice}},
		{"survey", 5 * time.Millisecond, Options{Time: 5 * time.Second, Servers: twice}},
	} {
		for hazard, naps := range hazards {
			t.Run(mode.name+"/"+hazard, func(t *testing.T) {
				setup := fmt.Sprintf(hazardsSetup, mode.nap.Seconds())
				sql := "select " + hazard + "()"
				opts, given := mode.opts, map[string]string{"s.sql": setup, "q.sql": sql}
				opts.Experiment, opts.Setup, opts.Profile = []string{"q.sql"}, []string{"s.sql"}, "off"
				opts.Settings = []string{"synchronous_commit=off"}
				if mode.name == "survey" {
					given["x.toml"] = fmt.Sprintf("survey = true\nsetup = '''\\ir s.sql'''\n"+
						"variant = [{name = 'q', sql = '%s'}]", sql)
					opts.Experiment, opts.Setup = []string{"x.toml"}, nil
				}
				run, err := comparePgbench(t, opts, given)
				must(t, err)
				checkHazard(t, run, hazard, naps*float64(mode.nap))
			})
		}
	}
}

func checkHazard(t *testing.T, run *record.Run, hazard string, truth float64) {
	for _, result := range run.Results {
		ratio := result.Ns() / truth
		t.Logf("%.2fx the true time, in %v executions; %+v", ratio, result.Executions, result.Restore)
		switch {
		// pgbench repeats a script for a set time on one connection. So it can give no execution fresh data
		// or a fresh session, and must say so where that matters.
		case run.UsedPgbench() && hazard == "work_that_runs_out":
			if !hasDiagnostic(run, record.WorkVanished) {
				t.Errorf("the warnings are %q", run.Warnings)
			}
		case run.UsedPgbench() && hazard == "bloat":
			if result.Restore == nil {
				t.Errorf("the data was not renewed, and the time is %.2fx its first", ratio)
			}
		case run.UsedPgbench() && hazard == "changed_setting":
			if ratio < 3 {
				t.Errorf("%.2fx the time with the first setting", ratio)
			}
		case ratio < 0.7 || ratio > 1.7 || hasDiagnostic(run, record.WorkVanished):
			t.Errorf("%s has %.2fx its true time; %+v, %q", result.Name, ratio, result.Restore, run.Warnings)
		}
	}
}

// Whatever has the CPU meanwhile, the time of work that only computes is its CPU time.
func TestSlowStolenTimeIsLeftOut(t *testing.T) {
	const cpu = 100 * time.Millisecond
	testenv.OccupyCPUs(t)
	run, err := files{"q.sql": testenv.BusySQL(cpu)}.compare(t, Options{})
	must(t, err)
	if took := time.Duration(run.saved.Run.Results[0].Ns()); (took - cpu).Abs() > cpu/5 {
		t.Errorf("an execution that uses %s of CPU time took %s", cpu, took)
	}
}

// Each query takes 200 ms when it is alone, and is compared with itself.
func TestSlowOnlyWorkThatSlicingDoesNotChangeIsSliced(t *testing.T) {
	const alone = 200 * time.Millisecond
	busy := testenv.BusySQL(alone)
	for name, c := range map[string]struct {
		sql                   string
		isOneServer, isSliced bool
	}{
		"computing":          {sql: busy, isSliced: true},
		"two variants":       {sql: busy, isOneServer: true},
		"sleeping":           {sql: "select pg_sleep(0.2)"},
		"several statements": {sql: "begin;" + busy + "; commit"},
	} {
		t.Run(name, func(t *testing.T) {
			opts := Options{
				Experiment: []string{"a.sql"}, Servers: []string{"local", "local"},
				Profile: "off", Time: 2 * time.Second,
			}
			if c.isOneServer {
				opts.Experiment, opts.Servers = []string{"a.sql", "b.sql"}, nil
			}
			run, err := comparePgbench(t, opts, map[string]string{"a.sql": c.sql, "b.sql": c.sql})
			must(t, err)
			for _, got := range run.Results {
				took := time.Duration(got.Ns())
				if (got.TimingMethod == record.Sliced) != c.isSliced || (took-alone).Abs() > alone/4 {
					t.Errorf("%s took %s, and was timed %s", got.Name, took, got.TimingMethod)
				}
			}
		})
	}
}

// The query stands for one whose threads would be held to one CPU.
func TestSlowPinningThatChangesTheJobIsDropped(t *testing.T) {
	const pinnedIsSlow = `
		select pg_sleep(case when status ~ 'Cpus_allowed_list:\s*\d+\n' then 0.04 else 0.01 end)
		from pg_read_file('/proc/self/status', 0, 9999) status`
	if runtime.NumCPU() < 2 {
		testenv.Missing(t, "a second CPU")
	}
	run, err := comparePgbench(t, Options{Experiment: []string{"q.sql"}, Profile: "off", Time: time.Second},
		map[string]string{"q.sql": pinnedIsSlow})
	must(t, err)
	if got := run.Results[0]; got.Unpinned == "" || got.Ns() > 20e6 || got.PlainNsPerUnit == nil {
		t.Errorf("got %v ns, and %q", got.Ns(), got.Unpinned)
	}
}
