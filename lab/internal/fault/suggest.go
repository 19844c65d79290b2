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
	nearest := Nearest(name, valid, 1)[0]
	all := strings.Join(valid, ", ")
	if distance(name, nearest) > max(2, min(len(name), longestName)/2) && !strings.HasPrefix(nearest, name) {
		return "choose from " + all
	}
	if len(valid) == 1 {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return fmt.Sprintf("did you mean %q? (choose from %s)", nearest, all)
}

// Nearest gives at most n of the valid names, those most like name first.
func Nearest(name string, valid []string, n int) []string {
	distances := map[string]int{}
	var distinct []string
	for _, v := range valid {
		if _, known := distances[v]; !known {
			distances[v] = distance(name, v)
			distinct = append(distinct, v)
		}
	}
	slices.SortStableFunc(distinct, func(a, b string) int { return distances[a] - distances[b] })
	return distinct[:min(n, len(distinct))]
}

// longestName bounds a distance's cost, which is the product of two lengths.
const longestName = 100

func distance(name, valid string) int {
	name = name[:min(len(name), longestName)]
	return levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(valid))
}
