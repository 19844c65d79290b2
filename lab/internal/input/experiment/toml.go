package experiment

import (
	"cmp"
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
		"variant"}
	variantKeys = []string{
		"name", "description", "sql", "setup", "session", "reset", "check", "units", "rate", "repeat",
		"copies", "warmup", "protocol", "random", "requires", "min_version", "optional", "published",
	}
)

// SavedName is the name under which a run keeps its experiment's TOML.
const SavedName = "experiment.toml"

// defaultTolerance allows for floats that were added up in another order.
const defaultTolerance = 1e-9

// variantName leaves out the characters that join a result's name.
var variantName = regexp.MustCompile(`^[^@,:\x00-\x1f]+$`)

// FromTOML plans the experiment in text. file is how messages name it, and
// include, which may be nil, reads what its scripts include.
func FromTOML(
	file, text string, include func(from, name string) (string, string, error), choices Choices,
) (*Plan, error) {
	if choices.Setup != "" || choices.Reset != "" || choices.Units != 0 {
		return nil, fault.Inputf("--setup, --reset and --units are for plain SQL files; "+
			"in %s use the keys of those names", file)
	}
	root, err := parseDocument(file, text)
	if err != nil {
		return nil, err
	}
	v := &values{file: file}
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
	plan.Files = map[string]string{SavedName: text}
	reader := &sqlscript.Reader{Include: include, Budget: &sqlscript.Budget{}}
	setups := map[string]readSetup{} // by their text, which many points may share
	for _, p := range points {
		v.params = p
		text := v.filled(root.field("setup"))
		if _, read := setups[text]; !read {
			setups[text] = v.setup(reader.Fork(), root.field("setup"))
		}
		plan.Variants = append(plan.Variants, v.atPoint(root, variants, p, setups[text])...)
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
	}
	if focus := root.field("focus"); focus != nil {
		plan.Focus = v.oneOf(focus, "variant", names...)
	}
	if v.oneOf(root.field("answers"), "policy", "equal", "any") == "any" {
		plan.Answers = MayDiffer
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

// readSetup is the top-level set-up, and a Reader with the variables that it set.
type readSetup struct {
	*sharedSetup
	reader *sqlscript.Reader
}

func (v *values) setup(reader *sqlscript.Reader, n *node) readSetup {
	shared, err := newSharedSetup(v.script(reader, n, nil))
	v.keep(err)
	return readSetup{shared, reader}
}

// atPoint reads every variant at one point.
func (v *values) atPoint(root *node, variants []*node, p point, shared readSetup) []Variant {
	reader := shared.reader.Fork()
	session := v.script(reader, root.field("session"), nil)
	reset := v.script(reader, root.field("reset"), nil)
	var atPoint []Variant
	shareUnits := 0 // executions a sample, of the variants that take the top-level units
	for _, variant := range variants {
		if v.err != nil {
			break
		}
		own := reader.Fork()
		c := Variant{
			Name:        variant.field("name").text,
			Description: strings.TrimSpace(v.filled(variant.field("description"))),
			Point:       record.PointOf(v.swept, p),
			Params:      p,
			Published:   v.number(variant.field("published")),
			Rate:        v.text(variant.field("rate")),
			Requires:    v.texts(variant.field("requires")),
			MinVersion:  int(v.whole(variant.field("min_version"), 1, 99)),
			Settings:    map[string]string{},
			Setup:       v.script(own, variant.field("setup"), nil),
			Session:     after(session, v.script(own, variant.field("session"), nil)),
			Reset:       after(reset, v.script(own, variant.field("reset"), nil)),
			Check:       v.script(own, variant.field("check"), nil),
			Repeat:      max(1, int(v.whole(variant.field("repeat"), 1, mostExecutions))),
			Copies:      int(v.whole(variant.field("copies"), 1, mostExecutions)),
			Warmup: int(v.whole(cmp.Or(variant.field("warmup"), root.field("warmup")), 1,
				mostExecutions)),
			Protocol: v.oneOf(variant.field("protocol"), "protocol", Simple, Extended, Prepared),
			Random:   v.random(variant.field("random")),
		}
		v.settings("", v.table(root.field("settings")), c.Settings)
		c.SQL = v.script(own, variant.field("sql"), c.Random)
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
		case partlyTimed(c.SQL):
			v.failf(variant.field("sql"),
				`all of sql is timed; move what \timing leaves out to setup, session or reset`)
		case len(c.SQL) == 0:
			v.failf(variant.field("sql"), "the sql of %s has no statement", c.Name)
		case c.Copies > 0 && c.Protocol != Simple:
			v.failf(variant.field("copies"), "only the simple protocol can put copies in one message")
		case executions > mostExecutions:
			v.failf(variant, "repeat times copies must not be more than %d", mostExecutions)
		}
		v.keep(c.finish(shared.sharedSetup))
		atPoint = append(atPoint, c)
	}
	return atPoint
}

func partlyTimed(sql sqlscript.Script) bool {
	return slices.ContainsFunc(sql, func(s sqlscript.Statement) bool { return s.Timing != sql[0].Timing })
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
