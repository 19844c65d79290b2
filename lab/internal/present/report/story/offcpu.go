package story

import (
	"fmt"
	"slices"

	"splab/lab/internal/present/doc"
	"splab/lab/internal/present/number"
	"splab/lab/internal/record"
)

// This file words the findings of profiles that have only time off the CPU. All of such a profile is
// in one category and one function, so only the callers of the waits tell anything.

const waitingCategory = "waiting"

func onlyWaits(e record.Explanation) bool {
	return len(e.Costs) == 1 && e.Costs[0].Category == waitingCategory
}

func onlyWaitsChange(d record.Diff) bool {
	return len(d.Categories) == 1 && d.Categories[0].Name == waitingCategory
}

// longestWaits is the finding of a profile that onlyWaits.
func longestWaits(e record.Explanation) doc.Lead {
	var waits []string
	for _, c := range first(e.Costs[0].Callers, mostFunctions) {
		if waits == nil || c.Share >= leastInSentence {
			waits = append(waits, measureOf(e).say(c.Share)+" in "+string(c.Name))
		}
	}
	return finding("The profile has only time off the CPU", ":", and(waits))
}

// changedWaits names the wait that rose most and the one that fell most, in a diff of shares.
func changedWaits(d record.Diff) doc.Lead {
	changes := beyondNoise(d, d.Callers)
	var sentences []string
	for _, way := range []struct {
		verb string
		sign float64
	}{{"rose", 1}, {"fell", -1}} {
		const least = 0.01 // of the profile, which is what the sentence is rounded to
		i := slices.IndexFunc(changes, func(c record.Change) bool { return way.sign*c.Delta.Value >= least })
		if i < 0 {
			continue
		}
		c := changes[i]
		sentences = append(sentences, fmt.Sprintf("Waits in %s%s %s from %s to %s",
			c.Name, unlessBlank(", under %s,", c.CalledBy), way.verb,
			number.Percent(c.Base, 0), number.Percent(c.New, 0)))
	}
	if sentences == nil {
		return claim("No wait's share of the time off the CPU changed by as much as 1%")
	}
	return finding(sentences[0]+" of the time off the CPU", ".", join(". ", sentences[1:]...))
}
