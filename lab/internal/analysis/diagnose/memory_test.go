package diagnose

import (
	"strings"
	"testing"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/record"
)

func TestTheServersCachesAreNoLeak(t *testing.T) {
	holder := func(context, owner string, bytes float64, categories ...string) attribute.Holder {
		return attribute.Holder{
			Context: context, Owner: owner, Asker: "asker", Categories: categories,
			Amount: record.Amount{Calls: 1, Bytes: bytes},
		}
	}
	type holders = []attribute.Holder
	const cache = "CacheMemoryContext"
	catalog := holder(cache, "", 300, "tuple", "catalog")
	for name, c := range map[string]struct {
		held holders
		says string
	}{
		"the catalog":                  {holders{catalog}, ""},
		"the catalog, for a module":    {holders{holder(cache, "mine", 300, "tuple", "catalog")}, ""},
		"statistics":                   {holders{holder(cache, "", 300, "backend", "executor")}, ""},
		"an interpreter's garbage":     {holders{holder(cache, "", 300, "tuple", "interpreter")}, ""},
		"a function's plan":            {holders{holder("CachedPlan", "", 300, "plan", "spi")}, ""},
		"a cut stack beside the cache": {holders{catalog, holder(cache, "", 100, "parse")}, ""},
		"the server's own leak": {
			holders{holder(cache, "", 100, "executor", "portal")}, "keeps 1,000 bytes more",
		},
		"a leak beside the cache": {
			holders{catalog, holder(cache, "mine", 100)}, "keeps 250 bytes more",
		},
	} {
		found := keptMemory(map[string]record.Amount{c.held[0].Context: {Bytes: 1000}}, c.held, 100)
		if len(found) != min(1, len(c.says)) || len(found) > 0 && !strings.Contains(found[0].Text, c.says) {
			t.Errorf("%s gives %+v", name, found)
		}
	}
}
