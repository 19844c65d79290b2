package profiler

import (
	"fmt"
	"slices"

	"splab/lab/internal/record"
)

// sqlFunction is a function or a DO block, from whichever places it was called.
type sqlFunction struct{ name, signature, source string }

// nameFunctions gives each function a name that no other has, and returns the functions' sources.
// It comes after the last place has been added.
func (t *placeTree) nameFunctions() (texts []record.FunctionText) {
	at := func(id int) sqlFunction {
		return sqlFunction{t.places[id].Name, t.places[id].Signature, t.sources[id]}
	}
	names := map[sqlFunction]string{}
	var functions []sqlFunction
	namesakes := map[string][]sqlFunction{}
	for id, place := range t.places {
		if f := at(id); place.Kind == record.InFunction && !slices.Contains(namesakes[f.name], f) {
			functions = append(functions, f)
			namesakes[f.name] = append(namesakes[f.name], f)
		}
	}
	taken := map[string]int{}
	for _, f := range functions {
		name := f.shortestName(namesakes[f.name])
		if taken[name]++; taken[name] > 1 { // another DO block, or a function that was replaced as it ran
			name = fmt.Sprintf("%s #%d", name, taken[name])
		}
		names[f] = name
		texts = append(texts, record.FunctionText{Name: name, Text: f.source})
	}
	for id, place := range t.places {
		switch place.Kind {
		case record.InFunction:
			t.places[id].Name = names[at(id)]
		case record.InLine:
			t.places[id].Name = t.places[place.Parent].Name
		}
	}
	return texts
}

// shortestName adds to f's name only what tells it from the other functions of that name.
func (f sqlFunction) shortestName(namesakes []sqlFunction) string {
	for i, spelling := range record.Spellings(f.signature) {
		isShared := slices.ContainsFunc(namesakes, func(other sqlFunction) bool {
			return other.signature != f.signature &&
				slices.Contains(record.Spellings(other.signature), spelling)
		})
		switch {
		case isShared:
		case i == 0:
			return f.name // which has no quotes
		default:
			return spelling
		}
	}
	return f.name
}
