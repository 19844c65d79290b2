package experiment

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/sqlscript"
)

// fromSQL plans plain SQL files: each is a variant, and the first is the baseline.
func (s *sources) fromSQL(paths []string, choices Choices) (*Plan, error) {
	if len(choices.Set) > 0 {
		return nil, fault.Inputf("--set is for an experiment's [params], " +
			"which plain SQL files do not have; for a server setting use --setting, " +
			"or write an experiment with `splab new NAME`")
	}
	if len(paths) > mostVariants {
		return nil, fault.Inputf("%d files are more than the limit of %d variants; compare fewer at a time",
			len(paths), mostVariants)
	}
	reader := &sqlscript.Reader{Include: s.include, Budget: &sqlscript.Budget{}}
	setup, err := s.script(reader, choices.Setup)
	if err != nil {
		return nil, err
	}
	shared, err := newSharedSetup(setup)
	if err != nil {
		return nil, err
	}
	reset, err := s.script(reader, choices.Reset)
	if err != nil {
		return nil, err
	}
	names := variantNames(paths)
	plan := &Plan{
		Name:      strings.Join(names[:min(2, len(names))], "-"),
		Title:     strings.Join(paths, " against "),
		Unit:      defaultUnit,
		Baseline:  names[0],
		Answers:   ShouldBeEqual,
		Tolerance: defaultTolerance,
	}
	if choices.Units != 0 {
		plan.Unit = "unit"
	}
	for i, path := range paths {
		statements, err := s.script(reader.Fork(), path)
		if err != nil {
			return nil, err
		}
		c := Variant{
			Name:     names[i],
			Params:   map[string]string{},
			Settings: map[string]string{},
			Units:    cmp.Or(choices.Units, 1),
			Reset:    reset,
			Repeat:   1,
			Protocol: Simple,
		}
		if err := c.divide(path, statements, shared.made); err != nil {
			return nil, err
		}
		if err := c.finish(shared); err != nil {
			return nil, err
		}
		plan.Variants = append(plan.Variants, c)
	}
	return plan, plan.choose(choices)
}

// divide sorts a file's statements by where they stand to \timing. shared is
// what the set-up of all files makes.
func (v *Variant) divide(path string, statements sqlscript.Script, shared sqlscript.Made) error {
	if len(statements) == 0 {
		return fault.Inputf("%s has no SQL statement", path)
	}
	timed := func(s sqlscript.Statement) bool { return s.Timing }
	untimed := func(s sqlscript.Statement) bool { return !s.Timing }
	start := slices.IndexFunc(statements, timed)
	end := len(statements)
	if start < 0 {
		start = 0
	} else if n := slices.IndexFunc(statements[start:], untimed); n >= 0 {
		end = start + n
	}
	if again := slices.IndexFunc(statements[end:], timed); again >= 0 {
		return fault.Inputf(
			`%s: \timing is turned on a second time, but a file has one timed part; `+
				`put each in a file of its own`,
			statements[end+again].Place(0))
	}
	// A transaction that is open when timing starts must be opened for each sample.
	open := statements[:start].OpenTransaction()
	v.Setup = statements[:open]
	v.Reset = after(v.Reset, statements[open:start])
	// What was made once cannot be dropped after each sample, and the database goes anyway.
	own := v.Setup.Made()
	eachSample := slices.Concat(v.Reset, statements[start:]).Made()
	undoesSetup := func(s sqlscript.Statement) bool {
		return (shared.UndoneBy(s) || own.UndoneBy(s)) && !eachSample.UndoneBy(s)
	}
	v.SQL = statements[start:end]
	v.After = slices.DeleteFunc(slices.Clone(statements[end:]), undoesSetup)
	i := slices.IndexFunc(v.SQL, undoesSetup)
	if i >= 0 && !slices.ContainsFunc(statements[start:], rollsBack) {
		return fault.Inputf(`%s: this removes what the set-up made, so only the first sample would have it; `+
			`if it is tidying up, put a line \timing off before it`, v.SQL[i].Place(0))
	}
	v.Isolated = slices.ContainsFunc(slices.Concat(statements[open:end], v.After),
		func(s sqlscript.Statement) bool { return s.BeginsAny("create", "alter", "drop") })
	return nil
}

func rollsBack(s sqlscript.Statement) bool { return s.BeginsAny("rollback", "abort") }

// variantNames names results after their files. Files of one name are told
// apart by their directories, and failing that by a number.
func variantNames(paths []string) []string {
	clean := strings.NewReplacer("@", "-", ",", "-", ":", "-")
	directories := map[string]string{} // of the first file of each name
	twins := map[string]bool{}
	for _, path := range paths {
		name := stem(path)
		directories[name] = cmp.Or(directories[name], filepath.Dir(path))
		twins[name] = twins[name] || directories[name] != filepath.Dir(path)
	}
	names := make([]string, len(paths))
	taken := map[string]bool{}
	for i, path := range paths {
		name := stem(path)
		if directory := filepath.Base(filepath.Dir(path)); twins[name] && directory != "." {
			name = directory + "-" + name
		}
		name = clean.Replace(name)
		names[i] = name
		for n := 2; taken[names[i]]; n++ {
			names[i] = fmt.Sprintf("%s-%d", name, n)
		}
		taken[names[i]] = true
	}
	return names
}
