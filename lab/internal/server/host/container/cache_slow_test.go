//go:build slow

package container_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"splab/lab/internal/record"
)

// The fresh cluster and the set-up's data both reach a container through tar's standard input.
func TestSlowContainerTakesCachedData(t *testing.T) {
	image := need(t, postgresImage)
	t.Setenv("SPLAB_KEEP_SETUPS", "all")
	dir := t.TempDir()
	write := func(name, text string) error {
		return os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644)
	}
	err := errors.Join(write("s.sql", "create table t as select unnest('{3,4}'::float8[]) as x"),
		write("q.sql", "select core_norm('t', 'x')"))
	if err != nil {
		t.Fatal(err)
	}
	for _, isLater := range []bool{false, true} {
		cmd := splab(t, "compare", "q.sql", "--setup", "s.sql", "--pg", "docker:"+image, "--time", "1ms",
			"--profile", "off", "--format", "json")
		if !isLater {
			cmd.Args = append(cmd.Args, "--reload")
		}
		var stages strings.Builder
		cmd.Dir, cmd.Stderr = dir, &stages
		var run record.Run
		if out, err := cmd.Output(); err != nil || json.Unmarshal(out, &run) != nil {
			t.Fatalf("%v\n%s", err, &stages)
		}
		if run.Results[0].Answer != "5" || run.Servers[0].CachedSince.IsZero() == isLater ||
			isLater && strings.Contains(stages.String(), "making a cluster") {
			t.Errorf("got %q on %+v, after:\n%s", run.Results[0].Answer, run.Servers[0], &stages)
		}
	}
}
