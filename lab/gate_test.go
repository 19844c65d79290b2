package lab

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/labtest"
	"splab/lab/internal/measure/session"
	"splab/lab/internal/record"
	"splab/lab/internal/server"
)

func TestGate(t *testing.T) {
	skipping := func(skip record.Skipped) func(*record.Run) {
		skip.Variant, skip.Server, skip.Reason = "c", "new", "the reason"
		return func(r *record.Run) { r.Skipped = append(r.Skipped, skip) }
	}
	slow := func(r *record.Run) { r.Results[1].Ratio.Low = 1.021 }
	twoServers := func(r *record.Run) { r.Servers = make([]record.Server, 2) }
	for name, c := range map[string]struct {
		changes    []func(*record.Run)
		want       string // in the error; empty for none
		slower     bool
		passedOver int
	}{
		"the interval reaches the limit":  {},
		"slower":                          {changes: changes(slow), want: "2%: b is 2.1% to 10.0% slower than a", slower: true},
		"no language":                     {changes: changes(skipping(record.Skipped{Cause: record.NotInstalled})), passedOver: 1},
		"too old":                         {changes: changes(skipping(record.Skipped{Cause: record.Unsupported})), passedOver: 1},
		"named":                           {changes: changes(skipping(record.Skipped{Cause: record.NotInstalled, Named: true})), want: "c was asked for by name"},
		"the baseline":                    {changes: changes(skipping(record.Skipped{Cause: record.NotInstalled, StandIn: "a"})), want: "c is the baseline"},
		"no language on the first server": {changes: changes(twoServers, skipping(record.Skipped{Cause: record.NotInstalled, StandIn: "c@new"})), passedOver: 1},
		"failed build":                    {changes: changes(twoServers, skipping(record.Skipped{Cause: record.BuildFailed})), want: "c@new was lost to a failed build: the reason"},
		"failed extension":                {changes: changes(skipping(record.Skipped{Cause: record.CreateFailed})), want: "c could not run"},
		"saved without a cause":           {changes: changes(skipping(record.Skipped{})), want: "c could not run"},
		"lost, and another slower":        {changes: changes(slow, skipping(record.Skipped{Cause: record.BuildFailed})), want: "slower than a"},
		"no ratio":                        {changes: changes(func(r *record.Run) { r.Results[1].Ratio = nil }), want: "b has no interval"},
		"incomplete":                      {changes: changes(func(r *record.Run) { r.Complete, r.Error = false, "b: crashed" }), want: "incomplete: b: crashed"},
		"alone":                           {changes: changes(func(r *record.Run) { r.Results = r.Results[:1] }), want: "nothing to judge"},
	} {
		took := &record.Estimate{Value: 10, Low: 9, High: 11}
		run := &record.Run{Complete: true, Servers: make([]record.Server, 1), Results: []record.Result{
			{Name: "a", NsPerUnit: took},
			{Name: "b", NsPerUnit: took, Baseline: "a", Ratio: &record.Estimate{Value: 1.05, Low: 1.019, High: 1.1}},
		}}
		for _, change := range c.changes {
			change(run)
		}
		passedOver, err := (&Run{record: run}).Gate(0.02)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) ||
			errors.Is(err, ErrSlower) != c.slower || len(passedOver) != c.passedOver {
			t.Errorf("%s: got %q and %v", name, passedOver, err)
		}
	}
}

func changes(all ...func(*record.Run)) []func(*record.Run) { return all }

func TestSkippedBaselineIsSaid(t *testing.T) {
	labtest.Need(t, "local")
	t.Chdir(t.TempDir())
	const text = `variant = [{name = "gone", sql = "select 1", requires = "plnothing"}, {name = "a", sql = "select 1"}, {name = "b", sql = "select 1"}]`
	if err := os.WriteFile("x.toml", []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	run, err := Compare(t.Context(), Options{Experiment: []string{"x.toml"}, Servers: []string{"local"}, Time: time.Millisecond, Profile: "off"})
	if err != nil {
		t.Fatal(err)
	}
	var report strings.Builder
	if err := run.Write(&report, "text", false); err != nil || !strings.Contains(report.String(), "The baseline, gone, was skipped, so a stands in for it.") {
		t.Errorf("%v\n%s", err, &report)
	}
	if _, err := run.Gate(1000); err == nil || !strings.Contains(err.Error(), "gone is the baseline") {
		t.Errorf("the gate gave %v", err)
	}
}

func TestAProfiledServerComesFirst(t *testing.T) {
	if linux, mac := candidates("linux")[0].spec, candidates("darwin")[0].spec; linux != "local" || !strings.HasPrefix(mac, "docker:") {
		t.Errorf("the first choices are %s on Linux and %s on macOS", linux, mac)
	}
}

func TestAcrossServersOnlyARealStandInIsNamed(t *testing.T) {
	for servers, want := range map[int]string{2: "", 3: "v@1"} {
		c := &comparison{plan: &experiment.Plan{}, run: &Run{record: &record.Run{}}}
		for i := range servers {
			srv := namedServer{name: strconv.Itoa(i)}
			c.servers = append(c.servers, srv)
			if i > 0 {
				c.cells = append(c.cells, &session.Cell{Case: experiment.Case{Variant: "v"}, Name: "v@" + srv.name, Server: srv})
			}
		}
		skip := record.Skipped{Variant: "v", Server: "0"}
		c.weighSkip(&skip)
		if warnings := c.run.record.Warnings; skip.StandIn != want || (warnings == nil) != (want == "") {
			t.Errorf("on %d servers the stand-in is %q, with warnings %q", servers, skip.StandIn, warnings)
		}
	}
}

type namedServer struct {
	server.Server
	name string
}

func (s namedServer) Info() record.Server { return record.Server{Name: s.name} }
