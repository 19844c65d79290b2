package session

import (
	"path/filepath"
	"slices"

	"github.com/google/pprof/profile"

	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/record"
)

// definitions are the statements that may have made the functions and the DO blocks that r runs,
// in the order in which they ran.
func (r *result) definitions() (script sqlscript.Script) {
	for _, step := range r.Setup {
		script = append(script, step.Definitions...)
	}
	return slices.Concat(script, r.shown.Session, r.shown.Reset, r.shown.SQL)
}

// locate gives a profile's places, and the sources of its functions, their positions in the user's files.
func locate(p *profile.Profile, functions []record.FunctionText, definitions, timed sqlscript.Script) {
	signatures := map[string]string{}
	for _, place := range record.ExecutionOf(p).Places {
		if place.Kind == record.InFunction {
			signatures[place.Name] = place.Signature
		}
	}
	defined := map[string]sqlscript.Definition{}
	for i, function := range functions {
		if function.InC {
			continue
		}
		var name string
		if spellings := record.Spellings(signatures[function.Name]); spellings != nil {
			name = spellings[1]
		}
		if found, ok := definitions.FindFunction(name, function.Text); ok {
			defined[function.Name] = found
			functions[i].File, functions[i].FileLine = shownFile(found.File), found.SourceLine
		}
	}
	findTimed := timed.Finder()
	var located []record.Place
	record.EditPlaces(p, func(place *record.Place) {
		var file string
		var line int
		switch found := defined[place.Name]; {
		case place.Kind == record.InFunction:
			file, line = found.File, found.Line
		case place.Kind == record.InLine:
			file, line = found.File, found.SourceLine+place.Number-1
		case place.Parent > 0:
			file, line = located[place.Parent].File, located[place.Parent].FileLine
		case place.Kind == record.InStatement:
			statement, _ := findTimed(place.Name)
			file, line = statement.File, statement.Line
		}
		if file != "" {
			place.File, place.FileLine = shownFile(file), line
		}
		located = append(located, *place)
	})
}

// shownFile keeps the directories of the user's machine out of reports.
func shownFile(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Base(name)
	}
	return name
}
