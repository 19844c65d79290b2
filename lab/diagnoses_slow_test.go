//go:build slow

package lab

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"

	"splab/lab/internal/analysis/diagnose"
	"splab/lab/internal/labtest"
	"splab/lab/internal/record"
)

type diagnosisCase struct {
	Code                                 record.DiagnosisCode
	Name, Setup, Planted, Innocent, Says string
	Settings                             []string
	Clients                              int
}

func TestSlowEachDiagnosisIsRaisedOnlyWherePlanted(t *testing.T) {
	var file struct {
		Setup string
		Case  []diagnosisCase
	}
	text, err := os.ReadFile("testdata/diagnoses.toml")
	must(t, err)
	must(t, toml.Unmarshal(text, &file))
	manual, err := os.ReadFile("../docs/diagnoses.md")
	must(t, err)
	for _, code := range diagnose.Codes() {
		if !slices.ContainsFunc(file.Case, func(c diagnosisCase) bool { return c.Code == code }) ||
			!strings.Contains(string(manual), "`"+string(code)+"`") {
			t.Errorf("%s lacks a case, or its row in the manual", code)
		}
	}
	for _, c := range file.Case {
		t.Run(strings.TrimSpace(string(c.Code)+" "+c.Name), func(t *testing.T) { c.check(t, file.Setup) })
	}
}

func (c diagnosisCase) check(t *testing.T, setup string) {
	labtest.Need(t, "local")
	writeFiles(t, map[string]string{
		"setup.sql": setup + c.Setup, "planted.sql": c.Planted, "innocent.sql": c.Innocent,
	})
	opts := Options{
		Experiment: []string{"innocent.sql", "planted.sql"}, Setup: []string{"setup.sql"}, Answers: "any",
		Servers: []string{"local"}, Settings: c.Settings, Time: time.Second, Profile: "self",
	}
	if c.Clients > 0 {
		opts.Clients = []int{c.Clients}
	}
	run, err := Compare(t.Context(), opts)
	must(t, err)
	says := regexp.MustCompile(c.Says)
	for _, result := range run.saved.Run.Results {
		i := slices.IndexFunc(result.Diagnoses, func(d record.Diagnosis) bool { return d.Code == c.Code })
		var total float64
		for _, d := range result.Diagnoses {
			total += d.Share
		}
		t.Logf("%s: %+v", result.Variant, result.Diagnoses)
		switch {
		case total > 1.001:
			t.Errorf("the shares of %s overlap", result.Variant)
		case (i >= 0) != (result.Variant == "planted"):
			t.Errorf("%s has it: %v", result.Variant, i >= 0)
		case i >= 0 && !says.MatchString(result.Diagnoses[i].Text+". "+result.Diagnoses[i].Fix):
			t.Errorf("it does not say %s", c.Says)
		}
	}
}

// A custom plan has its parameter's value in its filter.
func TestSlowAFilterShowsNoValueFromATable(t *testing.T) {
	labtest.Need(t, "local")
	writeFiles(t, map[string]string{
		"setup.sql": `create table person as select i * 7 as pin, md5(i::text) as mail
				from generate_series(1, 5000) i;
			create function twins() returns bigint language plpgsql as $$
			declare first record;
			begin
				select * into first from person offset 10 limit 1;
				return (select count(*) from person where mail = first.mail and pin = first.pin and pin > 3);
			end $$`,
		"q.sql": "select twins()",
	})
	run, err := Compare(t.Context(), Options{
		Experiment: []string{"q.sql"}, Setup: []string{"setup.sql"}, Servers: []string{"local"},
		Settings: []string{"plan_cache_mode=force_custom_plan"}, Time: time.Second,
	})
	must(t, err)
	const want = "((pin > 3) AND (mail = ?::text) AND (pin = ?))"
	nodes := run.saved.Run.Results[0].Plan.Nodes
	hasFilter := func(n record.PlanNode) bool { return n.NodeWork != nil && n.Filter == want }
	if !slices.ContainsFunc(nodes, hasFilter) {
		t.Errorf("the diagnoses are %+v", run.saved.Run.Results[0].Diagnoses)
	}
}
