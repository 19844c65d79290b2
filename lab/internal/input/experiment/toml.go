package experiment

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"splab/lab/internal/fault"
	"splab/lab/internal/input/sqlscript"
	"splab/lab/internal/record"
)

var (
	topKeys = []string{"title", "notes", "unit", "units", "baseline", "focus", "answers", "tolerance", "time",
		"warmup", "counts", "published_by", "setup", "session", "reset", "params", "choices", "settings",
		"restore", "steady", "survey", "variant"}
	variantKeys = []string{
		"name", "description", "sql", "setup", "session", "reset", "check", "units", "rate", "repeat",
		"copies", "warmup", "protocol", "random", "requires", "min_version", "optional", "published",
		"covers",
	}
)

// SavedName is the name under which a run keeps its experiment's TOML.
const SavedName = "experiment.toml"

// defaultTolerance allows for floats that were added up in another order.
const defaultTolerance = 1e-9

// variantName leaves out the characters that join a result's name.
var variantName = regexp.MustCompile(`^[^@,:\x00-\x1f]+$`)

// FromTOML plans the experiment in text. file is how messages name it, and
// files, which may be nil, finds what its scripts name.
func FromTOML(file, text string, files sqlscript.Files, choices Choices) (*Plan, error) {
	if len(choices.Setup) > 0 || choices.Reset != "" || choices.Check != "" || choices.Units != 0 ||
		choices.Unit != "" {
		return nil, fault.Inputf("--setup, --reset, --check, --unit and --units are for plain SQL files; "+
			"in %s use the keys of those names", file)
	}
	if choices.Each {
		return nil, fault.Inputf("--each is for plain SQL files; in %s give each statement a [[variant]]",
			file)
	}
	if choices.Pgbench || len(choices.Clients) > 0 || choices.Protocol != "" {
		return nil, fault.Inputf("--pgbench, --clients and --protocol are for SQL files and pgbench's "+
			"scripts; the variants of %s have one client, and the key protocol", file)
	}
	root, err := parseDocument(file, text)
	if err != nil {
		return nil, err
	}
	v := &values{file: file, files: files, survey: survey{uses: map[string]bool{}}}
	v.table(root, topKeys...)
	points := v.sweep(root, choices.Set)
	variants := v.variants(root)
	if v.err != nil {
		return nil, v.err
	}
	if len(points)*len(variants) > mostResults {
		return nil, fault.Inputf("%d variants at %d points are more than the limit of %d results; "+
			"give fewer values", len(variants), len(points), mostResults)
	}
	v.params = points[0]
	plan := v.header(root, variants)
	plan.Name = stem(file)
	plan.Params = v.declared
	plan.Swept = v.swept
	plan.Files = map[string]*io.SectionReader{SavedName: inMemory([]byte(text))}
	setups := setups{}
	var sure []sqlscript.Vars
	for _, p := range points {
		v.params = p
		atPoint, vars := v.atPoint(root, variants, setups)
		plan.Variants = append(plan.Variants, atPoint...)
		sure = append(sure, vars...)
	}
	for _, variant := range variants {
		if v.flag(variant.field("optional")) {
			plan.Optional = append(plan.Optional, v.raw(variant.field("name")))
		}
	}
	if v.err != nil {
		return nil, v.err
	}
	plan.Diagnostics = v.diagnostics
	if err := plan.finish(v.survey, sure); err != nil {
		return nil, err
	}
	return plan, plan.choose(choices)
}

// variants returns the [[variant]] tables, with their keys and names checked.
func (v *values) variants(root *node) []*node {
	all := root.field("variant")
	if all == nil || all.kind != arrayKind || len(all.items) == 0 {
		v.failf(cmp.Or(all, root),
			"an experiment needs at least one [[variant]], in double brackets; "+
				"`splab new NAME` writes an example")
		return nil
	}
	if len(all.items) > mostVariants {
		v.failf(all.items[mostVariants], "%d variants are more than the limit of %d; split the experiment",
			len(all.items), mostVariants)
		return nil
	}
	var names []string
	for _, variant := range all.items {
		v.table(variant, variantKeys...)
		switch name := v.raw(variant.field("name")); {
		case name == "" || variant.field("sql") == nil:
			v.failf(variant, "a [[variant]] needs a name and sql")
		case name == "all" || !variantName.MatchString(name):
			v.failf(variant.field("name"),
				"a variant cannot be called %q: a name has no @, comma or colon, and is not \"all\"", name)
		case slices.Contains(names, name):
			v.failf(variant.field("name"), "there is already a variant %q; give this one another name", name)
		default:
			names = append(names, name)
		}
	}
	return all.items
}

func (v *values) header(root *node, variants []*node) *Plan {
	var names []string
	for _, variant := range variants {
		names = append(names, variant.field("name").text)
	}
	plan := &Plan{
		Title:       strings.TrimSpace(v.filled(root.field("title"))),
		Notes:       strings.TrimSpace(v.filled(root.field("notes"))),
		Unit:        cmp.Or(v.text(root.field("unit")), defaultUnit),
		PublishedBy: v.text(root.field("published_by")),
		Baseline:    v.oneOf(root.field("baseline"), "variant", names...),
		Tolerance:   defaultTolerance,
		Survey:      v.flag(root.field("survey")),
		Steady:      v.flag(root.field("steady")),
	}
	if focus := root.field("focus"); focus != nil {
		plan.Focus = v.oneOf(focus, "variant", names...)
	}
	plan.Answers = answersWords[v.oneOf(root.field("answers"), "policy", "equal", "any")]
	if restore := root.field("restore"); restore != nil {
		plan.Restore = v.oneOf(restore, "way to restore", "auto", "on", "off")
	}
	if tolerance := root.field("tolerance"); tolerance != nil {
		plan.Tolerance = v.number(tolerance)
		if plan.Tolerance < 0 {
			v.failf(tolerance, "the tolerance cannot be negative")
		}
	}
	if budget := root.field("time"); budget != nil {
		var err error
		if plan.Time, err = time.ParseDuration(v.text(budget)); err != nil || plan.Time <= 0 {
			v.failf(budget, "time must be a duration such as \"20s\" or \"2m\"")
		}
	}
	if counts := root.field("counts"); counts != nil && counts.kind == boolKind {
		plan.Counts = v.flag(counts)
	} else if counts != nil {
		plan.Counts = true
		for _, name := range v.texts(counts) {
			plan.ShowCounts = append(plan.ShowCounts, record.Count(name))
		}
	}
	return plan
}

// setups are those that have been read, by their place and text, which many points may share.
type setups map[setupText]readSetup

type setupText struct {
	*node
	text, vars string
}

type readSetup struct {
	steps []*Step
	sure  sqlscript.Vars
}

func (s setups) read(v *values, n *node, vars *sqlscript.Vars, shared bool) []*Step {
	if n == nil {
		return nil
	}
	key := setupText{node: n, text: v.filled(n), vars: fmt.Sprint(*vars)}
	if _, known := s[key]; !known {
		steps := v.setup(n, vars, shared)
		s[key] = readSetup{steps: steps, sure: *vars}
	}
	*vars = s[key].sure
	return s[key].steps
}

// atPoint reads every variant at the present point, each with the variables that are
// sure after its set-up.
func (v *values) atPoint(root *node, variants []*node, setups setups) ([]Variant, []sqlscript.Vars) {
	var vars sqlscript.Vars
	setup := setups.read(v, root.field("setup"), &vars, true)
	session := v.sent(root.field("session"), &vars, nil)
	reset := v.sent(root.field("reset"), &vars, nil)
	var atPoint []Variant
	var sure []sqlscript.Vars
	shareUnits := 0 // executions a sample, of the variants that take the top-level units
	for _, variant := range variants {
		if v.err != nil {
			break
		}
		own := vars
		c := Variant{
			Name:        variant.field("name").text,
			Description: strings.TrimSpace(v.filled(variant.field("description"))),
			Point:       record.PointOf(v.swept, v.params),
			Params:      v.params,
			Published:   v.number(variant.field("published")),
			Rate:        v.text(variant.field("rate")),
			Requires:    v.texts(variant.field("requires")),
			Covers:      v.texts(variant.field("covers")),
			MinVersion:  int(v.whole(variant.field("min_version"), 1, 99)),
			Settings:    map[string]string{},
			Setup:       after(setup, setups.read(v, variant.field("setup"), &own, false)...),
			Repeat:      max(1, int(v.whole(variant.field("repeat"), 1, mostExecutions))),
			Copies:      int(v.whole(variant.field("copies"), 1, mostExecutions)),
			Warmup: int(v.whole(cmp.Or(variant.field("warmup"), root.field("warmup")), 1,
				mostExecutions)),
			Protocol: v.oneOf(variant.field("protocol"), "protocol", Simple, Extended, Prepared),
			Random:   v.random(variant.field("random")),
		}
		v.settings("", v.table(root.field("settings")), c.Settings)
		sure = append(sure, own)
		c.written.session = after(session, v.sent(variant.field("session"), &own, nil)...)
		c.written.reset = after(reset, v.sent(variant.field("reset"), &own, nil)...)
		c.written.check = v.sent(variant.field("check"), &own, nil)
		c.written.sql = v.sent(variant.field("sql"), &own, c.Random)
		executions := c.Repeat * max(1, c.Copies)
		c.Units = cmp.Or(v.positive(variant.field("units")), v.positive(root.field("units")),
			float64(executions))
		inherits := variant.field("units") == nil && root.field("units") != nil
		if inherits && shareUnits == 0 {
			shareUnits = executions
		}
		switch {
		case inherits && executions != shareUnits:
			v.failf(variant, "units is the work of a whole sample, and %s runs its sql %d times a sample "+
				"where another variant does %d; give it units of its own", c.Name, executions, shareUnits)
		case partlyTimed(c.written.sql):
			v.failf(variant.field("sql"),
				`all of sql is timed; move what \timing leaves out to setup, session or reset`)
		case !slices.ContainsFunc(c.written.sql, sqlscript.Piece.Begun):
			v.failf(variant.field("sql"), "the sql of %s has no statement", c.Name)
		case c.Copies > 0 && c.Protocol != Simple:
			v.failf(variant.field("copies"), "only the simple protocol can put copies in one message")
		case executions > mostExecutions:
			v.failf(variant, "repeat times copies must not be more than %d", mostExecutions)
		}
		atPoint = append(atPoint, c)
	}
	return atPoint, sure
}

// partlyTimed reports whether \timing stands between two statements.
func partlyTimed(sql []sqlscript.Piece) bool {
	begun := false
	for i, p := range sql {
		if begun && p.Name == "timing" {
			return slices.ContainsFunc(sql[i:], sqlscript.Piece.Begun)
		}
		begun = begun || p.Begun()
	}
	return false
}

// settings flattens a table, as TOML takes auto_explain.log_analyze for two keys.
func (v *values) settings(prefix string, table *node, into map[string]string) {
	for _, key := range table.names() {
		if value := table.field(key); value.kind == tableKind {
			v.settings(prefix+key+".", value, into)
		} else {
			into[strings.ToLower(prefix+key)] = v.text(value)
		}
	}
}

func (v *values) random(table *node) []Random {
	const exact = 1 << 53 // the largest whole number that a float64 is sure to hold
	var all []Random
	for _, name := range v.table(table).names() {
		bounds := table.field(name)
		if len(bounds.items) != 2 || slices.Contains(v.declared, name) {
			v.failf(bounds,
				"write a random value as %s = [LOW, HIGH], under a name that is not a parameter's", name)
			continue
		}
		low := v.whole(bounds.items[0], -exact, exact)
		all = append(all, Random{name, low, v.whole(bounds.items[1], float64(low), exact)})
	}
	return all
}
