//go:build slow

package experiments_test

import (
	"path/filepath"
	"testing"
	"time"

	"splab/lab"
	"splab/lab/internal/labtest"
	"splab/lab/internal/record"
	"splab/lab/internal/record/rundir"
)

// These tests hold each experiment to what its thread was about. They rest on
// counts, and on shares of a profile that are many times any noise.

type saved struct {
	*testing.T
	run *record.Run
}

func compare(t *testing.T, name string, opts lab.Options) saved {
	t.Helper()
	for _, spec := range opts.Servers {
		labtest.Need(t, spec)
	}
	opts.Experiment = []string{name}
	opts.Time = time.Second
	opts.Out = filepath.Join(t.TempDir(), "run")
	if _, err := lab.Compare(t.Context(), opts); err != nil {
		t.Fatal(err)
	}
	run, err := rundir.Load(opts.Out)
	if err != nil {
		t.Fatal(err)
	}
	if len(run.Skipped) > 0 {
		t.Fatalf("skipped: %v", run.Skipped)
	}
	return saved{t, run}
}

func (s saved) result(name string) *record.Result {
	s.Helper()
	result := s.run.Result(name)
	if result == nil {
		s.Fatalf("no result %s", name)
	}
	return result
}

// count is per sample.
func (s saved) count(name, count string) float64 {
	s.Helper()
	result := s.result(name)
	value, ok := result.Counts[record.Count(count)]
	if !ok {
		s.Fatalf("%s has no %s; missing: %v", name, count, result.CountsMissing)
	}
	return value
}

func (s saved) perUnit(name, count string, low, high float64) {
	s.Helper()
	if got := s.count(name, count) / s.result(name).Units; got < low || got > high {
		s.Errorf("%s has %v %s a unit, want %v to %v", name, got, count, low, high)
	}
}

func (s saved) share(name, category string) float64 {
	s.Helper()
	for _, cost := range s.result(name).Costs {
		if cost.Category == category {
			return cost.Share
		}
	}
	return 0
}

func TestSlowCallIsParsedEachTimeBefore14(t *testing.T) {
	s := compare(t, "call", lab.Options{
		Servers: []string{"old=conda:13", "new=conda:14"},
		Set:     []string{"iterations=1000", "commit_every=250", "function_calls=5000"},
	})
	for _, variant := range []string{"call", "empty-call"} {
		s.perUnit(variant+"@old", "statements_parsed", 1, 1.05)
		s.perUnit(variant+"@new", "statements_parsed", 0, 0.05)
	}
	for _, name := range []string{"inline@new", "call@new"} {
		commits, rows := s.count(name, "transactions"), s.result(name).Answer
		if commits != 5 || rows != "1000" {
			t.Errorf("%s inserted %s rows in %v transactions", name, rows, commits)
		}
	}
	s.perUnit("function@old", "executor_starts", 0, 0)
	before, after := s.share("empty-call@old", "parse"), s.share("empty-call@new", "parse")
	if before <= 2*after {
		t.Errorf("parsing is %.3f of empty-call on 13 and %.3f on 14", before, after)
	}
}

func TestSlowManyStatementsTakeLessMemoryFrom13(t *testing.T) {
	s := compare(t, "simple-query", lab.Options{
		Servers: []string{"old=conda:12", "new=conda:13"}, Profile: "off",
		Set: []string{"accounts=10000", "lookups=100", "statements=15000"},
	})
	before, after := s.count("multi@old", "peak_rss_bytes"), s.count("multi@new", "peak_rss_bytes")
	if before < 3*after {
		t.Errorf("multi's peak is %v on 12 and %v on 13", before, after)
	}
	s.perUnit("multi@new", "statements_planned", 1, 1)
	s.perUnit("multi@new", "transactions", 0, 0.001)
	s.perUnit("point@new", "statements_planned", 1, 1)
	s.perUnit("point@new", "transactions", 1, 1)
}

func TestSlowBatchesSaveLessTheWiderTheRow(t *testing.T) {
	for _, c := range []struct {
		shape, rows string
		low, high   float64 // multi's WAL records as a part of single's
	}{
		{"narrow", "20000", 0, 0.02},
		{"wide", "1000", 0.25, 0.4},
		{"wider", "1000", 0.33, 0.55},
		{"toasted", "10", 0.9, 1},
	} {
		t.Run(c.shape, func(t *testing.T) {
			t.Parallel()
			s := compare(t, "ctas", lab.Options{
				Servers: []string{"conda:18"},
				Profile: "off",
				Set:     []string{"shape=" + c.shape, "rows=" + c.rows},
			})
			part := s.count("multi", "wal_records") / s.count("single", "wal_records")
			if part < c.low || part > c.high {
				t.Errorf("multi writes %.3f of single's WAL records, want %v to %v", part, c.low, c.high)
			}
			for _, name := range []string{"single", "multi"} {
				if got, want := s.result(name).Answer, s.result("ctas").Answer; got != want || got == "" {
					t.Errorf("%s loaded %q, and ctas %q", name, got, want)
				}
			}
		})
	}
}

func TestSlowOnlyTheFirstGenericPlanSizesEveryPartition(t *testing.T) {
	s := compare(t, "relsize", lab.Options{
		Servers: []string{"conda:18"}, Profile: "off", Set: []string{"partitions=256"},
	})
	s.perUnit("generic-first", "syscall.lseek", 257, 257)
	s.perUnit("custom", "syscall.lseek", 2, 2)
	s.perUnit("generic-cached", "syscall.lseek", 1, 1)
	s.perUnit("generic-first", "statements_planned", 1, 1)
	s.perUnit("generic-cached", "statements_planned", 0, 0)
	for _, result := range s.run.Results {
		if s.count(result.Name, "planning_ns") <= 0 {
			t.Errorf("%s has no planning time", result.Name)
		}
	}
}
