package experiment

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/record"
)

// sqlFiles plans plain SQL files: each timed part is a variant, and the first is the baseline.
type sqlFiles struct {
	*files
	survey
	choices Choices
	// surveyed has each step that has been read, as a sweep need not read it again
	// where it does not use what is swept.
	surveyed map[stepPlace][]surveyedStep
	// scripts are the files that are pgbench's, by path. It is nil until findScripts.
	scripts map[string]*PgbenchScript
}

type stepPlace struct {
	path     string
	from, to int
}

type surveyedStep struct {
	*Step
	sure sqlscript.Vars // at its end
}

func (f *files) fromSQL(paths []string, choices Choices) (*Plan, error) {
	s := &sqlFiles{files: f, choices: choices, surveyed: map[stepPlace][]surveyedStep{}}
	s.uses = map[string]bool{}
	stems := fileNames(paths)
	plan := &Plan{
		Name:      strings.Join(stems[:min(2, len(stems))], "-"),
		Title:     strings.Join(paths, " against "),
		Answers:   ShouldBeEqual,
		Tolerance: defaultTolerance,
	}
	clients, err := clientsSweep(choices)
	if err != nil {
		return nil, err
	}
	s.uses[record.ClientsParam] = clients != nil
	points, err := plan.sweepVariables(slices.Concat(choices.Set, clients))
	if err != nil {
		return nil, err
	}
	var sure []sqlscript.Vars
	for _, p := range points {
		variants, vars, err := s.atPoint(paths, stems, p)
		if err != nil {
			return nil, err
		}
		for i := range variants {
			variants[i].Point = record.PointOf(plan.Swept, p)
		}
		plan.Variants = append(plan.Variants, variants...)
		sure = append(sure, vars...)
		if len(plan.Variants) > mostResults {
			return nil, fault.Inputf("there are more than the limit of %d results; give fewer values",
				mostResults)
		}
	}
	for _, name := range plan.Params {
		if !s.uses[name] {
			return nil, fault.Inputf("--set %s: no script uses the variable :%[1]s; "+
				"for a server setting use --setting, or sweep it with: set %[1]s = :'%[1]s'", name)
		}
	}
	plan.Unit = s.unit()
	plan.Baseline = plan.Variants[0].Name
	if err := plan.finish(s.survey, sure); err != nil {
		return nil, err
	}
	return plan, plan.choose(choices)
}

func (s *sqlFiles) unit() string {
	switch {
	case s.choices.Unit != "":
		return s.choices.Unit
	case s.choices.Units != 0:
		return "unit"
	case s.usesPgbench():
		return "transaction"
	}
	return defaultUnit
}

// atPoint returns the variants, and for each the variables that are sure after its set-up.
func (s *sqlFiles) atPoint(paths, stems []string, p point) ([]Variant, []sqlscript.Vars, error) {
	s.given = sqlscript.Vars(p)
	common := Variant{
		Params:   p,
		Vars:     s.given,
		Units:    cmp.Or(s.choices.Units, 1),
		Repeat:   1,
		Protocol: cmp.Or(s.choices.Protocol, Simple),
		FromSQL:  true,
	}
	vars, err := s.readShared(&common, s.setups(paths))
	if err == nil && s.scripts == nil {
		err = s.findScripts(paths, common.Setup, vars)
	}
	if err != nil {
		return nil, nil, err
	}
	var variants []Variant
	var sure []sqlscript.Vars
	taken := map[string]bool{}
	for i, path := range paths {
		if script := s.scripts[path]; script != nil {
			v, err := s.scriptVariant(common, script)
			if err != nil {
				return nil, nil, err
			}
			v.Name = unique(stems[i], taken)
			v.Settings = map[string]string{}
			variants = append(variants, v)
			sure = append(sure, vars)
			continue
		}
		file, err := s.part(path, vars)
		if err != nil {
			return nil, nil, err
		}
		sections, marked, err := divide(file, s.choices.Each)
		switch {
		case err != nil:
			return nil, nil, err
		case len(sections) == 0:
			return nil, nil, fault.Inputf("%s has no SQL statement to time", path)
		case len(variants)+len(sections) > mostVariants:
			return nil, nil, fault.Inputf("there are more than the limit of %d variants; "+
				"compare fewer at a time",
				mostVariants)
		}
		v := common
		v.Marked = marked || s.choices.Each
		own := vars
		for n := range sections {
			if own, err = s.readSection(&v, file, sections[:n+1], n == len(sections)-1, own); err != nil {
				return nil, nil, err
			}
			v.Name = unique(sectionName(stems[i], len(paths), sections, n), taken)
			v.Settings = map[string]string{}
			variants = append(variants, v)
			sure = append(sure, own)
		}
	}
	return variants, sure, s.forPgbench(variants)
}

func (s *sqlFiles) part(path string, vars sqlscript.Vars) (sqlscript.Part, error) {
	source, err := s.script(path)
	return sqlscript.Part{Source: source, Files: s.files, Vars: vars}, err
}

// readShared gives v those set-ups, --check and --reset.
func (s *sqlFiles) readShared(v *Variant, setups []string) (sqlscript.Vars, error) {
	vars := s.given
	for _, path := range setups {
		step, err := s.notForPsql(path)
		if step == nil && err == nil {
			var part sqlscript.Part
			if part, err = s.part(path, vars); err == nil {
				step, vars, err = s.stepOnce(part, true, vars)
			}
		}
		if err != nil {
			return nil, err
		}
		v.Setup = append(v.Setup, step)
	}
	if err := s.readCheck(v, vars); err != nil {
		return nil, err
	}
	if s.choices.Reset == "" {
		return vars, nil
	}
	reset, err := s.part(s.choices.Reset, vars)
	if err == nil {
		v.written.reset, vars, err = s.pieces(reset)
	}
	v.sharedReset = len(v.written.reset)
	return vars, err
}

func (s *sqlFiles) readCheck(v *Variant, vars sqlscript.Vars) error {
	if s.choices.Check == "" {
		return nil
	}
	check, err := s.part(s.choices.Check, vars)
	if err == nil {
		v.written.check, _, err = s.pieces(check)
	}
	if err == nil && !slices.ContainsFunc(v.written.check, sqlscript.Piece.Begun) {
		return fault.Inputf("--check: %s has no SQL statement", s.choices.Check)
	}
	return err
}

// notForPsql returns nil for a set-up that is a script.
func (s *sqlFiles) notForPsql(path string) (*Step, error) {
	place := stepPlace{path: path, to: -1}
	if known := s.surveyed[place]; known != nil {
		return known[0].Step, nil
	}
	step, err := s.pgbenchTables(path)
	if step == nil && err == nil {
		step, err = s.archive(path)
	}
	if step != nil {
		s.surveyed[place] = []surveyedStep{{Step: step}}
	}
	return step, err
}

// archive returns nil for a file that is no archive of pg_dump's.
func (s *sqlFiles) archive(path string) (*Step, error) {
	source := sqlscript.Source{Name: path}
	if !exists(filepath.Join(path, "toc.dat")) {
		var err error
		if source, err = s.source(path); err != nil || !isArchive(source) {
			return nil, err
		}
	} else {
		s.unopened.Store(path, true)
	}
	return &Step{Part: sqlscript.Part{Source: source}, Archive: true, Shared: true}, nil
}

// stepOnce is step, for what an earlier point may have read. It returns vars with the step's own.
func (s *sqlFiles) stepOnce(
	part sqlscript.Part, shared bool, vars sqlscript.Vars,
) (*Step, sqlscript.Vars, error) {
	place := stepPlace{path: part.Name, from: part.From, to: part.To}
	i := slices.IndexFunc(s.surveyed[place], func(known surveyedStep) bool {
		differs := func(name string) bool { return known.Vars[name] != part.Vars[name] }
		return known.Shared == shared && !slices.ContainsFunc(known.Uses, differs)
	})
	if i < 0 {
		step, sure, err := s.step(part, shared)
		if err != nil {
			return nil, nil, err
		}
		i = len(s.surveyed[place])
		s.surveyed[place] = append(s.surveyed[place], surveyedStep{Step: step, sure: sure})
	}
	known := s.surveyed[place][i]
	vars = maps.Clone(vars)
	for name, value := range known.sure {
		if was, given := known.Vars[name]; !given || was != value {
			vars[name] = value
		}
	}
	return known.Step, vars, nil
}

// readSection moves v on to the last of sections. All that comes before it in the file
// prepares it, as in psql, and that includes the earlier timed parts.
func (s *sqlFiles) readSection(
	v *Variant, file sqlscript.Part, sections []section, last bool, vars sqlscript.Vars,
) (sqlscript.Vars, error) {
	now := sections[len(sections)-1]
	var err error
	between := func(from, to int) sqlscript.Part {
		part := file
		part.From = from
		part.To = to
		return part
	}
	pieces := func(from, to int) (pieces []sqlscript.Piece) {
		if err == nil && from != to {
			pieces, _, err = s.pieces(between(from, to))
		}
		return pieces
	}
	from := 0
	if len(sections) > 1 {
		from = sections[len(sections)-2].open
	}
	if from < now.open {
		var step *Step
		if step, vars, err = s.stepOnce(between(from, now.open), false, vars); err != nil {
			return nil, err
		}
		step.IsTimed = len(sections) > 1
		v.Setup = after(v.Setup, step)
	}
	// A transaction that is open when timing starts must be opened for each sample.
	v.written.reset = after(v.written.reset[:v.sharedReset], pieces(now.open, now.start)...)
	v.written.sql = pieces(now.start, now.end)
	v.written.after = nil
	if last {
		v.written.after = pieces(now.end, 0)
	} else if now.closer > 0 {
		v.written.after = pieces(now.closer, now.closer+1)
	}
	return vars, err
}
