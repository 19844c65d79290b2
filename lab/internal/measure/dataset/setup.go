package dataset

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"splab/lab/internal/input/experiment"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/measure/scripts"
)

// Setup is one variant's set-up in a store.
type Setup struct {
	store   *Store
	variant *experiment.Variant
	// Stages has the data after each of its steps, from the empty database on.
	Stages []*Stage
}

// Last is the stage in which the variant runs.
func (s *Setup) Last() *Stage { return s.Stages[len(s.Stages)-1] }

// Shared gives the first stages, which all variants have.
func (s *Setup) Shared() []*Stage {
	end := 1
	for end < len(s.Stages) && s.Stages[end].Step.Shared {
		end++
	}
	return s.Stages[:end]
}

// SharedData follows Store.LoadShared.
func (s *Setup) SharedData() *Database {
	shared := s.Shared()
	return shared[len(shared)-1].data
}

// Load follows Store.LoadShared, and runs the variant's own steps.
func (s *Setup) Load(ctx context.Context) (*Database, error) { return s.load(ctx, s.Stages) }

func (s *Setup) load(ctx context.Context, stages []*Stage) (*Database, error) {
	for i := range stages {
		if err := s.store.build(ctx, s.variant, stages[:i+1]); err != nil {
			return nil, err
		}
	}
	return stages[len(stages)-1].data, nil
}

// Seal follows the loading of all the set-ups. It confines the foreign tables that they have made, and adds
// the diagnostics about their data.
func (s *Store) Seal(ctx context.Context, loaded []*Setup) error {
	if err := inEach(ctx, loaded, s.Server.Boundary().Seal); err != nil {
		return err
	}
	if err := s.checkVacuumed(ctx, loaded); err != nil {
		return err
	}
	return s.checkLocale(ctx, loaded)
}

// EndWatch follows the trials. It removes the event trigger that confines new foreign tables.
func (s *Store) EndWatch(ctx context.Context, loaded []*Setup) error {
	return inEach(ctx, loaded, s.Server.Boundary().EndWatch)
}

func inEach(ctx context.Context, loaded []*Setup, do func(ctx context.Context, database string) error) error {
	done := map[*Database]bool{}
	for _, setup := range loaded {
		if data := setup.Last().data; !done[data] {
			done[data] = true
			if err := do(ctx, data.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// Settings are those that the experiment gives to the variant.
func (s *Setup) Settings() scripts.Settings {
	return scripts.Settings(s.store.Plan.Settings).With(s.variant.Settings)
}

// Text is the beginning of the shared set-up, and then of the variant's own.
func (s *Setup) Text() string { return s.variant.Excerpt(true) + s.variant.Excerpt(false) }

// VarsAfter gives the variables as they are at the end of a stage.
func (s *Setup) VarsAfter(stage *Stage) sqlscript.Vars {
	vars := sqlscript.Vars{}
	maps.Copy(vars, s.variant.Vars)
	maps.Copy(vars, stage.Left.Vars)
	return vars
}

// isSlight matches the values that say nothing about anyone.
var isSlight = regexp.MustCompile(`^(?i:[tf]|true|false|-?\d{0,3})$`)

// Computed gives the variables and the custom settings that have, at the end of a stage, values that the
// set-up's text lacks.
func (s *Setup) Computed(stage *Stage) map[string]string {
	code := s.Text() + fmt.Sprint(s.variant.Vars, s.Settings())
	values := maps.Collect(stage.Left.Settings.Only(stage.Left.Custom))
	maps.Copy(values, stage.Left.Vars)
	maps.DeleteFunc(values, func(name, value string) bool {
		return isSlight.MatchString(value) || strings.Contains(code, value) ||
			experiment.IsPsqlVariable(name) || slices.Contains(sqlscript.Modes, name)
	})
	return values
}

// TakenFromData is Computed, for a whole set-up that may have read those values from a dump or a file.
func (s *Setup) TakenFromData() map[string]string {
	loadsFile := func(step *experiment.Step) bool { return step.Archive || step.Dump != "" || step.ReadsFile }
	if !slices.ContainsFunc(s.variant.Setup, loadsFile) {
		return nil
	}
	return s.Computed(s.Last())
}

// ScriptsWithout gives the variant's scripts with those variables as they were written. The scripts are empty
// if an \if needs one.
func (s *Setup) ScriptsWithout(variables map[string]string) experiment.Scripts {
	vars := s.VarsAfter(s.Last())
	maps.DeleteFunc(vars, func(name, _ string) bool { return variables[name] != "" })
	written, _ := s.variant.Scripts(vars)
	return written
}
