package experiment

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/record"
	"splab/lab/internal/textfile"
)

// pgbenchPrefix begins the name of a built-in script, and a --setup that makes pgbench's tables.
const pgbenchPrefix = "pgbench:"

// selectOnly is the one built-in script that writes nothing.
const selectOnly = "select-only"

var builtinScripts = []string{selectOnly, "simple-update", "tpcb-like"}

// PgbenchScript is one that goes to pgbench as it is.
type PgbenchScript struct {
	// Name is as on the command line.
	Name string
	// Builtin is the name of one of pgbench's own, and then there is no Text and there are no Commands.
	Builtin, Text string
	Commands      sqlscript.PgbenchScript
	// SeemsToRead is set if every statement does.
	SeemsToRead bool
	// Uses names the variables that it may refer to.
	Uses []string

	hasPipeline bool
}

// findScripts decides which files are pgbench's. It follows the first reading of the set-up, whose
// variables may have the names of pgbench's own.
func (s *sqlFiles) findScripts(paths []string, setup []*Step, sure sqlscript.Vars) error {
	mayHaveMore := slices.ContainsFunc(setup, func(step *Step) bool { return step.runs }) &&
		!slices.ContainsFunc(setup, func(step *Step) bool { return step.Scale > 0 })
	isSet := func(name string) bool {
		_, isSure := sure[name]
		return isSure || mayHaveMore
	}
	isOnly := func(text string) bool { return sqlscript.IsOnlyForPgbench(text, isSet) }
	s.scripts = map[string]*PgbenchScript{}
	// Beside a script, a file that could be either is one too, or the same lines would mean two things.
	for _, isScript := range []func(string) bool{isOnly, sqlscript.MayBeForPgbench} {
		for _, path := range paths {
			script, err := s.pgbenchScript(path, isScript)
			if err != nil {
				return err
			}
			if script != nil {
				s.scripts[path] = script
			}
		}
		if len(s.scripts) == 0 {
			break
		}
	}
	return nil
}

// pgbenchScript returns nil for a file that is psql's.
func (s *sqlFiles) pgbenchScript(path string, isScript func(text string) bool) (*PgbenchScript, error) {
	if name, ok := strings.CutPrefix(path, pgbenchPrefix); ok {
		if !slices.Contains(builtinScripts, name) {
			return nil, fault.Inputf("pgbench has no built-in script %q; %s",
				name, fault.Suggest(name, builtinScripts))
		}
		return &PgbenchScript{
			Name: path, Builtin: name, SeemsToRead: name == selectOnly, Uses: []string{"scale"},
		}, nil
	}
	text, err := s.smallText(path)
	switch {
	case s.choices.Pgbench && err != nil:
		return nil, err
	case s.choices.Pgbench:
	case err != nil || !isScript(text):
		return nil, nil // reading it for psql says if anything is wrong
	}
	commands, names := sqlscript.ReadPgbench(text)
	script := &PgbenchScript{
		Name: path, Text: text, Commands: commands, SeemsToRead: true,
		hasPipeline: slices.Contains(names, "startpipeline"),
	}
	for _, c := range commands {
		if c.Name == "shell" || c.Name == "setshell" {
			return nil, fault.Inputf(`%s:%d: splab does not run shell commands; take out \%s, `+
				"and give any value with --set", path, c.Line, c.Name)
		}
		script.Uses = append(script.Uses, sqlscript.PgbenchReferences(c.Text)...)
		script.SeemsToRead = script.SeemsToRead && (len(c.Words) == 0 || c.SeemsToRead())
	}
	if len(commands) == 0 {
		return nil, fault.Inputf("%s has no SQL statement to time", path)
	}
	return script, nil
}

func (s *sqlFiles) smallText(path string) (string, error) {
	source, err := s.script(path)
	if err != nil {
		return "", err
	}
	in, err := source.Open()
	if err != nil {
		return "", err
	}
	defer in.Close() //nolint:errcheck // it is only read
	data, err := io.ReadAll(io.LimitReader(in, small+1))
	if err != nil {
		return "", unreadable(path, err)
	}
	if len(data) > small {
		return "", fault.Inputf("%s is larger than the limit of %d MiB for a pgbench script; "+
			"give data as --setup", path, small>>20)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return "", unreadable(path, err)
	}
	return text, nil
}

// clientsSweep is --clients as a --set. It is empty if that was not given.
func clientsSweep(c Choices) ([]string, error) {
	if len(c.Clients) == 0 {
		return nil, nil
	}
	if slices.ContainsFunc(c.Set, func(set string) bool { return paramOf(set) == record.ClientsParam }) {
		return nil, fault.Inputf("--clients is the parameter clients, so give the --set another name")
	}
	if slices.Min(c.Clients) < 1 || slices.Max(c.Clients) > mostClients {
		return nil, fault.Inputf("--clients takes numbers from 1 to %d, as in --clients 1,8,32", mostClients)
	}
	var numbers []string
	for _, clients := range c.Clients {
		numbers = append(numbers, strconv.Itoa(clients))
	}
	return []string{record.ClientsParam + "=" + strings.Join(numbers, ",")}, nil
}

// usesPgbench reports whether that runs the variants. It runs all or none, so that they compare.
func (s *sqlFiles) usesPgbench() bool { return len(s.scripts) > 0 || len(s.choices.Clients) > 0 }

// forPgbench completes the variants of one point, if pgbench runs them.
func (s *sqlFiles) forPgbench(variants []Variant) error {
	if !s.usesPgbench() {
		return nil
	}
	if s.choices.Reset != "" {
		return fault.Inputf("--reset cannot run between pgbench's transactions; " +
			"for fresh data before each sample, use --restore on")
	}
	protocol := Simple
	for _, script := range s.scripts {
		if script.hasPipeline {
			protocol = Extended
		}
	}
	for i := range variants {
		v := &variants[i]
		v.Protocol = cmp.Or(s.choices.Protocol, protocol)
		v.Clients = 1
		if len(s.choices.Clients) > 0 {
			v.Clients, _ = strconv.Atoi(v.Params[record.ClientsParam]) // which clientsSweep wrote
		}
		untimed := slices.Concat(v.written.reset, v.written.after)
		if at := slices.IndexFunc(untimed, sqlscript.Piece.Begun); at >= 0 {
			return untimed[at].Errorf(`pgbench times whole transactions, so this cannot run untimed ` +
				`around each; move it within \timing, or take it out`)
		}
	}
	return nil
}

// scriptVariant is common with a pgbench script. :scale is that of pgbench's tables, unless it is given.
func (s *sqlFiles) scriptVariant(common Variant, script *PgbenchScript) (Variant, error) {
	v := common
	v.Pgbench = script
	v.FromSQL = false
	if s.choices.Each {
		return v, fault.Inputf("--each cannot divide %s, which is a pgbench script", script.Name)
	}
	if s.choices.Check != "" {
		return v, fault.Inputf("--check cannot follow %s, which is a pgbench script; leave it out",
			script.Name)
	}
	for _, name := range script.Uses {
		s.uses[name] = true
	}
	for _, step := range v.Setup {
		if _, given := common.Vars["scale"]; step.Scale > 0 && !given {
			v.Vars = maps.Clone(common.Vars)
			v.Vars["scale"] = strconv.Itoa(step.Scale)
		}
	}
	return v, nil
}

// setups are those of --setup. A built-in script without any gets its tables.
func (s *sqlFiles) setups(paths []string) []string {
	isBuiltin := func(path string) bool { return strings.HasPrefix(path, pgbenchPrefix) }
	if len(s.choices.Setup) == 0 && slices.ContainsFunc(paths, isBuiltin) {
		return []string{pgbenchPrefix + cmp.Or(s.given["scale"], "1")}
	}
	return s.choices.Setup
}

// pgbenchTables returns nil for a --setup that is not pgbench:SCALE.
func (s *sqlFiles) pgbenchTables(setup string) (*Step, error) {
	text, ok := strings.CutPrefix(setup, pgbenchPrefix)
	if !ok {
		return nil, nil
	}
	scale, err := strconv.Atoi(text)
	if err != nil || scale < 1 {
		return nil, fault.Inputf("%s: the scale is a whole number, as in --setup pgbench:10", setup)
	}
	return &Step{Part: sqlscript.Part{Source: sqlscript.Source{Name: setup}}, Scale: scale, Shared: true}, nil
}

// UsesPgbench reports whether that runs the variants.
func (p *Plan) UsesPgbench() bool { return p.Variants[0].Clients > 0 }

// UsesClientID reports whether any script needs pgbench's own value of that.
func (p *Plan) UsesClientID() bool {
	return slices.ContainsFunc(p.Variants, func(v Variant) bool {
		_, isGiven := v.Vars["client_id"]
		return v.Pgbench != nil && slices.Contains(v.Pgbench.Uses, "client_id") && !isGiven
	})
}
