//go:build slow

package lab

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"
)

// harmlessPatches each add a function that is never called, of so many bytes, before another.
// Three only move other files' code, and two move the hottest functions within their own.
var harmlessPatches = []struct {
	file, function string
	bytes          int
}{
	{"src/backend/access/brin/brin_bloom.c", "brin_bloom_union", 40},
	{"src/backend/executor/execExprInterp.c", "ExecReadyInterpretedExpr", 200},
	{"src/backend/access/brin/brin_bloom.c", "brin_bloom_union", 2600},
	{"src/pl/plpgsql/src/pl_exec.c", "exec_stmts", 100},
	{"src/backend/access/brin/brin_bloom.c", "brin_bloom_union", 1000},
}

const neverCalled = `void never_called(void); void never_called(void) { __asm__(".skip %d"); }`

// These two make every query wait, at its end, for 3% of the time that it has taken.
const (
	threePercent = `static void three_percent(instr_time *began) { instr_time spent; double due = 0; ` +
		`do { INSTR_TIME_SET_CURRENT(spent); INSTR_TIME_SUBTRACT(spent, *began); ` +
		`if (due == 0) due = 1.03 * INSTR_TIME_GET_DOUBLE(spent); } ` +
		`while (INSTR_TIME_GET_DOUBLE(spent) < due); }`
	beginThreePercent = `instr_time began __attribute__((cleanup(three_percent))); ` +
		`int begun pg_attribute_unused() = (INSTR_TIME_SET_CURRENT(began), 0);`
)

// BenchmarkPatches compares Debian's source with patched ones, on four variants of norm for 40 s.
func BenchmarkPatches(b *testing.B) {
	tree := debianSource(b)
	planted := "+" + plant(b, tree, "src/backend/tcop/postgres.c", "exec_simple_query", threePercent,
		beginThreePercent)
	for _, c := range []struct {
		name, also string
		truth      float64
		layouts    int
	}{{"harmless", "", 1, 0}, {"planted", planted, 1.03, 0}, {"as-linked", "", 1, 1}} {
		b.Run(c.name, func(b *testing.B) {
			var outcome outcomes
			for _, h := range harmlessPatches[:min(trials(len(harmlessPatches)), len(harmlessPatches))] {
				unused := fmt.Sprintf(neverCalled, h.bytes)
				patch := plant(b, tree, h.file, h.function, unused, "")
				run, err := Compare(b.Context(), Options{
					Servers:  []string{"base=src:" + tree, "patched=src:" + tree + "+" + patch + c.also},
					Variants: []string{"sql", "plpgsql", "spi", "core"},
					Time:     40 * time.Second,
					Profile:  "off",
					Layouts:  c.layouts,
					Out:      filepath.Join(b.TempDir(), "run"),
				})
				must(b, err)
				for _, result := range run.Results() {
					if result.Baseline != "" {
						outcome = append(outcome, result)
					}
				}
			}
			outcome.report(b, c.truth)
		})
	}
}
