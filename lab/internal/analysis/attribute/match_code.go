package attribute

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/google/pprof/profile"

	"splab/lab/internal/record"
)

// This file finds the functions and the lines of one profile's SQL again in another's.

// codeID tells a function or a line from the others of its profile. A function has no number and no text.
type codeID struct {
	function string
	number   int
	text     string
}

func codeOf(place record.Place) codeID { return codeID{place.Name, place.Number, place.Text} }

// likeness is what a function or a line has in common with its counterpart: its own text, its turn among
// the lines of its function that have that text, and something about that function.
type likeness struct {
	text     string
	nth      int
	function string
}

// likenessesOf gives those of each function and line, the surest first: the function has the same
// signature, the same name but another schema or other arguments, or the same statements under another
// name. Last, a line may have moved to any other function.
func likenessesOf(e record.Execution) map[codeID][]likeness {
	signatures := map[string]string{}
	all := map[codeID][]likeness{}
	for _, place := range e.Places {
		if place.Kind == record.InFunction {
			signatures[place.Name] = place.Signature
		}
		if place.Kind == record.InFunction || place.Kind == record.InLine {
			all[codeOf(place)] = nil
		}
	}
	ordered := slices.SortedFunc(maps.Keys(all), func(a, b codeID) int {
		return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.text, b.text))
	})
	statements := map[string][]byte{}
	for _, id := range ordered {
		statements[id.function] = append(statements[id.function], id.text...)
	}
	bodies := map[string]string{}
	for function, text := range statements {
		bodies[function] = fmt.Sprintf("%x", sha256.Sum256(text))
		if len(text) == 0 { // as it is not in PL/pgSQL
			bodies[function] = function
		}
	}
	seen := map[codeID]int{}
	for _, id := range ordered {
		signature := signatures[id.function]
		name := append(record.Spellings(signature), id.function)[0]
		anywhere := ""
		if id.number == 0 {
			anywhere = name
		}
		text := codeID{function: id.function, number: min(id.number, 1), text: id.text}
		seen[text]++
		ways := []string{cmp.Or(signature, id.function), name, bodies[id.function], anywhere}
		for _, function := range ways {
			all[id] = append(all[id], likeness{id.text, seen[text] * text.number, function})
		}
	}
	return all
}

// matchCode gives each function and line of one or two profiles a key, which it shares with at most one
// of the other profile. Where several are alike, none of them is matched.
func matchCode(executions map[*profile.Profile]record.Execution) map[*profile.Profile]map[codeID]string {
	keys := map[*profile.Profile]map[codeID]string{}
	unmatched := map[*profile.Profile]map[codeID][]likeness{}
	for p, e := range executions {
		keys[p] = map[codeID]string{}
		unmatched[p] = likenessesOf(e)
	}
	for level, more := 0, len(executions) > 1; more; level++ {
		more = false
		alike := map[likeness]map[*profile.Profile][]codeID{}
		for p, code := range unmatched {
			for id, likenesses := range code {
				more = level+1 < len(likenesses)
				if alike[likenesses[level]] == nil {
					alike[likenesses[level]] = map[*profile.Profile][]codeID{}
				}
				alike[likenesses[level]][p] = append(alike[likenesses[level]][p], id)
			}
		}
		for shared, sides := range alike {
			ids := slices.Concat(slices.Collect(maps.Values(sides))...)
			if len(sides) < len(executions) || len(ids) > len(sides) {
				continue
			}
			for p, own := range sides {
				keys[p][own[0]] = fmt.Sprintf("%d %q %d %q", level, shared.function, shared.nth, shared.text)
				delete(unmatched[p], own[0])
			}
		}
	}
	for p, code := range unmatched {
		for id := range code {
			keys[p][id] = fmt.Sprintf("%q %d %q", id.function, id.number, id.text)
		}
	}
	return keys
}
