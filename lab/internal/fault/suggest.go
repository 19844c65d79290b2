package fault

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest ends a message about a name that is not among the valid ones: it
// gives the nearest, if one is near, and lists them all.
func Suggest(name string, valid []string) string {
	if len(valid) == 0 {
		return "there are none"
	}
	const longestName = 100 // the distance costs the product of two lengths
	name = name[:min(len(name), longestName)]
	distance := func(v string) int {
		return levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(v))
	}
	nearest := slices.MinFunc(valid, func(a, b string) int { return distance(a) - distance(b) })
	all := strings.Join(valid, ", ")
	if distance(nearest) > max(2, len(name)/2) && !strings.HasPrefix(nearest, name) {
		return "choose from " + all
	}
	if len(valid) == 1 {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return fmt.Sprintf("did you mean %q? (choose from %s)", nearest, all)
}
