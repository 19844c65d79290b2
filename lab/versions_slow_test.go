//go:build slow

package lab

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"splab/lab/internal/labtest"
	"splab/lab/internal/record"
)

func TestSlowDefaultRunOnEveryVersion(t *testing.T) {
	for major := 12; major <= 18; major++ {
		t.Run(fmt.Sprint(major), func(t *testing.T) { testDefaultRun(t, fmt.Sprint("conda:", major)) })
	}
}

// scripts/test-on-19.sh runs this where the local server is 19.
func TestDefaultRunOnLocal(t *testing.T) { testDefaultRun(t, "local") }

func testDefaultRun(t *testing.T, spec string) {
	labtest.Need(t, spec)
	run, err := Compare(t.Context(), Options{
		Servers: []string{spec},
		Set:     []string{"rows=20000"},
		Time:    500 * time.Millisecond,
		Profile: "self",
		Counts:  true,
		Out:     filepath.Join(t.TempDir(), "run"),
	})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := run.Gate(1e7); err != nil || len(run.saved.Run.Results) < 7 {
		t.Errorf("%d results, and the gate says: %v", len(run.saved.Run.Results), err)
	}
	for _, result := range run.saved.Run.Results {
		if result.Sampler != "self" || result.Counts["statements_planned"] < 1 ||
			result.Counts["executor_starts"] < 1 {
			t.Errorf("%s has the sampler %q and the counts %v", result.Name, result.Sampler, result.Counts)
		}
	}
	spi := run.saved.Run.Result("spi")
	if runs := spi.Counts["executor_runs"]; runs != 20002 {
		t.Errorf("spi ran the executor %v times for 20000 rows", runs)
	}
	if !slices.ContainsFunc(spi.Costs, func(c record.Cost) bool { return c.Category == "allocset" }) {
		t.Errorf("spi's costs are %+v", spi.Costs)
	}
}
