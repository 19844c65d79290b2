package lab

import (
	"os"
	"strings"
	"testing"
	"time"

	"splab/lab/internal/labtest"
)

func TestSkippedBaselineIsSaid(t *testing.T) {
	labtest.Need(t, "local")
	t.Chdir(t.TempDir())
	const text = `variant = [{name = "gone", sql = "select 1", requires = "plnothing"},
		{name = "a", sql = "select 1"}, {name = "b", sql = "select 1"}]`
	if err := os.WriteFile("x.toml", []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	run, err := Compare(t.Context(), Options{
		Experiment: []string{"x.toml"}, Servers: []string{"local"}, Time: time.Millisecond, Profile: "off",
	})
	if err != nil {
		t.Fatal(err)
	}
	var report strings.Builder
	if err := run.Report(&report, ReportOptions{}); err != nil ||
		!strings.Contains(report.String(), "The baseline, gone, was skipped, so a stands in for it.") {
		t.Errorf("%v\n%s", err, &report)
	}
	if _, err := run.Gate(1000); err == nil || !strings.Contains(err.Error(), "gone is the baseline") {
		t.Errorf("the gate gave %v", err)
	}
}
