package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// notableChecking is the share of a profile in assertionOnly that earns a warning.
const notableChecking = 0.005

// assertionOnly are functions that PostgreSQL compiles only for debugging. Those that a release
// build has too, even if empty or unused, such as ExceptionalCondition, must not be here.
var assertionOnly = []string{
	// MEMORY_CONTEXT_CHECKING and CLOBBER_FREED_MEMORY, which assertions turn on
	"MemoryContextCheck", "AllocSetCheck", "GenerationCheck", "SlabCheck", "BumpCheck",
	"sentinel_ok", "set_sentinel", "wipe_mem",
	// RANDOMIZE_ALLOCATED_MEMORY
	"randomize_mem",
	// USE_ASSERT_CHECKING
	"check_list_invariants", "castNodeImpl", "verify_compact_attribute", "pgstat_assert_is_up",
	"AssertBufferLocksPermitCatalogRead", "AssertNotCatalogBufferLock", "AssertArrayOrder",
	"AssertPendingSyncConsistency", "AssertPendingSyncs_RelationCache",
	"AssertTransactionIdInAllowableRange", "CatalogTupleCheckConstraints", "SyncRepQueueIsOrderedByLSN",
	"check_inplace_rel_lock", "check_lock_if_inplace_updateable_rel",
	"_bt_posting_valid", "_bt_verify_keys_with_arraykeys",
}

// WarnOfAssertions notes in p when its functions show a build with assertions. A run's report
// does without this, since the server was asked.
func WarnOfAssertions(p *profile.Profile) {
	column := record.Wall.Column(p)
	warned := slices.ContainsFunc(record.DiagnosticsOf(p), func(d record.Diagnostic) bool {
		return d.Code == record.Assertions
	})
	if column < 0 || warned {
		return
	}
	checks := map[*profile.Function]string{}
	for _, f := range p.Function {
		name, _, _ := strings.Cut(f.Name, ".") // a compiler's clone, as in wipe_mem.part.0
		if slices.Contains(assertionOnly, name) {
			checks[f] = name
		}
	}
	if len(checks) == 0 {
		return
	}
	var total, checking float64
	weights := map[string]float64{}
	for _, s := range p.Sample {
		weight := float64(max(s.Value[column], 0))
		total += weight
		if name := innermostOf(checks, s); name != "" {
			checking += weight
			weights[name] += weight
		}
	}
	if checking == 0 || checking < notableChecking*total {
		return
	}
	names := slices.SortedFunc(maps.Keys(weights), func(a, b string) int {
		return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b))
	})
	record.Warn(p, record.Diagnostic{
		Code: record.Assertions,
		Text: fmt.Sprintf("this is a build with assertions: %.0f%% of the profile is in checks that a "+
			"release build lacks (%s), and more are spread over the rest",
			max(100*checking/total, 1), record.Some(names, ", ")),
		Fix: "profile a build without --enable-cassert",
	})
}

// innermostOf names the last of some functions that a stack has called, or is empty.
func innermostOf(names map[*profile.Function]string, s *profile.Sample) string {
	for _, location := range s.Location {
		for _, line := range location.Line {
			if name, ok := names[line.Function]; ok {
				return name
			}
		}
	}
	return ""
}
