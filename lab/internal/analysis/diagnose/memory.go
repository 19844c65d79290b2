package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"splab/lab/internal/analysis/attribute"
	"splab/lab/internal/record"
)

// memoryGrowth is the one diagnosis that is not about time, and so takes no stacks and has no share.
const memoryGrowth record.DiagnosisCode = "memory_growth"

// InMemory gives the diagnoses of memory that piles up.
func InMemory(growth record.MemoryGrowth) []record.Diagnosis {
	return slices.Concat(
		keptMemory(growth.Kept.Contexts, attribute.Holders(growth.Kept.Holders), growth.Executions),
		piledMemory(growth.AtPeak.Contexts, attribute.Holders(growth.AtPeak.Holders)))
}

// keptMemory finds memory that each execution leaves behind.
func keptMemory(
	contexts map[string]record.Amount, holders []attribute.Holder, executions int,
) []record.Diagnosis {
	blamed := having(holders, isLeak)
	// Deep stacks are cut short, so the server's own code may be filling a cache without a sign of it.
	if own := having(blamed, hasOwner); len(own) > 0 {
		blamed = own
	} else if sum(blamed).Bytes <= sum(holders).Bytes/2 {
		return nil
	}
	kept := map[string]float64{}
	var total float64
	for name, rate := range contexts {
		isThere := func(h attribute.Holder) bool { return h.Context == name }
		if there := having(holders, isThere); sum(having(blamed, isThere)).Bytes > 0 {
			kept[name] = rate.Bytes * (1 - sum(having(there, fillsCache)).Bytes/sum(there).Bytes)
			total += kept[name]
		}
	}
	if len(kept) == 0 {
		return nil
	}
	main := largestHolder(blamed)
	d := record.Diagnosis{
		Code: memoryGrowth, At: lineOf(main),
		Text: fmt.Sprintf("The backend keeps %s more after each execution, in %s, and that did not "+
			"level off in %s; %s", size(total), contextNames(kept),
			several(float64(executions), "execution"), allocatedBy(main)),
		Fix: "in " + holderName(main) + ", free that memory after use, or allocate it in a context that is " +
			"soon reset, such as the caller's CurrentMemoryContext",
	}
	switch {
	case isPlan(main) && hasOwner(main):
		d.Fix = "in " + main.Owner + ", prepare the plan once and keep it in a static variable, " +
			"or call SPI_freeplan"
	case isPlan(main):
		d.Fix = "PREPARE each statement once, or DEALLOCATE it"
	}
	return []record.Diagnosis{d}
}

// piledMemory finds memory that an extension takes again and again, and leaves until its query ends.
func piledMemory(contexts map[string]record.Amount, holders []attribute.Holder) (found []record.Diagnosis) {
	const leastBytes = 1 << 20
	fetchers := having(holders, func(h attribute.Holder) bool {
		return h.Context == record.SPIResultContext && hasOwner(h) && !fillsCache(h)
	})
	if results := contexts[record.SPIResultContext]; results.Calls >= often && len(fetchers) > 0 {
		main := largestHolder(fetchers)
		found = append(found, record.Diagnosis{
			Code: memoryGrowth, At: lineOf(main),
			Text: fmt.Sprintf("One execution piles up at least %s in %s contexts, for %s that stay until "+
				"SPI_finish; %s", size(results.Bytes), record.SPIResultContext,
				several(results.Calls, "result"), allocatedBy(main)),
			Fix: "in " + main.Owner + ", call SPI_freetuptable once each result has been read",
		})
	}
	// What a routine of the server allocates there, such as the rows of a tuplestore, has to last.
	direct := having(holders, func(h attribute.Holder) bool {
		return h.Context == record.QueryContext && h.Asker == h.Owner
	})
	if all := sum(direct); all.Calls >= often && all.Bytes >= leastBytes {
		main := largestHolder(direct)
		found = append(found, record.Diagnosis{
			Code: memoryGrowth, At: lineOf(main),
			Text: fmt.Sprintf("One execution piles up at least %s in %s, in %s that stay until the query "+
				"ends; %s", size(all.Bytes), record.QueryContext, several(all.Calls, "allocation"),
				allocatedBy(main)),
			Fix: "in " + main.Owner + ", allocate what one call needs in CurrentMemoryContext, " +
				"and what all the calls share only once, in fn_extra",
		})
	}
	return found
}

// The categories of the code that keeps something for each table, function, file or lock. That has a bound,
// but work that picks its tables at random may take long to reach it. An interpreter may also leave memory
// to its garbage collector.
var (
	cachesBelow  = []string{"catalog", "smgr", "jit", "interpreter"}
	cachesItself = []string{"backend", "lock", "buffer", "transaction", "snapshot", "wal"}
)

func fillsCache(h attribute.Holder) bool {
	categories := h.Categories
	if i := slices.Index(h.Functions, prepare); i >= 0 { // It does not matter what ran the PREPARE.
		categories = categories[:i]
	}
	return slices.ContainsFunc(categories, func(c string) bool { return slices.Contains(cachesBelow, c) }) ||
		len(categories) > 0 && slices.Contains(cachesItself, categories[0])
}

// prepare is the server's function for a PREPARE statement.
const prepare = "PrepareQuery"

// isLeak passes over the plans that the server keeps for the lines of functions, and for foreign keys.
func isLeak(h attribute.Holder) bool {
	return !fillsCache(h) && (!isPlan(h) || hasOwner(h) || slices.Contains(h.Functions, prepare))
}

func isPlan(h attribute.Holder) bool {
	return strings.HasPrefix(h.Context, "CachedPlan") || h.Context == "SPI Plan" ||
		h.Context == "Prepared Queries"
}

func hasOwner(h attribute.Holder) bool { return h.Owner != "" }

func having(holders []attribute.Holder, is func(attribute.Holder) bool) []attribute.Holder {
	return slices.DeleteFunc(slices.Clone(holders), func(h attribute.Holder) bool { return !is(h) })
}

func sum(holders []attribute.Holder) (total record.Amount) {
	for _, h := range holders {
		total.Add(h.Amount)
	}
	return total
}

// largestHolder is the largest stack of the function that holds the most.
func largestHolder(holders []attribute.Holder) attribute.Holder {
	bytes := map[string]float64{}
	for _, h := range holders {
		bytes[holderName(h)] += h.Bytes
	}
	return slices.MaxFunc(holders, func(a, b attribute.Holder) int {
		return cmp.Or(cmp.Compare(bytes[holderName(a)], bytes[holderName(b)]), cmp.Compare(a.Bytes, b.Bytes))
	})
}

func holderName(h attribute.Holder) string {
	if !hasOwner(h) && isPlan(h) {
		return "PREPARE"
	}
	return cmp.Or(h.Owner, h.Asker)
}

// allocatedBy reads "look_up allocates it, through SPI_prepare".
func allocatedBy(h attribute.Holder) string {
	if hasOwner(h) && h.Asker != h.Owner {
		return h.Owner + " allocates it, through " + h.Called
	}
	return holderName(h) + " allocates it"
}

func lineOf(h attribute.Holder) string {
	if h.Line.Number == 0 {
		return ""
	}
	return fmt.Sprintf("%s:%d", h.Line.File, h.Line.Number)
}

// contextNames reads "CachedPlanQuery and 2 other contexts", and names the one with the most bytes.
func contextNames(bytes map[string]float64) string {
	largest := slices.MaxFunc(slices.Sorted(maps.Keys(bytes)), func(a, b string) int {
		return cmp.Compare(bytes[a], bytes[b])
	})
	if len(bytes) == 1 {
		return largest
	}
	return largest + " and " + several(float64(len(bytes)-1), "other context")
}

// size reads "1,040 bytes", "16 kB" or "2.5 MB".
func size(bytes float64) string {
	const kB, MB = 1 << 10, 1 << 20
	switch {
	case bytes >= MB:
		return amount(bytes/MB) + " MB"
	case bytes >= 10*kB:
		return amount(bytes/kB) + " kB"
	}
	return several(bytes, "byte")
}
